"""Removes from sheets and tables what the profile's `ignore` lists."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.read.formats.grid import Sheet
from portal.read.ignore import Ignore
from portal.read.layout.fields import Field
from portal.read.layout.table import Table

_IGNORED_ROW = "The profile ignores this row."


def without_ignored_rows(sheet: Sheet, ignore: Ignore) -> Sheet:
    """Removes the rows that are listed by their number."""
    if ignore and sheet.page_starts:
        return _without_ignored_lines(sheet, ignore)
    lines = ignore.rows(sheet.name)
    if not lines:
        return sheet
    # A header that a format added is not in any line of the file.
    ignored = col("line").is_in(lines) & (col("row") > sheet.header_rows)
    parts = [FilePart(Harmless.IGNORED, _IGNORED_ROW, row=line) for line in lines]
    return replace(sheet, cells=sheet.cells.filter(~ignored), parts=(*sheet.parts, *parts))


def _without_ignored_lines(pdf: Sheet, ignore: Ignore) -> Sheet:
    """Each page of a PDF is named like a sheet."""
    lines = []
    for line in pdf.cells["line"].unique().sort():
        page, row = pdf.page_and_row(line)
        if ignore.sheet(page) or row in ignore.rows(page):
            lines.append(line)
    ignored = col("line").is_in(lines) & (col("row") > pdf.header_rows)
    parts = [part for part in pdf.parts if not ignore.sheet(part.sheet)]
    parts += [FilePart(Harmless.IGNORED, _IGNORED_ROW, row=line) for line in lines]
    return replace(pdf, cells=pdf.cells.filter(~ignored), parts=tuple(parts))


def drop_ignored(table: Table, ignore: Ignore) -> None:
    """Removes the columns that are listed by header, and the rows listed by first cell, serial or characteristic."""
    if not ignore or not len(table):
        return
    sheet = table.sheet.name
    naming_fields = (Field.SERIAL, Field.CHARACTERISTIC)
    keys = [column for column, heading in table.headings.items() if heading.field in naming_fields]
    naming = table.starts_row | np.isin(table.cols, keys)
    texts = [text for text in table.cells["text"].filter(naming).unique() if ignore.named([text])]
    rows = table.rows_with(naming & table.cells["text"].is_in(texts).to_numpy())
    for line in table.cells["line"].filter(table.starts_row & rows[table.row_index]):
        table.parts.append(FilePart(Harmless.IGNORED, _IGNORED_ROW, sheet=sheet, row=line))
    columns = [c for c, heading in table.headings.items() if ignore.column(sheet, (heading.written, heading.name))]
    for column in columns:
        header = table.headings.pop(column).written
        table.parts.append(FilePart(Harmless.IGNORED, "The profile ignores this column.", sheet=sheet, column=header))
    table.keep(~rows[table.row_index] & ~np.isin(table.cols, columns))
