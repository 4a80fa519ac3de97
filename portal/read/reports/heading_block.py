"""Reads what a report states around its table: values under their labels, and a unit for all rows."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from portal.read.layout.fields import Field
from portal.read.layout.labels import Label, labels_in
from portal.read.layout.rows import Cell, Rows
from portal.read.reports.cells import unit_stated
from portal.read.reports.roles import without_numbering

_NOT_LABEL_FIELDS = (None, Field.CHARACTERISTIC, Field.VALUE, Field.UNIT, Field.LIMIT, Field.RESULT, Field.LOCATION)
_SEVERAL_SERIALS = re.compile(r"\s[-–]\s|\b(?:to|bis|through|see)\b|[~～,;、…]|\.\.|\d{3}-\d{3}$")


def boxed_labels(rows: Rows, numbers: Sequence[int]) -> tuple[list[Label], set[int]]:
    """Labels whose value is under them, in the same cell or the next. Also the rows that hold only such labels."""
    labels: list[Label] = []
    used = set()
    for row in numbers:
        cells = rows.cells_in(row)
        labels += filter(None, (_label_in_one_cell(rows, cell, cells[index + 1 :]) for index, cell in enumerate(cells)))
        if row + 1 in numbers and (pairs := list(_labels_with_values_beneath(rows, cells, numbers))):
            labels += pairs
            used |= {row, row + 1}
    return labels, used


def _label_in_one_cell(rows: Rows, cell: Cell, following: list[Cell]) -> Label | None:
    """A label such as "3. Serial Number", with its value on the next line, after a colon, or in the next cell."""
    text = without_numbering(cell.text)
    if text == cell.text and "\n" not in text:
        return None
    name, *rest = re.split(r"[:：]\s*|\n", text, maxsplit=1)
    value = cell._replace(text="".join(rest).strip())
    if not value.text and following and without_numbering(following[0].text) == following[0].text:
        value = following[0]
    heading = rows.vocabulary(name)
    if heading.field in _NOT_LABEL_FIELDS or not rows.is_value(value) or "\n" in value.text:
        return None
    return Label(heading, value)


def _labels_with_values_beneath(rows: Rows, cells: list[Cell], numbers: Sequence[int]) -> Iterator[Label]:
    names = [cell._replace(text=without_numbering(cell.text)) for cell in cells]
    if any(rows.is_value(name) or rows.heading(name).spec_name for name in names):
        return
    for name in names:
        under = [cell for row in (1, 2) for cell in rows.cells_in(name.row + row) if cell.col == name.col]
        values = [cell for cell in under if cell.row in numbers and not rows.heading(cell).recognised]
        is_list = len(values) == 2 and all(map(rows.is_value, values))
        if rows.heading(name).field in _NOT_LABEL_FIELDS or not values or values[0].row > name.row + 1 or is_list:
            continue
        if rows.is_value(values[0]) or len(values[0].text) < 3:  # a revision may be a letter
            yield Label(rows.heading(name), values[0])


def serial_of(labels: Sequence[Label]) -> str | None:
    """The one plate that a report is about."""
    serials = [label.cell.text for label in labels if label.heading.field == Field.SERIAL]
    if serials and not _SEVERAL_SERIALS.search(serials[-1]):
        return serials[-1]
    return None


def unit_of(rows: Rows, numbers: Sequence[int]) -> str | None:
    """The unit in a line such as "All dimensions in mm" or "Unit | mm". The last such line decides."""
    found = None
    for row in numbers:
        texts = [cell.text for cell in rows.cells_in(row)]
        pairs = [f"{one.rstrip(':：')}: {other}" for one, other in itertools.pairwise(texts)]
        found = next(filter(None, map(unit_stated, [*texts, *pairs])), found)
    return found


def labels_above(rows: Rows, numbers: Sequence[int], boxed: Sequence[Label]) -> list[Label]:
    """Labels such as the lot and the serial. Their values have a digit, unlike the names in another table's header."""
    plain = [label for label in labels_in(rows, numbers) if label.heading.field not in _NOT_LABEL_FIELDS]
    return sorted([*(label for label in plain if rows.is_value(label.cell)), *boxed], key=lambda label: label.cell.line)


def labels_right_above(rows: Rows, numbers: Sequence[int]) -> list[Label]:
    """The labels in the rows directly above a header. Only titles may lie between them."""
    found: list[Label] = []
    for row in reversed(numbers):
        cells = rows.cells_in(row)
        labels = [label for label in labels_in(rows, [row]) if rows.is_value(label.cell)]
        if len(cells) > 1 and (not labels or (rows.is_value(cells[0]) and labels[0].cell.col != cells[0].col)):
            break
        found += labels
    return found
