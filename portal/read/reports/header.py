"""Finds the headers of inspection reports, and gives each column a role."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from portal.model.units import is_spelled
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary, bare_unit
from portal.read.layout.names import POINT
from portal.read.layout.rows import Cell, Rows, has_colon
from portal.read.limits import COLUMNS, TABLES
from portal.read.reports.cells import number_in
from portal.read.reports.roles import (
    CLUES,
    Role,
    extreme_name,
    mentions_samples,
    role_of,
    sample_number,
    says_not_ok,
    says_ok,
    without_numbering,
)

_MAX_LINES = 4
_MAX_SAMPLE_START = 99  # plain numbers that begin higher than this are serials
_CODE = re.compile(r"(?=.*\d)(?![-+]?\d*[.,]\d+$)[\w./#-]{2,40}")
_MEASUREMENT = re.compile(r"[<>≤≥±+-]?\d*[.,]\d+(?:[eE][-+]?\d+)?|.*\d ?±.*")
_VALUE_ROLES = (Role.VALUES, Role.RESULT, Role.EXTREME, Role.MIN_OR_MAX)
_GROUP_ROLES = (Role.VALUES, Role.RESULT, Role.LIMIT)


@dataclass(frozen=True)
class Column:
    role: Role
    written: str
    heading: Heading
    """Its lowest line, as the record reader understands it."""
    unit: str | None = None
    sample: int | None = None
    serial: str | None = None
    under_serials: bool = False
    point: str | None = None
    of_pieces: bool = False
    """It says "sample" or similar, so it is another piece, and not another point on one piece."""


@dataclass(frozen=True)
class Header:
    first: int
    last: int
    columns: dict[int, Column]
    bilingual: bool
    """In two languages that both use Latin letters."""

    def cols(self, *roles: Role) -> list[int]:
        return [col for col, column in sorted(self.columns.items()) if column.role in roles]


def report_headers(rows: Rows) -> Iterator[Header]:
    cells = rows.sheet.cells
    clues = [*CLUES, *rows.vocabulary.profile_headers]
    texts = cells["text"]
    has_clue = texts.str.contains_any(clues, ascii_case_insensitive=True) | ((texts == "1") & (texts.shift(-1) == "2"))
    last_header_row = 0
    count = 0
    for row in dict.fromkeys(cells["row"].filter(has_clue).to_list()):
        if (
            row > last_header_row
            and _may_start_header(rows, row)
            and (header := _header_at(rows, row, last_header_row))
        ):
            count += 1
            TABLES.check(count)
            last_header_row = header.last
            yield header


def split_repeated_blocks(header: Header, rows: Rows) -> Iterator[tuple[Header, Rows]]:
    """To fill a page, a narrow report may repeat its header to the right. Returns each block with its cells."""
    cols = sorted(header.columns)
    written = [header.columns[col].written for col in cols]
    block_starts = [cols[index] for index in range(1, len(cols)) if written[index] == written[0] != written[index - 1]]
    if not block_starts:
        yield header, rows
        return
    for left, right in itertools.pairwise([0, *block_starts, COLUMNS.maximum]):
        columns = {col: column for col, column in header.columns.items() if left <= col < right}
        cells = rows.sheet.cells.filter(rows.sheet.cells["col"].is_between(left, right - 1))
        yield replace(header, columns=columns), Rows(replace(rows.sheet, cells=cells), rows.vocabulary)


def _roles(rows: Rows, row: int) -> dict[int, Role]:
    return {cell.col: role_of(cell.text, rows.vocabulary) for cell in rows.cells_in(row)}


def _may_start_header(rows: Rows, row: int) -> bool:
    cells = rows.cells_in(row)
    if len(cells) < 2 or _has_measurements(cells) or rows.heading(cells[0]).spec_name:
        return False
    # "Part name | Cold plate | Spec | CP-7" alternates names and values. A header has names next to each other.
    named = [role is not Role.UNKNOWN for role in _roles(rows, row).values()]
    named = [is_named or sample_number(cell.text) is not None for is_named, cell in zip(named, cells, strict=True)]
    return any(one and other for one, other in itertools.pairwise(named))


def _has_measurements(cells: list[Cell]) -> bool:
    """Decimals such as 1.0, 2.0, 3.0 are not measurements, but the numbers of samples."""
    numbers = [sample_number(cell.text) for cell in cells if _MEASUREMENT.fullmatch(cell.text)]
    return numbers != list(range(1, len(numbers) + 1))


def _header_at(rows: Rows, row: int, previous_header_row: int) -> Header | None:
    if not previous_header_row and _has_empty_corner(rows, row):
        return _with_empty_corner(rows, row)
    roles = _roles(rows, row)
    name_cols = [col for col, role in roles.items() if role in (Role.NAME, Role.ROW_NUMBER)]
    name_cols = name_cols or [col for col, role in roles.items() if role is Role.LIMIT][:1] or [min(roles)]
    first = row
    if row - 1 > previous_header_row and _is_group_line(rows, row - 1, name_cols):
        first = row - 1
    last = row
    while last - first + 1 < _MAX_LINES and _continues_header(rows, last + 1, name_cols):
        last += 1
    lines = [{cell.col: cell for cell in rows[line]} for line in range(first, last + 1)]
    if _counts_samples(rows.cells_in(last)):
        # "Sample no." labels its line, and not its column.
        for line in lines[1:]:
            for col in [col for col, cell in line.items() if col <= max(name_cols) and mentions_samples(cell.text)]:
                del line[col]
    lines = _with_groups_spread(lines, rows)
    is_mirrored = roles[max(roles)] in (Role.NAME, Role.ROW_NUMBER) and min(name_cols) > len(roles) / 2
    columns = {}
    for col in sorted({col for line in lines for col in line}):
        texts = list(dict.fromkeys(line[col].text for line in lines if col in line))
        columns[col] = _column_from_texts(texts, rows.vocabulary, may_be_piece=(col > min(name_cols)) != is_mirrored)
    columns = _with_s_numbers_as_samples(_with_high_numbers_as_serials(columns))
    header = Header(first, last, columns, _is_bilingual(rows, lines))
    if _is_report(header):
        return header
    return None


def _counts_samples(cells: list[Cell]) -> bool:
    """Whether the line is like "Sample no. | 1 | 2 | 3"."""
    numbers = [sample_number(cell.text) for cell in cells[1:]]
    return len(numbers) > 1 and mentions_samples(cells[0].text) and numbers == list(range(1, len(numbers) + 1))


def _has_empty_corner(rows: Rows, row: int) -> bool:
    """Whether the row has only 1, 2, 3, and the row below it begins with a characteristic."""
    cells = rows.cells_in(row)
    if [cell.text for cell in cells] != [str(number) for number in range(1, len(cells) + 1)]:
        return False
    names = [cell for cell in rows.cells_in(row + 1)[:1] if cell.col < cells[0].col]
    return any(rows.heading(name).looks_like_header and not rows.heading(name).field for name in names)


def _with_empty_corner(rows: Rows, row: int) -> Header:
    columns = {
        cell.col: _column_from_texts([cell.text], rows.vocabulary, may_be_piece=True) for cell in rows.cells_in(row)
    }
    columns[rows.cells_in(row + 1)[0].col] = Column(Role.NAME, "", Heading("", ""))
    return Header(row, row, columns, bilingual=False)


def _is_group_line(rows: Rows, row: int, name_cols: list[int]) -> bool:
    cells = rows.cells_in(row)
    if any(has_colon(cell) or rows.is_value(cell) for cell in cells):
        return False
    return any(role in _GROUP_ROLES and col > max(name_cols) for col, role in _roles(rows, row).items())


def _continues_header(rows: Rows, row: int, name_cols: list[int]) -> bool:
    """A further line of the header names no characteristic, and has no measurement."""
    cells = rows.cells_in(row)
    roles = _roles(rows, row)
    if not cells or _has_measurements(cells):
        return False
    if _counts_samples(cells):
        return True
    translated = sum(role is not Role.UNKNOWN for role in roles.values()) * 2 > len(roles) > 1
    leading = [role for col, role in roles.items() if col <= max(name_cols)]
    return not leading or (translated and all(role in (Role.NAME, Role.ROW_NUMBER, Role.LIMIT) for role in leading))


def _with_groups_spread(lines: list[dict[int, Cell]], rows: Rows) -> list[dict[int, Cell]]:
    """In a CSV file, a heading that was merged over several columns is only in the first. This copies it."""
    for upper, lower in itertools.pairwise(lines):
        for col in sorted(lower):
            if col in upper or col - 1 not in upper or col - 1 not in lower:
                continue
            group = upper[col - 1].text
            if role_of(group, rows.vocabulary) is Role.VERDICT and says_not_ok(lower[col].text):
                upper[col] = upper[col - 1]
            is_group = role_of(group, rows.vocabulary) in _GROUP_ROLES or rows.vocabulary(group).field == Field.SERIAL
            own_role = role_of(lower[col].text, rows.vocabulary)
            if (is_group or sample_number(group)) and own_role in (Role.UNKNOWN, Role.MIN_OR_MAX):
                upper[col] = upper[col - 1]
    return lines


def _column_from_texts(texts: list[str], vocabulary: Vocabulary, may_be_piece: bool) -> Column:
    """`texts` are the lines of the column's header, from the top."""
    words = [text for text in texts if not _is_unit_line(text, texts)]
    stated = (bare_unit(text) if text not in words else _unit_in(text, vocabulary) for text in reversed(texts))
    column = Column(
        Role.UNKNOWN,
        " ".join(" ".join(texts).split()),
        vocabulary(without_numbering(words[-1])),
        unit=next(filter(None, stated), None),
        of_pieces=any(map(mentions_samples, words)),
    )
    roles = [role_of(text, vocabulary) for text in words]
    groups = set(roles[:-1])
    own_role = next((role for role in reversed(roles) if role is not Role.UNKNOWN), Role.UNKNOWN)
    is_serials = any(vocabulary(text).field == Field.SERIAL for text in words[:-1])
    if is_serials and _CODE.fullmatch(words[-1]):
        return replace(column, role=Role.VALUES, serial=words[-1], under_serials=True)
    if Role.VERDICT in groups and (says_ok(words[-1]) or says_not_ok(words[-1])):  # Within spec: yes | no
        return replace(column, role=Role.VERDICT)
    if own_role in (Role.MIN_OR_MAX, Role.EXTREME):
        if Role.LIMIT in groups:
            return replace(column, role=Role.LIMIT)
        role = Role.EXTREME if groups & {Role.VALUES, Role.RESULT} else own_role
        return replace(column, role=role, point=extreme_name(words[-1]))
    if own_role not in (Role.VALUES, Role.RESULT, Role.UNKNOWN) or not may_be_piece:
        heading = next((h for text in reversed(words) if (h := vocabulary(without_numbering(text))).recognised), None)
        return replace(column, role=own_role, heading=heading or column.heading)
    return _with_sample_or_serial(replace(column, role=own_role), words, roles)


def _with_sample_or_serial(column: Column, words: list[str], roles: list[Role]) -> Column:
    """A column of values may be headed by a sample's number, a serial, a point on the piece, or two of these."""
    for text, role in zip(words, roles, strict=True):
        number = sample_number(text)
        is_first = column.sample is None and column.serial is None
        if number is not None and is_first:
            column = replace(column, role=Role.VALUES, sample=number)
        elif role is not Role.UNKNOWN:
            continue
        elif re.fullmatch(f"{POINT}|[a-h]", text, re.IGNORECASE) and (number is not None or not text.isdigit()):
            column = replace(column, role=Role.VALUES, point=text)
        elif _CODE.fullmatch(text) and is_first and (text.isdigit() or number_in(text) is None):
            column = replace(column, role=Role.VALUES, serial=text)
        elif column.role is not Role.UNKNOWN and text is not words[0]:
            column = replace(column, point=text)
    return column


def _is_unit_line(text: str, texts: list[str]) -> bool:
    """Whether a lower line of the header is a unit. There, Min is a limit, and A or C is a point."""
    return text is not texts[0] and len(text) > 1 and text.lower().strip(".") != "min" and bool(bare_unit(text))


def _unit_in(text: str, vocabulary: Vocabulary) -> str | None:
    bracketed = re.findall(r"[(\[（]([^()（）]+)[)\]）]", text)
    for text_in_brackets in bracketed:
        unit = re.sub(r"(?i)^(?:unit|单位|單位|単位)[:：] ?", "", text_in_brackets)
        if is_spelled(unit):
            return unit
    heading = vocabulary(text)
    if heading.recognised:
        return heading.unit
    return None


def _with_high_numbers_as_serials(columns: dict[int, Column]) -> dict[int, Column]:
    numbered = {col: column for col, column in columns.items() if column.sample is not None}
    if any(column.of_pieces or (column.sample or 0) <= _MAX_SAMPLE_START for column in numbered.values()):
        return columns
    for col, column in numbered.items():
        numbered[col] = replace(column, sample=None, serial=str(column.sample))
    return columns | numbered


def _with_s_numbers_as_samples(columns: dict[int, Column]) -> dict[int, Column]:
    """S1, S2, S3 are samples, unless they are under "Serial no.", or in a table with no limits and no gauges."""
    coded = {col: column for col, column in columns.items() if column.serial}
    counts = [column.serial for column in coded.values()] == [f"S{number}" for number in range(1, len(coded) + 1)]
    is_form = any(column.role in (Role.LIMIT, Role.GAUGE) or column.of_pieces for column in columns.values())
    if not counts or not is_form or any(column.under_serials for column in coded.values()):
        return columns
    for number, (col, column) in enumerate(coded.items(), 1):
        coded[col] = replace(column, serial=None, sample=number)
    return columns | coded


def _is_bilingual(rows: Rows, lines: list[dict[int, Cell]]) -> bool:
    texts = " ".join(cell.text for line in lines for cell in line.values()).lower()
    has_german = re.search("merkmal|soll|istwert|messwert|prüf|toleranz", texts)
    return bool(has_german and re.search("charac|item|nominal|actual|spec|descr|feature", texts))


def _is_report(header: Header) -> bool:
    """Plainer tables are left to the record reader: serials across with no limits, or one value per row."""
    values = [header.columns[col] for col in header.cols(*_VALUE_ROLES)]
    samples = {column.sample for column in values} - {None}
    has_limits = bool(header.cols(Role.LIMIT, Role.MIN_OR_MAX))
    numbers = list(dict.fromkeys(column.sample for column in values if column.written.isdigit() and column.sample))
    if numbers not in (sorted(numbers), list(range(len(numbers), 0, -1))):  # a row of limits or of readings
        return False
    if not header.cols(Role.NAME):
        corner = header.columns[min(header.columns)]
        are_counted = {1, 2} <= samples
        are_named = any(not (column.sample or column.serial or column.point) for column in values)
        return (bool(header.cols(Role.LIMIT)) and (are_counted or are_named)) or (are_counted and corner.of_pieces)
    if any(column.serial for column in values):
        return bool(header.cols(Role.LIMIT, Role.GAUGE))
    if has_limits or header.cols(Role.EXTREME) or len(samples) > 1 or (values and header.cols(Role.GAUGE)):
        return True
    # The record reader would find no values under a header such as "Measurement results (data)".
    is_understood = any(
        c.heading.spec_name or c.heading.field in (Field.VALUE, Field.RESULT) for c in header.columns.values()
    )
    return bool(header.cols(Role.VALUES)) and not is_understood
