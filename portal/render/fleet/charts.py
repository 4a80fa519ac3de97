"""The fleet page's charts over time."""

from __future__ import annotations

import datetime as dt
import math

import polars as pl
from polars import col

from portal.in_service.results import Drift, DriftPattern, Filter
from portal.render.kit.charts import Axis, Chart, Plot, axis, categories
from portal.render.kit.formats import signed

_EPOCH = dt.date(1970, 1, 1)
_MAX_LINES = 12
_RUN_NAME_LETTERS = 10


def drift_chart(drifted: Drift) -> Chart | None:
    """The fleet's median change, and that of the plates which rise on their own."""
    runs = drifted.runs
    if runs.height < 2:
        return None
    dated = runs["run_started"].null_count() == 0 and runs["run_started"].dt.date().n_unique() > 1
    if dated:
        runs = runs.with_columns(at=col("run_started").dt.epoch("d").cast(pl.Int64))
        x = _day_axis(runs["at"].to_list())
    else:
        runs = runs.with_columns(at=col("run_order").rank("dense").cast(pl.Int64) - 1)
        x = categories([name[:_RUN_NAME_LETTERS] for name in runs["run"]], max_labels=4)
    plate = ["host", "slot", "gpu", "plate_serial", "first_run_order"]
    fouling = drifted.plates.filter(col("pattern") == DriftPattern.PLATE).head(_MAX_LINES)
    lines = (
        drifted.changes.join(fouling, on=plate, how="semi", nulls_equal=True)
        .join(runs.select("run_order", "at"), on="run_order")
        .select(*plate, "at", change="change_mk_per_w")
        .sort(*plate, "at")
    )
    y = axis([*runs["change_mk_per_w"], *lines["change"], 1], "mK/W", zero=True, text=signed)
    plot = Plot("Change in resistance from run to run, for the fleet and for plates that rise on their own", x, y)
    for line in lines.partition_by(plate):
        plot.line(line["at"], line["change"], "warn")
    plot.dots(lines["at"], lines["change"], "warn", "triangle", 2.5)
    plot.line(runs["at"], runs["change_mk_per_w"])
    plot.dots(runs["at"], runs["change_mk_per_w"], size=2.5)
    return plot.chart()


def filter_chart(coolant_filter: Filter) -> Chart:
    """One loop's daily pressure drop."""
    log = coolant_filter.daily
    days = log["day"].to_physical().to_list()
    changed = [(day - _EPOCH).days for day in coolant_filter.changes]
    y = axis(log["filter_dp_kpa"], "kPa", zero=True)
    plot = Plot("The filter's pressure drop over time, with filter changes", _day_axis([*days, *changed]), y)
    plot.segments(((day, y.low, day, y.high) for day in changed), "centre")
    for one_filter in log.partition_by("filter"):
        plot.line(one_filter["day"].to_physical(), one_filter["filter_dp_kpa"])
    if log.height < 60:
        plot.dots(days, log["filter_dp_kpa"], size=1.5)
    for rise in coolant_filter.rises:
        fast = log.filter(col("day").is_between(rise.start, rise.end))
        plot.dots(fast["day"].to_physical(), fast["filter_dp_kpa"], "bad", "triangle", 2.5)
    return plot.chart()


def _day_axis(days: list[int]) -> Axis:
    """Over days since 1970, with ticks on the first of a month where the span allows."""
    room = max((max(days) - min(days)) * 0.03, 1)
    low = min(days) - room
    high = max(days) + room
    dates = [_EPOCH + dt.timedelta(days=day) for day in range(math.ceil(low), math.floor(high) + 1)]
    firsts = [date for date in dates if date.day == 1]
    date_format = "%Y-%m-%d"
    if len(firsts) >= 3:
        dates = firsts
        date_format = "%Y-%m"
    every = math.ceil(len(dates) / 4)
    return Axis(low, high, tuple(((date - _EPOCH).days, f"{date:{date_format}}") for date in dates[::every]))
