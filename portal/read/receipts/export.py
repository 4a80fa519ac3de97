"""Reads one export of goods receipts or open orders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.problems import Problem, Refused
from portal.model.receipts import ReceiptTerms
from portal.read.cells import words
from portal.read.cells.numerals import decimal_problem, parse_numbers
from portal.read.formats.registry import naming_file
from portal.read.known_columns import Column, TableReader
from portal.read.layout.table import Table
from portal.read.receipts import columns
from portal.read.receipts.bookings import booking_of
from portal.read.receipts.columns import CURRENCY
from portal.read.receipts.fields import ReceiptField
from portal.read.receipts.headings import is_line_column, qualifier, resolve_headings
from portal.read.receipts.other_columns import OtherColumn, risk_of
from portal.read.receipts.rows import BOOKINGS, Booking, ExportRow

_QUANTITIES = [column.name for column in columns.QUANTITIES]
# Each needed column, and the columns that can take its place.
_NEEDED: dict[str, list[str]] = {ReceiptField.SUPPLIER: [], ReceiptField.PART: [], ReceiptField.QUANTITY: _QUANTITIES}
_COUNTS = [*_QUANTITIES, "conversion_factor", "pack_size"]
# These only confirm a row's quantity or price, so they may be unreadable.
_CHECKS_ONLY = ("amount", "total", "ordered_quantity", "stock_quantity", "accepted_stock_quantity", "list_price")
# ERPNext and Odoo write these on a document's first line only.
_DOCUMENT_COLUMNS = (
    *("supplier", "other_supplier", "receipt", "received", "promised", "po", "currency", "movement", "status"),
    *("docstatus", "cancelled", "is_return", "source_location", "destination_location", "unreadable_day"),
)
_CODES = ("currency", "price_unit", "movement", "status")
_SUFFIX = r"\s*((?:%|/|\p{L}).*)$"
_HAS_TAX = re.compile(r"(?i)tax|\bvat\b|mwst|steuer|税")


def read_export(
    path: Path, name: str, dialect: Dialect, terms: ReceiptTerms, timezone: str
) -> tuple[pl.DataFrame, list[Problem]]:
    """The file's rows as BOOKINGS. Raises Refused."""
    reader = TableReader(name, columns.COLUMNS, dialect, timezone)
    bookings: list[Booking] = []
    with naming_file(name):
        tables = reader.find_tables(path, keys=list(_NEEDED))
        for table in tables:
            resolve_headings(table, reader.vocabulary)
        for table in reader.complete(tables, _NEEDED):
            others = list(_other_columns(table))
            bookings += [booking_of(row, others, terms) for row in _export_rows(reader, table, others)]
            reader.finish(table)
    frame = pl.DataFrame({key: [getattr(booking, key) for booking in bookings] for key in BOOKINGS}, dict(BOOKINGS))
    return frame, reader.file_problems()


def _other_columns(table: Table) -> Iterator[OtherColumn]:
    for column, heading in table.headings.items():
        is_second_status = heading.field == ReceiptField.STATUS and column != table.column_of(ReceiptField.STATUS)
        is_unread = heading.field is None or is_second_status
        if is_unread and (risk := risk_of(heading.written)):
            yield OtherColumn(str(column), heading.written, risk)


def _export_rows(reader: TableReader, table: Table, others: list[OtherColumn]) -> Iterator[ExportRow]:
    present = {}
    for wanted in columns.COLUMNS:
        if (column := table.column_of(wanted.name)) is not None:
            present[wanted.name] = column
    headings = {name: table.headings[column] for name, column in present.items()}
    headers = {name: heading.written for name, heading in headings.items()}
    qualifiers = {name: stated for name, heading in headings.items() if (stated := qualifier(heading))}
    frame = pl.DataFrame(
        [
            *(reader.values(table, replace(c, needed=False)) for c in columns.WORDS if c.name in present),
            *_second_columns(table),
            *_numbers(reader, table),
            *(table.texts(int(other.key)).alias(other.key) for other in others),
            reader.lines(table).alias("row"),
        ]
    )
    # If a spreadsheet has rounded a document number, the delivery is still known by its other columns.
    optional = {headers.get(name) for name in ("receipt", "receipt_line", "po_line", "reference")} - {None}
    table.problems[:] = [problem for problem in table.problems if problem.column not in optional]
    unreadable_days = [problem.row for problem in table.problems if problem.column == headers.get("received", "")]
    frame = frame.with_columns(
        col([name for name in _CODES if name in present]).str.normalize("NFKC"),
        file=pl.lit(reader.name),
        sheet=pl.lit(table.sheet.name, pl.String),
        has_tax=any(_HAS_TAX.search(heading.written) for heading in table.headings.values()),
        unreadable_day=pl.when(col("row").is_in(unreadable_days)).then(True),
    )
    line_columns = {name for name, heading in headings.items() if is_line_column(heading)}
    rows = frame.iter_rows(named=True)
    if line_columns or "receipt" in present:
        rows = _with_document_columns_filled(rows, [name for name in _DOCUMENT_COLUMNS if name not in line_columns])
    for cells in rows:
        # A row with neither part nor lot is a subtotal, a tax or a service.
        if cells["part"] is not None or cells.get("lot") is not None:
            yield ExportRow(cells, headers, qualifiers)


def _with_document_columns_filled(rows: Iterator[dict[str, Any]], shared: list[str]) -> Iterator[dict[str, Any]]:
    """Fills each row's empty `shared` cells from the first line of its document."""
    first: dict[str, Any] = {}
    for row in rows:
        if any(row.get(name) is not None for name in ("supplier", "receipt", "received") if name in shared):
            first = row
        yield row | {name: first.get(name) for name in shared if row.get(name) is None}


def _second_columns(table: Table) -> Iterator[pl.Series]:
    """An export may have both a vendor's number and name, or both the buyer's and the supplier's batch.

    Either of the two may be the one that the portal knows.
    """
    for name in (ReceiptField.SUPPLIER, ReceiptField.LOT, ReceiptField.PART):
        ranked = table.ranked(name)
        if len(ranked) > 1 and ranked[0][0] >= 0:
            texts = table.texts(ranked[1][1])
            yield texts.to_frame("text").select(words.identifier(col("text")).alias(f"other_{name}")).to_series()


def _numbers(reader: TableReader, table: Table) -> Iterator[pl.Series]:
    """The columns of numbers, each with the text beside the number. Also each row's first unreadable column."""
    present = [column for column in columns.NUMBERS if table.has(column.name)]
    parsed = {column.name: _parse_column(reader, table, column, reader.dialect) for column in present}
    if reader.dialect.decimal is None and any(numbers["ambiguous"].any() for numbers in parsed.values()):
        # One system wrote the whole export, so its prices show what the 3,000 of a quantity is.
        dialect = reader.dialect.model_copy(update={"decimal": _decimal_mark(table)})
        parsed = {column.name: _parse_column(reader, table, column, dialect) for column in present}
    for name, numbers in parsed.items():
        for text, line in numbers.filter("ambiguous").select("text", "line")[:1].rows():
            header = table.headings[table.ranked(name)[0][1]].written
            raise Refused(decimal_problem(text, table.sheet.name, line, header, reader.settings))
        yield numbers["value"].alias(name)
        yield numbers["suffix"].alias(f"{name}_suffix")
    essential = [name for name in parsed if name not in _CHECKS_ONLY]
    yield _first_unreadable(parsed, [name for name in essential if name in _COUNTS], "unreadable_quantity")
    yield _first_unreadable(parsed, [name for name in essential if name not in _COUNTS], "unreadable_price")


def _parse_column(reader: TableReader, table: Table, column: Column, dialect: Dialect) -> pl.DataFrame:
    written = col("text").str.replace(r"^\((.*)\)$", "-${1}")  # an accountant's minus
    bare = written.str.replace_all(CURRENCY, "").str.strip_chars()
    is_plain = bare.cast(pl.Float64, strict=False).is_not_null()
    beside = [written.str.extract(f"({CURRENCY})"), pl.when(~is_plain).then(bare.str.extract(_SUFFIX))]
    cells = reader.cells(table, column).with_columns(
        filled=col("text").is_not_null() | col("flaw").is_not_null(),
        suffix=pl.concat_str(beside, separator=" ", ignore_nulls=True).replace("", None),
        text=pl.when(is_plain).then(bare).otherwise(bare.str.replace(_SUFFIX, "")),
        col=0,
        numeric=True,
        whole=column.name in _QUANTITIES,
    )
    numbers = parse_numbers(cells, dialect, table.sheet.separator)
    return numbers.with_columns(value=pl.when(col("bound").is_null(), col("flaw").is_null()).then("value"))


def _decimal_mark(table: Table) -> Literal[".", ","] | None:
    """By the columns of numbers, and by sums of money in columns that are not read."""
    of_numbers = {table.column_of(column.name) for column in columns.NUMBERS} - {None}
    unread = [column for column, heading in table.headings.items() if heading.field in (None, ReceiptField.UNUSED)]
    is_money = col("col").is_in(unread) & col("text").str.contains(r"^-?\d+(?:[.,]\d{3})*[.,]\d\d-?$")
    texts = table.cells.filter(~col("stored"), col("col").is_in(list(of_numbers)) | is_money)["text"]
    marks = set(texts.str.extract(r"\d([.,])\d{1,2}(?:[^\d.,]\D*)?$").drop_nulls())
    if marks == {"."}:
        return "."
    if marks == {","}:
        return ","
    return None


def _first_unreadable(parsed: dict[str, pl.DataFrame], names: list[str], alias: str) -> pl.Series:
    unreadable = pl.DataFrame(
        {name: numbers["filled"] & numbers["value"].is_null() for name, numbers in parsed.items()}
    )
    first = pl.coalesce(*(pl.when(name).then(pl.lit(name)) for name in names), pl.lit(None, pl.String))
    return unreadable.with_columns(first.alias(alias))[alias]
