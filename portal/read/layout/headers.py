"""Builds a header from its rows: a group above, a second line or language, and a row of units."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from portal.model.problems import Refused
from portal.model.text.fault_words import is_failing_verdict
from portal.model.units import same_unit
from portal.read.codes import UNIT_UNCLEAR
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary, bare_unit
from portal.read.layout.names import POINT, row_kind
from portal.read.layout.rows import Cell, Rows, has_colon


@dataclass(frozen=True)
class Header:
    first: int
    last: int
    line: int
    headings: dict[int, Heading]
    repeats: list[int] = field(default_factory=list)
    """The rows in which it is repeated, for example on each printed page."""


def header_at(rows: Rows, row: int, keys: Collection[str], others: Collection[int]) -> Header:
    """`others` are the rows that look like headers by themselves."""
    if count := rows.sheet.header_rows:
        lines = [{cell.col: cell for cell in rows[number]} for number in range(1, count + 1)]
        return Header(1, count, 1, _headings(rows, lines))
    lines = [{cell.col: cell for cell in rows[row]}]
    key_columns = {c for c, cell in lines[0].items() if rows.heading(cell).field in (*keys, Field.CHARACTERISTIC)}
    first = last = row
    while last - row < 3 and _continues_header(rows, last + 1, lines[-1], key_columns, others):
        last += 1
        label = [c for c in rows[last][:1] if row_kind(c.text) == "unit" and c.col <= min(key_columns, default=-1)]
        lines.append({cell.col: cell for cell in rows[last] if cell not in label})
    if _is_group_row(rows, row - 1, lines[0]):
        first -= 1
        lines.insert(0, {cell.col: cell for cell in rows[first]})
    return Header(first, last, rows[row][0].line, _headings(rows, lines))


def _continues_header(
    rows: Rows, row: int, above: dict[int, Cell], key_columns: set[int], others: Collection[int]
) -> bool:
    cells = rows.cells_in(row)
    if not cells:
        return False
    if row in others or row_kind(cells[0].text) == "unit":
        return True
    points = [cell for cell in cells if rows.vocabulary.is_test_point(cell.text)]
    if len(points) > 1 and not any(cell.col in key_columns for cell in cells):
        return True
    has_units = any(_is_unit_of_numbers(rows, cell) for cell in cells)
    if has_units and not any(rows.is_value(cell) and not bare_unit(cell.text) for cell in cells):
        return True
    if any(cell.col in key_columns for cell in cells) or (row_kind(cells[0].text) and cells[0].col <= min(above)):
        return False
    if all(bare_unit(cell.text) or not rows.is_number(cell) for cell in cells):
        return bool(key_columns) or all(bare_unit(cell.text) for cell in cells)
    # Points that are numbered under one name.
    return [cell.text for cell in cells if rows.is_number(cell)][:2] == ["1", "2"] and bool(key_columns)


def _is_unit_of_numbers(rows: Rows, cell: Cell) -> bool:
    """N and F are units too, but they usually mean no and fail."""
    return len(cell.text) > 1 and bool(bare_unit(cell.text)) and any(map(rows.is_number, rows.beneath(cell, 3)))


def _is_group_row(rows: Rows, row: int, names: dict[int, Cell]) -> bool:
    cells = rows.cells_in(row)
    if any(cell.down for cell in names.values()):
        return True
    if not cells or any((rows.is_value(c) and not bare_unit(c.text)) or has_colon(c) for c in cells):
        return False
    if is_failing_verdict("\t".join(cell.text for cell in cells)):
        return False
    is_title = (len(cells) == 1 or row_kind(cells[0].text) == "limit") and cells[0].col <= min(names)
    return not is_title and not any(rows.heading(cell).field in (Field.SERIAL, Field.LOT) for cell in cells)


def _headings(rows: Rows, lines: list[dict[int, Cell]]) -> dict[int, Heading]:
    texts = [{column: cell.text for column, cell in line.items()} for line in lines]
    columns = sorted({column for line in lines for column in line})
    if not rows.sheet.header_rows:
        for upper, lower in itertools.pairwise(texts):
            _extend_merged_groups(upper, lower, rows.vocabulary)
    headings = {}
    for column in columns:
        parts = list(dict.fromkeys(line[column] for line in texts if column in line))
        in_group = any(line.get(column) in (line.get(column - 1, ""), line.get(column + 1, "")) for line in texts[:-1])
        line = max(cells[column].line for cells in lines if column in cells)
        headings[column] = _combine_lines(rows.vocabulary, parts, in_group, rows.sheet.name, line)
    return headings


def _extend_merged_groups(upper: dict[int, str], lower: dict[int, str], vocabulary: Vocabulary) -> None:
    """In a CSV file, the name of a merged group is only in its first column. This copies it to the others."""
    for column in sorted(lower):
        left = column - 1
        if column in upper or left not in upper or left not in lower:
            continue
        if bare_unit(lower[column]) or bare_unit(upper[left]):
            continue
        heading = vocabulary(lower[column])
        needs_group = not heading.recognised or heading.field in (Field.LIMIT, Field.VALUE, Field.UNIT, Field.RESULT)
        if needs_group or vocabulary(upper[left]).field == Field.LIMIT:
            upper[column] = upper[left]


def _combine_lines(vocabulary: Vocabulary, parts: list[str], in_group: bool, sheet: str | None, line: int) -> Heading:
    """`parts` are the column's lines from the top. `in_group` says that an upper line covers several columns."""
    if len(parts) == 1:
        return vocabulary(parts[0])
    units = {part: unit for part in parts if (unit := _unit_in_line(part, vocabulary, in_group))}
    names = [part for part in parts if part not in units] or [parts[0]]
    heading = vocabulary(names[-1])
    for upper in names[-2::-1]:
        heading = _combine_two(vocabulary, vocabulary(upper), heading, in_group)
    heading = replace(heading, written=" ".join(names))
    if names[0] not in units:
        for unit in units.values():
            heading = with_unit(heading, unit, sheet, line)
    return heading


def _unit_in_line(text: str, vocabulary: Vocabulary, in_group: bool) -> str | None:
    # Under a name, "Min" is a limit and "C" is a point.
    if text in ("Min", "MIN", "Min.") or (in_group and text.lower() in ("min", "a", "c", "f")):
        return None
    # "Count" may be the name of a column.
    if vocabulary(text).spec_name or vocabulary(text).field not in (None, Field.LIMIT):
        return None
    return bare_unit(text)


def _combine_two(vocabulary: Vocabulary, upper: Heading, lower: Heading, in_group: bool) -> Heading:
    written = f"{upper.written} {lower.written}"
    joined = vocabulary(f"{upper.name} {lower.written}")
    joined = replace(joined, written=written, unit=joined.unit or upper.unit)
    unit = lower.unit or upper.unit
    if (upper.field == Field.LIMIT and lower.field not in (Field.SERIAL, Field.LOT)) or lower.field == Field.LIMIT:
        return Heading(written, written, field=Field.LIMIT)
    if upper.field == Field.UNIT and lower.spec_name:
        return Heading(written, f"{lower.name} unit")
    if joined.recognised and not (joined.location and not in_group):
        return joined
    if upper.field in (Field.SERIAL, Field.LOT) and not in_group and not lower.recognised:
        return upper
    if upper.field is None and (upper.looks_like_header or in_group):
        if lower.field == Field.VALUE or (lower.field == Field.RESULT and not in_group):
            return replace(upper, unit=unit)
        if lower.field == Field.UNIT or (lower.field == Field.RESULT and upper.looks_like_header):
            return Heading(written, f"{upper.name} {lower.name}")
    if lower.recognised:
        return replace(lower, unit=unit)
    if upper.recognised and not in_group and not row_kind(lower.written):
        return replace(upper, unit=unit)
    if upper.spec_name and (re.fullmatch(POINT, lower.name, re.IGNORECASE) or len(lower.name) == 1):
        return replace(upper, unit=unit, location=lower.name)
    if lower.looks_like_header and not upper.looks_like_header:
        return replace(lower, unit=unit)
    return joined


def with_unit(heading: Heading, unit: str, sheet: str | None, line: int) -> Heading:
    if heading.unit and not same_unit(heading.unit, unit) and not heading.field:
        message = f"{heading.name} is in {heading.unit} by its header, and in {unit} by the row of units. Keep one."
        raise Refused(UNIT_UNCLEAR(message, sheet=sheet, row=line, column=heading.written))
    return replace(heading, unit=unit)
