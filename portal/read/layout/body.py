"""Builds a table from the rows under a header. `table_under` lists the steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

from portal.model.evidence import NO_HEADER
from portal.model.text.verdict_words import StatedResult, result_of_word
from portal.read.cells.words import MISSING, is_missing
from portal.read.formats.grid import column_letter
from portal.read.layout.damaged_text import (
    check_last_number,
    check_row_widths,
)
from portal.read.layout.fields import Field
from portal.read.layout.headers import Header, with_unit
from portal.read.layout.headings import Heading, bare_unit
from portal.read.layout.names import REMARK_HEADER
from portal.read.layout.non_data_rows import (
    drop_footer_rows,
    drop_non_data_rows,
    drop_struck_plates,
    drop_unused_form_rows,
)
from portal.read.layout.rows import NUMBER_LIKE, Rows
from portal.read.layout.table import Table

_NOT_RUN = [word for word in MISSING if result_of_word(word) is StatedResult.SKIPPED]


def table_under(rows: Rows, header: Header, end: int, keys: Sequence[str], upright: bool = True) -> Table:
    """`keys` are the fields that a row of data must have, the most reliable first."""
    cells = rows.between(header.last, end)
    if header.repeats:
        cells = cells.filter(~col("row").is_in(header.repeats))
    table = Table(rows.sheet, header.line, dict(header.headings), cells, upright=upright)
    table.keep(~cells.select(col("across") | _says_nothing(header)).to_series().to_numpy())
    if table.cells["down"].any():  # the lower half of a row that is two rows high
        table.keep(table.rows_with(~table.cells["down"].to_numpy())[table.row_index])
    if len(table) and not rows.sheet.header_rows:
        _resolve_corner_heading(rows, table)
        _refuse_change_of_unit(table, keys)
        drop_non_data_rows(rows, table, keys)
        drop_struck_plates(table)
        drop_unused_form_rows(table)
        drop_footer_rows(rows, table, keys)
        check_row_widths(table, header)
        check_last_number(table)
    for column in set(np.unique(table.cols).tolist()) - table.headings.keys():
        name = f"{NO_HEADER}{column_letter(column)})" if upright else "(row with no name)"
        table.headings[column] = Heading(name, name)
    return table


def _says_nothing(header: Header) -> pl.Expr:
    statuses = [column for column, heading in header.headings.items() if holds_statuses(heading)]
    if not statuses:
        return is_missing(col("text"))
    return is_missing(col("text")) & ~(col("col").is_in(statuses) & says_not_run(col("text")))


def holds_statuses(heading: Heading) -> bool:
    """In such a column, "not tested" is no empty cell: it says that the 0 next to it is not a reading."""
    return heading.field == Field.RESULT or (not heading.recognised and bool(REMARK_HEADER.search(heading.name)))


def says_not_run(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().is_in(_NOT_RUN)


def _resolve_corner_heading(rows: Rows, table: Table) -> None:
    """In "Item | Thickness | Flatness", Item describes the header row. Under it are Spec, Gauge and the samples."""
    corner = min(table.headings, default=-1)
    if corner != table.column_of(Field.CHARACTERISTIC) or table.has(Field.VALUE):
        return
    under = table.cells["text"].filter(table.cols == corner).unique()
    has_names = any(rows.vocabulary(text).spec_name for text in under)
    if not has_names and any(heading.spec_name for heading in table.headings.values()):
        table.headings[corner] = replace(table.headings[corner], field=None)


def _refuse_change_of_unit(table: Table, keys: Sequence[str]) -> None:
    """A second row of units further down, with no label, would put the rows under it in another unit."""
    key = next((column for name in keys if (column := table.column_of(name)) is not None), -1)
    if (keyless := table.cell_indexes(key) < 0).any():
        words = table.cells.filter(keyless[table.row_index]).filter(~col("text").str.contains(NUMBER_LIKE))
        for column, line, text in words.select("col", "line", "text").unique(["col", "text"], keep="first").rows():
            if column in table.headings and len(text) > 1 and (unit := bare_unit(text)):
                with_unit(table.headings[column], unit, table.sheet.name, line)
