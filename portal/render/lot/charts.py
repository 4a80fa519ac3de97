"""The scorecard's pictures. They draw bins and not points, so a lot of thousands costs what a lot of fifty does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
from polars import col

from portal.model.fleet import PERCENTILES, Baseline
from portal.model.statuses import RecordSource, Status
from portal.model.text.numbers import figure
from portal.render.kit.charts import LETTER_WIDTH, Axis, Chart, Ink, Plot, Shape, Value, axis, categories

STRIP_WIDTH = 220
STRIP_HEIGHT = 40
MAX_DOTS = 400
_BINS = 32
_MIN_FOR_BARS = 6
_MAX_SLOTS = 24


def strip(description: str, readings: pl.DataFrame, low: Value, high: Value, *, log: bool, step: float) -> Chart:
    """Readings against their limits. `step` is the gauge's, and what lies outside the limits is shaded."""
    readings = readings.select("value", "bound", "source", "status")
    limits = [(limit, figure(limit, 8)) for limit in dict.fromkeys((low, high)) if limit is not None]
    x = _strip_axis(readings["value"].to_numpy(), low, high, log=log)
    x = replace(x, ticks=_ticks_clear_of(limits, x))
    plot = Plot(description, x, Axis(0, 1), width=STRIP_WIDTH, height=STRIP_HEIGHT)
    plot.top = 1
    outside = ((x.low, low), (high, x.high))
    plot.boxes(((start, 0, end, 1) for start, end in outside if start is not None and end is not None), "pale")
    _draw_readings(plot, readings, low, high, step)
    passed_retests = readings.filter(col("source") != RecordSource.FACTORY, col("status") != Status.FAIL)
    retests = _one_per_place(x, passed_retests["value"])
    plot.dots(retests, [0.0] * len(retests), "second", "diamond", 2.6)
    plot.segments(((limit, 0, limit, 1) for limit, _ in limits), "limit")
    for limit, text in limits:
        plot.label(plot.at_x(limit), plot.bottom + 13, text, ink="limit")
    return plot.chart()


def _strip_axis(values: np.typing.NDArray[np.float64], low: Value, high: Value, *, log: bool) -> Axis:
    lowest = float(values.min())
    highest = float(values.max())
    is_far_below_limit = lowest > 0 and low is None and (high or 0) > 30 * float(np.median(values))
    is_positive = highest > 0 and all(limit is None or limit > 0 for limit in (low, high))
    if (log or is_far_below_limit) and is_positive:
        lowest = float(values[values > 0].min())  # a zero is drawn at the axis's end
        return axis([lowest, highest, low, high], log=True, ticks=3)
    from_zero = False
    if low is None and high is not None and lowest >= 0:
        from_zero = lowest < 0.75 * high or highest > 1.25 * high
    x = axis([lowest, highest, low, high], zero=from_zero, ticks=3)
    # Room beyond each limit, so that it shows which side fails.
    room = 0.14 * (x.high - x.low)
    if low is not None:
        x = replace(x, low=min(x.low, low - room))
    if high is not None:
        x = replace(x, high=max(x.high, high + room))
    return x


def _draw_readings(plot: Plot, readings: pl.DataFrame, low: Value, high: Value, step: float) -> None:
    """The factory's passes and all failures: as bars, or as dots where they are few."""
    x = plot.x
    passes = readings.filter(col("source") == RecordSource.FACTORY, col("status") != Status.FAIL)
    exact = passes.filter(col("bound").is_null())
    bounds = passes.filter(col("bound").is_not_null())
    if bounds.height and passes.height >= _MIN_FOR_BARS:
        bounds = passes  # drawn first, so that the bounds show on top of the exact values' bars
    within_limits = (x.low if low is None else low, x.high if high is None else high)
    series: list[tuple[pl.Series, Ink, Shape, tuple[float, float]]] = [
        (bounds["value"], "muted", "circle", within_limits),
        (exact["value"], "series", "circle", within_limits),
        (readings.filter(status=Status.FAIL)["value"], "bad", "square", (x.low, x.high)),
    ]
    edges = _edges(x, step)
    tallest = max(int(_counts(values, edges).max()) for values, *_ in series)
    for values, ink, shape, span in series:
        if len(values) >= _MIN_FOR_BARS:
            plot.boxes(_bars(x, edges, _counts(values, edges) / tallest * 0.92, *span), ink)
        else:
            plot.dots(values, [0.3] * len(values), ink, shape, 3)


def _ticks_clear_of(limits: list[tuple[float, str]], x: Axis) -> tuple[tuple[float, str], ...]:
    """The ticks whose labels touch neither a limit's nor each other's."""
    labels = list(limits)
    for at, text in x.ticks:
        gaps = (
            STRIP_WIDTH * abs(x.share(at) - x.share(other_at)) - LETTER_WIDTH * len(text + other_text) / 2
            for other_at, other_text in labels
        )
        if min(gaps, default=math.inf) > 6:
            labels.append((at, text))
    return tuple(labels[len(limits) :])


def _edges(x: Axis, step: float = 0) -> list[float]:
    """Bins hold a whole number of the gauge's steps, or the bars would rise and fall with the rounding."""
    if x.log:
        return [float(edge) for edge in np.geomspace(x.low, x.high, _BINS + 1)]
    width = (x.high - x.low) / _BINS
    if step:
        width = max(round(width / step), 1) * step
    return [n * width - step / 2 for n in range(math.floor(x.low / width), math.ceil(x.high / width) + 2)]


def _counts(values: pl.Series, edges: Sequence[float]) -> np.typing.NDArray[np.int64]:
    return np.histogram(values.to_numpy().clip(edges[0], edges[-1]), edges)[0]


def _bars(
    x: Axis, edges: Sequence[float], heights: np.typing.NDArray[np.float64], low: float, high: float
) -> list[tuple[float, float, float, float]]:
    """Kept between `low` and `high`, so that no pass seems to cross a limit. A single reading still shows."""
    min_width = 0 if x.log else 0.012 * (x.high - x.low)
    bars = []
    for (start, end), height in zip(pairwise(edges), heights.tolist(), strict=True):
        if not height:
            continue
        gap = 0.07 * (end - start)
        if not x.log:  # a coarse gauge gives wide bins, whose readings all lie in the middle
            gap = max(gap, (end - start) / 2 - 2 * min_width)
        left = min(max(start + gap, low), high - min_width)
        right = max(min(end - gap, high), low + min_width)
        bars.append((left, 0.0, right, max(height, 0.07)))
    return bars


def _one_per_place(x: Axis, values: pl.Series, places: int = 70) -> list[float]:
    """One value for each place along the axis that has any."""
    scaled = values
    length = x.high - x.low
    if x.log:
        scaled = values.clip(x.low).log10()
        length = math.log10(x.high) - math.log10(x.low)
    return values.filter((scaled * places / length).floor().is_first_distinct()).to_list()


def _resistance_axis(plates: pl.DataFrame, others: Sequence[Value], limit: Value, ticks: int) -> Axis:
    """A limit that is far above everything would squeeze the plates into a line, and is left off."""
    values = plates["mk_per_w"].to_numpy()
    shown = [float(values.min()), float(values.max()), *(value for value in others if value is not None)]
    if limit is not None and limit < max(shown) + 2 * max(max(shown) - min(shown), 2):
        shown.append(limit)
    return axis(shown, "mK/W", ticks=ticks)


def against_fleet(plates: pl.DataFrame, fleet: Baseline | None, limit: Value) -> Chart:
    x = _resistance_axis(plates, fleet.percentiles if fleet else (), limit, 6)
    edges = _edges(x)
    counts = _counts(plates["mk_per_w"], edges)
    tallest = int(counts.max())
    y = axis([0, max(tallest, 4)], "Plates", ticks=3)
    # The fleet's box lies under the bars, on the same axis.
    floor = -0.26 * y.high if fleet else 0
    plot = Plot(f"Thermal resistance of {plates.height:,} plates against the fleet", x, replace(y, low=floor))
    plot.boxes(_bars(x, edges, counts.astype(float), x.low, x.high))
    flagged = _counts(plates.filter("flagged")["mk_per_w"], edges)
    hot = np.flatnonzero(flagged).tolist()
    middles = [(edges[n] + edges[n + 1]) / 2 for n in hot]
    plot.boxes(_bars(x, edges, flagged.astype(float), x.low, x.high), "bad")
    plot.dots(middles, [counts[n] + 0.07 * y.high for n in hot], "bad", "square", 2)
    if fleet:
        first, lower, median, upper, last = fleet.percentiles
        plot.segments([(first, floor / 2, last, floor / 2)], "second")
        plot.boxes([(lower, 0.75 * floor, upper, 0.25 * floor)], "muted")
        plot.segments([(median, 0.85 * floor, median, 0.15 * floor)], "second")
        plot.segments([(median, 0, median, y.high)], "centre")
        plot.label(plot.at_x(last) + 4, plot.at_y(floor / 2) + 3.4, "fleet", "start", "second")
    if limit is not None and limit <= x.high:
        plot.upright(limit, f"max {figure(limit)}")
    return plot.chart()


def by_slot(plates: pl.DataFrame, fleet: Baseline | None, limit: Value) -> Chart | None:
    slots = sorted(plates["slot"].drop_nulls().unique(), key=lambda slot: (len(slot), slot))
    if not 1 < len(slots) <= _MAX_SLOTS:
        return None
    slot_medians = fleet.slot_medians if fleet else {}
    medians = [slot_medians.get(slot) for slot in slots]
    y = _resistance_axis(plates, medians, limit, 4)
    names = [slot[:12] for slot in slots]
    x = categories(names, "Slot", max_labels=min(16, 44 // (max(map(len, names)) + 1)))
    plot = Plot("Thermal resistance of each plate, by slot", x, y)
    at = col("slot").replace_strict(slots, range(len(slots)), return_dtype=pl.Float64)
    # Spread sideways, so that plates with the same resistance do not hide each other.
    sideways = ((pl.int_range(pl.len()).over("slot") * 2 + 2) % 5 - 2) * 0.11
    points = plates.drop_nulls("slot").sort("mk_per_w").select("flagged", at=at, x=at + sideways, y="mk_per_w")
    hot = points.filter("flagged")
    if plates.height > MAX_DOTS:
        quantiles = (col("y").quantile(share / 100).alias(str(share)) for share in PERCENTILES)
        boxes = points.group_by("at").agg(quantiles).sort("at").rows()
        plot.segments((n, first, n, last) for n, first, *_, last in boxes)
        plot.boxes((n - 0.2, lower, n + 0.2, upper) for n, _, lower, _, upper, _ in boxes)
        hot = hot.filter(pl.struct("at", (col("y") * 20 / (y.high - y.low)).floor()).is_first_distinct())
        hot = hot.with_columns(x=col("at") + 0.22)
    else:
        normal = points.filter(~col("flagged"))
        plot.dots(normal["x"], normal["y"], size=1.9)
    plot.segments(((n - 0.42, r, n + 0.42, r) for n, r in enumerate(medians) if r is not None), "second")
    plot.dots(hot["x"], hot["y"], "bad", "square", 2.2)
    if limit is not None and limit <= y.high:
        plot.level(limit, f"max {figure(limit)}")
    return plot.chart()
