"""Decides whether one attempt at a test replaces another. An order counts only if the records show it."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import PurePosixPath

import polars as pl

from portal.model.config.spec import Condition
from portal.model.statuses import Status
from portal.workspace.records.time_order import LATEST_POSSIBLE_TIME

# Two tests are at the same test point if their conditions differ by no more than this share.
SAME_POINT_TOLERANCE = 0.1
# Room temperature and humidity drift within their range, and do not define a test point.
_AMBIENT_UNITS = ("degC", "degF", "°C", "°F", "K", "%")


@dataclass(frozen=True)
class Moment:
    """All that a record says about when it was made."""

    tested_at: dt.datetime | None
    latest_possible_time: dt.datetime | None
    """The same as `tested_at`, unless that is a date with no time of day."""
    in_future: bool
    """Its date has not come yet, so the date cannot show that it is a retest."""
    stated_attempt: int | None
    in_order: bool
    file: str
    member: str | None
    record: int

    def is_after(self, other: Moment) -> bool:
        by_time = self._is_dated_after(other) and not self.in_future
        by_number = self._is_numbered_after(other)
        dated_before = other._is_dated_after(self)
        numbered_before = other._is_numbered_after(self)
        same_file = (self.file, self.member) == (other.file, other.member)
        if by_time:
            # Another file may count its attempts from 1 again.
            return not (numbered_before and same_file)
        if dated_before or numbered_before:
            return False
        if by_number:
            return True
        if not self.in_order:
            return False
        if same_file:
            return self.record > other.record
        return _is_named_after(self.member or self.file, other.member or other.file)

    def _is_dated_after(self, other: Moment) -> bool:
        if self.tested_at is None or other.latest_possible_time is None:
            return False
        return self.tested_at > other.latest_possible_time

    def _is_numbered_after(self, other: Moment) -> bool:
        if self.stated_attempt is None or other.stated_attempt is None:
            return False
        return self.stated_attempt > other.stated_attempt


def moments_of(records: pl.DataFrame) -> list[Moment]:
    records = records.with_columns(latest_possible_time=LATEST_POSSIBLE_TIME)
    columns = [field.name for field in fields(Moment)]
    return [Moment(*values) for values in records.select(columns).iter_rows()]


def _is_named_after(name: str, other: str) -> bool:
    """Whether a file's name shows that it is later: L7-2 follows L7-1, and "L7 retest" follows L7."""
    stem = PurePosixPath(name).stem.casefold()
    other_stem = PurePosixPath(other).stem.casefold()
    if re.split(r"\d+", stem) == re.split(r"\d+", other_stem):
        return _numbers_in(stem) > _numbers_in(other_stem)
    return stem.startswith(other_stem)


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


@dataclass(frozen=True)
class Attempt:
    moment: Moment
    status: str
    is_zero: bool
    """An exact 0, which is what a tester writes when it measured nothing."""
    piece: str | None
    """Which of several separate readings it is."""
    conditions: Mapping[str, float | None]


class Fate(StrEnum):
    """What becomes of an attempt."""

    REPLACED = "replaced"  # by a later attempt
    KEPT = "kept"
    CONFLICTING = "conflicting"  # a failure beside a pass that may or may not be its retest


def fates(attempts: Sequence[Attempt], conditions: Mapping[str, Condition]) -> list[Fate]:
    """The fate of each attempt at one characteristic and location of one unit."""
    replaced = _replaced(attempts, conditions)
    remaining = [attempt for attempt, is_replaced in zip(attempts, replaced, strict=True) if not is_replaced]
    passes = [attempt for attempt in remaining if attempt.status == Status.PASS]
    result = []
    for attempt, is_replaced in zip(attempts, replaced, strict=True):
        if is_replaced:
            result.append(Fate.REPLACED)
        elif attempt.status == Status.FAIL and any(_could_replace(other, attempt, conditions) for other in passes):
            result.append(Fate.CONFLICTING)
        else:
            result.append(Fate.KEPT)
    return result


def _replaced(attempts: Sequence[Attempt], conditions: Mapping[str, Condition]) -> list[bool]:
    none_replaced = [False] * len(attempts)
    moments = [attempt.moment for attempt in attempts]
    if not any(moment.tested_at or moment.stated_attempt is not None or moment.in_order for moment in moments):
        return none_replaced
    replaced = []
    for attempt in attempts:
        replaced.append(any(_replaces(other, attempt, conditions) for other in reversed(attempts)))
    if all(replaced):  # the times, attempt numbers and row order contradict each other
        return none_replaced
    return replaced


def _replaces(later: Attempt, earlier: Attempt, conditions: Mapping[str, Condition]) -> bool:
    return later.moment.is_after(earlier.moment) and _could_replace(later, earlier, conditions)


def _could_replace(later: Attempt, earlier: Attempt, conditions: Mapping[str, Condition]) -> bool:
    """Whether `later` would replace `earlier`, if it is really later."""
    if earlier.piece not in (None, later.piece):
        return False
    if earlier.status == Status.PASS:
        return True
    if later.is_zero and later.status == Status.PASS:
        return False
    if earlier.status == Status.INCOMPLETE:
        return later.status != Status.INCOMPLETE
    return later.status != Status.INCOMPLETE and _is_same_point(later, earlier, conditions)


def _is_same_point(later: Attempt, earlier: Attempt, conditions: Mapping[str, Condition]) -> bool:
    for name, condition in conditions.items():
        now = later.conditions.get(name)
        before = earlier.conditions.get(name)
        if now is None or before is None or condition.unit in _AMBIENT_UNITS:
            continue
        if abs(now - before) <= SAME_POINT_TOLERANCE * max(abs(now), abs(before)):
            continue
        # If the spec asks only for a minimum pressure or time, a harder test covers an easier one.
        harder = condition.min is not None and condition.max is None and not condition.nominal and now > before
        if not harder:
            return False
    return True
