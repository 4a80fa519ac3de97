"""Takes the inspection reports out of a sheet, and turns each into a table with one reading per row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from portal.model.evidence import Doubt, FilePart, Harmless
from portal.model.text.verdict_words import StatedResult, stated_result
from portal.read.formats.grid import CUT_SHORT, SHIFTED, CellCollector, Sheet
from portal.read.layout.fields import Field
from portal.read.layout.header_rows import header_rows
from portal.read.layout.headings import Heading
from portal.read.layout.labels import Label
from portal.read.layout.leftovers import block_part, row_part
from portal.read.layout.rows import Cell, Rows
from portal.read.layout.table import Table
from portal.read.limits import REPORT_VALUES
from portal.read.reports import heading_block
from portal.read.reports.body import Body, Line, body_of, cells_of, sample_facts
from portal.read.reports.columns import lists_serials, with_resolved_roles
from portal.read.reports.header import Header, report_headers, split_repeated_blocks
from portal.read.reports.readings import Reading, Report
from portal.read.reports.roles import Role
from portal.read.reports.verdicts import overall_failures, verdict_of

_ROWS_ABOVE = 3  # the samples' serials may be this many rows above the header
_LABEL_ROWS = 60
_ROLES_BY_FIELD: dict[str | None, tuple[Role, ...]] = {
    Field.CHARACTERISTIC: (Role.NAME,),
    Field.UNIT: (Role.UNIT,),
    Field.SAMPLE: (Role.VALUES, Role.EXTREME),
    Field.VALUE: (Role.VALUES, Role.EXTREME),
    Field.RESULT: (Role.VERDICT,),
}
_HARMLESS_BY_ROLE = {Role.LIMIT: Harmless.LIMITS, Role.SUMMARY: Harmless.SUMMARY}


@dataclass
class Reports:
    rest: Sheet
    """The sheet without the reports: its titles, labels and other tables."""
    tables: list[Table] = field(default_factory=list)
    """A table is empty if its form was not filled in."""
    labels: list[Label] = field(default_factory=list)
    of_several_pieces: bool = False
    """If so, a serial above the table is only the report's own number."""
    unit: str | None = None
    """The last unit that was stated for all dimensions."""
    taken: set[int] = field(default_factory=set)
    last_row: int = 0


def reports_in(rows: Rows, keys: Sequence[str]) -> Reports | None:
    if rows.sheet.header_rows:
        return None
    headers = [header for header in report_headers(rows) if not lists_serials(header, rows)]
    if not headers:
        return None
    other_headers = header_rows(rows, keys)
    found = Reports(rows.sheet)
    ends = [*(header.first for header in headers[1:]), int(rows.used[-1]) + 1]
    for header, end in zip(headers, ends, strict=True):
        tables = [row for row in other_headers if row < end and _begins_table(rows, row, header)]
        end = next((row for row in tables if row > header.last), end)
        _add_report(found, header, end, rows, [row for row in tables if row < header.first])
    if not found.tables:
        return None
    found.rest = replace(rows.sheet, cells=rows.sheet.cells.filter(~pl.col("row").is_in(sorted(found.taken))))
    return found


def _add_report(found: Reports, full_header: Header, end: int, rows: Rows, tables_above: list[int]) -> None:
    is_value = pl.col("col").is_in(full_header.cols(Role.VALUES, Role.RESULT, Role.EXTREME))
    REPORT_VALUES.check(rows.between(full_header.last, end).filter(is_value).height)
    numbers = _rows_between(rows, max(found.last_row, full_header.first - 1 - _ROWS_ABOVE), end)
    blocks = list(_blocks(full_header, numbers, rows))
    if not blocks:
        return
    report_rows = {row for _, body in blocks for row in body.used} | set(range(full_header.first, full_header.last + 1))
    above = [
        row for row in _rows_between(rows, found.last_row, full_header.first)[-_LABEL_ROWS:] if row not in report_rows
    ]
    below = [row for row in numbers if row > full_header.last and row not in report_rows]
    boxed, boxed_rows = heading_block.boxed_labels(rows, above)
    found.labels += heading_block.labels_above(rows, [row for row in above if row not in boxed_rows], boxed)
    found.unit = heading_block.unit_of(rows, [*below, *above]) or found.unit
    found.taken |= report_rows | boxed_rows
    found.last_row = max(report_rows)
    if not found.taken.issuperset(tables_above):
        # otherwise they would be rows of that other table
        labels = heading_block.labels_right_above(rows, above)
        found.labels += [label for label in labels if label.heading.spec_name]
        found.taken |= {label.cell.row for label in labels}
    for header, body in blocks:
        report = Report(header, body.lines, rows, found.unit, heading_block.serial_of(found.labels))
        found.tables.append(_table(report, rows))
        found.tables[-1].parts += [_nameless_row(cells[min(cells)], rows) for cells in body.nameless]
        found.of_several_pieces |= report.of_several_pieces
    found.tables[-1].parts += [_marked_fail_part(cell, rows) for cell in overall_failures(rows, above + below)]


def _rows_between(rows: Rows, above: int, below: int) -> list[int]:
    return list(map(int, rows.used[(rows.used > above) & (rows.used < below)]))


def _begins_table(rows: Rows, row: int, report: Header) -> bool:
    """Whether a row that looks like a header to the record reader is one, and not a row of the report."""
    headings = [rows.heading(cell) for cell in rows.cells_in(row)]
    fields = {heading.field for heading in headings}
    known = {heading.spec_name for heading in headings} - {None}
    is_wide = Field.SERIAL in fields or len(known) + (Field.LOT in fields) > 1
    is_long = {Field.CHARACTERISTIC, Field.VALUE} <= fields
    return (is_wide or is_long) and not sample_facts(cells_of(rows, row), report, rows)


def _blocks(full_header: Header, numbers: list[int], rows: Rows) -> Iterator[tuple[Header, Body]]:
    for block_header, block_rows in split_repeated_blocks(full_header, rows):
        draft = body_of(block_header, numbers, block_rows)
        header = with_resolved_roles(block_header, [*(line.cells for line in draft.lines), *draft.nameless], block_rows)
        if header is not None and (body := body_of(header, numbers, block_rows)).lines:
            yield header, replace(body, lines=[_with_flaws(line, full_header, rows.sheet) for line in body.lines])


def _with_flaws(line: Line, header: Header, sheet: Sheet) -> Line:
    """In separated text, a decimal comma shifts every later cell, and a file may end in the middle of a number."""
    if sheet.widths is None:
        return line
    last = line.cells[max(line.cells)]
    width = sheet.widths[last.row - 1]
    wanted = max(sheet.widths[header.first - 1 : header.last])
    if last.col >= wanted:
        return replace(line, cells={col: cell._replace(flaw=SHIFTED) for col, cell in line.cells.items()})
    if sheet.open_end and last.row == len(sheet.widths) and width < wanted:
        return replace(line, cells=line.cells | {last.col: last._replace(flaw=CUT_SHORT)})
    return line


def _table(report: Report, rows: Rows) -> Table:
    readings = report.readings()
    columns: dict[Heading, int] = {}
    cells = CellCollector()
    for row, reading in enumerate(readings):
        for heading, cell in _cells(reading).items():
            col = columns.setdefault(heading, len(columns))
            cells.add(row + 1, col, cell.text, cell.stored, cell.flaw, line=reading.cell.line)
    source_columns = pl.Series(["", *(reading.column for reading in readings)])
    sheet = replace(rows.sheet, header_rows=1, widths=None, parts=(), source_columns=source_columns)
    headings = {col: _with_written_header(heading, report.header) for heading, col in columns.items()}
    return Table(sheet, report.header.first, headings, cells.frame(), parts=list(_parts(report, readings, rows)))


def _with_written_header(heading: Heading, header: Header) -> Heading:
    """The heading with the report's own header text, which messages quote and the profile's `ignore` names."""
    roles = _ROLES_BY_FIELD.get(heading.field, ())
    written = list(dict.fromkeys(header.columns[col].written for col in header.cols(*roles)))
    if len(written) > 1:
        return replace(heading, written=f"{written[0]} … {written[-1]}")
    if written:
        return replace(heading, written=written[0])
    return heading


def _cells(reading: Reading) -> dict[Heading, Cell]:
    texts = {
        Field.CHARACTERISTIC: reading.name,
        Field.UNIT: reading.unit,
        Field.SERIAL: reading.serial,
        Field.SAMPLE: None if reading.serial else reading.piece,
        Field.RESULT: reading.result,
    }
    facts = {heading: cell for heading, cell in reading.facts.items() if heading.field != Field.LOCATION}
    locations = [cell.text for heading, cell in reading.facts.items() if heading.field == Field.LOCATION]
    texts[Field.LOCATION] = " ".join(filter(None, [*locations, reading.location]))
    plain = reading.cell._replace(stored=False, flaw=None)
    cells = {name: plain._replace(text=text) for name, text in texts.items() if text} | {Field.VALUE: reading.cell}
    return {Heading(name.value, name.value, field=name): cell for name, cell in cells.items()} | facts


def _parts(report: Report, readings: Sequence[Reading], rows: Rows) -> Iterator[FilePart]:
    """Accounts for the columns and rows that gave no reading. A remark in them may still report on a plate."""
    sheet = rows.sheet.name
    for col, column in report.unused_columns().items():
        rule = _HARMLESS_BY_ROLE.get(column.role, Harmless.OTHER_COLUMN)
        remarks = [line.texts([col]) for line in report.lines if column.role in (Role.REMARK, Role.UNKNOWN)]
        part = block_part(rule, "This column of the report holds no readings.", remarks, sheet, rows.vocabulary)
        yield replace(part, row=report.header.first, column=column.written)
    with_readings = {reading.cell.row for reading in readings}
    for line in report.lines:
        if line.number not in with_readings:
            yield row_part(line.texts(sorted(line.cells)), line.number, sheet, rows.vocabulary)
    if not report.of_several_pieces:
        return
    for line in report.lines:
        if stated_result(verdict := verdict_of(line, report.header, rows) or "") is StatedResult.FAIL:
            yield _marked_fail_part(next(iter(line.cells.values()))._replace(text=f"{line.name}: {verdict}"), rows)


def _nameless_row(cell: Cell, rows: Rows) -> FilePart:
    what = f"The row has values such as “{cell.text}”, but names no characteristic."
    return FilePart(Doubt.PART_UNREAD, what, sheet=rows.sheet.name, row=cell.line)


def _marked_fail_part(cell: Cell, rows: Rows) -> FilePart:
    fix = "Ask the supplier what failed, then return or release it with `portal decide`."
    return FilePart(Doubt.MARKED_FAIL, f"The report says “{cell.text}”.", fix, sheet=rows.sheet.name, row=cell.line)
