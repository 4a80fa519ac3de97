"""Drops the rows of a table that are not data: limits, summaries, remarks and footers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.model.text.numbers import counted, listed
from portal.read import codes
from portal.read.cells.words import WHOLE_LOT
from portal.read.formats.grid import STRUCK
from portal.read.layout.extreme_rows import extremes_beyond_data
from portal.read.layout.fields import Field
from portal.read.layout.headers import with_unit
from portal.read.layout.headings import Heading, bare_unit
from portal.read.layout.labels import labels_in
from portal.read.layout.leftovers import row_part
from portal.read.layout.names import UNMISTAKABLE_ROW_WORDS, row_kind, unmistakable_row_kind
from portal.read.layout.rows import NUMBER_LIKE, Numbers, Rows
from portal.read.layout.table import Mask, Table

# A text that does not match this is clearly a serial or a similar identifier.
MAY_NOT_BE_SERIAL = (
    r"(?i)^\D*$|^\D*[:：(（=]|^#\s|^lot |σ$|^\d+ \p{L}{3,}$|\p{L}\S*\s+\S+\s+\S"
    rf"|(?:^|\s)(?:{'|'.join(sorted(UNMISTAKABLE_ROW_WORDS))})\b"
)
_PREPRINTED_FIELDS = (Field.RESULT, Field.LOT, Field.PART, Field.REVISION)
_PLAIN_NUMBER = r"^[+-]?[\d.,]+(?:[eE][+-]?\d+)?$"
_MAX_FOOTER_ROWS = 6


class _RowLead(NamedTuple):
    """The cell that a row is known by: its cell in the key column, or else its first. Also what else the row has."""

    text: str
    column: Heading
    is_key: bool
    filled: int
    """How many cells the row fills."""
    has_number: bool
    in_a_lot: bool
    """It names a lot that rows with ordinary serials name too."""


def drop_non_data_rows(rows: Rows, table: Table, keys: Sequence[str]) -> None:
    """Drops the rows of limits, summaries and remarks."""
    key, *other_keys = [column for name in keys if (column := table.column_of(name)) is not None] or [-1]
    first_cells = np.flatnonzero(table.starts_row)
    key_cells = table.cell_indexes(key)
    has_key = key_cells >= 0
    lead_cells = np.where(has_key, key_cells, first_cells)
    text = table.cells["text"]
    has_words = text[np.concatenate([lead_cells, first_cells])].str.contains(MAY_NOT_BE_SERIAL).to_numpy()
    lead_has_words, first_has_words = has_words.reshape(2, -1)
    if not has_words.any() and has_key[0]:
        return
    lead_texts = text[lead_cells]
    dropped = _remark_rows(rows, table, keys, key, other_keys, lead_cells, lead_has_words)
    dropped[_total_rows(table, first_has_words & (first_cells != lead_cells))] = True
    if has_key.any():
        leading = _above_first_plate(table, keys, key_cells, dropped)
        # A row with plain numbers may also be a plate whose serial is missing.
        has_plain_number = table.rows_with(text.str.contains(_PLAIN_NUMBER).to_numpy())
        table.unnamed = list(map(int, table.rows[leading & has_plain_number & ~dropped]))
        dropped |= leading & ~has_plain_number
    extremes = extremes_beyond_data(table, dropped, lead_texts)
    extreme_rows = table.rows[extremes]
    dropped[extremes] = False
    _drop_rows(rows, table, dropped, lead_texts)
    if extremes:
        _keep_as_unnamed_readings(table, extreme_rows)


def _keep_as_unnamed_readings(table: Table, row_numbers: Numbers) -> None:
    """The rows lose their labels. Their numbers then pass no plate, and hold the lot if they fail."""
    table.unnamed += row_numbers.tolist()
    judged = [column for column, heading in table.headings.items() if heading.spec_name]
    table.keep(~np.isin(table.rows, row_numbers)[table.row_index] | np.isin(table.cols, judged))


def _word_columns(table: Table) -> list[int]:
    """The columns in which words are data."""
    fields = (Field.CHARACTERISTIC, Field.LOCATION)
    return [column for column, heading in table.headings.items() if heading.field in fields or heading.spec_name]


def _remark_rows(
    rows: Rows,
    table: Table,
    keys: Sequence[str],
    key: int,
    other_keys: list[int],
    lead_cells: NDArray[np.int64],
    lead_has_words: Mask,
) -> Mask:
    """Looks closely at each row whose lead cell has words in place of a serial."""
    text = table.cells["text"]
    has_key = table.cols[lead_cells] == key
    is_ordinary = has_key & ~lead_has_words
    filled = np.bincount(table.row_index)
    usual_filled = float(np.median(filled[is_ordinary] if is_ordinary.any() else filled))
    has_number = table.rows_with(text.str.contains(NUMBER_LIKE).to_numpy() & (table.cols != key))
    lots = table.take(table.cell_indexes(next(iter(other_keys), -1)))
    in_a_lot = lots.is_in(lots.filter(is_ordinary).implode()).fill_null(False).to_numpy()
    suspect = lead_has_words & (~np.isin(table.cols[lead_cells], _word_columns(table)) | (filled < 3))
    if Field.SERIAL not in keys or Field.LOT not in keys:  # among receipts, a supplier may be called Total Cooling
        has_all_keys = np.bincount(table.row_index, np.isin(table.cols, [key, *other_keys])) == len(keys)
        suspect &= ~has_all_keys | ((filled < usual_filled) & (len(keys) < 3))
    ordinary_rows = int(is_ordinary.sum())
    is_remark = np.zeros(len(table), bool)
    for at, words in zip(np.flatnonzero(suspect), text[lead_cells].filter(suspect).to_list(), strict=True):
        heading = table.headings.get(int(table.cols[lead_cells[at]]), Heading("", ""))
        lead = _RowLead(words, heading, has_key[at], filled[at], has_number[at], in_a_lot[at])
        if not _is_about_whole_lot(lead):
            is_remark[at] = _is_remark(rows, lead, keys, ordinary_rows, usual_filled)
    return is_remark


def _total_rows(table: Table, candidates: Mask) -> list[int]:
    """The rows with a word such as Total to the left of their key. If most rows have one, they are data."""
    first_cells = np.flatnonzero(table.starts_row)
    indexes = np.flatnonzero(candidates & ~np.isin(table.cols[first_cells], _word_columns(table)))
    texts = table.cells["text"][first_cells[indexes]].to_list()
    totals = [
        int(index)
        for index, text in zip(indexes, texts, strict=True)
        if unmistakable_row_kind(text) or text.endswith((":", "："))
    ]
    if len(totals) * 2 > len(table):
        return []
    return totals


def _is_remark(rows: Rows, lead: _RowLead, keys: Sequence[str], ordinary: int, usual: float) -> bool:
    """`ordinary` is the number of rows whose key looks like a serial, and `usual` is how many cells they fill."""
    # "Retest" or "Side" in place of a serial begins a row of readings.
    label = rows.vocabulary(lead.text)
    if label.field in (Field.ATTEMPT, Field.POINT) and lead.has_number:
        return False
    if _is_label(rows, lead.text, keys):
        return True
    if lead.column.field in (Field.CHARACTERISTIC, Field.LOCATION):
        return False
    if row_kind(lead.text) and (len(lead.text) > 1 or ordinary):  # if serials are letters, N is one of them
        return True
    prose = " " in lead.text
    sparse = lead.filled < 0.75 * usual
    if lead.in_a_lot or (lead.is_key and not ordinary and not (prose and lead.filled == 1)):
        return False
    if label.looks_like_header and (sparse or lead.filled < 4):
        return True
    return not lead.has_number and (prose or sparse) and not lead.column.spec_name


def _is_about_whole_lot(lead: _RowLead) -> bool:
    """Whether it has ALL or Coupon for a serial. The word Lot, with no lot in the lot column, is a label."""
    word = lead.text.lower()
    named = lead.in_a_lot or not word.endswith(("lot", "batch"))
    return lead.column.field == Field.SERIAL and word in WHOLE_LOT and lead.filled > 1 + lead.in_a_lot and named


def drop_struck_plates(table: Table) -> None:
    """A row whose serial is struck through was withdrawn. It matters only if that plate was shipped after all."""
    column = table.column_of(Field.SERIAL)
    if column is None or table.cells["flaw"].null_count() == table.cells.height:
        return
    is_struck = (table.cols == column) & table.cells["flaw"].eq_missing(STRUCK).to_numpy()
    for serial, line in table.cells.filter(is_struck).select("text", "line").iter_rows():
        what = f"The row of {serial} is struck through."
        table.parts.append(FilePart(Harmless.REMARK, what, sheet=table.sheet.name, row=line, watch_all=serial))
    table.keep(~np.isin(table.row_index, table.row_index[is_struck]))


def drop_unused_form_rows(table: Table) -> None:
    """Under the last plate, a form's formula may say NG in each row that nobody filled in."""
    if not table.has(Field.SERIAL) or not table.has(Field.RESULT):
        return
    preprinted = [column for column, heading in table.headings.items() if heading.field in _PREPRINTED_FIELDS]
    is_preprinted = np.isin(table.cols, preprinted)
    first_column = min(table.headings)
    if not table.headings[first_column].recognised:  # it may number the rows
        is_preprinted |= (table.cols == first_column) & table.cells["text"].str.contains(r"^\d{1,4}$").to_numpy()
    filled_rows = table.row_index[~is_preprinted]
    if not len(filled_rows) or filled_rows[-1] >= len(table) - 2:
        return
    is_unused = table.row_index > filled_rows[-1]
    line = table.cells["line"].filter(is_unused)[0]
    what = "From here on, the rows of the form are not filled in."
    table.parts.append(FilePart(Harmless.NO_READINGS, what, sheet=table.sheet.name, row=line))
    table.keep(~is_unused)


def drop_footer_rows(rows: Rows, table: Table, keys: Sequence[str]) -> None:
    """Drops what is below the last plate: statistics with no name, or a single form number or date."""
    column = table.column_of(Field.SERIAL)
    if keys[0] != Field.SERIAL or column is None or len(table) < 3:
        return
    serial_cells = table.cell_indexes(column)
    filled = np.bincount(table.row_index)
    is_plate = (serial_cells >= 0) & (filled > 1)
    if is_plate[-1] or is_plate.sum() < 2:
        return
    serials = table.take(serial_cells)
    last = int(np.flatnonzero(is_plate)[-1])
    shapes = serials.str.replace_all(r"\d+", "9").str.replace_all(r"\p{L}+", "A")
    dropped = (serial_cells >= 0) & ~shapes.is_in(shapes.filter(is_plate).implode()).fill_null(True).to_numpy()
    dropped[: last + 1] = False
    nameless_rows = [at for at in range(last + 1, min(len(table), last + 1 + _MAX_FOOTER_ROWS)) if serial_cells[at] < 0]
    if nameless_rows:
        number = col("text").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        numbers = table.cells.select("col", number=number, at=pl.Series(table.row_index)).drop_nulls()
        above = numbers.filter(pl.Series(is_plate).gather(numbers["at"]))
        for at in nameless_rows:
            dropped[at] = _is_summary_row(numbers.filter(at=at), above)
    _drop_rows(rows, table, dropped, serials.fill_null("figures with no name"))


def _is_summary_row(row: pl.DataFrame, above: pl.DataFrame) -> bool:
    """Whether all its numbers are the same statistic of their columns, apart from rounding."""
    number = col("number")
    statistics = {
        "mean": number.mean(),
        "sum": number.sum(),
        "sd": number.std(),
        "min": number.min(),
        "max": number.max(),
    }
    figures = row.join(above.group_by("col").agg(**statistics), on="col")
    close = [((number - col(name)).abs() <= 0.01 * number.abs()).all(ignore_nulls=False) for name in statistics]
    return figures.height == row.height > 1 and bool(figures.select(pl.any_horizontal(close)).item())


def _is_label(rows: Rows, text: str, keys: Sequence[str]) -> bool:
    name = re.split("[:：]", text)[0]
    return text.endswith((":", "：")) or rows.vocabulary(text).field in keys or rows.vocabulary(name).field == Field.LOT


def _above_first_plate(table: Table, keys: Sequence[str], key_cells: NDArray[np.int64], dropped: Mask) -> Mask:
    """The rows above the first serial that have no key and no characteristic."""
    naming = [c for c, heading in table.headings.items() if heading.field in (*keys, Field.CHARACTERISTIC)]
    named = table.rows_with(np.isin(table.cols, naming))
    leading: Mask = np.cumsum((key_cells >= 0) & ~dropped) == 0
    return leading & np.logical_not(named)


def _drop_rows(rows: Rows, table: Table, dropped: Mask, leads: pl.Series) -> None:
    """Removes these rows. Their units and labels are kept, and each row is accounted for."""
    if not dropped.any():
        return
    numbers = list(map(int, table.rows[dropped]))
    for row in numbers:
        cells = rows.cells_in(row)
        units = {cell.col: unit for cell in cells if cell.col in table.headings and (unit := bare_unit(cell.text))}
        if units and (row_kind(cells[0].text) == "unit" or len(units) == len(cells) > 1):
            for column, unit in units.items():
                table.headings[column] = with_unit(table.headings[column], unit, table.sheet.name, cells[0].line)
    if table.upright:
        remarks = []
        for row in numbers:
            cells = rows.cells_in(row)
            if len(cells) == 1 or (cells and not row_kind(cells[0].text)):
                remarks.append(row)
        table.labels += labels_in(rows, remarks)
    for cells in filter(None, map(rows.cells_in, numbers)):
        table.parts.append(row_part([cell.text for cell in cells], cells[0].line, table.sheet.name, rows.vocabulary))
    names = [name[:40] for name in dict.fromkeys(leads.filter(dropped).to_list())]
    skipped = counted(int(dropped.sum()), "row" if table.upright else "column")
    message = f"{skipped} of limits, summaries or remarks not taken as data: {listed(names)}."
    table.problems.append(codes.ROWS_SKIPPED(message, sheet=table.sheet.name, row=rows[numbers[0]][0].line))
    table.keep(~dropped[table.row_index])
