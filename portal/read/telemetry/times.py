"""A log's times, as milliseconds since 1970. They are read by the same rules as those of records."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from portal.model.problems import Refused
from portal.read.cells.times import date_problem, utc_times, written_times
from portal.read.telemetry.samples import Floats, Indices, Samples, concatenate

# How much later a sample is if it was taken in the second pass of the hour that autumn repeats.
_SECOND_PASS = "second_pass"
_STEP_BACK_MS = 60_000
_LATEST_MS = 2.85e12  # in 2060
_ENDS_IN_SECONDS = re.compile(r"(.*:\d\d:)\d\d(\.\d+)?")
_ENDS_IN_MINUTES = re.compile(r":\d\d:$")
_YEAR_FIRST_OR_COUNT = re.compile(r"\d{4}")
_TIME_OF_DAY = r"^\d\d?:\d\d"


class TimeRules(NamedTuple):
    zone: str
    date_order: str | None
    header: str


class Times(NamedTuple):
    columns: Samples
    """NaN for a cell that is not a time."""
    has_zone: bool


class _Ticks(NamedTuple):
    """Rows that follow each other share a stamp, or its minute, which is then parsed once for all of them."""

    stamps: pl.Series
    rows: Indices
    """How many rows each stamp stands for."""
    milliseconds: Floats | None = None
    """To add to each row."""


def stamps_of(times: pl.Series, dates: pl.Series | None) -> pl.Series:
    """The text of each row's time, behind its date where that has a column of its own."""
    stamps = times if times.dtype == pl.String else times.cast(pl.String)
    if dates is not None or str(stamps.first(ignore_nulls=True)).startswith(" "):
        stamps = stamps.str.strip_chars()
    if dates is None:
        return stamps
    dated = dates.cast(pl.String).str.strip_chars() + " " + stamps
    return dated.zip_with(stamps.str.contains(_TIME_OF_DAY).fill_null(False), stamps)


def one_stamp_per_day(stamps: pl.Series) -> pl.Series:
    days = stamps.str.replace(r"\d\d?:\d\d.*", "")
    return stamps.filter(days.is_first_distinct())


def log_times(times: pl.Series, dates: pl.Series | None, rules: TimeRules, all_days: Callable[[], pl.Series]) -> Times:
    """`all_days` gives one stamp for each day of the whole file, which may show the order of day and month."""
    if isinstance(times.dtype, pl.Datetime):
        return _stored_times(times, rules.zone)
    stamps = stamps_of(times, dates)
    ticks = _by_minute(stamps) or _by_stamp(stamps)
    if not _YEAR_FIRST_OR_COUNT.match(str(ticks.stamps.first(ignore_nulls=True))):
        parsed = _parsed(ticks.stamps, rules, all_days())
    elif ticks.milliseconds is None:
        parsed = _parsed(ticks.stamps, rules)
    else:
        parsed = _parsed_minutes(tuple(ticks.stamps.to_list()), rules)
    columns = {name: column.repeat(ticks.rows) for name, column in parsed.columns.items()}
    if ticks.milliseconds is not None:
        columns[next(iter(columns))] += ticks.milliseconds
    return Times(columns, parsed.has_zone)


@lru_cache(maxsize=32)
def _parsed_minutes(minutes: tuple[str, ...], rules: TimeRules) -> Times:
    """Hosts that are started together log the same minutes."""
    return _parsed(pl.Series(minutes), rules)


def _parsed(stamps: pl.Series, rules: TimeRules, *other_days: pl.Series) -> Times:
    written = written_times(pl.concat([stamps, *other_days]), rules.date_order).head(len(stamps))
    if written["ambiguous"].any():
        example = stamps.filter(written["ambiguous"])[0]
        raise Refused(date_problem(example, None, 0, rules.header, "run.toml"))
    columns = _in_utc(written, rules.zone)
    if written["local"].null_count() == written.height:
        columns = _times_of_day(stamps) or columns
    return Times(columns, has_zone=written["offset"].null_count() < written.height)


def _stored_times(times: pl.Series, zone: str) -> Times:
    if getattr(times.dtype, "time_zone", None):
        return Times({"timestamp": _milliseconds(times)}, has_zone=True)
    written = times.cast(pl.Datetime("us")).to_frame("local").with_columns(offset=pl.lit(None, pl.Int32))
    return Times(_in_utc(written, zone), has_zone=False)


def _by_stamp(stamps: pl.Series) -> _Ticks:
    runs = stamps.rle().struct.unnest()
    return _Ticks(runs["value"], runs["len"].to_numpy().astype(np.intp))


def _by_minute(stamps: pl.Series) -> _Ticks | None:
    """For stamps of one width that end in their seconds, as nvidia-smi's do. The seconds are then a plain number."""
    first = _ENDS_IN_SECONDS.fullmatch(str(stamps.first(ignore_nulls=True)))
    if not first:
        return None
    width = len(first[1])
    stamp = pl.first()
    parts = stamps.to_frame().select_seq(minute=stamp.str.head(width), second=stamp.str.slice(width))
    seconds = parts["second"].cast(pl.Float64, strict=False).to_numpy()
    minutes = _by_stamp(parts["minute"])
    texts = minutes.stamps.to_list()
    if not (0 <= seconds.min() <= seconds.max() < 61 and all(map(_ENDS_IN_MINUTES.search, texts))):
        return None
    return _Ticks(pl.Series([f"{text}00" for text in texts]), minutes.rows, np.rint(seconds * 1000))


def _in_utc(written: pl.DataFrame, zone: str) -> Samples:
    times = _milliseconds(utc_times(written, zone))
    if zone == "UTC":
        return {"timestamp": times}
    later = _milliseconds(utc_times(written, zone, repeated_hour="latest")) - times
    if (later > 0).any():
        return {"timestamp": times, _SECOND_PASS: later}
    return {"timestamp": times}


def _times_of_day(stamps: pl.Series) -> Samples | None:
    """`nvidia-smi dmon -o T` prints no date."""
    times = stamps.str.strip_chars().str.to_time("%H:%M:%S%.f", strict=False)
    if times.null_count() == len(times):
        return None
    return {"time_of_day": times.cast(pl.Int64).to_numpy() / 1e6}


def _milliseconds(times: pl.Series) -> Floats:
    milliseconds: Floats = times.dt.epoch("ms").to_numpy().astype(np.float64)
    milliseconds[(milliseconds < 0) | (milliseconds > _LATEST_MS)] = np.nan
    return milliseconds


def settle_repeated_hour(parts: list[Samples]) -> list[Samples]:
    """Where one GPU's or sensor's clock steps back within the hour that autumn repeats, its second pass begins."""
    if not any(_SECOND_PASS in part for part in parts):
        return parts
    by_columns: dict[frozenset[str], list[Samples]] = {}
    for part in parts:
        by_columns.setdefault(frozenset(part.keys() - {_SECOND_PASS}), []).append(part)
    return [_with_second_pass(concatenate(alike)) for alike in by_columns.values()]


def _with_second_pass(samples: Samples) -> Samples:
    samples = dict(samples)
    times = samples["timestamp"].copy()
    later = np.nan_to_num(samples.pop(_SECOND_PASS, np.zeros(len(times))))
    rows = np.flatnonzero(later)
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):  # the newest sample comes first
        rows = rows[::-1]
    steps_back = np.flatnonzero(np.diff(times[rows]) < -_STEP_BACK_MS)
    if len(steps_back):
        second_pass = rows[steps_back[0] + 1 :]
        times[second_pass] += later[second_pass]
    return samples | {"timestamp": times}
