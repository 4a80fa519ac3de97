"""The workbook that a supplier fills in. `portal check` reads it back with no profile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from portal.model.config.spec import Characteristic, Condition, Range, Spec
from portal.model.statuses import Per
from portal.model.tables import GENEALOGY
from portal.model.text.capitals import sentence
from portal.model.units import pretty
from portal.render.kit.workbook import Book

# Rows, from 0. The limits are in the row between them.
_HEADER_ROW = 4
_FIRST_ROW = 6
_LOT_ROWS = 20
_RED = {"font_color": "#a61b1b", "bg_color": "#f9d3d3", "bold": True}
_AMBER = {"font_color": "#7d4e00", "bg_color": "#ffe3a3"}
_OPPOSITES = {"yes": "no", "no": "yes", "pass": "fail", "ok": "NG"}
_HOW = (
    ("Plates", "One row for each plate. Give the lot and the serial in every row."),
    ("Retests", "Add a row with the same serial and a later time. Leave the first result as it is."),
    ("Scrap", "List the plate too, and choose “no” under Shipped."),
    ("Whole lot", "Tests that are made once for each lot go on the sheet Whole lot, if there is one."),
    ("Values", "Type the number as measured, in the unit of the header. Below a detector's floor, write <1E-9."),
    ("Colours", "Red is outside the limit. Amber is not a plain number. The colours only help: the spec decides."),
    ("Before shipping", "Run  portal check FILE --spec SPEC  to get the buyer's verdict."),
)


@dataclass(frozen=True)
class _Field:
    header: str
    rule: Characteristic | Condition | None = None
    number_format: str | None = None
    choices: tuple[str, ...] = ()

    @property
    def requirement(self) -> str | None:
        if self.rule is None:
            return None
        if isinstance(self.rule, Condition):
            return self.rule.requirement
        text = self.rule.requirement()
        if self.rule.min_cpk:
            text += f", Cpk ≥ {self.rule.min_cpk:g}"
        if self.rule.per == Per.SAMPLE:
            text += " (sample)"
        return text


def form_workbook(spec: Spec, rows: int = 1000) -> bytes:
    title = f"Test records of {spec.part} revision {spec.revision}"
    book = Book(title)
    lists: list[Sequence[str]] = []  # the choices of each drop-down
    of_plates = {name: c for name, c in spec.characteristics.items() if c.per != Per.LOT}
    of_the_lot = {name: c for name, c in spec.characteristics.items() if c.per == Per.LOT}
    lot = _Field("Lot", number_format="@")
    time = _Field("Tested at", number_format="yyyy-mm-dd hh:mm")
    origins = [_Field(name.replace("_", " ").capitalize(), number_format="@") for name in GENEALOGY]
    shipped = _Field("Shipped", choices=("yes", "no"))
    fields = [_Field("Serial", number_format="@"), lot, time, *_measured(of_plates), shipped, *origins]
    _table(book, "Plates", title, spec, fields, rows, lists)
    if of_the_lot:
        _table(book, "Whole lot", title, spec, [lot, time, *_measured(of_the_lot)], _LOT_ROWS, lists)
    book.facts("How to fill in", "How to fill in this form", _HOW)
    choices = book.sheet("Choices")
    for column, words in enumerate(lists):
        for row, word in enumerate(words):
            book.write(choices, row, column, word)
    choices.hide()
    return book.save()


def _measured(characteristics: dict[str, Characteristic]) -> list[_Field]:
    fields: dict[str, _Field] = {}
    located = [c for c in characteristics.values() if (c.locations or c.at) and not c.curve]
    if located:
        places = dict.fromkeys(place for c in located for place in c.locations)
        fields[""] = _Field("Location", number_format="@", choices=tuple(places))
    for name, characteristic in characteristics.items():
        if characteristic.curve:  # one column per point
            for point in characteristic.at:
                at_point = characteristic.model_copy(update={"at": (), "min": point.min, "max": point.max})
                fields[f"{name} at {point.location}"] = _field(f"{name} at {point.location}", at_point)
        else:
            fields[name] = _field(name, characteristic)
        for column, rule in characteristic.conditions.items():
            fields.setdefault(column, _field(column, rule))
    return list(fields.values())


def _field(name: str, rule: Characteristic | Condition) -> _Field:
    # The spec's own name, not its label: a label may hold a unit or a limit of its own.
    header = sentence(name.replace("_", " "))
    if unit := pretty(rule.unit):
        header += f" ({unit})"
    if not rule.unit:
        return _Field(header, rule, "@", _choices(rule))  # as text, or 17/12/10 becomes a date
    is_small = isinstance(rule, Characteristic) and (rule.scale == "log" or 0 < (rule.max or 0) < 1e-3)
    if is_small:
        return _Field(header, rule, "0.0#####E+00")
    return _Field(header, rule)


def _choices(rule: Characteristic | Condition) -> tuple[str, ...]:
    if rule.equals:
        if opposite := _OPPOSITES.get(rule.equals.lower()):
            return rule.equals, opposite
        return (rule.equals,)
    if isinstance(rule, Characteristic):
        return rule.one_of
    return ()


def _table(
    book: Book, name: str, title: str, spec: Spec, fields: list[_Field], rows: int, lists: list[Sequence[str]]
) -> None:
    sheet = book.sheet(name)
    sheet.hide_gridlines(2)
    book.write(sheet, 0, 0, title, "title")
    about = [spec.title]
    if spec.illustrative:
        about.append("The limits are illustrative.")
    book.write(sheet, 1, 0, ". ".join(filter(None, about)), "note")
    book.write(sheet, 2, 0, "A cell turns red when it is outside the limit. The last sheet says more.", "note")
    sheet.set_row(_HEADER_ROW, 34)
    sheet.set_row(_HEADER_ROW + 1, 15 * max(1 + len(field.requirement or "") // 22 for field in fields))
    book.write(sheet, _HEADER_ROW + 1, 0, "Limit", "label")
    headers = [field.header for field in fields]
    place = '""'
    if "Location" in headers:
        place = xl_rowcol_to_cell(_FIRST_ROW, headers.index("Location"), col_abs=True)
    for column, field in enumerate(fields):
        book.write(sheet, _HEADER_ROW, column, field.header, "header")
        if field.requirement:
            book.write(sheet, _HEADER_ROW + 1, column, field.requirement, "wrap")
        # The column's own format keeps leading zeros in rows past the shaded ones too.
        width = min(max(15, len(field.header) + 4, len(field.requirement or "") + 2), 26)
        sheet.set_column(
            column, column, max(width, len(field.number_format or "") + 2), book.style("plain", field.number_format)
        )
        for row in range(_FIRST_ROW, _FIRST_ROW + rows):
            book.write(sheet, row, column, None, "input", field.number_format)
        area = (_FIRST_ROW, column, _FIRST_ROW + rows - 1, column)
        if field.choices:
            source = f"=Choices!{xl_range_abs(0, len(lists), len(field.choices) - 1, len(lists))}"
            # A drop-down must never keep a supplier from writing down a failure.
            sheet.data_validation(*area, {"validate": "list", "source": source, "show_error": False})
            lists.append(field.choices)
        _colour(book, sheet, area, field, place)
    sheet.freeze_panes(_FIRST_ROW, 1)
    sheet.repeat_rows(_HEADER_ROW, _HEADER_ROW + 1)


def _colour(book: Book, sheet: Any, area: tuple[int, int, int, int], field: _Field, place: str) -> None:
    cell = xl_rowcol_to_cell(*area[:2])
    rule = field.rule
    if rule is None:
        return
    if rule.unit:
        outside = _outside(cell, rule)
        if isinstance(rule, Characteristic):
            for entry in reversed(rule.at):
                matches = f'ISNUMBER(SEARCH({_quoted(f"|{entry.location}|")},"|"&{place}&"|"))'
                outside = f"IF({matches},{_outside(cell, entry)},{outside})"
        looks = {f"AND(ISNUMBER({cell}),{outside})": _RED, f"ISTEXT({cell})": _AMBER}
    elif isinstance(rule, Characteristic) and rule.iso4406:
        spread = f'SUBSTITUTE({cell},"/",REPT(" ",20))'
        over = [f"VALUE(TRIM(MID({spread},{20 * n + 1},20)))>{code}" for n, code in enumerate(rule.iso4406.split("/"))]
        looks = {f'AND({cell}<>"",IFERROR(OR({",".join(over)}),TRUE))': _RED}
    elif field.choices:
        allowed = field.choices
        if rule.equals:  # its drop-down also offers the opposite
            allowed = (rule.equals,)
        rest = f"LOWER({cell})"  # a cell may list several words; what is left without them is not allowed
        for word in (*sorted(allowed, key=len, reverse=True)[:50], ",", ";", "/"):
            rest = f'SUBSTITUTE({rest},{_quoted(word.lower())},"")'
        looks = {f'TRIM({rest})<>""': _RED}
    else:
        return
    for formula, look in looks.items():
        sheet.conditional_format(
            *area, {"type": "formula", "criteria": f"={formula}", "format": book.native.add_format(look)}
        )


def _outside(cell: str, limits: Range) -> str:
    tests = []
    if limits.min is not None:
        tests.append(f"{cell}<{limits.min:.15G}")
    if limits.max is not None:
        tests.append(f"{cell}>{limits.max:.15G}")
    if tests:
        return f"OR({','.join(tests)})"
    return "FALSE"


def _quoted(text: str) -> str:
    return '"' + "".join(filter(str.isprintable, text[:120])).replace('"', '""') + '"'
