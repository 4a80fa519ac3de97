"""When the time of one record shows that it is later than another.

A date with no time of day is read as midnight, and spreadsheets save it so too. It stands for any time of that day.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable

import polars as pl
from polars import col

# Another record is later than this one only if its `tested_at` is after this time.
LATEST_POSSIBLE_TIME = col("tested_at") + col("rest_of_day").fill_null(dt.timedelta())


def rest_of_day(timezones: Iterable[str]) -> pl.Expr:
    """For a record that is dated midnight in its `timezone`, the time to the last moment of that day; else null."""
    return pl.coalesce(pl.lit(None, pl.Duration("us")), *map(_rest_of_day_in, timezones))


def _rest_of_day_in(zone: str) -> pl.Expr:
    local = col("tested_at").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    is_date_only = (col("timezone") == zone) & (local.dt.time() == dt.time())
    next_day = pl.when(is_date_only).then(local + dt.timedelta(days=1))
    # A day has 23 or 25 hours when the clocks change. Where they skip the next midnight itself, it has 24.
    next_midnight = next_day.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    length = (next_midnight.dt.convert_time_zone("UTC") - col("tested_at")).fill_null(dt.timedelta(days=1))
    return pl.when(is_date_only).then(length - dt.timedelta.resolution)
