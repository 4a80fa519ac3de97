"""Reads a file of test records into records and readings, and accounts for everything else in it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.evidence import Doubt, FilePart, Harmless
from portal.model.problems import Problem, Refused, Severity
from portal.read import codes
from portal.read.archives import Member, members_of
from portal.read.documents import as_document
from portal.read.file_kinds import NOT_A_TABLE
from portal.read.formats.registry import naming_file, where_settings_are
from portal.read.ignore import Ignore
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary, vocabulary_of
from portal.read.layout.names import RECORD_FIELDS, Conditions, SpecHeaders
from portal.read.layout.page import Page
from portal.read.layout.sheets import pages_in
from portal.read.layout.table import Table
from portal.read.records import pdfs
from portal.read.records.apply_labels import tables_in_context
from portal.read.records.facts import ReadContext, facts_of
from portal.read.records.fields import EVIDENCE_FIELDS, resolve_fields
from portal.read.records.further_columns import mark_extremes, mark_further_values
from portal.read.records.grouping import join_conditions_to_readings, split_records_by_point
from portal.read.records.long_tables import lift_facts, long_columns
from portal.read.records.readings import name_after_sheet, readings_of
from portal.read.records.reject_lines import reject_lines
from portal.read.records.serials import with_plain_serials
from portal.read.records.size import FileSize
from portal.read.records.skip_paperwork import PAPERWORK, skip_paperwork
from portal.read.records.stated_units import as_cumulative, collect_stated_units
from portal.read.records.statuses import with_statuses
from portal.read.records.supplier import SUPPLIER_FIELD, headings_of, with_section_titles

_KEYS = (Field.SERIAL, Field.LOT)
_MAY_BE_NAME = r"^\D*$|[)\]]$"


@dataclass(frozen=True)
class TableSummary:
    """How one table was read."""

    sheet: str | None
    row: int
    layout: str
    """wide (a column per reading), long (a row per reading) or turned (a column per serial)."""
    headings: list[Heading]


@dataclass(frozen=True)
class RecordFile:
    records: pl.DataFrame
    readings: pl.DataFrame
    problems: list[Problem]
    tables: list[TableSummary] = field(default_factory=list)
    parts: list[FilePart] = field(default_factory=list)
    """Everything that gave no reading."""


def read_records(
    path: Path,
    name: str,
    dialect: Dialect,
    *,
    timezone: str = "UTC",
    known: SpecHeaders | None = None,
    conditions: Conditions | None = None,
) -> RecordFile:
    """FILE_RECORDS and FILE_READINGS of one file. `known` and `conditions` come from `spec_hints`. Raises Refused."""
    found = RecordReader(name, dialect, timezone, known, conditions).read(path)
    records, readings, parts = interpret_records(found.records, found.readings, known or {})
    return replace(found, records=records, readings=readings, parts=found.parts + parts)


def interpret_records(
    records: pl.DataFrame, readings: pl.DataFrame, known: SpecHeaders
) -> tuple[pl.DataFrame, pl.DataFrame, list[FilePart]]:
    """The steps that follow `RecordReader`. They can take the records of many files at once."""
    records, readings, parts = with_plain_serials(records, readings)
    records, readings = with_statuses(records, readings, known)
    return records, readings, parts


class RecordReader:
    """Reads one file, or each member of one archive."""

    def __init__(
        self, name: str, dialect: Dialect, timezone: str, known: SpecHeaders | None, conditions: Conditions | None
    ) -> None:
        self.name = name
        self.context = ReadContext(dialect, timezone, where_settings_are(name))
        self.vocabulary = vocabulary_of(RECORD_FIELDS | EVIDENCE_FIELDS | SUPPLIER_FIELD, dialect, known)
        self.conditions = conditions or {}
        self._next_record = 0
        self._size = FileSize()

    def read(self, path: Path, *, may_be_document: bool = False) -> RecordFile:
        """Raises Refused. With `may_be_document`, a picture or a letter is not an error."""
        found = []
        with naming_file(self.name):
            if Ignore(self.context.dialect.ignore, self.name).file():
                found.append(_without_records([], [FilePart(Harmless.IGNORED, "The profile ignores this file.")]))
            else:
                for member in members_of(path):
                    found.append(self._read_member(member, may_be_document))
                    self._size.check()
        return RecordFile(
            _stacked([member_file.records for member_file in found], tables.FILE_RECORDS),
            _stacked([member_file.readings for member_file in found], tables.FILE_READINGS),
            [replace(problem, file=self.name) for member_file in found for problem in member_file.problems],
            [table for member_file in found for table in member_file.tables],
            [replace(part, file=self.name) for member_file in found for part in member_file.parts],
        )

    def _read_member(self, member: Member, may_be_document: bool) -> RecordFile:
        ignore = Ignore(self.context.dialect.ignore, self.name, member.name)
        try:
            if ignore.file():
                found = _without_records([], [FilePart(Harmless.IGNORED, "The profile ignores this file.")])
            else:
                found = self._read_tables(member, ignore)
        except Refused as refusal:
            if member.name is None and not may_be_document:
                raise
            found = self._after_refusal(member, refusal)
        if member.name is None:
            return found
        return replace(
            found,
            problems=[member.placed(problem) for problem in found.problems],
            parts=[replace(part, sheet=member.sheet_name(part.sheet)) for part in found.parts],
        )

    def _after_refusal(self, member: Member, refusal: Refused) -> RecordFile:
        """A member that is refused leaves its error, and the rest of its archive is still read."""
        if all(problem.severity == Severity.NOTE for problem in refusal.problems):
            return _without_records(refusal.problems, [FilePart(Harmless.DOCUMENT, NOT_A_TABLE)])
        if document := as_document(member.name or self.name, member.content, self.vocabulary):
            return _without_records([codes.FILE_SKIPPED(NOT_A_TABLE)], [document])
        if member.name is None:
            raise refusal
        return _without_records(refusal.problems, [])

    def _read_tables(self, member: Member, ignore: Ignore) -> RecordFile:
        problems: list[Problem] = []
        pages = pages_in(member, self.context.dialect, ignore, self.vocabulary, _KEYS, problems)
        self._size.add_cells(sum(page.sheet.cells.height for page in pages))
        if skip_paperwork(pages, self.vocabulary, self.conditions):
            parts = [_unless_ignored(part, ignore) for page in pages for part in page.parts]
            return _without_records([codes.FILE_SKIPPED(PAPERWORK)], parts)
        found = tables_in_context(pages, self.conditions, problems, self.vocabulary)
        if pages and pages[0].sheet.page_starts:
            read = self._read_pdf(member, pages, found, problems)
        else:
            read = self._read_records(member, pages, found, problems)
        return replace(read, parts=[_unless_ignored(part, ignore) for part in read.parts])

    def _read_pdf(self, member: Member, pages: list[Page], found: list[Table], problems: list[Problem]) -> RecordFile:
        pdf = pages[0].sheet
        if not pdfs.is_evidence(found, self.vocabulary):
            parts = [pdfs.attachment(pdf, found, member.name or self.name, self.vocabulary)]
            parts += [part for page in pages for part in page.parts if isinstance(part.rule, Doubt)]
            return _without_records([codes.FILE_SKIPPED(pdfs.ATTACHMENT)], [pdfs.on_its_page(p, pdf) for p in parts])
        try:
            read = self._read_records(member, pages, found, problems)
        except Refused as refusal:
            raise Refused(*(pdfs.on_its_page(problem, pdf) for problem in refusal.problems)) from refusal
        summaries = []
        for summary in read.tables:
            page, row = pdf.page_and_row(summary.row)
            summaries.append(replace(summary, sheet=member.sheet_name(page), row=row))
        return RecordFile(
            pdfs.rows_on_pages(read.records, pdf, member),
            pdfs.rows_on_pages(read.readings, pdf, member),
            [pdfs.on_its_page(problem, pdf) for problem in read.problems],
            summaries,
            [pdfs.on_its_page(part, pdf) for part in read.parts],
        )

    def _read_records(
        self, member: Member, pages: list[Page], found: list[Table], problems: list[Problem]
    ) -> RecordFile:
        refusals: list[Problem] = []
        _check_tables(found or [table for page in pages for table in page.tables], judged=bool(self.vocabulary.known))
        collect_stated_units(pages)
        headings = headings_of(found)
        remarks = {page.sheet.name: page.remarks for page in reversed(pages)}
        records = []
        readings = []
        summaries = []
        for table in found:
            try:
                table_records, cells, layout = self.read_table(table, pages)
            except Refused as refusal:
                refusals += refusal.problems
                continue
            sheet = member.sheet_name(table.sheet.name)
            place = {"file": pl.lit(self.name), "sheet": pl.lit(sheet), "record": col("at") + self._next_record}
            titles = with_section_titles(headings[table.sheet.name], remarks[table.sheet.name], table_records["row"])
            record_columns = {"member": pl.lit(member.name), "heading": pl.lit(titles)}
            if "sample" in table_records.columns:  # each sheet numbers its own samples
                record_columns["sample"] = pl.lit(f"{sheet or ''} ") + col("sample")
            records.append(_select_schema(table_records, tables.FILE_RECORDS, place | record_columns))
            reading_columns = {"unit": pl.coalesce("own_unit", "unit"), "outside": _is_outside_table(table)}
            readings.append(_select_schema(cells, tables.FILE_READINGS, place | reading_columns))
            problems += table.problems
            summaries.append(TableSummary(sheet, table.line, layout, list(table.headings.values())))
            self._next_record += table_records["at"][-1] + 1
        if refusals:
            raise Refused(*refusals)
        parts = [part for page in pages for part in page.parts]
        if not records and any(page.sheet.open_end for page in pages):
            parts.append(FilePart(Doubt.PART_UNREAD, "The file ends in its header, so it seems cut short."))
        parts += [part for page in pages for part in reject_lines(page, self.vocabulary)]
        parts += [part for page in pages for table in page.tables for part in table.parts]
        return RecordFile(
            _fill_in_only_lot(_stacked(records, tables.FILE_RECORDS)),
            _stacked(readings, tables.FILE_READINGS),
            problems,
            summaries,
            parts,
        )

    def read_table(self, table: Table, pages: list[Page]) -> tuple[pl.DataFrame, pl.DataFrame, str]:
        """The table's records and readings, each with `at` (its row in the table), and the name of its layout."""
        _check_names(table, self.vocabulary)
        long = long_columns(table, self.vocabulary)
        resolve_fields(table, long)
        if long:
            lift_facts(table, long, self.vocabulary)
            mark_further_values(table, long, self.vocabulary)
        else:
            name_after_sheet(table, self.vocabulary)
            mark_extremes(table, self.vocabulary)
        table_records = pl.DataFrame(facts_of(table, self.context, long) | {"at": np.arange(len(table))})
        cells = readings_of(table, long, self.vocabulary, self.conditions, self.context)
        self._size.add_table(table_records, cells)
        if long:
            cells = join_conditions_to_readings(table_records, cells, self.conditions)
        cells = as_cumulative(table, cells, pages, bool(long))
        if cells["point"].null_count() < cells.height:
            table_records, cells = split_records_by_point(table_records, cells, self.conditions)
        if long:
            return table_records, cells, "long"
        return table_records, cells, "wide" if table.upright else "turned"


def _is_outside_table(table: Table) -> pl.Expr:
    """Whether a reading is from outside the tables. If the profile names it, it counts as inside."""
    if not table.outside:
        return pl.lit(False)
    return ~col("column").is_in([heading.written for heading in table.headings.values() if heading.rank < 0])


def _without_records(problems: list[Problem], parts: list[FilePart]) -> RecordFile:
    return RecordFile(tables.empty(tables.FILE_RECORDS), tables.empty(tables.FILE_READINGS), problems, parts=parts)


def _unless_ignored(part: FilePart, ignore: Ignore) -> FilePart:
    """`ignore` names a row outside the tables by its number or by its first cell."""
    if not ignore or not (part.row in ignore.rows(part.sheet) or ignore.named(part.text.split("\t")[:1])):
        return part
    return FilePart(Harmless.IGNORED, "The profile ignores this row.", sheet=part.sheet, row=part.row)


def _check_tables(found: list[Table], judged: bool) -> None:
    advice = 'If it has another header, add serial = "<header>" under [columns] in the profile.'
    if not found:
        raise Refused(codes.TABLE_MISSING(f"No table was found: no row of headers has a `serial` or `lot`. {advice}"))
    if all(table.sheet.source_columns is not None and not table.headings for table in found):
        advice = 'If they are under another header, add value = "<header>" under [columns] in the profile.'
        message = f"The report has no readings, like a form that was not filled in. {advice}"
        raise Refused(codes.TABLE_MISSING(message, sheet=found[0].sheet.name, row=found[0].line))
    if judged and not any(table.has(key) for table in found for key in _KEYS):
        message = f"The table has no `serial` column, and no `lot`. {advice}"
        raise Refused(codes.COLUMN_MISSING(message, sheet=found[0].sheet.name, row=found[0].line, column="serial"))


def _check_names(table: Table, vocabulary: Vocabulary) -> None:
    """A transposed table with its names in the last column would give a serial or lot for each characteristic."""
    for column in {table.column_of(key) for key in _KEYS} - {None}:
        texts = table.cells["text"].gather(np.flatnonzero(table.cols == column))
        headings = map(vocabulary, texts.filter(texts.str.contains(_MAY_BE_NAME)))
        measures = [h for h in headings if h.spec_name or (len(h.unit or "") > 1 and h.written.endswith((")", "]")))]
        if len(measures) * 2 > len(texts):
            message = f"Names such as {texts[0]} are where serials or lots should be. Move them to the first column."
            raise Refused(codes.TABLE_MISSING(message, sheet=table.sheet.name, row=table.line))


def _select_schema(frame: pl.DataFrame, schema: tables.Schema, more: dict[str, pl.Expr]) -> pl.DataFrame:
    given = {name: col(name) for name in frame.columns} | more
    return frame.select(given.get(name, pl.lit(None)).cast(kind).alias(name) for name, kind in schema.items())


def _stacked(frames: list[pl.DataFrame], schema: tables.Schema) -> pl.DataFrame:
    if not frames:
        return tables.empty(schema)
    return pl.concat(frames)


def _fill_in_only_lot(records: pl.DataFrame) -> pl.DataFrame:
    """In a file about one lot, a reading with no serial and no lot belongs to that lot."""
    if not records["lot"].has_nulls() or (lots := records["lot"].drop_nulls().unique()).len() != 1:
        return records
    return records.with_columns(lot=pl.when(col("serial").is_null()).then(pl.lit(lots[0])).otherwise("lot"))
