"""Values that are written outside the table, such as "Lot: L7"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from portal.read.cells.words import MISSING_IDENTIFIER
from portal.read.formats.grid import Sheet
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary, bare_unit
from portal.read.layout.names import row_kind
from portal.read.layout.rows import Cell, Rows, has_colon

_MAX_LENGTH = 500
_BETWEEN_LABELS = re.compile(r"\s{2,}|[\n\t|;；，]|,\s+|\s+[-–—/]\s+(?=\D+[:：])|\s+(?=[^\W\d]+[:：])(?<=\d\s)")
_MORE_THAN_THE_LOT = re.compile(r"(?i)\(|\srev\b")
_PAIR = re.compile(r"#*\s*([^:：=]+?)\s*[:：=]\s*(.+)")
_LOT_IN_TITLE = re.compile(
    r"(?i)(?<!copper )(?<!cu )(?<!tim )(?<!material )(?<!machining )(?<!braze )"
    r"(?:\b(?:lot|batch|charge|los)\b(?:[ -]?(?:no|nr|number)\b\.?)?|(?<!材)批号|批次号?)\s*(?:[:：#]|[-–] )?\s*"
    r"((?=[\w./-]*\d)\w(?:[\w./-]*\w)?)(?![\w./-]*\s*(?:,|&|and|to|of)\s*\w*\d)"
)


@dataclass(frozen=True)
class Label:
    heading: Heading
    cell: Cell
    doubtful: bool = False
    """More numbers follow it, or it is among limits, so it may be a limit."""


def labels_in(rows: Rows, numbers: Iterable[int]) -> list[Label]:
    found: list[Label] = []
    limits_until = 0  # limits continue from a line such as "Requirements" down to the next empty row
    for row in numbers:
        cells = [cell for cell in rows.cells_in(row) if cell.text not in (":", "：", "=")]
        if row == limits_until or any(row_kind(cell.text) == "limit" for cell in cells):
            limits_until = row + 1
        found += [
            replace(label, doubtful=label.doubtful or row < limits_until) for label in _labels_in_row(rows, cells)
        ]
    return [label for label in found if label.cell.text.lower() not in MISSING_IDENTIFIER]


def labels_in_name(sheet: Sheet, vocabulary: Vocabulary) -> list[Label]:
    """A sheet may be called "Lot L7". Any lot that is written on the sheet is preferred to that."""
    lot = _lot_in_title(sheet.name or "")
    heading = replace(vocabulary("lot"), rank=2000)
    if not lot or not heading.field:
        return []
    cell = Cell(row=0, col=0, line=0, text=lot, stored=False, flaw=None, down=False, across=False)
    return [Label(heading, cell)]


def _lot_in_title(text: str) -> str | None:
    if len(text) < _MAX_LENGTH and (match := _LOT_IN_TITLE.search(text)):
        return match[1]
    return None


def _labels_in_row(rows: Rows, cells: list[Cell]) -> Iterator[Label]:
    for index, cell in enumerate(cells):
        heading = rows.heading(cell)
        rest = cells[index + 1 :]
        if heading.recognised and rest and not has_colon(rest[0]) and not rows.heading(rest[0]).recognised:
            if rest[1:] and (unit := bare_unit(rest[1].text)):
                heading = replace(heading, unit=unit)
            yield Label(heading, rest[0], doubtful=any(map(rows.is_number, rest[1:2])))
        elif len(cell.text) < _MAX_LENGTH:
            yield from _labels_in_cell(rows, cell)


def _labels_in_cell(rows: Rows, cell: Cell) -> Iterator[Label]:
    name, _, below = cell.text.partition("\n")
    text = cell.text
    if below and rows.vocabulary(name).field == Field.LOT and ":" not in name:
        text = f"{name}:{below}"
    for part in _BETWEEN_LABELS.split(re.sub(r"([:：])\s+", r"\1", text)):
        if (pair := _PAIR.fullmatch(part)) and (heading := rows.vocabulary(pair[1])).recognised:
            value = pair[2]
            if heading.field == Field.LOT and _MORE_THAN_THE_LOT.search(value):
                value = _lot_in_title(f"lot {value}") or value
            yield Label(heading, cell._replace(text=value))
        elif (lot := _lot_in_title(part)) and (heading := rows.vocabulary("lot")).field:
            yield Label(replace(heading, rank=1000), cell._replace(text=lot))
