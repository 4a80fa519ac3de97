"""Re-tests and deliveries that a person types, as the workbooks that the portal reads."""

from __future__ import annotations

import datetime as dt
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import xlsxwriter

from portal.assessment import Assessment
from portal.commands.lookup import invalid, specs_of
from portal.model.config.dialect import Dialect
from portal.model.config.spec import Characteristic
from portal.model.rows import AttemptRow, whole_rows_of
from portal.model.statuses import Per, Status

Cell = str | float | dt.date | None


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str | None
    """None for a word."""
    requirement: str = ""

    @property
    def header(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True)
class Test:
    """One reading that can be taken on a plate."""

    quantity: Quantity
    label: str
    location: str | None
    conditions: Sequence[Quantity]
    """What has to be measured with it."""
    given: Mapping[str, Cell]
    """The cells that tell it from the characteristic's other readings."""
    latest: AttemptRow | None
    """The attempt that decides today."""


def tests_of(assessment: Assessment, supplier: str, lot: str, serial: str) -> list[Test]:
    """At each location that the spec or the plate's records name, since only the same location clears a failure."""
    spec = specs_of(assessment, supplier, [lot]).get(lot) or invalid(f"Lot {lot} has no spec to test against.")
    attempts = assessment.attempts.filter("deciding", supplier=supplier, lot=lot, serial=serial)
    worst_last = attempts.sort(
        attempts["status"] != Status.PASS, "source", descending=[False, True], maintain_order=True
    )
    latest = {(row["characteristic"], row["location"]): row for row in whole_rows_of(worst_last, AttemptRow)}
    tests = []
    for name, characteristic in spec.characteristics.items():
        if characteristic.per == Per.LOT:
            continue
        conditions = [Quantity(other, each.unit, each.requirement) for other, each in characteristic.conditions.items()]
        recorded = [location for each, location in latest if each == name]
        for location, given in _places(characteristic, recorded):
            quantity = Quantity(name, characteristic.unit, characteristic.requirement(location))
            needed = [condition for condition in conditions if condition.header not in given]
            tests.append(Test(quantity, spec.label(name), location, needed, given, latest.get((name, location))))
    return tests


def _places(characteristic: Characteristic, recorded: list[str | None]) -> list[tuple[str | None, dict[str, Cell]]]:
    if curve := characteristic.curve:
        over = Quantity(curve.over, curve.unit).header
        return [(f"{point.at:g} {curve.unit}", {over: point.at}) for point in curve.points]
    locations = list(dict.fromkeys([*characteristic.locations, *recorded])) or [None]
    return [(location, {"location": location}) for location in locations]


def retest_row(
    lot: str, serial: str, when: dt.datetime, test: Test, values: Mapping[Quantity, Cell]
) -> dict[str, Cell]:
    lacking = [quantity.name for quantity in test.conditions if values.get(quantity) is None]
    if lacking:
        invalid(f"{test.label} counts only with its test conditions. Also give {', '.join(lacking)}.")
    record: dict[str, Cell] = {"serial": serial, "lot": lot, "tested_at": when.isoformat(timespec="seconds")}
    return record | dict(test.given) | {quantity.header: value for quantity, value in values.items()}


def workbook_of(rows: Sequence[Mapping[str, Cell]], dialect: Dialect, day: dt.date) -> bytes:
    """Numbers are stored as numbers, so the folder's decimal mark cannot change them. Text is never a formula."""
    headers = list(dict.fromkeys(header for row in rows for header, cell in row.items() if cell is not None))
    names = [dialect.sheet] if isinstance(dialect.sheet, str) else dialect.sheet or ["Typed"]
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        # With the time of day in it, the file that is confirmed would differ from the one that was previewed.
        workbook.set_properties({"created": dt.datetime.combine(day, dt.time())})
        sheet = workbook.add_worksheet(names[0])
        sheet.set_column(0, len(headers), 24)
        for column, header in enumerate(headers):
            sheet.write_string(0, column, header)
            for number, row in enumerate(rows, 1):
                cell = row.get(header)
                if isinstance(cell, int | float):
                    sheet.write_number(number, column, cell)
                elif cell is not None:
                    sheet.write_string(number, column, str(cell))
    return content.getvalue()
