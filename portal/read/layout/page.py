"""Finds the tables and labels of one sheet."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from portal.model.evidence import FilePart, Harmless
from portal.read import codes
from portal.read.formats.grid import Sheet
from portal.read.layout.body import table_under
from portal.read.layout.fields import Field
from portal.read.layout.header_rows import fallback_header, header_rows
from portal.read.layout.headers import Header, header_at
from portal.read.layout.headings import Vocabulary
from portal.read.layout.labels import Label, labels_in
from portal.read.layout.leftovers import row_part
from portal.read.layout.names import row_kind
from portal.read.layout.rows import NUMBER_LIKE, Rows
from portal.read.layout.table import Table
from portal.read.layout.transposed import transposed_blocks, with_serials_in_header_row
from portal.read.reports.tables import Reports, reports_in

_LABEL_ROWS = 200  # how many rows of a sheet with no table are searched for labels


@dataclass
class Page:
    """What was found in one sheet."""

    sheet: Sheet
    tables: list[Table] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    parts: list[FilePart] = field(default_factory=list)
    """What belongs to none of its tables."""
    remarks: list[tuple[int, str]] = field(default_factory=list)
    """The line and the text of each row that is above or among the data."""
    with_reports: Sheet | None = None
    """The whole sheet, if inspection reports were taken out of `sheet`."""


def read_page(rows: Rows, keys: Sequence[str], may_transpose: bool) -> Page:
    if rows.sheet.header_rows:
        return upright_page(rows, [1], keys)
    if may_transpose:
        if reports := reports_in(rows, keys):
            return replace(_with_reports(reports, rows.vocabulary, keys), with_reports=rows.sheet)
        rows = with_serials_in_header_row(rows)
    headers = header_rows(rows, keys)
    blocks = transposed_blocks(rows, headers) if may_transpose else []
    if not blocks:
        return upright_page(rows, headers or _one_known_column(rows), keys)
    in_blocks = [row for block in blocks for row in range(*_line_range(block))]
    rest = rows.sheet.cells.filter(~pl.col("row").is_in(in_blocks))
    page = upright_page(Rows(replace(rows.sheet, cells=rest), rows.vocabulary), headers, keys)
    for block in blocks:
        transposed = Rows(block, rows.vocabulary)
        header = header_at(transposed, 1, keys, ())
        page.tables.append(table_under(transposed, header, int(transposed.used[-1]) + 1, keys, upright=False))
    return page


def _line_range(block: Sheet) -> tuple[int, int]:
    lines = block.cells["line"].to_numpy()
    return int(lines.min()), int(lines.max()) + 1


def _with_reports(reports: Reports, vocabulary: Vocabulary, keys: Sequence[str]) -> Page:
    rest = Rows(reports.rest, vocabulary)
    page = upright_page(rest, header_rows(rest, keys), keys)
    page.tables += reports.tables
    page.labels = [label for label in page.labels if label.heading.field != Field.RESULT] + reports.labels
    if reports.of_several_pieces:
        page.labels = [label for label in page.labels if label.heading.field != Field.SERIAL]
    return page


def _one_known_column(rows: Rows) -> list[int]:
    """A sheet of re-tests may have one characteristic, and an unknown name for its serials. It must still be read."""
    for row in fallback_header(rows):
        for cell in rows.cells_in(row):
            if rows.heading(cell).spec_name and any(map(rows.is_number, rows.beneath(cell, 3))):
                return [row]
    return []


def upright_page(rows: Rows, header_numbers: list[int], keys: Sequence[str]) -> Page:
    headers = _distinct_headers(rows, header_numbers, keys)
    if not headers:
        page = Page(rows.sheet, labels=labels_in(rows, rows.after(0, _LABEL_ROWS)))
        _account_for_other_rows(page, rows, list(map(int, rows.used)), headers)
        return page
    above = list(map(int, rows.used[rows.used < headers[0].first]))
    page = Page(rows.sheet, labels=labels_in(rows, above))
    sheet_end = int(rows.used.max(initial=-1)) + 1
    ends = [*(header.first for header in headers[1:]), sheet_end]
    for header, end in zip(headers, ends, strict=True):
        for table in _tables_under(rows, header, end, keys):
            page.tables.append(table)
            page.labels += table.labels
    _account_for_other_rows(page, rows, above, headers)
    if headers[0].first > 1 and not rows.sheet.header_rows:
        _warn_of_rows_above(rows, page, headers[0])
    return page


def _distinct_headers(rows: Rows, header_numbers: list[int], keys: Sequence[str]) -> list[Header]:
    """A header that repeats the one before it, as on each printed page, does not start a new table."""
    headers: list[Header] = []
    all_header_rows = set(header_numbers)
    last_row = 0
    previous_names = None
    for row in header_numbers:
        if row <= last_row or not (rows[row] or rows.sheet.header_rows):
            continue
        header = header_at(rows, row, keys, all_header_rows)
        names = [(cell.col, cell.text) for cell in rows[row]]
        # The row of units is often not repeated with the names.
        repeats_names_only = names == previous_names and header.first == header.last
        if headers and (header.headings == headers[-1].headings or repeats_names_only):
            headers[-1].repeats.extend(range(header.first, header.last + 1))
        else:
            headers.append(header)
        previous_names = names
        last_row = header.last
    return headers


def _account_for_other_rows(page: Page, rows: Rows, outside: list[int], headers: list[Header]) -> None:
    """Gives the page a part for each row above its first table, and its `remarks`."""
    if not headers and not any(label.heading.spec_name for label in page.labels):
        outside = outside[:_LABEL_ROWS]  # the sheet becomes one part
    # In a form, such a row names a plate and gives a number, and both were understood.
    serial_lines = {label.cell.line for label in page.labels if label.heading.field == Field.SERIAL}
    labelled = {label.cell.line for label in page.labels}
    for cells in filter(None, map(rows.cells_in, outside)):
        line = cells[0].line
        part = row_part([cell.text for cell in cells], line, rows.sheet.name, rows.vocabulary)
        if line in serial_lines:
            part = replace(part, watch_all="", watch_serials="")
        if line in labelled:
            part = replace(part, rule=Harmless.LABEL)
        page.parts.append(part)
    parts = [*page.parts, *(part for table in page.tables for part in table.parts)]
    page.remarks = [(part.row or 0, part.text) for part in parts]
    # "Unit | mm" right above the names looks like the first row of their header.
    upper_rows = [rows.cells_in(header.first) for header in headers if header.first < header.last]
    for cells in [cells for cells in upper_rows if len(cells) == 2 and row_kind(cells[0].text) == "unit"]:
        page.remarks.append((cells[0].line, "\t".join(cell.text for cell in cells)))
    page.remarks.sort()


def _tables_under(rows: Rows, header: Header, end: int, keys: Sequence[str]) -> Iterator[Table]:
    """Usually one table. To fill a printed page, a narrow table may repeat its header to the right."""
    columns = sorted(header.headings)
    names = [header.headings[c].written for c in columns]
    key_indexes = [index for index, c in enumerate(columns) if header.headings[c].field == keys[0]]
    repeats = [index for index in key_indexes if names[index] == names[key_indexes[0]]]
    if len(repeats) < 2 or min(np.diff([*repeats, len(names)])) < 2:
        yield table_under(rows, header, end, keys)
        return
    shift = repeats[0] if all(names[index - repeats[0]] == names[0] for index in repeats) else 0
    edges = [0, *(columns[index - shift] for index in repeats[1:]), columns[-1] + 1]
    cells = rows.between(header.last, end)
    for left, right in itertools.pairwise(edges):
        member_problems = cells.filter(cells["col"].is_between(left, right - 1))
        part = Rows(replace(rows.sheet, cells=member_problems, widths=None), rows.vocabulary)
        headings = {c: heading for c, heading in header.headings.items() if left <= c < right}
        yield table_under(part, replace(header, headings=headings), end, keys)


def _warn_of_rows_above(rows: Rows, page: Page, header: Header) -> None:
    above = rows.between(0, header.first)
    crowded = np.flatnonzero(np.bincount(above["row"].to_numpy(), above["text"].str.contains(NUMBER_LIKE)) >= 3)
    if len(crowded) >= 3:
        message = "Rows of numbers are above the header, and were not read. If they are data, give them a header."
        page.tables[0].problems.append(codes.SHEET_UNREAD(message, sheet=rows.sheet.name, row=int(crowded[0])))
