"""Finds the blocks of a sheet that have one serial per column, and transposes them.

A block's "corner" is the cell to the left of its serials and above its names.
"""

from __future__ import annotations

import bisect
import re
from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

from portal.read.formats.grid import GRID, Sheet
from portal.read.layout.fields import Field
from portal.read.layout.header_rows import (
    rows_with_characteristics,
    rows_with_field,
)
from portal.read.layout.names import RECORD_FIELDS, row_kind
from portal.read.layout.rows import Cell, Rows, has_colon
from portal.read.limits import COLUMNS, TABLES


def with_serials_in_header_row(rows: Rows) -> Rows:
    """If "Characteristic | Unit | Serial no." has the serials in the row under it, moves them up into its row."""
    for row in sorted(rows_with_field(rows, Field.CHARACTERISTIC) & rows_with_field(rows, Field.SERIAL)):
        fields = {rows.heading(cell).field: cell.col for cell in reversed(rows.cells_in(row))}
        under = rows.cells_in(row + 1)
        if fields.get(Field.CHARACTERISTIC, COLUMNS.maximum) < fields.get(Field.SERIAL, 0) and under:
            serials = [cell for cell in under if cell.col >= fields[Field.SERIAL] and rows.is_value(cell)]
            if serials and under[0].col > fields[Field.CHARACTERISTIC] and Field.VALUE not in fields:
                lower = (col("row") == row + 1) & ~col("down")
                cells = rows.sheet.cells.filter(lower | (col("row") != row + 1))
                cells = cells.with_columns(row=col("row") - lower.cast(pl.Int32)).unique(["row", "col"], keep="last")
                return Rows(replace(rows.sheet, cells=cells.sort("row", "col"), widths=None), rows.vocabulary)
    return rows


def transposed_blocks(rows: Rows, headers: list[int]) -> list[Sheet]:
    """Each block that has one serial per column, as a sheet with one serial per row. None in an upright sheet."""
    corner = _serial_corner(rows, headers) or _characteristic_corner(rows, headers) or _corner_among_other_tables(rows)
    if corner is None and headers:
        return []
    if corner is None:
        return _with_empty_corner(rows)
    equal_cells = rows.sheet.cells.filter(col("col") == corner.col, col("text") == corner.text, ~col("down"))
    TABLES.check(equal_cells.height)
    corners = [corner for corner in map(Cell._make, equal_cells.rows()) if len(_right_of(rows, corner))]
    upright = [row for row in headers if _is_upright_header(rows, row)]
    corners = [other for other in corners if other == corner or other.row not in upright]
    highest_tops = [0, *(corner.row + 1 for corner in corners)]
    tops = [max(_top_row(rows, corner), floor) for corner, floor in zip(corners, highest_tops, strict=False)]
    ends = [*tops[1:], int(rows.used[-1]) + 1]
    blocks = []
    for block_corner, top, end in zip(corners, tops, ends, strict=True):
        next_table = upright[bisect.bisect_right(upright, block_corner.row) :][:1]
        blocks.append(_transpose(rows, block_corner, top, min([end, *next_table])))
    return blocks


def _is_upright_header(rows: Rows, row: int) -> bool:
    """Whether the row has a column of serials, and only names beside it."""
    cells = rows.cells_in(row)
    serials = [cell for cell in cells if rows.heading(cell).field == Field.SERIAL]
    if not serials or any(map(rows.is_value, cells)):
        return False
    under = [cell for cell in rows.beneath(serials[0], 6) if not row_kind(cell.text)]
    return bool(under) and rows.is_value(under[0])


def _with_empty_corner(rows: Rows) -> list[Sheet]:
    """A block with serials along the top, names down the side, and nothing in its corner."""
    named = sorted(rows_with_characteristics(rows) | rows_with_field(rows, *RECORD_FIELDS))
    above_names = rows.used[np.maximum(rows.used.searchsorted(named) - 1, 0)]
    for row in map(int, above_names):
        serials = rows.cells_in(row)
        names = [cell for below in rows.after(row, 2) for cell in rows.cells_in(below)[:1]]
        if not serials or len(names) < 2:
            continue
        if not all(name.col < serials[0].col and rows.heading(name).looks_like_header for name in names):
            continue
        if not all(map(rows.is_value, serials)):
            return []
        corner = serials[0]._replace(col=names[0].col, text="serial", stored=False, flaw=None)
        cells = pl.concat([rows.sheet.cells, pl.DataFrame([corner], GRID, orient="row")]).sort("row", "col")
        with_corner = Rows(replace(rows.sheet, cells=cells), rows.vocabulary)
        return [_transpose(with_corner, corner, row, int(rows.used[-1]) + 1)]
    return []


def _right_of(rows: Rows, cell: Cell) -> list[Cell]:
    return [other for other in rows.cells_in(cell.row) if other.col > cell.col]


def _serial_corner(rows: Rows, headers: list[int]) -> Cell | None:
    """Serial | 00101 | 00102"""
    for row in sorted(rows_with_field(rows, Field.SERIAL)):
        for cell in rows.cells_in(row)[:3]:
            if rows.heading(cell).field != Field.SERIAL:
                continue
            across = _right_of(rows, cell)
            depth = 6 if row in headers else 20
            down = [below for below in rows.beneath(cell, depth) if not row_kind(below.text)]
            if row in headers and (not down or rows.is_value(down[0]) or sum(map(rows.is_value, across)) == 0):
                return None
            has_serials = any(map(rows.is_value, across)) or any(rows.heading(c).looks_like_header for c in down)
            has_names = down and sum(not rows.is_value(c) for c in down) * 2 > len(down)
            # A serial with a table under it is that table's label.
            is_label = any(other > row and rows.cells_in(other)[0].text != cell.text for other in headers)
            is_label |= _is_cover_line(rows, across)
            if (
                across
                and has_serials
                and has_names
                and not is_label
                and not _characteristic_corner(rows, headers, below=row)
            ):
                return cell
        if row in headers and any(rows.heading(cell).field == Field.SERIAL for cell in rows.cells_in(row)):
            return None
    return None


def _corner_among_other_tables(rows: Rows) -> Cell | None:
    """Among other tables, a block must be unmistakable: serials across, and a characteristic with a value for each."""
    for row in sorted(rows_with_field(rows, Field.SERIAL)):
        if len(rows.cells_in(row)) < 3:
            continue
        corner, *across = rows.cells_in(row)
        if rows.heading(corner).field != Field.SERIAL or not all(map(rows.is_value, across)):
            continue
        under = [rows.cells_in(below) for below in rows.after(row, 3)]
        names = [cells for cells in under if cells and cells[0].col == corner.col and rows.heading(cells[0]).spec_name]
        is_filled = any(len(cells) > len(across) and all(map(rows.is_number, cells[1:])) for cells in names)
        has_serial_beneath = any(rows.is_value(cells[0]) for cells in under[:1] if cells)
        if is_filled and not has_serial_beneath:
            return corner
    return None


def _is_cover_line(rows: Rows, across: list[Cell]) -> bool:
    """On a cover sheet, "Serial no." is followed by a range of serials, or by one number and the next label."""
    if across and re.search(r"\d\s+(?:[-–~]|to|bis|through)\s+\S*\d|\d[~～]\S*\d", across[0].text):
        return True
    return [rows.is_value(cell) for cell in across[:3]] == [True, False, True]


def _characteristic_corner(rows: Rows, headers: list[int], below: int = 0) -> Cell | None:
    """Characteristic | Unit | Max | 00101 | 00102"""
    for row in sorted(row for row in {*headers, *rows_with_field(rows, Field.CHARACTERISTIC)} if row > below):
        cells = rows.cells_in(row)
        fields = [rows.heading(cell).field for cell in cells]
        if row in headers and ({Field.SERIAL, Field.VALUE} & set(fields) or not any(map(rows.is_value, cells))):
            return None
        for cell, field in zip(cells[:3], fields, strict=False):
            if field == Field.CHARACTERISTIC and not has_colon(cell) and any(map(rows.is_value, _right_of(rows, cell))):
                down = [rows.heading(c) for c in rows.beneath(cell, 20)]
                measured = Field.UNIT in fields or sum(h.looks_like_header and not h.field for h in down) * 2 >= max(
                    len(down), 2
                )
                if measured and down and not any(h.name.isdigit() for h in down):
                    return cell
    return None


def _top_row(rows: Rows, corner: Cell) -> int:
    """The block begins above its serials if rows such as the lots are there."""
    top = corner.row
    width = len(_right_of(rows, corner))
    while corner.row - top < 5 and (above := rows[top - 1]) and above[0].col == corner.col:
        if not rows.heading(above[0]).field or len(above) <= min(width, 2) or any(map(has_colon, above[1:])):
            break
        top -= 1
    return top


def _transpose(rows: Rows, corner: Cell, top: int, end: int) -> Sheet:
    at_corner = (col("row") == corner.row) & (col("col") == corner.col)
    cells = rows.between(top - 1, end).filter(col("col") >= corner.col)
    if rows.heading(corner).field != Field.SERIAL:
        cells = cells.with_columns(text=pl.when(at_corner).then(pl.lit("serial")).otherwise("text"))
    cells = cells.with_columns(row=col("col") - corner.col + 1, col=col("row") - top, down="across", across="down")
    cells = cells.select(col(name).cast(kind) for name, kind in GRID.items()).sort("row", "col")
    return replace(rows.sheet, cells=cells, widths=None)
