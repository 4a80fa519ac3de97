"""Finds the rows of a sheet that are headers."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection

from portal.read.layout.fields import Field
from portal.read.layout.names import row_kind
from portal.read.layout.rows import Rows, has_colon
from portal.read.limits import TABLES

_MAX_ROWS_SEARCHED = 200  # for a header with no known name


def header_rows(rows: Rows, keys: Collection[str]) -> list[int]:
    """`keys` are the fields that say what a row is about, such as serial and lot."""
    found: list[int] = []
    for row in _header_candidates(rows, keys):
        if _is_header(rows, row, keys):
            found.append(row)
            TABLES.check(len(found))
    return found


def fallback_header(rows: Rows) -> list[int]:
    """For a table that has none of the usual names: the widest row of words with values under it."""
    candidates = sorted({*rows.after(0, _MAX_ROWS_SEARCHED), *rows_with_characteristics(rows)})
    headers = [row for row in candidates if _is_words_over_values(rows, row)]
    if not headers:
        return []
    return [max(headers, key=lambda row: len(rows.cells_in(row)))]


def _is_words_over_values(rows: Rows, row: int) -> bool:
    cells = rows.cells_in(row)
    if len(cells) < 2 or any(rows.is_number(cell) or has_colon(cell) for cell in cells):
        return False
    return any(rows.is_value(cell) for below in rows.after(row, 3) for cell in rows.cells_in(below))


def _header_candidates(rows: Rows, keys: Collection[str]) -> list[int]:
    """The first rows, and any later row that names a key or has two cells that look like headers."""
    weights: Counter[int] = Counter()
    for heading, found in rows.names:
        for row in found:
            weights[row] += 2 if heading.field in keys else 1
    return sorted({*rows.after(0, 3), *(row for row, weight in weights.items() if weight > 1)})


def rows_with_field(rows: Rows, *fields: str) -> set[int]:
    return {row for heading, found in rows.names if heading.field in fields for row in found}


def rows_with_characteristics(rows: Rows) -> set[int]:
    return {row for heading, found in rows.names if not heading.field for row in found}


def _is_header(rows: Rows, row: int, keys: Collection[str]) -> bool:
    cells = rows.cells_in(row)
    header_cells = [cell for cell in cells if rows.heading(cell).looks_like_header]
    fields = {rows.heading(cell).field for cell in header_cells}
    key_cells = [cell for cell in header_cells if rows.heading(cell).field in keys]
    values = sum(map(rows.is_value, cells))
    # "Lot | L7 | Part | CP-700" alternates names and values. A header has names next to each other.
    names = set(header_cells)
    adjacent = {one for one, other in itertools.pairwise(cells) if one in names and other in names}
    if not key_cells:
        if Field.CHARACTERISTIC in fields and fields & {Field.VALUE, Field.RESULT}:
            return not any(map(rows.is_number, cells)) and not all(map(has_colon, header_cells))
        measured = [cell for cell in header_cells if not rows.heading(cell).field]
        return len(measured) > 1 and bool(adjacent) and not values and not any(map(has_colon, cells))
    key_cell = key_cells[0]
    under = [cell for cell in rows.beneath(key_cell, 6) if not row_kind(cell.text)]
    if has_colon(key_cell) and not (
        len(cells) > 1 and all(map(has_colon, cells)) and under and rows.is_value(under[0])
    ):
        return False
    if adjacent & set(key_cells) or (len(header_cells) > 1 and values * 3 < len(cells) and (adjacent or not values)):
        return True
    if not under or rows.heading(under[0]).looks_like_header:
        return False
    if not values:
        return rows.is_value(under[0])
    # Serial | P1 | P2 | P3
    named = len(cells) > 2 and not any(map(rows.is_number, cells)) and all(map(rows.is_value, under[:3]))
    is_serial = rows.heading(key_cell).field == Field.SERIAL
    return named and (is_serial or any(not rows.heading(c).field for c in header_cells))
