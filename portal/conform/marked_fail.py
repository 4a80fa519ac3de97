"""A record that says FAIL is believed. It holds the lot unless a later record of the same test replaces it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.conform.retests import Moment, moments_of
from portal.model.evidence import Doubt, Unclear, unclear_at
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import RECORD, UNIT
from portal.model.text.verdict_words import StatedResult

_NOT_PASSING = (StatedResult.FAIL.value, StatedResult.UNCLEAR.value)


class _RecordRow(Origin):
    serial: str | None
    source: str
    result: str | None
    test: str | None
    characteristics: list[str] | None
    is_marked: bool
    has_failing_reading: bool | None


@dataclass(frozen=True)
class _Record:
    row: _RecordRow
    moment: Moment

    @property
    def tests(self) -> set[str]:
        """The characteristics that it has readings of, or else the name of its test step."""
        if self.row["characteristics"]:
            return set(self.row["characteristics"])
        if self.row["test"]:
            return {self.row["test"]}
        return set()


def marked_fail(records: pl.DataFrame, attempts: pl.DataFrame, units: pl.DataFrame) -> Iterator[Unclear]:
    """The shipped units and the lots whose last record says FAIL, with no failing reading that shows why."""
    current = records.filter(~col("superseded"))
    # The buyer's "Error" is a test that was begun and could not be finished.
    buyers_error = (col("result") == StatedResult.ERROR) & (col("source") == RecordSource.BUYER)
    is_marked = col("result").is_in(_NOT_PASSING) | buyers_error
    marked_units = current.filter(is_marked).select(*UNIT, "source").unique()
    if marked_units.is_empty():
        return
    scrapped_or_failed = units.filter(~col("shipped") | (col("status") == Status.FAIL))
    marked_units = marked_units.join(scrapped_or_failed, on=UNIT, how="anti", nulls_equal=True)
    their_records = current.join(marked_units, on=[*UNIT, "source"], how="semi", nulls_equal=True)
    by_record = attempts.join(their_records, on=RECORD, how="semi").group_by(RECORD)
    readings = by_record.agg(
        characteristics=col("characteristic").unique(),
        has_failing_reading=((col("status") == Status.FAIL) | col("fix").is_not_null()).any(),
    )
    their_records = their_records.join(readings, on=RECORD, how="left").with_columns(is_marked=is_marked).sort(RECORD)
    for rows in their_records.partition_by(*UNIT, "source"):
        history = list(map(_Record, rows_of(rows, _RecordRow), moments_of(rows)))
        for record in history:
            # If the record's own readings show the fault, they and their retests decide.
            is_unexplained = record.row["is_marked"] and not record.row["has_failing_reading"]
            if is_unexplained and not any(_replaces(other, record) for other in history):
                yield _unclear(record.row)


def _replaces(later: _Record, marked: _Record) -> bool:
    if not later.moment.is_after(marked.moment):
        return False
    if later.row["result"] is None:
        return bool(marked.tests) and later.tests >= marked.tests
    # A pass for flatness says nothing about a failed leak test.
    same_test = not marked.tests or bool(later.tests & marked.tests)
    return same_test and later.row["result"] in (StatedResult.PASS, *_NOT_PASSING)


def _unclear(row: _RecordRow) -> Unclear:
    subject = row["serial"] or "a record of this lot"
    result = "FAIL"
    if row["result"] != StatedResult.FAIL:
        result = "with a result that is neither pass nor fail"
    is_from_factory = row["source"] == RecordSource.FACTORY
    if is_from_factory:
        kind = Doubt.MARKED_FAIL
        what = f"The supplier marked {subject} {result}, and no later record says PASS."
        fix = "Ask the supplier what failed, then return or release it with `portal decide`."
    else:
        kind = Doubt.RETEST_UNCLEAR
        what = f"The buyer's re-test marks {subject} {result}, and gives no failing reading."
        fix = "Enter the reading that failed, or add a later re-test that passes."
    return unclear_at(row, kind, what, fix, serial=row["serial"], against_supplier=is_from_factory)
