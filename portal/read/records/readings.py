"""Extracts the readings of one table, whether it is wide (a column per reading) or long (a row per reading)."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.model.problems import Refused
from portal.model.text.numbers import listed
from portal.model.units import same_unit
from portal.read import codes
from portal.read.cells.numerals import decimal_problem, parse_numbers
from portal.read.formats.grid import STORED_ZERO
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary, bare_unit
from portal.read.layout.names import Conditions, key_of
from portal.read.layout.table import Table
from portal.read.records.facts import FACTS, ReadContext, repeated_column_error
from portal.read.records.fields import LongColumns
from portal.read.records.stated_units import stated_unit

_UNIT_OF = re.compile(r"(?i)(.+?)[\s_.-]*(?:units?|uom|einheit|单位)")
_HEADING_COLUMNS = {
    **dict.fromkeys(("column", "characteristic", "unit", "known", "point"), pl.String),
    **dict.fromkeys(("numeric", "whole", "shared"), pl.Boolean),
}


def name_after_sheet(table: Table, vocabulary: Vocabulary) -> None:
    """On a sheet called Flatness, a column called Value or Result (µm) holds the flatness."""
    named = vocabulary(table.sheet.name or "")
    values = [c for c, h in table.headings.items() if h.field == Field.VALUE or (h.field == Field.RESULT and h.unit)]
    if named.spec_name and len(values) == 1 and all(h.spec_name != named.spec_name for h in table.headings.values()):
        heading_of_values = table.headings[values[0]]
        table.headings[values[0]] = replace(
            named, written=heading_of_values.written, unit=heading_of_values.unit or named.unit
        )


def readings_of(
    table: Table, long: LongColumns | None, vocabulary: Vocabulary, conditions: Conditions, context: ReadContext
) -> pl.DataFrame:
    """FILE_READINGS without file, sheet and record, and with `at` (the row in the table), `known` and `point`."""
    unit_columns = _unit_columns(table, long)
    taken = set(unit_columns.values())
    if long:
        taken |= {*long, *table.further_columns}
    headings = _reading_columns(table, taken)
    columns = list(headings)
    cell_headings = list(headings.values())
    lookup = np.full(max([*table.headings, int(table.cols.max())]) + 1, -1)
    lookup[columns] = np.arange(len(columns))
    heading_of_cell = lookup[table.cols]  # for each cell, the index of its heading, or -1
    if long:
        for values in (long.values, *sorted(table.further_columns)):
            _add_headings_from_names(
                table,
                LongColumns(long.names, values),
                vocabulary,
                heading_of_cell,
                cell_headings,
                has_unit_column=long.values in unit_columns,
            )
    reading_cells = np.flatnonzero(heading_of_cell >= 0)
    condition_names = {name for names in conditions.values() for name in names}
    facts = pl.DataFrame(
        [_describe_heading(table, h, vocabulary, condition_names) for h in cell_headings],
        _HEADING_COLUMNS,
        orient="row",
    )
    cells = table.cells.select("line", "text", "stored", "flaw", "down")[reading_cells].rename({"line": "row"})
    cells = cells.hstack(
        [*facts[heading_of_cell[reading_cells]].get_columns(), pl.Series("at", table.row_index[reading_cells])]
    )
    cells = cells.hstack([pl.Series("col", heading_of_cell[reading_cells])])
    if table.sheet.source_columns is not None:
        written = table.sheet.source_columns.gather(table.cells["row"].gather(reading_cells))
        cells = cells.with_columns(column=pl.when(written != "value").then(written).otherwise("column"))
    if unit_columns:
        cells = _with_unit_cells(table, cells, reading_cells, unit_columns, [heading.unit for heading in cell_headings])
    if cells["down"].any():  # one measurement that is merged over several plates belongs to the first
        cells = cells.filter(~col("down") | col("shared"))
    if cells["flaw"].null_count() < cells.height:  # a count may really be 0, but a leak rate never is
        cells = cells.with_columns(flaw=pl.when((col("flaw") != STORED_ZERO) | ~col("whole")).then("flaw"))
    cells = parse_numbers(cells, context.dialect, table.sheet.separator)
    if cells["ambiguous"].any():
        doubts = cells.filter("ambiguous", col("known").is_not_null() | (not vocabulary.known))
        found = doubts.unique("col", keep="first", maintain_order=True).select("text", "row", "characteristic").rows()
        if found:
            raise Refused(
                *(decimal_problem(text, table.sheet.name, row, name, context.where) for text, row, name in found)
            )
    return cells


def _describe_heading(
    table: Table, heading: Heading, vocabulary: Vocabulary, condition_names: set[str]
) -> tuple[object, ...]:
    """A row of `_HEADING_COLUMNS`. `shared` says that a merged cell applies to every plate that it covers."""
    wanted = vocabulary.wanted_unit(heading)
    is_word = heading.spec_name is not None and wanted is None
    unit = heading.unit
    if unit is None and (wanted or not vocabulary.known):
        unit = stated_unit(table, heading, wanted)
    unit = unit or vocabulary.profile_unit(heading)
    shared = is_word or heading.spec_name in condition_names
    whole = same_unit(wanted or unit or "", "count")
    return heading.written, heading.name, unit, heading.spec_name, heading.location, not is_word, whole, shared


def _reading_columns(table: Table, taken: set[int]) -> dict[int, Heading]:
    """The columns that hold readings. A column that the profile names replaces any other with that meaning."""
    filled = set(np.flatnonzero(np.bincount(table.cols)).tolist())
    found = {c: h for c, h in sorted(table.headings.items()) if c in filled and c not in taken}
    if limits := [heading.written for heading in found.values() if heading.field == Field.LIMIT]:
        message = f"The supplier's own limits are not read: {listed(limits)}."
        table.problems.append(codes.COLUMN_IGNORED(message, sheet=table.sheet.name, row=table.line))
        what = "The supplier's own limits decide nothing."
        table.parts += [FilePart(Harmless.LIMITS, what, sheet=table.sheet.name, column=header) for header in limits]
    found = {c: h for c, h in found.items() if h.spec_name or h.field not in (*FACTS, Field.LIMIT)}
    chosen = {heading.spec_name for heading in found.values() if heading.rank < 0}
    first: dict[tuple[str | None, ...], int] = {}
    for c, heading in found.items():
        if heading.spec_name and heading.spec_name in chosen and heading.rank >= 0:
            found[c] = Heading(heading.written, f"{heading.written} (the profile chose another column)")
        if c in table.further_columns:
            continue
        other = first.setdefault((key_of(heading.name), heading.unit, heading.location), c)
        if heading.spec_name and other != c and ((table.cell_indexes(c) >= 0) & (table.cell_indexes(other) >= 0)).any():
            raise repeated_column_error(table, found[other], heading)
    return found


def _unit_columns(table: Table, long: LongColumns | None) -> dict[int, int]:
    """Maps each column of values to the column that gives its unit in each row."""
    found: dict[int, int] = {}
    names = {key_of(heading.name): c for c, heading in table.headings.items()}
    for c, heading in sorted(table.headings.items()):
        if heading.field == Field.UNIT and long:
            if long.values not in found or c == long.values + 1:  # prefer the one next to the values
                found[long.values] = c
        elif heading.field == Field.UNIT and c - 1 in table.headings and not table.headings[c - 1].field:
            found[c - 1] = c
        elif not heading.spec_name and (match := _UNIT_OF.fullmatch(heading.name)) and key_of(match[1]) in names:
            found[names[key_of(match[1])]] = c
    if long and long.values in found:
        found |= dict.fromkeys(table.further_columns, found[long.values])
    return found


def _add_headings_from_names(
    table: Table,
    long: LongColumns,
    vocabulary: Vocabulary,
    heading_of_cell: np.ndarray,
    cell_headings: list[Heading],
    has_unit_column: bool,
) -> None:
    """For a long table: gives each value a heading, from the name in its row."""
    values = table.cell_indexes(long.values)
    header = table.headings[long.values]
    names = table.texts(long.names)
    if nameless := list(np.flatnonzero((values >= 0) & names.is_null().to_numpy())[:100]):
        message = "The value has no name. Fill in what was measured."
        column = table.headings[long.names].written
        lines = table.take(values[nameless], "line")
        table.problems += [codes.CELL_UNREADABLE(message, sheet=table.sheet.name, row=n, column=column) for n in lines]
    distinct = names.drop_nulls().unique(maintain_order=True).to_list()
    numbered = names.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64) + len(cell_headings)
    heading_of_cell[values[values >= 0]] = numbered.fill_null(-1).to_numpy()[values >= 0]
    for text in distinct:
        heading = vocabulary(text)
        if has_unit_column and not heading.recognised and text[-1] not in ")]":
            heading = Heading(text, text)
        cell_headings.append(replace(heading, written=header.written, unit=heading.unit or header.unit))


def _with_unit_cells(
    table: Table,
    cells: pl.DataFrame,
    reading_cells: np.ndarray,
    unit_columns: dict[int, int],
    header_units: list[str | None],
) -> pl.DataFrame:
    unit_cells = np.full(len(reading_cells), -1)
    for values, units in unit_columns.items():
        in_column = table.cols[reading_cells] == values
        unit_cells[in_column] = table.cell_indexes(units)[table.row_index[reading_cells][in_column]]
    cells = cells.with_columns(beside=table.take(unit_cells))
    spelled = {}
    examples = cells.unique(["col", "beside"], keep="first").select("col", "beside", "row", "characteristic")
    for kind, text, line, name in examples.iter_rows():
        if text is not None:
            unit = bare_unit(text) or text
            spelled[text] = unit
            if (other := header_units[kind]) and not same_unit(other, unit):
                message = f"{name} is in {other} by its name, and in {unit} by the column of units. Keep one."
                raise Refused(codes.UNIT_UNCLEAR(message, sheet=table.sheet.name, row=line, column=name))
    beside = col("beside").replace_strict(spelled, default=None, return_dtype=pl.String)
    return cells.with_columns(unit=pl.coalesce(beside, "unit")).drop("beside")
