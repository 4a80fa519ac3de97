"""The state of each coolant filter, the times when it clogged fast, and the lots that were mounted just before."""

from __future__ import annotations

import datetime as dt

import numpy as np
import polars as pl
from polars import col

from portal.in_service.results import Filter, Installed, Rise
from portal.model.text.sorting import natural_order

WINDOW_DAYS = 14
# A rise within the window is fast if it reaches all three of these.
_MIN_SHARE_OF_CLEAN = 0.5  # of the clean filter's pressure drop
_MIN_RISE_KPA = 2.0
_MIN_TIMES_USUAL = 3  # times the loop's usual rate
_MIN_DAYS_FOR_USUAL_RATE = 60
_NEW_FILTER = 0.6  # a fall to this share of the previous day's reading shows a change that was not logged
LOADED_TIMES_CLEAN = 3
JUST_INSTALLED = dt.timedelta(days=30)

_DP = col("filter_dp_kpa")
_IS_NEW_FILTER = ((col("filter") > col("filter").shift()) | (_NEW_FILTER * _DP.shift() > _DP)).fill_null(True)


def daily(filter_log: pl.DataFrame) -> pl.DataFrame:
    """One median per loop, day and filter. `filter` counts the changes. A reading in a change's row is after it."""
    return (
        filter_log.sort("loop", "timestamp", maintain_order=True)
        .with_columns(filter=col("changed").cum_sum().over("loop"))
        .filter(_DP > 0)  # at zero the pump is off
        .group_by("loop", "filter", day=col("timestamp").dt.date(), maintain_order=True)
        .agg(_DP.median())
    )


def coolant_filters(filter_log: pl.DataFrame, inventory: pl.DataFrame) -> tuple[Filter, ...]:
    """One for each loop with a reading. Loaded filters come first, then those that once rose fast."""
    loops = daily(filter_log).partition_by("loop", as_dict=True)
    filters = []
    for (loop,), log in loops.items():
        named = pl.any_horizontal(col("loop", "rack").str.to_lowercase() == (loop or "").lower())
        mounts = inventory if loop is None else inventory.filter(named)
        if mounts.is_empty() and len(loops) == 1 and inventory["loop"].is_null().all():
            mounts = inventory  # the one loop serves the whole fleet
        changes = filter_log.filter("changed", col("loop").eq_missing(loop))["timestamp"].dt.date().sort()
        filters.append(_filter(loop, log, tuple(changes), mounts))
    return tuple(sorted(filters, key=lambda each: (not each.is_loaded, not each.rises, natural_order(each.loop or ""))))


def _filter(loop: str | None, log: pl.DataFrame, changes: tuple[dt.date, ...], mounts: pl.DataFrame) -> Filter:
    steady = _without_outliers(log)
    rises = _fast_rises(loop, steady, mounts)
    first_readings = steady.filter(_IS_NEW_FILTER)
    # The log may begin with a filter that is already loaded, and a slow pump makes any filter read low.
    clean_kpa: float = first_readings.select(_DP.quantile(0.5, "lower")).item()
    kpa = log["filter_dp_kpa"][-1]
    read_on = log["day"][-1]
    # If the filter was changed after the last reading, that reading was of the old filter.
    awaits_reading = bool(changes) and changes[-1] > read_on
    return Filter(
        loop=loop,
        read_on=read_on,
        kpa=kpa,
        clean_kpa=clean_kpa,
        since=max([first_readings["day"][-1], *changes]),
        was_changed=first_readings.height > 1 or bool(changes),
        is_loaded=not awaits_reading and kpa >= max(LOADED_TIMES_CLEAN * clean_kpa, clean_kpa + _MIN_RISE_KPA),
        rises=tuple(reversed(rises)),
        daily=log,
        changes=changes,
    )


def _without_outliers(log: pl.DataFrame) -> pl.DataFrame:
    """Drops each day that is far from both of its neighbours, if those two agree with each other."""
    before = _DP.shift().over("filter")
    after = _DP.shift(-1).over("filter")
    distance = pl.min_horizontal((_DP - before).abs(), (_DP - after).abs())
    is_outlier = distance > 3 * (after - before).abs() + _MIN_RISE_KPA / 2
    return log.filter(~is_outlier.fill_null(False))


def _fast_rises(loop: str | None, log: pl.DataFrame, mounts: pl.DataFrame) -> list[Rise]:
    """Finds the windows with a fast rise, and in them the groups of steep steps from one reading to the next."""
    readings = log["filter_dp_kpa"].to_numpy()
    days = log["day"].to_physical().to_numpy()
    # `load` adds up the steps across filter changes, as if one filter had stayed in place.
    is_new_filter = log.select(_IS_NEW_FILTER).to_series().to_numpy()[1:]
    steps = np.where(is_new_filter, 0, np.diff(readings))
    load = np.concatenate(([0], np.cumsum(steps)))

    # One window ends at each reading.
    ends = np.arange(1, len(readings))
    starts = np.minimum(np.searchsorted(days, days[ends] - WINDOW_DAYS), ends - 1)
    lengths = np.maximum(days[ends] - days[starts], 1)
    gained = load[ends] - load[starts]
    usual_rate = None
    if days[-1] - days[0] >= _MIN_DAYS_FOR_USUAL_RATE:
        usual_rate = max(float(np.quantile(gained / lengths, 0.25)), 0)
    clean = float(np.quantile(readings, 0.05))
    needed = max(_MIN_SHARE_OF_CLEAN * clean, _MIN_RISE_KPA, _MIN_TIMES_USUAL * (usual_rate or 0) * WINDOW_DAYS)
    is_fast = gained >= needed * np.maximum(lengths / WINDOW_DAYS, 1)

    in_fast_window = np.zeros(len(steps), bool)
    for start, end in zip(starts[is_fast], ends[is_fast], strict=True):
        in_fast_window[start:end] = True
    is_steep = steps >= needed / WINDOW_DAYS * np.maximum(np.diff(days), 1)
    steep_steps = np.flatnonzero(in_fast_window & is_steep)
    pauses = days[steep_steps[1:]] - days[steep_steps[:-1] + 1]
    groups = np.split(steep_steps, np.flatnonzero(pauses > WINDOW_DAYS / 2) + 1)

    dates = log["day"].to_list()
    rises = []
    for group in filter(len, groups):
        first = group[0]
        last = group[-1] + 1
        kpa = float(load[last] - load[first])
        if kpa >= needed / 2:
            installed = _installed(mounts, dates[first], dates[last])
            rises.append(Rise(loop, dates[first], dates[last], kpa, usual_rate, installed))
    return rises


def _installed(mounts: pl.DataFrame, start: dt.date, end: dt.date) -> tuple[Installed, ...]:
    day = col("installed_at").dt.date()
    # A reseat brings no new plate into the loop.
    first = (
        mounts.drop_nulls("plate_lot")
        .sort("installed_at")
        .unique(["host", "slot", "plate_lot", "plate_serial"], keep="first")
    )
    lots = (
        first.filter(day.is_between(start - JUST_INSTALLED, end))
        .group_by("supplier", "plate_lot")
        .agg(pl.len(), day.min())
        .sort("len", "supplier", "plate_lot", descending=[True, False, False])
    )
    return tuple(Installed(*row) for row in lots.iter_rows())
