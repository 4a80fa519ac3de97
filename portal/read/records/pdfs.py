"""The special handling of records in a PDF: it may be only a document, and its rows are counted per page."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl
from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.model.problems import Problem
from portal.read.archives import Member
from portal.read.formats.grid import Sheet, sheet_rows
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary
from portal.read.layout.leftovers import rows_part
from portal.read.layout.table import Table

Placed = TypeVar("Placed", FilePart, Problem)

_PLAIN_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?(?: ?\D{1,12})?")
ATTACHMENT = "The PDF has no table of readings for a lot or a serial, so it is an attachment and not evidence."


def is_evidence(tables: Sequence[Table], vocabulary: Vocabulary) -> bool:
    """A data sheet names no lot or serial. A gauge's certificate names no characteristic of the spec."""
    for table in tables:
        names = [c for c, heading in table.headings.items() if heading.field == Field.CHARACTERISTIC]
        texts = table.cells.filter(col("col").is_in(names))["text"].unique()
        has_readings = any(heading.spec_name for heading in (*table.headings.values(), *map(vocabulary, texts)))
        is_about_plates = table.has(Field.SERIAL) or table.has(Field.LOT)
        if not vocabulary.known or (has_readings and is_about_plates):
            return True
    return False


def attachment(pdf: Sheet, tables: Sequence[Table], name: str, vocabulary: Vocabulary) -> FilePart:
    """It is harmless, unless it reports on a lot or a serial in a way that was not understood."""
    part = rows_part(pdf, Harmless.DOCUMENT, ATTACHMENT, vocabulary)
    rows = [[cell.text for cell in cells.values()] for _, cells in sheet_rows(pdf)]
    texts = [heading.written for table in tables for heading in table.headings.values()]
    texts += [text for table in tables for text in table.cells["text"]]
    for row in [*rows, texts]:
        if any(vocabulary(text).spec_name for text in row) and any(map(_PLAIN_NUMBER.fullmatch, row)):
            return replace(part, watch_all="\n".join([name, *texts, *pdf.cells["text"]]))
    return part


def rows_on_pages(frame: pl.DataFrame, pdf: Sheet, member: Member) -> pl.DataFrame:
    """Records or readings with the page as their `sheet`, and their `row` counted on that page."""
    places = [pdf.page_and_row(row) for row in frame["row"]]
    pages = pl.Series([member.sheet_name(page) for page, _ in places], dtype=pl.String)
    return frame.with_columns(sheet=pages, row=pl.Series([row for _, row in places], dtype=pl.Int64))


def on_its_page(placed: Placed, pdf: Sheet) -> Placed:
    if not placed.row:
        return placed
    page, row = pdf.page_and_row(placed.row)
    return replace(placed, sheet=page, row=row)
