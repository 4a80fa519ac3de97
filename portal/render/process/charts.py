"""Draws the results of statistical process control. process/charts.html.j2 calls these functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from portal.model.text.capitals import sentence
from portal.model.text.numbers import digits_to_show, figure
from portal.model.units import pretty
from portal.process.results import Failing, Gauge, Indices, Pareto, PartProcess, Retest, Series, Trend
from portal.render.kit.charts import HALF, LETTER_WIDTH, Axis, Chart, Plot, Value, axis, categories
from portal.render.kit.formats import shortened
from portal.stats.results import Limits, Values

MAX_DOTS = 150  # more would hide the line
MAX_BARS = 8


def mean_text(row: Indices) -> str | None:
    if row.mean is None:
        return None
    return figure(row.mean, _digits(row.gauge, row.mean, row.sd or 0))


def _digits(gauge: Gauge, centre: float, sigma: float) -> int:
    if gauge.log:
        return 3
    return digits_to_show(centre, sigma)


def individuals_chart(series: Series) -> Chart:
    values = np.array(series.values)
    y = _axis(series.gauge, [values.min(), values.max(), series.limits.low, series.limits.high])
    return _run_chart(series, "Individuals", values, series.limits, y)


def individuals_text(series: Series) -> str:
    limits = series.limits
    digits = _digits(series.gauge, limits.centre, (limits.high - limits.low) / 6)
    centre, low, high = (figure(value, digits) for value in (limits.centre, limits.low, limits.high))
    return f"centre {centre}, limits {low} to {high}"


def ranges_chart(series: Series) -> Chart:
    ranges = series.ranges
    limits = series.range_limits
    unit = "decades" if series.gauge.log else pretty(series.gauge.unit)
    return _run_chart(series, "Moving range", ranges, limits, axis([0, ranges.max(), limits.high], unit, ticks=4))


def ranges_text(series: Series) -> str:
    limits = series.range_limits
    return f"mean {figure(limits.centre, 3)}, limit {figure(limits.high, 3)}"


def _axis(gauge: Gauge, values: Sequence[Value], name: str = "") -> Axis:
    return axis(values, ", ".join(filter(None, (name, pretty(gauge.unit)))), log=gauge.log, ticks=4)


def _run_chart(series: Series, name: str, values: Values, limits: Limits, y: Axis) -> Chart:
    last = len(series.values)
    order = np.arange(last - len(values), last) + 1
    plot = Plot(f"{name} chart of {series.gauge.label}", axis([1, last], "Test order"), y, height=140)
    drawn = _outline(values)
    if last <= MAX_DOTS:
        plot.line(order[drawn].tolist(), values[drawn].tolist(), "muted")
        plot.dots(order.tolist(), values.tolist(), size=1.4)
    else:
        plot.line(order[drawn].tolist(), values[drawn].tolist(), "series")
    _draw_limits(plot, limits)
    beyond = limits.outside(values)
    plot.dots(order[beyond].tolist(), values[beyond].tolist(), "warn", "triangle", 3)
    return plot.chart()


def _outline(values: Values) -> list[int]:
    """The places of the lowest and highest value in each column of pixels. They draw the same line as all would."""
    if len(values) <= 4 * HALF:
        return list(range(len(values)))
    columns = np.array_split(np.arange(len(values)), 2 * HALF)
    places = set()
    for column in columns:
        places.add(int(column[np.argmin(values[column])]))
        places.add(int(column[np.argmax(values[column])]))
    return sorted(places)


def _draw_limits(plot: Plot, limits: Limits) -> None:
    plot.level(limits.centre, ink="centre")
    for limit in (limits.low, limits.high):
        if limit > plot.y.low:
            plot.level(limit, ink="warn")


def pareto_chart(pareto: Pareto) -> Chart:
    """The bars are horizontal, so that their names can be read."""
    labels = [_bar_label(name, pareto) for name in pareto.names]
    bars = list(zip(labels, pareto.counts, strict=True))
    if len(bars) > MAX_BARS:
        bars[MAX_BARS - 1 :] = [(f"{len(bars) - MAX_BARS + 1:,} others", sum(pareto.counts[MAX_BARS - 1 :]))]
    counts = [count for _, count in bars]
    names = Axis(-len(bars) + 0.5, 0.5, tuple((-at, shortened(name, 22)) for at, (name, _) in enumerate(bars)))
    description = f"Defects by {pareto.by}: " + ", ".join(f"{name} {count}" for name, count in bars)
    plot = Plot(description, Axis(0, 1.6 * max(counts)), names, height=18 + 17 * len(bars))
    plot.boxes((0, -at - 0.36, count, -at + 0.36) for at, count in enumerate(counts))
    for at, (count, so_far) in enumerate(zip(counts, accumulate(counts), strict=True)):
        plot.label(plot.at_x(count) + 4, plot.at_y(-at) + 3.4, f"{count:,}", "start", "second")
        plot.label(plot.right, plot.at_y(-at) + 3.4, f"{so_far / sum(counts):.0%}", "end")
    plot.label(plot.right, 9, "cumulative", "end")
    drawn = plot.chart()
    return replace(drawn, marks=tuple(mark for mark in drawn.marks if mark.filled))


def _bar_label(name: str | None, pareto: Pareto) -> str:
    if not name:
        return "Not stated"
    if pareto.by == "location":
        return name
    return sentence(name)


def retest_chart(retest: Retest) -> Chart:
    gauge = retest.gauge
    both = retest.factory + retest.buyer
    x = _axis(gauge, both, "Factory")
    y = _axis(gauge, both, "Re-test")
    plot = Plot(f"Re-test against factory value of {gauge.label}", x, y, height=210)
    ends = gauge.scaled(np.array([x.low, x.high])).tolist()

    def diagonal(bias: float) -> list[tuple[float, float, float, float]]:
        start = ends[0] + max(-bias, 0)
        end = ends[1] - max(bias, 0)
        x0, y0, x1, y1 = map(gauge.unscaled, (start, start + bias, end, end + bias))
        if start < end:
            return [(x0, y0, x1, y1)]
        return []

    if retest.bias.low is not None and retest.bias.high is not None:
        plot.segments(diagonal(retest.bias.low) + diagonal(retest.bias.high), "muted")
    plot.segments(diagonal(retest.bias.value), "second")
    plot.segments([(x.low, x.low, x.high, x.high)], "centre")
    _draw_spec(plot, gauge)
    plot.dots(retest.factory, retest.buyer, size=2.2)
    return plot.chart()


def _draw_spec(plot: Plot, gauge: Gauge) -> None:
    for name, limit in (("min", gauge.low), ("max", gauge.high)):
        if limit is not None and plot.y.low < limit < plot.y.high:
            plot.level(limit, f"{name} {figure(limit)}")


def p_chart(part: PartProcess, failing: Failing) -> Chart:
    places = list(failing.places)
    limits = failing.limits
    shares = failing.shares
    highs = [limit.high for limit in limits]
    top = min(max(highs), 2 * float(np.median(highs)))  # the limit of one tiny lot would flatten the rest
    y = axis([0, 0.01, *shares, top], ticks=4, text=lambda v: f"{figure(100 * v)}%")
    plot = _lots_plot(part, "Share of units with a failed attempt in each lot", y)
    lots = list(zip(places, shares, limits, strict=True))
    limit_lines = []
    for at, _, limit in lots:
        for end in (limit.low, limit.high):
            if 0 < end <= y.high:
                limit_lines.append((at - 0.5, end, at + 0.5, end))
    plot.segments(limit_lines, "warn")
    plot.level(limits[0].centre, ink="centre")
    _points(plot, places, shares, [not limit.low <= share <= limit.high for _, share, limit in lots])
    return plot.chart()


def trend_chart(part: PartProcess, trend: Trend) -> Chart:
    gauge = trend.gauge
    places = [at for at, mean in enumerate(trend.means) if mean is not None]
    means = np.array([trend.means[at] for at in places])
    sds = np.array([trend.sds[at] or 0 for at in places])
    lows = [gauge.unscaled(end) for end in gauge.scaled(means) - sds]
    highs = [gauge.unscaled(end) for end in gauge.scaled(means) + sds]
    limits = trend.limits
    shown = [*lows, *highs, gauge.low, gauge.high]
    beyond: list[bool] = []
    if limits:
        shown += vars(limits).values()
        beyond = limits.outside(means).tolist()
    y = _axis(gauge, shown)
    plot = _lots_plot(part, f"Mean {gauge.label} of each lot", y)
    plot.segments(zip(places, lows, places, highs, strict=True), "muted")
    if limits:
        _draw_limits(plot, limits)
    _draw_spec(plot, gauge)
    _points(plot, places, means.tolist(), beyond)
    return plot.chart()


def _lots_plot(part: PartProcess, description: str, y: Axis) -> Plot:
    names = [shortened(lot, 14) for lot in part.lots]
    max_labels = int((HALF - 50) / (LETTER_WIDTH * max(map(len, names)) + 8))
    plot = Plot(description, categories(names, max_labels=max_labels), y, height=150)
    plot.segments(((at - 0.5, y.low, at - 0.5, y.high) for at in part.changes), "second")
    return plot


def _points(plot: Plot, places: list[int], values: list[float], beyond: list[bool]) -> None:
    plot.line(places, values)
    if len(places) <= MAX_DOTS:
        plot.dots(places, values, size=2.2 if len(places) < 40 else 1.4)
    signals = [at for at, signal in enumerate(beyond) if signal]
    plot.dots((places[at] for at in signals), (values[at] for at in signals), "warn", "triangle", 3.5)
