"""A file's grid as a person sees it, with what the portal made of each row and column."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import get_args

import polars as pl
import webencodings
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.config.run import LogColumn
from portal.model.config.settings import Profile
from portal.model.evidence import NO_HEADER, FilePart, Harmless
from portal.model.file_kinds import FileKind
from portal.model.problems import Problem, Refused
from portal.model.text.name_keys import loose_key
from portal.read.archives import members_of
from portal.read.formats.grid import Sheet
from portal.read.formats.registry import sheets_of
from portal.read.known_columns import TableReader
from portal.read.layout.headings import Heading, vocabulary_of
from portal.read.layout.names import RECORD_FIELDS, spec_hints
from portal.read.receipts import columns as receipt_columns
from portal.read.receipts.fields import ReceiptField
from portal.read.receipts.headings import resolve_headings
from portal.read.records.fields import EVIDENCE_FIELDS
from portal.read.records.file import read_records
from portal.read.records.file_report import reported_parts
from portal.read.telemetry.headers import Role, meaning_of
from portal.workspace.contents import Workspace
from portal.workspace.defect_log import DEFECT_COLUMNS
from portal.workspace.field_failures import FAILURE_COLUMNS
from portal.workspace.filter_log import FILTER_LOG_COLUMNS
from portal.workspace.inventory import INVENTORY_COLUMNS

MAX_SHEETS = 6
MAX_COLUMNS = 60
FIRST_ROWS = 25
MAX_NOTED_ROWS = 40
MAX_NAMES = 30
LOG_SAMPLE_BYTES = 64_000
MAX_BYTES_TO_TRY = 2_000_000
ENCODINGS = ("windows-1252", "gbk", "big5", "shift_jis", "euc-kr")

_COLUMNS = {
    FileKind.RECEIPTS: receipt_columns.COLUMNS,
    FileKind.INVENTORY: INVENTORY_COLUMNS,
    FileKind.FIELD: FAILURE_COLUMNS,
    FileKind.LOOP: FILTER_LOG_COLUMNS,
    FileKind.DEFECTS: DEFECT_COLUMNS,
}
_IDENTIFYING_COLUMNS: dict[FileKind, set[str]] = {
    FileKind.RECEIPTS: {ReceiptField.SUPPLIER, ReceiptField.QUANTITY, ReceiptField.RECEIVED},
    FileKind.INVENTORY: {"host", "slot"},
}
RowKey = tuple[str | None, int | None]  # sheet and row


class RowState(StrEnum):
    HEADER = "header"
    READ = "read"
    SKIPPED = "skipped"
    UNCLEAR = "not understood"
    OTHER = ""


@dataclass(frozen=True)
class GridRow:
    number: int
    cells: list[str]
    state: RowState
    why: str | None


@dataclass(frozen=True)
class Grid:
    sheet: str | None
    headings: list[Heading | None]
    """One for each column. All are None where the headers stand in no row."""
    rows: list[GridRow]
    rows_left_out: int
    columns_left_out: int


@dataclass(frozen=True)
class FileView:
    name: str
    grids: list[Grid]
    other_headings: list[Heading]
    """Those that stand over no column of a grid: in a turned table, in a label, or as a name in a row."""
    parts: list[FilePart]
    """All that gave no reading."""
    unknown_suppliers: list[str]
    unknown_parts: list[tuple[str, str]]
    """Of an ERP export: suppliers and part numbers as it writes them."""

    @property
    def headings(self) -> list[Heading]:
        return [*(heading for grid in self.grids for heading in grid.headings if heading), *self.other_headings]

    @property
    def unused(self) -> list[str]:
        return [heading.written for heading in self.headings if not (heading.spec_name or heading.field)]


@dataclass
class _ReadReport:
    """What a reader says of a file."""

    heading_of: Callable[[str], Heading]
    headings: dict[str, Heading] = field(default_factory=dict)
    header_rows: dict[str | None, int | None] = field(default_factory=dict)
    """By sheet. None for a turned table."""
    read: set[RowKey] = field(default_factory=set)
    parts: list[FilePart] = field(default_factory=list)
    bought: list[tuple[str, str]] = field(default_factory=list)


def column_names(kind: FileKind) -> list[str]:
    """What a column of such a file can be, apart from the spec's characteristics."""
    if kind is FileKind.BURNIN:
        return list(get_args(LogColumn))
    if kind in _COLUMNS:
        return [column.name for column in _COLUMNS[kind]]
    return [*RECORD_FIELDS, *EVIDENCE_FIELDS]


def likely_kind(path: Path, kind: FileKind, workspace: Workspace) -> FileKind | None:
    """Where a file that was brought as a supplier's report has the columns of one of the buyer's own tables."""
    if kind is not FileKind.RECORDS or path.stat().st_size > MAX_BYTES_TO_TRY:
        return None
    for other, needed in _IDENTIFYING_COLUMNS.items():
        report = _report_of_table(path, path.name, other, Dialect(), workspace)
        if needed <= {heading.field for heading in report.headings.values()}:
            return other
    return None


def encoding_samples(path: Path) -> dict[str, str]:
    """The first cells that are not ASCII, in each encoding that can read them. A person sees which one is right."""
    with path.open("rb") as file:
        lines = file.read(LOG_SAMPLE_BYTES).splitlines()
    line = next((line for line in lines if not line.isascii()), b"")
    samples = {}
    for encoding in ENCODINGS:
        with contextlib.suppress(UnicodeDecodeError):
            cells = re.split(r"[,;\t]", webencodings.decode(line, encoding, errors="strict")[0])
            samples[encoding] = ", ".join(cell for cell in cells if not cell.isascii())
    return samples


def serials_without_lot(path: Path, name: str, dialect: Dialect, workspace: Workspace) -> list[str]:
    """Raises Refused for a file that cannot be read."""
    known, _ = spec_hints(list(workspace.specs.values()))
    records = read_records(path, name, dialect, timezone=workspace.settings.timezone, known=known).records
    return records.filter(col("lot").is_null(), ~col("unnamed").fill_null(False))["serial"].drop_nulls().to_list()


def file_view(
    path: Path, name: str, kind: FileKind, dialect: Dialect, workspace: Workspace, problems: Sequence[Problem]
) -> FileView:
    """`problems` are the assessment's. A file that is refused still shows its grid, if it has one."""
    if kind is FileKind.BURNIN:
        report = _report_of_log(dialect)
    elif kind in _COLUMNS:
        report = _report_of_table(path, name, kind, dialect, workspace)
    else:
        report = _report_of_records(path, name, dialect, workspace)
    notes: dict[RowKey, tuple[RowState, str]] = {}
    for part in report.parts:
        if part.row and not part.column:
            notes[part.sheet, part.row] = (_state_of(part), part.what)
    for problem in problems:
        if problem.file == name and problem.row and problem.is_error:
            notes[problem.sheet, problem.row] = (RowState.UNCLEAR, problem.message)
    grids = [_grid(sheet, cells, report, notes) for sheet, cells in _sheets(path, kind, dialect)]
    placed = {heading.written for grid in grids for heading in grid.headings if heading}
    others = [heading for written, heading in report.headings.items() if written not in placed]
    others.sort(key=lambda heading: heading.recognised)
    return FileView(name, grids, others[:MAX_COLUMNS], report.parts, *_unknown_names(report.bought, workspace))


def _state_of(part: FilePart) -> RowState:
    if part.rule is Harmless.HEADER:
        return RowState.HEADER
    return RowState.SKIPPED if isinstance(part.rule, Harmless) else RowState.UNCLEAR


def _report_of_records(path: Path, name: str, dialect: Dialect, workspace: Workspace) -> _ReadReport:
    known, _ = spec_hints(list(workspace.specs.values()))
    report = _ReadReport(vocabulary_of(RECORD_FIELDS | EVIDENCE_FIELDS, dialect, known))
    try:
        found = read_records(path, name, dialect, timezone=workspace.settings.timezone, known=known)
    except Refused:
        return report
    for table in found.tables:
        report.header_rows.setdefault(table.sheet, None if table.layout == "turned" else table.row)
        report.headings |= {h.written: h for h in table.headings if h.written and not h.written.startswith(NO_HEADER)}
    for test in found.records["test"].drop_nulls().unique(maintain_order=True).head(MAX_COLUMNS):
        report.headings.setdefault(test, report.heading_of(test))
    report.read = {
        *found.records.select("sheet", "row").rows(),
        *found.readings.select("sheet", "row").unique().rows(),
    }
    report.parts = [entry.part for entry in reported_parts(found, known)]
    return report


def _report_of_table(path: Path, name: str, kind: FileKind, dialect: Dialect, workspace: Workspace) -> _ReadReport:
    columns = _COLUMNS[kind]
    reader = TableReader(name, columns, dialect, workspace.settings.timezone)
    report = _ReadReport(reader.vocabulary)
    try:
        tables = reader.find_tables(path, [column.name for column in columns if column.needed])
    except Refused:
        return report
    for table in tables:
        if kind is FileKind.RECEIPTS:
            resolve_headings(table, reader.vocabulary)
            naming_fields = (ReceiptField.SUPPLIER, ReceiptField.PART)
            named = [reader.values(table, column) for column in columns if column.name in naming_fields]
            report.bought += pl.DataFrame(named).drop_nulls().unique(maintain_order=True).rows()
        report.header_rows.setdefault(table.sheet.name, table.line)
        report.headings |= {h.written: h for h in table.headings.values() if not h.written.startswith(NO_HEADER)}
        report.read |= {(table.sheet.name, row) for row in reader.lines(table)}
        report.parts += table.parts
    return report


def _report_of_log(dialect: Dialect) -> _ReadReport:
    chosen = dict(dialect.column_pairs)

    def heading_of(header: str) -> Heading:
        meaning = meaning_of(header, Role.LOG, chosen) or meaning_of(header, Role.INLET, chosen)
        return Heading(header, header, meaning and meaning.unit, meaning and meaning.name)

    return _ReadReport(heading_of)


def _unknown_names(bought: list[tuple[str, str]], workspace: Workspace) -> tuple[list[str], list[tuple[str, str]]]:
    profiles = dict.fromkeys(workspace.files["supplier"].drop_nulls(), Profile()) | workspace.profiles
    by_name = {
        loose_key(name): profile
        for supplier, profile in profiles.items()
        for name in filter(None, (supplier, profile.name, *profile.ids))
    }
    with_spec = {loose_key(part) for part, _ in workspace.specs}
    suppliers = dict.fromkeys(supplier for supplier, _ in bought if loose_key(supplier) not in by_name)
    parts = [
        (supplier, part)
        for supplier, part in dict.fromkeys(bought)
        if loose_key(part) not in with_spec and part not in by_name.get(loose_key(supplier), Profile()).parts
    ]
    return list(suppliers)[:MAX_NAMES], parts[:MAX_NAMES]


def _sheets(path: Path, kind: FileKind, dialect: Dialect) -> list[tuple[str | None, pl.DataFrame]]:
    """Under the names and row numbers that messages use."""
    found: list[tuple[str | None, pl.DataFrame]] = []
    try:
        if kind is FileKind.BURNIN:
            with path.open("rb") as log:
                sample = log.read(LOG_SAMPLE_BYTES)
            whole_lines = sample.rpartition(b"\n")[0] if len(sample) == LOG_SAMPLE_BYTES else sample
            return [(sheet.name, sheet.cells) for sheet in _readable(whole_lines, dialect)]
        for member in members_of(path):
            for sheet in _readable(member.content, dialect):
                found += [(member.sheet_name(name), cells) for name, cells in _pages(sheet) if cells.height]
            if len(found) >= MAX_SHEETS:
                break
    except (Refused, OSError):  # the assessment says why
        pass
    return found[:MAX_SHEETS]


def _readable(content: bytes, dialect: Dialect) -> list[Sheet]:
    try:
        return sheets_of(content, dialect)
    except Refused:
        return []


def _pages(sheet: Sheet) -> Iterator[tuple[str | None, pl.DataFrame]]:
    if not sheet.page_starts:
        yield sheet.name, sheet.cells
    for start, end in zip(sheet.page_starts, (*sheet.page_starts[1:], 2**30), strict=False):
        page = sheet.cells.filter(col("row").is_between(start, end - 1))
        yield sheet.page_and_row(start)[0], page.with_columns(col("row", "line") - start + 1)


def _grid(
    sheet: str | None, cells: pl.DataFrame, report: _ReadReport, notes: Mapping[RowKey, tuple[RowState, str]]
) -> Grid:
    all_rows = cells["row"].unique().sort()
    # Beside sheets that have a table, one with none is a cover or a note, and its words are no headers.
    header_line = report.header_rows.get(sheet) if report.header_rows else _likely_header(cells)
    noted = sorted((state is not RowState.UNCLEAR, row) for (name, row), (state, _) in notes.items() if name == sheet)
    wanted = [header_line, *(row for _, row in noted[:MAX_NOTED_ROWS])]
    shown = cells.filter(col("row").is_in(all_rows.head(FIRST_ROWS).implode()) | col("line").is_in(wanted))
    columns = cells["col"].unique().sort().to_list()
    texts: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    shown = shown.filter(~col("across") | (col("line") == (header_line or 0)))  # a merged title stands once
    for row, line, column, text in shown.select("row", "line", "col", "text").iter_rows():
        texts[row, line][column] = text
    rows = []
    for (_, line), own in sorted(texts.items())[: FIRST_ROWS + MAX_NOTED_ROWS + 1]:
        state = RowState.READ if (sheet, line) in report.read else RowState.OTHER
        state, why = notes.get((sheet, line), (RowState.HEADER if line == header_line else state, None))
        rows.append(GridRow(line, [own.get(column, "") for column in columns[:MAX_COLUMNS]], state, why))
    headers = next((row.cells for row in rows if row.number == header_line), [""] * len(columns[:MAX_COLUMNS]))
    headings = [_heading(header, report) for header in headers]
    return Grid(sheet, headings, rows, len(all_rows) - len(rows), max(len(columns) - MAX_COLUMNS, 0))


def _likely_header(cells: pl.DataFrame) -> int | None:
    """Of a file in which no table was found: the first row with the most different words, and no reading or time."""
    is_number = col("text").str.contains(r"^[<>+-]?[\d.,:/eE +-]+$")
    is_reading = is_number & col("text").str.contains(r"\d[.,:/eE]")  # samples may be headed 1, 2 and 3
    words = cells.filter(col("row") <= 100, ~is_number, ~is_reading.any().over("line"))
    counts = words.group_by("line").agg(col("text").n_unique()).sort("text", "line", descending=[True, False])
    return counts["line"][0] if counts.height else None


def _heading(header: str, report: _ReadReport) -> Heading | None:
    if not header:
        return None
    if header in report.headings:
        return report.headings[header]
    # A header of several rows is written as one.
    longer = [heading for written, heading in report.headings.items() if header in written]
    return longer[0] if len(longer) == 1 else report.heading_of(header)
