"""Groups the unclear evidence by the lots that it holds, and finds mounted plates that have no record."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl
from polars import col

from portal.model.evidence import Doubt, Unclear
from portal.model.frames import without
from portal.model.rows import LotKey
from portal.model.tables import LOT, UNIT
from portal.workspace.contents import Workspace

# Like burn-in itself, these are not part of the factory verdict.
AFTER_MOUNTING = (Doubt.BURNIN_REFUSED, Doubt.MOUNT_UNRECORDED)
_MAY_NAME_NO_LOT = (Doubt.FILE_REFUSED, Doubt.PART_UNREAD, Doubt.BURNIN_REFUSED)
_LOOKALIKES = str.maketrans("OILSBZ", "011582")


def unclear_by_lot(
    unclear: pl.DataFrame, workspace: Workspace, released: Collection[LotKey]
) -> dict[LotKey, list[Unclear]]:
    """A doubt that names no lot holds those of its supplier that have units in stock, unless they are `released`."""
    found: dict[LotKey, list[Unclear]] = defaultdict(list)
    unreleased = []
    if unclear["lot"].has_nulls():
        unreleased = [lot for lot in _in_stock(workspace) if lot not in released]
    for row in unclear.sort("file", "sheet", "row", "column", "what").iter_rows(named=True):
        doubt = Unclear(**row)
        doubt = replace(doubt, kind=Doubt(doubt.kind))
        # Loose files that state no lot form one lot with no name. A doubt about their records belongs to that lot.
        if doubt.lot is not None or doubt.kind not in _MAY_NAME_NO_LOT:
            found[row["supplier"], row["lot"]].append(doubt)
            continue
        for supplier, lot in unreleased:
            if supplier == doubt.supplier:
                what = f"{doubt.what} It names no lot, so it may concern this one." if lot else doubt.what
                found[supplier, lot].append(replace(doubt, lot=lot, what=what))
    return found


def _in_stock(workspace: Workspace) -> list[LotKey]:
    """The lots of which not every unit has been mounted."""
    plate = pl.coalesce("plate_serial", pl.concat_str("host", "slot", separator=" "))
    mounted = workspace.inventory.group_by("supplier", lot="plate_lot").agg(mounted=plate.n_unique())
    lots = workspace.delivered.join(mounted, on=LOT, how="left")
    return lots.filter((col("mounted") < col("quantity")).fill_null(True)).select(LOT).rows()


def unrecorded_mounts(workspace: Workspace, units: pl.DataFrame) -> dict[LotKey, list[str]]:
    """The mounted serials of each lot that are in none of its records."""
    mounted = workspace.inventory.select("supplier", lot="plate_lot", serial="plate_serial").drop_nulls()
    by_lot = without(mounted, units, UNIT).group_by(LOT).agg(col("serial").unique().sort())
    return {(supplier, lot): serials for supplier, lot, serials in by_lot.iter_rows()}


def unknown_plates(workspace: Workspace, units: pl.DataFrame) -> Iterator[Unclear]:
    """A mounted plate was never tested if its lot's records are complete, lack it, and have no similar serial."""
    mounts = workspace.inventory.rename({"plate_lot": "lot", "plate_serial": "serial"}).drop_nulls(UNIT)
    unknown = without(mounts, units, UNIT)
    if unknown.is_empty():
        return
    shipped = units.filter("shipped")
    complete = shipped.group_by(LOT).len().join(workspace.delivered, on=LOT).filter(col("len") >= col("quantity"))
    in_stock = shipped.join(mounts, on=UNIT, how="anti").group_by(LOT).agg("serial")
    serials_of = {(supplier, lot): serials for supplier, lot, serials in in_stock.iter_rows()}
    of_complete_lots = unknown.join(complete, on=LOT, how="semi", maintain_order="left")
    for supplier, lot, serial, file, sheet, row in of_complete_lots.select(*UNIT, "file", "sheet", "row").iter_rows():
        if not any(_is_typo_of(serial, other) for other in serials_of.get((supplier, lot), ())):
            what = f"{serial} is mounted as a plate of this lot, whose records are complete and have no such serial."
            fix = "Check the serial against the plate, and correct that row."
            place = (file, sheet, row, "plate_serial")
            yield Unclear(supplier, lot, Doubt.MOUNT_UNRECORDED, what, fix, *place, serial, against_supplier=False)


def _is_typo_of(typed: str, serial: str) -> bool:
    """One character is wrong, missing or extra, two are swapped, or the prefix is missing."""
    one = _simplified(typed)
    other = _simplified(serial)
    if min(len(one), len(other)) > 2 and (one.endswith(other) or other.endswith(one)):
        return True
    return bool(_with_one_deleted(one) & _with_one_deleted(other))


def _simplified(serial: str) -> str:
    """Without punctuation and leading zeros, and with 0 for O and so on."""
    return re.sub(r"\W|_", "", serial.upper()).translate(_LOOKALIKES).lstrip("0")


def _with_one_deleted(text: str) -> set[str]:
    return {text, *(text[:place] + text[place + 1 :] for place in range(len(text)))}
