"""Reads a table whose columns are known in advance, such as receipts or the inventory."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.problems import Problem, Refused
from portal.model.tables import ROW, TIME, Schema, empty
from portal.model.text.numbers import listed
from portal.model.text.spelling import misspelling_of
from portal.model.units import UnitError, conversion
from portal.read import codes
from portal.read.cells import words
from portal.read.cells.days import is_placeholder, local_days
from portal.read.cells.numerals import decimal_problem, parse_numbers
from portal.read.cells.times import date_problem, parse_times
from portal.read.formats.grid import SHIFTED, STORED_ZERO
from portal.read.formats.registry import naming_file, where_settings_are
from portal.read.layout.headings import Heading, vocabulary_of
from portal.read.layout.names import BUYER_FIELDS, key_of
from portal.read.layout.sheets import pages_of
from portal.read.layout.table import Table
from portal.read.records.apply_labels import fill_from_labels

Kind = Literal["text", "id", "number", "integer", "date", "time", "flag"]

_TYPES: Schema = {"number": pl.Float64, "integer": pl.Int64, "date": pl.Date, "time": TIME, "flag": pl.Boolean}
_EXPECTED_FORM = {
    "number": "a number",
    "integer": "a whole number",
    "date": "a date such as 2026-03-10",
    "time": "a time such as 2026-03-10 08:00",
    "flag": "yes or no",
}
_MAX_PROBLEMS = 10_000


@dataclass(frozen=True)
class Purpose:
    """Why an optional column matters. It is used to warn about an unused header that may be that column."""

    words: str
    """A pattern that matches such headers, in lower case."""
    meaning: str
    loss: str
    """A sentence that says what cannot be worked out without the column."""

    def may_be(self, header: str) -> bool:
        return bool(re.search(self.words, header.lower().replace("_", " ")))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    aliases: tuple[str, ...] = ()
    needed: bool = False
    """The file is refused without the column, and a row that leaves it empty gets an error."""
    unit: str | None = None
    """Numbers are converted to it."""
    with_header: bool = False
    """The frame also has `<name>_header`: the header as written, or null where the table has no such column."""
    purpose: Purpose | None = None


def read_table(
    path: Path, name: str, columns: Sequence[Column], dialect: Dialect, *, timezone: str = "UTC"
) -> tuple[pl.DataFrame, list[Problem]]:
    """A frame with each of `columns`, and with `file`, `sheet` and `row`. Raises Refused.

    A cell that cannot be read is null, and gets an error.
    """
    reader = TableReader(name, columns, dialect, timezone)
    needed = [column.name for column in columns if column.needed]
    with_header = [column.name for column in columns if column.with_header]
    schema = {column.name: _TYPES.get(column.kind, pl.String) for column in columns} | dict(ROW)
    frames = [empty(schema | {f"{column}_header": pl.String for column in with_header})]
    with naming_file(name):
        found = reader.find_tables(path, keys=needed or [columns[0].name])
        for table in reader.complete(found, dict.fromkeys(needed, ())):
            frame = pl.DataFrame([reader.values(table, column) for column in columns])
            frame = frame.with_columns(file=pl.lit(name), sheet=pl.lit(table.sheet.name, pl.String))
            headers = {f"{column}_header": pl.lit(_header(table, column), pl.String) for column in with_header}
            frames.append(frame.with_columns(row=reader.lines(table), **headers))
            reader.finish(table)
    return pl.concat(frames), reader.file_problems()


class TableReader:
    """The steps of reading one file, and the problems that they find."""

    def __init__(self, name: str, columns: Sequence[Column], dialect: Dialect, timezone: str) -> None:
        """`timezone` is the buyer's."""
        self.name = name
        self.columns = columns
        self.dialect = dialect
        self.timezone = timezone
        self.settings = where_settings_are(name)
        self.vocabulary = vocabulary_of({column.name: _aliases(column) for column in columns}, dialect)
        self._problems: list[Problem] = []

    def find_tables(self, path: Path, keys: Sequence[str]) -> list[Table]:
        found = []
        for page in pages_of(path, self.dialect, self.vocabulary, keys, self._problems, may_transpose=False):
            for table in page.tables:
                if len(table):
                    for column in self.columns:
                        if column.kind == "id":
                            fill_from_labels(table, column.name, page.labels)
                found.append(table)
        return found

    def complete(self, found: list[Table], needed: Mapping[str, Sequence[str]]) -> list[Table]:
        """The tables that have each needed column, or a substitute for it. Raises Refused if there is no such table."""

        def lacking(table: Table) -> list[str]:
            present = {heading.field for heading in table.headings.values()}
            return [name for name, substitutes in needed.items() if present.isdisjoint((name, *substitutes))]

        if not found:
            message = f"No table was found. It needs a row of headers with {listed(list(needed))}."
            raise Refused(codes.TABLE_MISSING(message))
        if all(map(lacking, found)):
            closest = min(found, key=lambda table: len(lacking(table)))
            raise Refused(*(self._missing(closest, name) for name in lacking(closest)))
        for table in found:
            if lacking(table) and len(table):
                message = f"This table has no {listed(lacking(table))}, and was not read."
                self._problems.append(codes.SHEET_UNREAD(message, sheet=table.sheet.name, row=table.line))
        tables = [table for table in found if not lacking(table) and len(table)]
        for table in tables:
            _drop_remarks(table, self.columns)
        return tables

    def _missing(self, table: Table, name: str) -> Problem:
        unused = [heading.written for heading in table.headings.values() if not heading.field]
        header = misspelling_of(name, unused) or "<header>"
        fix = f'If it has another header, add {name} = "{header}" to `columns` in {self.settings}.'
        message = f"The column `{name}` is missing. {fix}"
        return codes.COLUMN_MISSING(message, sheet=table.sheet.name, row=table.line, column=name)

    def lines(self, table: Table) -> pl.Series:
        return table.cells["line"].filter(table.starts_row).cast(pl.Int64)

    def cells(self, table: Table, column: Column) -> pl.DataFrame:
        """For each row the `text`, `stored`, `flaw` and `line` of a column that the table has."""
        (best_rank, best), *others = table.ranked(column.name)
        places = table.cell_indexes(best)
        for rank, other in others:
            if rank == best_rank and not table.take(places).equals(table.texts(other)):
                raise Refused(self._repeated(table, column.name, table.headings[best], table.headings[other]))
        cells = pl.DataFrame([*(table.take(places, what) for what in ("text", "stored", "flaw")), self.lines(table)])
        cells = cells.with_columns(flaw=pl.when(col("flaw") != STORED_ZERO).then("flaw"))
        if column.kind != "text":
            cells = cells.with_columns(
                text=pl.when(~words.is_missing(col("text"), words.MISSING_IDENTIFIER)).then("text")
            )
        if column.kind in ("date", "time"):
            cells = cells.with_columns(text=pl.when(~is_placeholder(col("text"))).then("text"))
        return cells

    def _repeated(self, table: Table, name: str, one: Heading, other: Heading) -> Problem:
        message = f"Both {one.written} and {other.written} give {name}. Rename or remove one"
        if key_of(one.written) != key_of(other.written):
            message += f', or add {name} = "{one.written}" to `columns` in {self.settings} to choose that one'
        return codes.COLUMN_REPEATED(f"{message}.", sheet=table.sheet.name, row=table.line, column=other.written)

    def values(self, table: Table, column: Column) -> pl.Series:
        index = table.column_of(column.name)
        if index is None or not len(table):
            return pl.Series(column.name, [None] * len(table), _TYPES.get(column.kind, pl.String))
        heading = table.headings[index]
        heading = replace(heading, unit=heading.unit or self.vocabulary.profile_unit(heading))
        cells = self.cells(table, column)
        cells = cells.with_columns(value=self._parsed(table, column, heading, cells))
        cells = cells.with_columns(value=pl.when(col("flaw").is_null()).then("value"))
        unreadable = cells.filter(col("value").is_null(), col("text").is_not_null() | column.needed)
        unreadable = unreadable.filter(col("flaw").ne_missing(SHIFTED))  # the row has its error already
        for text, flaw, line in unreadable.select("text", "flaw", "line")[:_MAX_PROBLEMS].rows():
            table.problems.append(_unreadable_cell_problem(column, text, flaw, table.sheet.name, line, heading.written))
        return cells["value"].alias(column.name)

    def _parsed(self, table: Table, column: Column, heading: Heading, cells: pl.DataFrame) -> pl.Series:
        text = col("text")
        if column.kind == "text":
            return cells["text"]
        if column.kind == "id":
            return cells.select(pl.when(~words.is_rounded_identifier(text)).then(words.identifier(text))).to_series()
        if column.kind == "flag":
            return words.parse_flags(cells["text"])
        if column.kind in ("date", "time"):
            zone = "UTC" if re.search(r"UTC", heading.written) else self.dialect.timezone or self.timezone
            parsed = parse_times(cells["text"], self.dialect.date_order, zone)
            ambiguity_problem = date_problem
            values = parsed["time"] if column.kind == "time" else local_days(cells["text"], parsed, self.timezone)
        else:
            numbers = cells.with_columns(col=0, numeric=True, whole=column.kind == "integer")
            parsed = parse_numbers(numbers, self.dialect, table.sheet.separator)
            ambiguity_problem = decimal_problem
            values = _converted(table, column, heading, parsed)
        for written, line in cells.filter(parsed["ambiguous"]).select("text", "line")[:1].rows():
            raise Refused(ambiguity_problem(written, table.sheet.name, line, heading.written, self.settings))
        return values

    def finish(self, table: Table) -> None:
        """Collects the table's problems, and reports the columns that were not used."""
        self._problems += table.problems
        used = {table.column_of(column.name) for column in self.columns}
        unused = [
            heading.written
            for index, heading in table.headings.items()
            if index not in used and (table.cols == index).any()
        ]
        place: dict[str, Any] = {"sheet": table.sheet.name, "row": table.line}
        for column in self.columns:
            if column.purpose and not table.has(column.name):
                for header in [header for header in unused if column.purpose.may_be(header)][:1]:
                    message = (
                        f"{header} was not used. {column.purpose.loss} If it is {column.purpose.meaning}, "
                        f'add {column.name} = "{header}" to `columns` in {self.settings}.'
                    )
                    self._problems.append(codes.COLUMN_OVERLOOKED(message, column=header, **place))
                    unused.remove(header)
        if unused:
            absent = [column.name for column in self.columns if not table.has(column.name)]
            guesses = [f'{name} = "{header}"' for header in unused if (name := misspelling_of(header, absent))]
            message = f"Columns that were not used: {listed(unused, 10)}."
            if guesses:
                message += f" If one should be, add it to `columns` in {self.settings}, such as {guesses[0]}."
            self._problems.append(codes.COLUMN_IGNORED(message, **place))

    def file_problems(self) -> list[Problem]:
        return [replace(problem, file=self.name) for problem in dict.fromkeys(self._problems)]


def _header(table: Table, name: str) -> str | None:
    column = table.column_of(name)
    if column is None:
        return None
    return table.headings[column].written


def _aliases(column: Column) -> tuple[str, ...]:
    aliases = [*column.aliases, *BUYER_FIELDS.get(column.name, ())]
    for name in (column.name, *column.aliases):
        if column.kind == "id":
            aliases += [f"{name} {end}" for end in ("number", "no", "nr", "id", "code", "name")]
        elif column.kind in ("date", "time"):
            aliases += [f"{name} date", f"date {name}", f"{name} on", f"{name} at"]
    return tuple(aliases)


def _drop_remarks(table: Table, columns: Sequence[Column]) -> None:
    """A row that fills only one cell of a wider table is a remark. A last row with only numbers is a total."""
    if sum(column.needed for column in columns) > 1 and not table.sheet.header_rows:
        dropped = np.bincount(table.row_index, table.cells["line"].to_numpy() == table.cells["row"].to_numpy()) < 2
        if len(table) > 1:
            number_columns = {table.column_of(c.name) for c in columns if c.kind in ("number", "integer")}
            last = table.cells.filter(table.row_index == len(table) - 1)
            filled_columns = last.filter(col("text").str.contains(r"\w"))["col"]
            dropped[-1] |= all(c in number_columns or not table.headings[c].field for c in filled_columns)
        for line in table.rows[dropped][:1]:
            message = "Rows with one cell or with figures alone, from this one on, were not taken as data."
            table.problems.append(codes.ROWS_SKIPPED(message, sheet=table.sheet.name, row=int(line)))
        table.keep(~dropped[table.row_index])


def _unreadable_cell_problem(
    column: Column, text: str | None, flaw: str | None, sheet: str | None, line: int, header: str
) -> Problem:
    if text and not flaw and column.kind == "id":
        return words.rounded_identifier_problem(text, sheet, line, header)
    cause = "empty"
    if text is not None:
        cause = f"“{text}”"
        if flaw:
            cause += f", which is {flaw}"
    fix = "Fill it in."
    if column.kind in _EXPECTED_FORM:
        fix = f"Write {_EXPECTED_FORM[column.kind]}."
    return codes.CELL_UNREADABLE(f"{header} is {cause}. {fix}", sheet=sheet, row=line, column=header)


def _converted(table: Table, column: Column, heading: Heading, numbers: pl.DataFrame) -> pl.Series:
    exact = pl.when(col("bound").is_null()).then("value").otherwise(None)
    if column.kind == "integer":
        return numbers.select(pl.when(exact == exact.round()).then(exact).cast(pl.Int64, strict=False)).to_series()
    wanted = column.unit
    if not wanted:
        return numbers.select(exact).to_series()
    value = exact
    for unit_in_cell in numbers.drop_nulls("value")["own_unit"].unique():
        stated = unit_in_cell or heading.unit
        sheet = table.sheet.name
        header = heading.written
        if stated is None and not key_of(header).endswith(key_of(wanted.removeprefix("deg"))):
            message = f"{header} states no unit, and is taken to be in {wanted}. Add the unit to the header."
            table.problems.append(codes.UNIT_ASSUMED(message, sheet=sheet, row=table.line, column=header))
        try:
            scale, offset = conversion(stated or wanted, wanted)
        except UnitError as error:
            message = f"In {header}, {error}. Correct the unit."
            raise Refused(codes.UNIT_UNCLEAR(message, sheet=sheet, row=table.line, column=header)) from error
        value = pl.when(col("own_unit").eq_missing(unit_in_cell)).then(exact * scale + offset).otherwise(value)
    return numbers.select(value).to_series()
