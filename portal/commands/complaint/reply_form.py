"""Reads the 8D form that a supplier has filled in."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import polars as pl

from portal.model.config.dialect import Dialect
from portal.model.forms import NUMBER_LABEL, STEPS
from portal.model.problems import Refused
from portal.model.rows import rows_of
from portal.model.text.name_keys import header_key
from portal.read.cells.numerals import parse_numbers
from portal.read.cells.times import parse_times
from portal.read.formats.registry import open_sheets

NUMBER = "number"
_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".csv")
_MAX_ROWS = 500
_KEYS = {header_key(step.label): step.key for step in STEPS} | {header_key(NUMBER_LABEL): NUMBER}
_HINTS = {header_key(step.hint) for step in STEPS}
_CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "CNY": "¥", "JPY": "¥"}


class UnclearAnswer(Exception):
    """A date or an amount cannot be read. The message continues a sentence about the cell: "is not a date"."""


class _GridCell(TypedDict):
    row: int
    col: int
    text: str
    stored: bool
    flaw: str | None


@dataclass(frozen=True)
class Cell:
    text: str
    stored: bool
    flaw: str | None
    row: int
    sheet: str | None


def form_cells(path: Path, dialect: Dialect) -> dict[str, list[Cell]]:
    """The cells beside each of the form's labels, wherever it has been moved. Empty for any other document."""
    try:
        sheets = open_sheets(path, dialect)
    except Refused:
        if path.suffix.lower() in _TABLES:
            raise
        return {}
    for sheet in sheets:
        cells = rows_of(sheet.cells.filter(~pl.col("down"), ~pl.col("across"), pl.col("row") < _MAX_ROWS), _GridCell)
        labels = [cell for cell in cells if header_key(cell["text"]) in _KEYS]
        if len({_KEYS[header_key(cell["text"])] for cell in labels}) > len(_KEYS) // 2:
            return _beside_labels(cells, min(cell["col"] for cell in labels), sheet.name)
    return {}


def _beside_labels(cells: Sequence[_GridCell], label_column: int, sheet: str | None) -> dict[str, list[Cell]]:
    # Answers are between the labels and the hints. A column after those holds somebody's remarks.
    hint_column = min((cell["col"] for cell in cells if header_key(cell["text"]) in _HINTS), default=math.inf)
    form: dict[str, list[Cell]] = {NUMBER: []}
    key = None
    last_row = 0
    for cell in cells:
        if cell["col"] == label_column:
            key = _KEYS.get(header_key(cell["text"]))
            last_row = cell["row"]
        # Rows that were inserted below a label continue its answer.
        elif key and label_column < cell["col"] < hint_column and cell["row"] <= last_row + 1:
            last_row = cell["row"]
            form.setdefault(key, []).append(Cell(cell["text"], cell["stored"], cell["flaw"], cell["row"], sheet))
    return form


def read_day(cell: Cell, dialect: Dialect) -> dt.date:
    parsed = parse_times(pl.Series([cell.text]), dialect.date_order, "UTC")
    day: dt.date | None = parsed["day"].item()
    if day:
        return day
    if parsed["ambiguous"].item():
        raise UnclearAnswer("may have the day or the month first")
    raise UnclearAnswer("is not a date")


def read_amount(cell: Cell, currency: str | None, dialect: Dialect) -> float:
    sign = _CURRENCY_SIGNS.get(currency or "", "")
    bare = cell.text.upper().replace(currency or "", "").replace(sign, "").strip()
    cells = pl.DataFrame({"col": [0], "text": [bare], "stored": [cell.stored], "whole": [False], "numeric": [True]})
    # As in a file with semicolons, 1.250 may mean 1250.
    parsed = parse_numbers(cells, dialect, ";")
    value, bound, unit, ambiguous = parsed.select("value", "bound", "own_unit", "ambiguous").row(0)
    if value is not None and value >= 0 and not bound and not unit:
        return float(value)
    if ambiguous:
        raise UnclearAnswer("can be read as two amounts")
    raise UnclearAnswer(f"is not an amount in {currency or 'figures'}")
