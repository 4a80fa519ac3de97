"""A swap or a reseat that a person types, as new rows of the inventory."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from typing import Final, TypedDict

from portal.assessment import Assessment
from portal.commands.files.typed import Cell
from portal.commands.lookup import invalid
from portal.in_service.history import mountings
from portal.material.lookup import status_of
from portal.model.material import Material, explained
from portal.model.rows import MaterialRow, rows_of
from portal.model.text.numbers import listed

Slot = tuple[str, str]  # host and slot

_OF_THE_PLACE: Final = (
    *("host", "slot", "gpu_uuid", "gpu_serial", "gpu_index", "gpu_lot"),
    *("rack", "chassis", "server_serial", "loop"),
)
_OF_THE_PLATE: Final = ("supplier", "plate_lot", "plate_serial")


class _Mounting(TypedDict):
    host: str
    slot: str
    gpu_uuid: str | None
    gpu_serial: str | None
    gpu_index: str | None
    gpu_lot: str | None
    rack: str | None
    chassis: str | None
    server_serial: str | None
    loop: str | None
    supplier: str | None
    plate_lot: str | None
    plate_serial: str | None
    installed_at: dt.datetime | None


def remount_rows(
    assessment: Assessment, plates: Mapping[Slot, str | None], when: dt.datetime, tim_lot: str | None
) -> list[dict[str, Cell]]:
    """`plates` has the serial that is now in each slot, or None where the same plate was mounted again."""
    if when.date() > assessment.as_of + dt.timedelta(days=1):  # the hall's time zone may be ahead of this machine's
        invalid(f"{when.date()} is in the future. Type the work once it has been done.")
    history = rows_of(mountings(assessment.workspace.inventory), _Mounting)
    latest = {(row["host"], row["slot"]): row for row in history}
    rows: list[dict[str, Cell]] = []
    for (host, slot), serial in plates.items():
        before = latest.get((host, slot)) or invalid(f"The inventory has no slot {slot} of {host}. File one that has.")
        if before["installed_at"] and before["installed_at"] >= when:
            invalid(f"The plate in slot {slot} of {host} was mounted after that time. Check the time.")
        row: dict[str, Cell] = {name: before[name] for name in _OF_THE_PLACE}
        if serial:
            row |= _new_plate(assessment, serial)
        else:
            row |= {name: before[name] for name in _OF_THE_PLATE}
        row |= {"tim_lot": tim_lot, "installed_at": when.isoformat(timespec="seconds")}
        rows.append(row)
    counts = Counter((row["supplier"], row["plate_serial"]) for row in rows if row["plate_serial"])
    if repeated := [str(serial) for (_, serial), count in counts.items() if count > 1]:
        invalid(f"{listed(repeated)} cannot be in two slots. Check the serials.")
    return rows


def _new_plate(assessment: Assessment, serial: str) -> dict[str, Cell]:
    """Only a usable plate from stock. Anything else is far more likely a slip of the hand than the truth."""
    unit, *others = rows_of(status_of(assessment.material, [serial]), MaterialRow)
    advice = "Check the serial. If it really was mounted there, file an inventory that says so."
    if others:
        invalid(f"More than one lot has the serial {serial}. File an inventory that names its lot.")
    if unit["material"] != Material.USABLE:
        invalid(f"{serial} is not usable: {explained(unit['reason'], unit['decision'], unit['finding'])}. {advice}")
    if unit["host"]:
        invalid(f"{serial} is mounted in {unit['host']}. {advice}")
    return {"supplier": unit["supplier"], "plate_lot": unit["lot"], "plate_serial": unit["serial"]}
