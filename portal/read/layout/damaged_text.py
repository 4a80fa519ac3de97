"""Finds damage in separated text: rows whose cells have shifted, and a last number that was cut short."""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from portal.model.text.numbers import counted
from portal.read import codes
from portal.read.formats.grid import CUT_SHORT, FLAW, SHIFTED
from portal.read.layout.headers import Header
from portal.read.layout.headings import Heading
from portal.read.layout.table import Table

_MAX_PROBLEMS = 10_000
_MIN_VALUES_FOR_FIXED_FORMAT = 5  # so many values show a fixed format


def check_row_widths(table: Table, header: Header) -> None:
    """In separated text, one separator too many or too few shifts every later cell into another column."""
    if table.sheet.widths is None or not len(table):
        return
    widths = table.sheet.widths.to_numpy()
    row_widths = widths[table.rows - 1]
    header_width = int(widths[header.first - 1 : header.last].max())
    if (row_widths == header_width).all():
        return
    usual = int(np.bincount(row_widths).argmax())
    overlong = (row_widths > header_width) & table.rows_with(table.cols > max(header.headings))
    advice = "Put quotation marks around a cell that holds the separator, such as a number with a decimal comma."
    for row, width in zip(table.rows[overlong][:_MAX_PROBLEMS], row_widths[overlong], strict=False):
        message = f"The row has {width} cells and the header {header_width}, so its values may have shifted. {advice}"
        table.problems.append(codes.ROW_OVERLONG(message, row=int(row)))
    flaw = pl.when(pl.Series(overlong[table.row_index])).then(pl.lit(SHIFTED, FLAW)).otherwise("flaw")
    uneven = ~overlong & (row_widths != header_width) & (row_widths != usual)
    if table.sheet.open_end and row_widths[-1] < header_width and table.rows[-1] == len(widths):
        uneven[-1] = True
        flaw = pl.when(pl.int_range(pl.len()) == pl.len() - 1).then(pl.lit(CUT_SHORT, FLAW)).otherwise(flaw)
    if uneven.any():
        which = counted(int(uneven.sum()), "row")
        message = f"{which}, from this one on, with more or fewer cells than the header's {header_width}. Check them."
        table.problems.append(codes.ROW_UNEVEN(message, row=int(table.rows[uneven][0])))
    table.cells = table.cells.with_columns(flaw=flaw)


def check_last_number(table: Table) -> None:
    """A file that ends in the middle of its last number turns 41.5 into 4, and every row still has all its cells."""
    sheet = table.sheet
    if not sheet.open_end or sheet.widths is None or not len(table) or table.rows[-1] != len(sheet.widths):
        return
    column = int(table.cols[-1])
    if column != sheet.widths[-1] - 1 or not table.headings.get(column, Heading("", "")).spec_name:
        return
    *others, last = table.cells["text"].filter(table.cols == column).to_list()
    others = [text for text in others if re.fullmatch(r"\d+[.,]?\d*", text)]
    if len(others) < 2 or not re.fullmatch(r"\d+[.,]?\d*", last):
        return
    sizes = [float(text.replace(",", ".")) for text in (*others, last)]
    decimals = [len(re.sub(r"^\d+[.,]?", "", text)) for text in (*others, last)]
    too_short = not decimals[-1] and len(last) < min(map(len, others)) and sizes[-1] < min(sizes[:-1])
    lost_decimals = (
        len(others) >= _MIN_VALUES_FOR_FIXED_FORMAT and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]
    )
    if too_short or lost_decimals or last.endswith((".", ",")):
        is_last = pl.int_range(pl.len()) == pl.len() - 1
        table.cells = table.cells.with_columns(flaw=pl.when(is_last).then(pl.lit(CUT_SHORT, FLAW)).otherwise("flaw"))
