"""Decides the role of each column whose header is ambiguous, by looking at its cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from portal.read.layout.fields import Field
from portal.read.layout.rows import NUMBER_LIKE, Cell, Rows
from portal.read.reports.cells import known_name, limits_in, number_in, split_values
from portal.read.reports.header import Column, Header
from portal.read.reports.roles import Role

CellsByColumn = dict[int, Cell]  # includes the copies of cells that are merged downwards


def lists_serials(header: Header, rows: Rows) -> bool:
    """Whether the table has a serial in each row, and so is not a report. In much of Asia, S/N is a row number."""
    for col in header.cols(Role.FACT):
        if header.columns[col].heading.field == Field.SERIAL:
            cells = (cell for row in rows.after(header.last, 6) for cell in rows.cells_in(row) if cell.col == col)
            values = [cell.text for cell in cells if rows.is_value(cell)]
            counts_rows = values[:3] in (["1", "2"], ["1", "2", "3"])
            if not counts_rows or _repeats_names(header, rows):
                return True
    return False


def _repeats_names(header: Header, rows: Rows) -> bool:
    first_two = [{cell.col: cell.text for cell in rows[row]} for row in rows.after(header.last, 2)]
    return all(len({row.get(col) for row in first_two}) == 1 for col in header.cols(Role.NAME, Role.LIMIT))


def with_resolved_roles(header: Header, body: Sequence[CellsByColumn], rows: Rows) -> Header | None:
    """None if the table has a characteristic in each column, and so is not a report."""
    columns = dict(header.columns)
    for col, column in header.columns.items():
        texts = [row[col].text for row in body if col in row]
        if column.heading.field == Field.SERIAL and column.role is Role.FACT:
            columns[col] = replace(column, role=Role.ROW_NUMBER)
        elif texts:
            columns[col] = _role_from_cells(column, texts, header, rows)
    header = replace(header, columns=columns)
    if not header.cols(Role.NAME) and (corner := columns[min(columns)]).of_pieces and corner.sample is None:
        columns[min(columns)] = replace(corner, role=Role.NAME)
    _extend_merged_headers(header, body)
    _resolve_min_and_max(header, body)
    carried = [columns[col].heading for col in header.cols(Role.FACT)]
    is_wide = any(heading.spec_name or heading.field == Field.LOT for heading in carried)
    if is_wide and not header.cols(Role.VALUES, Role.EXTREME):
        return None
    return header


def _role_from_cells(column: Column, texts: list[str], header: Header, rows: Rows) -> Column:
    numbers = sum(bool(re.match(NUMBER_LIKE, split_values(text)[0])) for text in texts)
    if column.role is Role.RESULT:
        return replace(column, role=Role.VALUES if numbers else Role.VERDICT)
    if column.role is Role.NAME and all(re.fullmatch(r"\d+(?:\.0)?", text) for text in texts):
        return replace(column, role=Role.ROW_NUMBER)
    if column.role in (Role.UNKNOWN, Role.VALUES, Role.ROW_NUMBER) and numbers * 2 < len(texts):
        names = sum(known_name(text, rows.vocabulary, header.bilingual) is not None for text in texts)
        if names and (column.role is not Role.VALUES or names * 2 >= len(texts)):
            return replace(column, role=Role.NAME)
    return column


def _extend_merged_headers(header: Header, body: Sequence[CellsByColumn]) -> None:
    """In a CSV file, "Results" merged over five columns leaves four with no header. The same happens with limits."""
    for col in sorted({col for row in body for col in row} - header.columns.keys()):
        before = header.columns.get(col - 1)
        if before is None:
            continue
        more_values = before.role is Role.VALUES and not (before.sample or before.serial or before.point)
        more_limits = before.role is Role.LIMIT and col < max(header.cols(Role.VALUES), default=0)
        has_numbers = all(re.match(NUMBER_LIKE, row[col].text) for row in body if col in row)
        if more_values or (more_limits and has_numbers):
            header.columns[col] = before


def _resolve_min_and_max(header: Header, body: Sequence[CellsByColumn]) -> None:
    """Min and Max are measured values only if other columns state the limits, and their numbers differ from those."""
    ambiguous_cols = header.cols(Role.MIN_OR_MAX)
    if not ambiguous_cols:
        return
    values = header.cols(Role.VALUES)
    are_limits = []
    for row in body:
        limits = limits_in(row[col].text for col in header.cols(Role.LIMIT) if col in row)
        numbers = [number_in(row[col].text) for col in ambiguous_cols if col in row]
        are_limits += [round(abs(number), 9) in limits for number in numbers if limits and number is not None]
    measured = sum(are_limits) * 2 < len(are_limits)
    for col in ambiguous_cols:
        role = Role.LIMIT
        if measured and (not values or col > values[0]):
            role = Role.EXTREME
        header.columns[col] = replace(header.columns[col], role=role)
