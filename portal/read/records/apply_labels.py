"""Applies the labels around a table to its rows: the lot, a serial, test conditions, and readings of the whole lot."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from portal.model.evidence import Doubt, FilePart, Harmless
from portal.model.problems import Problem
from portal.model.tables import GENEALOGY, PROCESSES
from portal.model.text.fault_words import is_failing_verdict
from portal.model.text.verdict_words import StatedResult, unambiguous_result
from portal.read import codes
from portal.read.formats.grid import GRID
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary
from portal.read.layout.labels import Label
from portal.read.layout.leftovers import rows_part
from portal.read.layout.names import Conditions, key_of, row_kind
from portal.read.layout.page import Page
from portal.read.layout.rows import Cell
from portal.read.layout.table import Table
from portal.read.records.fields import REVISION_LETTER, is_bare_version

_FILE_WIDE_FIELDS = (Field.LOT, Field.PART, Field.REVISION, Field.STATED_SUPPLIER, *GENEALOGY, *PROCESSES)
_SHEET_WIDE_FIELDS = (*_FILE_WIDE_FIELDS, Field.SERIAL, Field.STATION, Field.TESTED_AT)
_SEVERAL_SERIALS = re.compile(r"\s[-–]\s|\b(?:to|bis|through|see)\b|[~～,;…]|\.\.")
_NOT_THE_PART = re.compile(r"(?i)\b(?:form\w*|doc\w*|template|software|program\w*|procedure|Q[FR]-?\d+)\b|表单|文件")
_FORM_NUMBER = re.compile(
    r"(?i)\b(?:form|doc[a-z]*)\.? ?(?:no|number|#)|\b(?:Q[FR]|FM)-?[A-Z-]*\d"
    r"|(?:表[单單格]|文件|[记記][录錄])[编編]?[号號]"
)
_REPORT_NUMBER = re.compile(r"(?i)report (?:no|number)|[报報]告[号號]|[编編][号號]")
_LIKE_A_LIMIT = re.compile(r"(?i)^[<>≤≥≦≧＜＞]|\b(?:max|min)\b(?<!/min)")


def tables_in_context(
    pages: Sequence[Page], conditions: Conditions, problems: list[Problem], vocabulary: Vocabulary
) -> list[Table]:
    pages = [page for page in pages if not _skip_sheet_of_limits(page, problems, vocabulary)]
    for page in pages:
        for table in page.tables:
            page.labels += _as_labels(table)
        usable = [label for label in page.labels if _is_usable(label, page)]
        page.labels = sorted(usable, key=lambda label: label.cell.line)
    plate_pages = [page for page in pages if any(map(_lists_plates, page.tables))]
    covers = [page for page in pages if all(page is not other for other in plate_pages)]
    if plate_pages:
        for page in covers:  # "Serial no." on a cover is the number of the certificate
            page.tables = [table for table in page.tables if table.upright or len(table) > 1]
    cover_labels = [label for page in covers for label in page.labels if label.heading.field in _FILE_WIDE_FIELDS]
    in_tables: set[str | None] = set()
    for page in pages:
        for table in page.tables:
            in_tables.update(heading.spec_name for heading in table.headings.values())
    condition_names = {name for names in conditions.values() for name in names}
    tables = []
    for page in pages:
        page_tables = _with_labelled_readings(page, in_tables, condition_names, bool(plate_pages), problems)
        for table, name in itertools.product(page_tables, _SHEET_WIDE_FIELDS):
            fill_from_labels(
                table, name, _best_labels(page.labels, name) or _if_agreed(_best_labels(cover_labels, name))
            )
        if _best_labels(page.labels, Field.SERIAL):  # the result on a plate's own form is that plate's
            for table in page_tables:
                fill_from_labels(table, Field.RESULT, page.labels)
        tables += page_tables
    return tables


def _with_labelled_readings(
    page: Page, in_tables: set[str | None], condition_names: set[str], file_lists_plates: bool, problems: list[Problem]
) -> list[Table]:
    """The page's tables with the test conditions from its labels, and further tables for labels that are readings.

    `in_tables` has the characteristics that some table of the file has a column for. Their labels are not used.
    """
    readings = [label for label in page.labels if label.heading.spec_name and _is_reading(page, label, problems)]
    tables = [table for table in page.tables if len(table)]
    for table in tables:
        for name in sorted(condition_names - {heading.spec_name for heading in table.headings.values()}):
            _add_label_column(table, [label for label in readings if label.heading.spec_name == name])
    used = [label for label in readings if label.heading.spec_name not in in_tables - condition_names]
    if any(label.heading.spec_name not in condition_names for label in used):
        tables += _tables_from_labels(page, used, beside_table=file_lists_plates or bool(tables))
    page.parts += _unused_labels(page, [label for label in readings if label not in used])
    for label in used:
        message = f"{label.heading.written.rstrip(':')} is taken to be {label.cell.text}, as written here."
        problems.append(codes.LABEL_USED(message, sheet=page.sheet.name, row=label.cell.line))
    return tables


def _skip_sheet_of_limits(page: Page, problems: list[Problem], vocabulary: Vocabulary) -> bool:
    """A sheet called Limits with no serials has the supplier's limits, which look like readings. True if skipped."""
    has_serials = any(table.has(Field.SERIAL) for table in page.tables)
    if has_serials or row_kind(page.sheet.name or "") != "limit":
        return False
    what = "The supplier's own limits are not read."
    problems.append(codes.SHEET_SKIPPED(what, sheet=page.sheet.name))
    page.parts = [rows_part(page.sheet, Harmless.LIMITS, what, vocabulary)]
    return True


def _has_readings(table: Table) -> bool:
    return any(
        h.field in (Field.CHARACTERISTIC, Field.VALUE) or (h.looks_like_header and not h.field)
        for h in table.headings.values()
    )


def _lists_plates(table: Table) -> bool:
    return table.has(Field.SERIAL) and _has_readings(table)


def _as_labels(table: Table) -> list[Label]:
    """A table of one row with no readings is really a set of labels."""
    if len(table) != 1 or _has_readings(table):
        return []
    return [Label(table.headings[cell.col], cell) for cell in map(Cell._make, table.cells.rows())]


def _unused_labels(page: Page, unused: list[Label]) -> Iterator[FilePart]:
    """Accounts for a FAIL outside the tables, and for labels that were not used because a table has their column."""
    sheet = page.sheet.name
    serials = "\n".join(label.cell.text for label in _best_labels(page.labels, Field.SERIAL))
    results = _best_labels(page.labels, Field.RESULT)
    failures = {line: " ".join(text.split()) for line, text in page.remarks if is_failing_verdict(text)}
    failures |= {
        label.cell.line: label.cell.text
        for label in results
        if unambiguous_result(label.cell.text) == StatedResult.FAIL
    }
    already_reported = {part.row for table in page.tables for part in table.parts if part.rule == Doubt.MARKED_FAIL}
    if serials:  # the result on a plate's own form is given to that plate
        already_reported |= {label.cell.line for label in results}
    for line in sorted(failures.keys() - already_reported):
        fix = "Ask the supplier what failed, then return or release the lot with `portal decide`."
        yield FilePart(Doubt.MARKED_FAIL, f"The report's result is “{failures[line]}”.", fix, sheet=sheet, row=line)
    if page.tables and not any(map(_lists_plates, page.tables)):
        return
    for label in unused:
        what = f"“{label.heading.written} {label.cell.text}” is not in any table."
        yield FilePart(Harmless.LABEL, what, sheet=sheet, row=label.cell.line, watch_serials=serials)


def _is_usable(label: Label, page: Page) -> bool:
    if is_bare_version(label.heading) and not _is_version_of_part(label, page):
        return False
    if label.heading.field == Field.REVISION:  # a form and a test program have revisions of their own
        return not any(line == label.cell.line and _NOT_THE_PART.search(text) for line, text in page.remarks)
    if label.heading.field == Field.SERIAL:
        return not _SEVERAL_SERIALS.search(label.cell.text)
    # A plain "Date" is the day of the report, not of the test.
    return key_of(label.heading.name) not in ("date", "datum", "日期")


def _is_version_of_part(label: Label, page: Page) -> bool:
    """On a sheet that has a form's number, a bare version is the part's only in the line of the part number."""
    if not re.match(REVISION_LETTER, label.cell.text):
        return False
    if any(other.heading.field == Field.PART and other.cell.line == label.cell.line for other in page.labels):
        return True
    return not any(
        _FORM_NUMBER.search(text) or (line == label.cell.line and _REPORT_NUMBER.search(text))
        for line, text in page.remarks
    )


def _is_reading(page: Page, label: Label, problems: list[Problem]) -> bool:
    if not label.doubtful and not _LIKE_A_LIMIT.search(label.cell.text):
        return True
    if all(label.heading.spec_name != h.spec_name for table in page.tables for h in table.headings.values()):
        message = (
            f"{label.cell.text} may be a limit of {label.heading.name} rather than a reading, and was not used. "
            "If it is a reading, put it in a table with a header."
        )
        problems.append(codes.LABEL_IGNORED(message, sheet=page.sheet.name, row=label.cell.line))
    return False


def _best_labels(labels: Sequence[Label], name: str) -> list[Label]:
    """The labels for this field that have the best rank. "Lot" is better than "Batch", and than a lot in a title."""
    found = [label for label in labels if label.heading.field == name]
    best = min((label.heading.rank for label in found), default=0)
    return [label for label in found if label.heading.rank == best]


def _if_agreed(labels: list[Label]) -> list[Label]:
    if len({label.cell.text for label in labels}) == 1:
        return labels[:1]
    return []


def fill_from_labels(table: Table, name: str, labels: Sequence[Label]) -> None:
    """Fills a column that the table does not have, or leaves empty."""
    if (labels := _best_labels(labels, name)) and not (table.cols == table.column_of(name)).any():
        table.headings = {c: heading for c, heading in table.headings.items() if heading.field != name}
        _add_label_column(table, [replace(label, heading=replace(label.heading, spec_name=None)) for label in labels])


def _add_label_column(table: Table, labels: list[Label]) -> None:
    """Each row takes the last label above it. If all labels agree, they may be anywhere."""
    if not labels:
        return
    lines = np.full(len(table), table.line)
    if table.upright:
        lines = table.cells["line"].to_numpy()[table.starts_row]
    label_of_row = np.searchsorted([label.cell.line for label in labels], lines, side="right") - 1
    if _if_agreed(labels):
        label_of_row = np.maximum(label_of_row, 0)
    if label_of_row.min() < 0:
        return  # there are rows above the first label, so each label may be under its rows instead
    cells = pl.DataFrame([label.cell for label in labels], GRID, orient="row")
    if not labels[0].heading.spec_name:
        table.add_column(labels[0].heading, cells, label_of_row)
        return
    # The labels of one condition may be in different units, so each heading gets its own column.
    for heading in dict.fromkeys(label.heading for label in labels):
        has_heading = np.array([label.heading == heading for label in labels])
        table.add_column(heading, cells, np.where(has_heading[label_of_row], label_of_row, -1))


def _tables_from_labels(page: Page, labels: list[Label], beside_table: bool) -> Iterator[Table]:
    """Turns labels that are readings into tables of one row, one for each lot or serial that the sheet names."""
    owners = _best_labels(page.labels, Field.SERIAL) or _best_labels(page.labels, Field.LOT)
    edges = [] if _if_agreed(owners) else [label.cell.line for label in owners]
    for _, grouped in itertools.groupby(labels, lambda label: sum(edge <= label.cell.line for edge in edges)):
        group = list(grouped)
        cells = [label.cell._replace(row=group[0].cell.row, col=column) for column, label in enumerate(group)]
        headings = dict(enumerate(label.heading for label in group))
        yield Table(
            page.sheet, group[0].cell.line, headings, pl.DataFrame(cells, GRID, orient="row"), outside=beside_table
        )
