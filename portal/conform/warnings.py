"""Warnings about single readings and units, each with its place in the file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from portal.conform import codes
from portal.conform.serials import NORMALISED_SERIAL
from portal.model import tables
from portal.model.config.spec import Characteristic
from portal.model.frames import among, is_repeated
from portal.model.problems import Code, Problem
from portal.model.statuses import Per, RecordSource, Status, WhyIncomplete
from portal.model.tables import LOT, UNIT
from portal.model.text.numbers import counted
from portal.model.text.verdict_words import StatedResult

MAX_LISTED_PER_FILE = 20


class _ReadingCheck(NamedTuple):
    code: Code
    applies: pl.Expr
    cause: pl.Expr
    fix: str


_READING_CHECKS = (
    _ReadingCheck(
        codes.READING_UNREADABLE,
        applies=col("why") == WhyIncomplete.UNREADABLE,
        cause=col("detail"),
        fix="Enter the measured value.",
    ),
    _ReadingCheck(
        codes.READING_UNDECIDED,
        applies=col("why") == WhyIncomplete.OPEN_BOUND,
        cause=col("detail"),
        fix="Report the value, or use a finer gauge.",
    ),
    _ReadingCheck(
        codes.READING_UNDECIDED,
        applies=col("why") == WhyIncomplete.NOT_COMPARABLE,
        cause=col("detail"),
        fix="State it, or test again as the spec asks.",
    ),
    _ReadingCheck(
        codes.ATTEMPTS_CONFLICT,
        applies=col("why") == WhyIncomplete.CONFLICTING,
        cause=col("detail"),
        fix="Add `tested_at` or `attempt`, or move a corrected file to superseded/.",
    ),
    _ReadingCheck(
        codes.PASS_CONTRADICTED,
        applies=(col("status") == Status.FAIL)
        & (col("result") == StatedResult.PASS)
        & (col("source") == RecordSource.FACTORY)
        & col("why").is_null(),
        cause=pl.format("the record says PASS, but “{}” fails the spec", "text"),
        fix="The spec decides; check the limits at the test station.",
    ),
)
_SERIAL_CHECK = _ReadingCheck(
    codes.SERIAL_ABSENT,
    applies=col("serial").is_null(),
    cause=pl.lit("the row names no serial, so the reading counts for no unit"),
    fix='Fill it in; if its column has another header, add serial = "<header>" under [columns] in the profile.',
)


def reading_problems(name: str, characteristic: Characteristic, attempts: pl.DataFrame) -> Iterator[Problem]:
    deciding = attempts.filter("deciding")
    subject = pl.concat_str(pl.lit(name), pl.format(" of {}", "serial"), ignore_nulls=True)
    checks = list(_READING_CHECKS)
    if characteristic.per == Per.UNIT:
        checks.append(_SERIAL_CHECK)
    for check in checks:
        message = pl.concat_str(subject, pl.lit(": "), check.cause, pl.lit(f". {check.fix}"))
        yield from _problems_at(check.code, deciding.filter(check.applies).with_columns(message=message))


def unit_problems(units: pl.DataFrame, records: pl.DataFrame, delivered: pl.DataFrame) -> Iterator[Problem]:
    yield from _shipped_though_marked_fail(units, records)
    yield from _lookalike_serials(units)
    yield from _more_records_than_received(units, delivered)


def _shipped_though_marked_fail(units: pl.DataFrame, records: pl.DataFrame) -> Iterator[Problem]:
    results = records.filter(~col("superseded"), source=RecordSource.FACTORY).drop_nulls(["serial", "result"])
    last = results.sort("tested_at", "file", "record").unique(UNIT, keep="last", maintain_order=True)
    passed = units.filter("shipped", status=Status.PASS)
    marked_fail = among(last.filter(col("result") == StatedResult.FAIL), passed, UNIT)
    text = "{} is marked FAIL and shipped, though its values meet the spec. Ask the supplier what failed."
    return _problems_at(codes.FAIL_SHIPPED, marked_fail.with_columns(message=pl.format(text, "serial")))


def _lookalike_serials(units: pl.DataFrame) -> Iterator[Problem]:
    alike = units.filter(is_repeated(units.select(*LOT, NORMALISED_SERIAL)))
    alike = alike.with_columns(other=col("serial").first().over(*LOT, NORMALISED_SERIAL)).filter(
        col("serial") != col("other")
    )
    text = "{} and {} count as two plates. If they are one, write it one way, in a column formatted as text."
    return _problems_at(codes.SERIAL_LOOKALIKE, alike.with_columns(message=pl.format(text, "serial", "other")))


def _more_records_than_received(units: pl.DataFrame, delivered: pl.DataFrame) -> Iterator[Problem]:
    shipped = units.filter("shipped").group_by(LOT).agg(col("file").min(), recorded=pl.len())
    surplus = shipped.join(delivered, on=LOT).filter(col("recorded") > col("quantity")).sort(LOT)
    for supplier, lot, file, recorded, quantity in surplus.select(*LOT, "file", "recorded", "quantity").iter_rows():
        message = (
            f"Lot {lot} has {counted(recorded, 'shipped record')}, and {quantity:,} received so far. "
            "Add the receipt when the rest arrives, or have scrapped units marked shipped = no."
        )
        yield codes.RECORDS_EXCEED(message, file=file, supplier=supplier, lot=lot)


def mounted_scrap(units: pl.DataFrame) -> Iterator[Problem]:
    text = "{} is recorded as not shipped, yet it is mounted, so it counts as shipped. Check the plate's serial."
    return _problems_at(codes.SCRAP_MOUNTED, units.with_columns(message=pl.format(text, "serial")))


def _problems_at(code: Code, rows: pl.DataFrame) -> Iterator[Problem]:
    """One problem per row. If a file has more than `MAX_LISTED_PER_FILE`, the last one listed counts the rest."""
    if rows.is_empty():
        return
    rows = tables.shaped(rows, tables.PROBLEMS, blank=("code", "severity", "column"))
    rows = rows.sort("file", "sheet", "row", "column")
    numbered = rows.with_columns(nth=pl.int_range(1, pl.len() + 1).over("file"), total=pl.len().over("file"))
    shown = numbered.filter(col("nth") <= MAX_LISTED_PER_FILE).select("message", "nth", "total", *tables.CELL, *LOT)
    for message, nth, total, file, sheet, row, column, supplier, lot in shown.iter_rows():
        if nth == MAX_LISTED_PER_FILE and total > nth:
            message += f" The same is true of {counted(total - nth, 'more row')} of this file."
        yield code(message, file=file, sheet=sheet, row=row, column=column, supplier=supplier, lot=lot)
