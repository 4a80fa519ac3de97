"""Finds every table of a file, and the labels around them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from portal.model.config.dialect import Dialect
from portal.model.evidence import FilePart, Harmless
from portal.model.problems import Problem, Refused
from portal.model.tables import empty
from portal.model.text.numbers import listed
from portal.read import codes
from portal.read.archives import Member, members_of
from portal.read.file_kinds import has_document_name, is_media
from portal.read.formats.grid import GRID, Sheet
from portal.read.formats.registry import sheets_of
from portal.read.ignore import Ignore
from portal.read.layout.header_rows import fallback_header
from portal.read.layout.headings import Vocabulary
from portal.read.layout.ignored import drop_ignored, without_ignored_rows
from portal.read.layout.labels import labels_in_name
from portal.read.layout.leftovers import MANY_NUMBERS, sheet_part
from portal.read.layout.names import key_of
from portal.read.layout.page import (
    Page,
    read_page,
    upright_page,
)
from portal.read.layout.rows import NUMBER_LIKE, Rows


def pages_of(
    path: Path,
    dialect: Dialect,
    vocabulary: Vocabulary,
    keys: Sequence[str],
    problems: list[Problem],
    may_transpose: bool = True,
) -> list[Page]:
    """The pages of one of the buyer's tables, or of all tables in an archive."""
    pages = []
    for member in members_of(path):
        ignore = Ignore(dialect.ignore, path.as_posix(), member.name)
        if member.name and (is_media(member.content) or has_document_name(member.name) or ignore.file()):
            continue
        member_problems: list[Problem] = []
        try:
            found = pages_in(member, dialect, ignore, vocabulary, keys, member_problems, may_transpose)
        except Refused as refusal:
            raise Refused(*map(member.placed, refusal.problems)) from refusal
        for table in (table for page in found for table in page.tables):
            table.sheet = replace(table.sheet, name=member.sheet_name(table.sheet.name))
            table.problems = list(map(member.placed, table.problems))
        problems += map(member.placed, member_problems)
        pages += found
    return pages


def pages_in(
    member: Member,
    dialect: Dialect,
    ignore: Ignore,
    vocabulary: Vocabulary,
    keys: Sequence[str],
    problems: list[Problem],
    may_transpose: bool = True,
) -> list[Page]:
    """A page for each sheet. `keys` are the fields that say what a row is about, the most reliable first."""
    if member.refusal:
        raise Refused(member.refusal)
    all_sheets = sheets_of(member.content, dialect)
    wanted = _sheets_in_profile(all_sheets, dialect)
    sheets = []
    unread = []
    for sheet in all_sheets:
        if ignore.sheet(sheet.name):
            unread.append(FilePart(Harmless.IGNORED, "The profile ignores this sheet.", sheet=sheet.name))
            continue
        sheet = without_ignored_rows(sheet, ignore)
        unread += [replace(part, sheet=part.sheet or sheet.name) for part in sheet.parts]
        is_chosen = not sheet.hidden
        if wanted is not None:
            is_chosen = sheet.name in wanted
        if sheet.cells.height and is_chosen:
            sheets.append(Rows(sheet, vocabulary))
        elif sheet.cells.height:
            unread.append(_unread_sheet_part(sheet, vocabulary, problems))
    pages = [read_page(rows, keys, may_transpose) for rows in sheets]
    if not any(page.tables or any(label.heading.spec_name for label in page.labels) for page in pages):
        pages = [upright_page(rows, fallback_header(rows), keys) for rows in sheets]
    for page in pages:
        page.labels += labels_in_name(page.sheet, vocabulary)
        for table in page.tables:
            drop_ignored(table, ignore)
        if not page.tables and not any(label.heading.spec_name for label in page.labels):
            what = "The sheet has no header with a serial or a characteristic."
            page.parts = [sheet_part(page.sheet, Harmless.NO_READINGS, what, vocabulary, may_have_table=False)]
        if not page.tables and len(pages) > 1:
            problems.append(_no_table_problem(page.sheet, keys))
    if unread:
        pages.append(Page(Sheet(None, empty(GRID), page_starts=all_sheets[0].page_starts), parts=unread))
    return pages


def _sheets_in_profile(sheets: list[Sheet], dialect: Dialect) -> set[str | None] | None:
    """The sheets that the profile names. None if all visible ones are to be read."""
    wanted = (dialect.sheet,) if isinstance(dialect.sheet, str) else dialect.sheet
    # One profile covers a supplier's workbooks and also its text files, which have no sheets.
    if not wanted or not sheets or sheets[0].name is None or sheets[0].header_rows:
        return None
    keys = {key_of(name) or name for name in wanted}
    found = {sheet.name for sheet in sheets if (key_of(sheet.name or "") or sheet.name) in keys}
    if not found:
        names = listed([sheet.name or "" for sheet in sheets], 10)
        message = f"No sheet is called {' or '.join(wanted)}. The workbook has {names}. Correct `sheet` in the profile."
        raise Refused(codes.SHEET_MISSING(message))
    return found


def _unread_sheet_part(sheet: Sheet, vocabulary: Vocabulary, problems: list[Problem]) -> FilePart:
    what = "The sheet is not among the profile's `sheet`, and was not read."
    if sheet.hidden:
        what = "The sheet is hidden, and was not read."
        if _count_numbers(sheet):
            message = f"{what} To read it, unhide it or name it as the profile's `sheet`."
            problems.append(codes.SHEET_UNREAD(message, sheet=sheet.name))
    part = sheet_part(sheet, Harmless.NO_READINGS, what, vocabulary, may_have_table=True)
    way_to_read = "unhide it" if sheet.hidden else "add it to `sheet`"
    fix = f'If it is not evidence, write ignore = ["sheet {sheet.name}"] in the profile. Otherwise {way_to_read}.'
    return replace(part, fix=fix)


def _count_numbers(sheet: Sheet) -> int:
    return int(sheet.cells["text"].str.contains(NUMBER_LIKE).sum())


def _no_table_problem(sheet: Sheet, keys: Sequence[str]) -> Problem:
    if _count_numbers(sheet) < MANY_NUMBERS:
        return codes.SHEET_SKIPPED("The sheet holds no table.", sheet=sheet.name)
    message = (
        f"The sheet holds numbers, but no header with `{keys[0]}` was found, so they were not read. If they should be, "
        f'add {keys[0]} = "<header>" under [columns] in the profile.'
    )
    return codes.SHEET_UNREAD(message, sheet=sheet.name)
