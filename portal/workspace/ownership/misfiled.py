"""Removes the rows that belong to another supplier from the tables, and reports them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.settings import Profile
from portal.model.evidence import Doubt, Unclear, unclear_table
from portal.model.ownership import MISFILED, UNCONFIRMED_LOTS, Clue
from portal.model.problems import Problem
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource
from portal.model.tables import GENEALOGY, IS_CURRENT_FACTORY_RECORD, LOT
from portal.model.text.numbers import counted, listed
from portal.workspace import codes
from portal.workspace.ownership import lots, serials, stated
from portal.workspace.ownership.known import KnownUnits

_FOLDERS_BY_SUPPLIER = ("records", "incoming", "defects")


class MisfiledRow(Origin):
    """Of MISFILED."""

    owner: str
    owner_lot: str | None
    clue: Clue


class MisfiledGroup(MisfiledRow):
    """The first of the rows in one file that belong to one other supplier."""

    rows: int
    lots: list[str]
    serials: list[str]


@dataclass
class Ownership:
    """Call `own_records` first: the other tables are compared with the records that remain."""

    receipts: pl.DataFrame
    """`supplier`, `lot` and `quantity`, one row per lot."""
    names: stated.SupplierNames
    misfiled: pl.DataFrame = field(default_factory=lambda: tables.empty(MISFILED))
    unconfirmed_lots: pl.DataFrame = field(default_factory=lambda: tables.empty(UNCONFIRMED_LOTS))
    _known: KnownUnits = field(init=False)

    @classmethod
    def of(
        cls, receipts: pl.DataFrame, early_lots: pl.DataFrame, records: pl.DataFrame, profiles: Mapping[str, Profile]
    ) -> Ownership:
        received_quantity = pl.when(col("received").is_not_null()).then("quantity").alias("quantity")
        deliveries = pl.concat([frame.select(*LOT, received_quantity) for frame in (receipts, early_lots)]).drop_nulls(
            LOT
        )
        quantity = pl.when(col("quantity").sum() > 0).then(col("quantity").sum())
        suppliers = {*receipts["supplier"].drop_nulls(), *records["supplier"].drop_nulls().unique()}
        return cls(deliveries.group_by(LOT).agg(quantity=quantity), stated.SupplierNames(suppliers, profiles))

    def own_records(self, records: pl.DataFrame, readings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = stated.with_named_suppliers(records.with_row_index("entry"), self.names)
        # One sheet of the buyer's re-tests may cover several suppliers. A row that names a known supplier belongs to
        # it.
        named_retest = pl.when(source=RecordSource.BUYER).then("named_supplier")
        rows = rows.with_columns(supplier=pl.coalesce(named_retest, "supplier"))
        known = KnownUnits(self.receipts, rows.filter(IS_CURRENT_FACTORY_RECORD))

        # Each rule sees only the records that the rules before it have left.
        by_name = pl.concat(
            [
                stated.by_stated_supplier(rows, known),
                stated.by_heading(rows, known),
                stated.by_name_in_a_cell(known, readings, self.names),
            ]
        )
        known = known.without(by_name)
        by_lot, unconfirmed = lots.by_lot_without_receipt(known)
        known = known.without(by_lot)
        by_serial = serials.by_serial_in_two_factories(known, readings)
        known = known.without(by_serial)
        by_surplus = lots.by_surplus_in_shared_lot(known)
        known = known.without(by_surplus)
        found = [by_name, by_lot, by_serial, by_surplus]
        lot_readings = lots.by_plates_in_same_file(known, rows, pl.concat(found))
        self._known = known.without(lot_readings)
        found.append(lot_readings)
        found.append(serials.by_comparison_with_records(rows.filter(~IS_CURRENT_FACTORY_RECORD), self._known))

        misfiled_rows = self._report(rows, found)
        own = rows.filter(~col("entry").is_in(misfiled_rows["entry"].implode()))
        unconfirmed = pl.concat([unconfirmed, stated.lots_under_unknown_names(own, self._known)])
        self.unconfirmed_lots = unconfirmed.sort(pl.all()).unique(LOT, keep="first", maintain_order=True)
        if misfiled_rows.height:
            readings = readings.join(misfiled_rows, on=["file", "record"], how="anti", maintain_order="left")
        return own.select(records.columns), readings

    def own_defects(self, defects: pl.DataFrame) -> pl.DataFrame:
        if defects.is_empty():
            return defects
        rows = defects.with_row_index("entry")
        rows = rows.with_columns(heading=pl.lit(None, pl.String), member=pl.lit(None, pl.String))
        rows = stated.with_named_suppliers(rows, self.names)
        found = [stated.by_stated_supplier(rows, self._known), serials.by_comparison_with_records(rows, self._known)]
        misfiled_rows = self._report(rows, found)
        return rows.join(misfiled_rows, on="entry", how="anti", maintain_order="left").select(defects.columns)

    def with_misfiled_unlinked(self, table: pl.DataFrame, lot: str = "lot", serial: str = "serial") -> pl.DataFrame:
        """A mounting or failure whose supplier and plate disagree is kept, but loses its supplier and lot."""
        if table.is_empty():
            return table
        rows = table.with_row_index("entry")
        plates = rows.select("entry", "supplier", *tables.ROW, lot=lot, serial=serial)
        misfiled_rows = self._report(plates, [serials.by_comparison_with_records(plates, self._known)])
        is_own = ~col("entry").is_in(misfiled_rows["entry"].implode())
        link_columns = [name for name in ("supplier", lot, "part", "revision", *GENEALOGY) if name in table.columns]
        return rows.with_columns(pl.when(is_own).then(name).alias(name) for name in link_columns).drop("entry")

    def problems(self) -> list[Problem]:
        return [
            codes.ROW_MISFILED(advice(group), file=group["file"], sheet=group["sheet"], row=group["row"])
            for group in by_file_and_owner(self.misfiled)
        ]

    def holds(self, delivered: pl.DataFrame) -> pl.DataFrame:
        """The UNCLEAR rows that hold the lot that a row was filed under, and the lot that it belongs to."""
        judged = set(delivered.select(LOT).iter_rows())
        firsts = self.misfiled.filter(~col("superseded")).unique(
            [*LOT, "owner", "owner_lot", "file"], keep="first", maintain_order=True
        )
        holds: list[Unclear] = []
        for row in rows_of(firsts, MisfiledRow):
            holds += [hold for hold in _holds(row) if (hold.supplier, hold.lot) in judged]
        return unclear_table(holds)

    def _report(self, rows: pl.DataFrame, found: list[pl.DataFrame]) -> pl.DataFrame:
        """Adds the rows that the rules found to `misfiled`, and returns them. For each row, the first rule decides."""
        answers = pl.concat(found, how="vertical_relaxed").unique("entry", keep="first")
        misfiled_rows = rows.join(answers, on="entry", maintain_order="left")
        misfiled = tables.shaped(misfiled_rows, MISFILED, blank=["superseded"]).with_columns(
            col("superseded").fill_null(False)
        )
        self.misfiled = pl.concat([self.misfiled, misfiled.unique(maintain_order=True)])
        return misfiled_rows


def by_file_and_owner(misfiled: pl.DataFrame) -> list[MisfiledGroup]:
    groups = misfiled.filter(~col("superseded")).group_by("file", "supplier", "owner", maintain_order=True)
    summaries = groups.agg(
        pl.all().first(),
        rows=pl.len(),
        lots=col("lot").drop_nulls().unique(maintain_order=True),
        serials=col("serial").drop_nulls().unique(maintain_order=True),
    )
    return rows_of(summaries, MisfiledGroup)


def advice(group: MisfiledGroup) -> str:
    """Says where the rows belong. It names both suppliers, so only the buyer may see it."""
    supplier = group["supplier"]
    owner = group["owner"]
    folder = (group["file"] or "").partition("/")[0]
    rows = counted(group["rows"], "row")
    if group["clue"] == Clue.MIXED_LOT:
        return (
            f"Both {supplier} and {owner} delivered a lot {listed(group['lots'], 3)}, and the records of both seem to "
            f"be here. No row of it counts. Move those of {owner} to {folder}/{owner}/, or add a `supplier` column."
        )
    clues = {
        Clue.SUPPLIER: "the supplier that the file states",
        Clue.HEADING: "the heading or the file's name",
        Clue.LOT: f"lot {listed(group['lots'], 3)}",
        Clue.SERIAL: f"serial {listed(group['serials'], 3)}",
    }
    verb = "belongs" if group["rows"] == 1 else "belong"
    finding = (
        f"{rows} under {supplier} {verb} to {owner}, as {clues[group['clue']]} shows. Such rows count for neither."
    )
    if folder not in _FOLDERS_BY_SUPPLIER:
        return f"{finding} Correct the supplier, lot or serial."
    fix = f"Move them, or the file if all of it is theirs, to {folder}/{owner}/."
    if group["clue"] == Clue.LOT:
        fix += f" If {supplier} has a lot of that number too, add its receipt."
    return f"{finding} {fix}"


def _holds(row: MisfiledRow) -> Iterator[Unclear]:
    """A supplier may see its hold, so neither hold names the other supplier. A sheet's name could, and is left out."""
    fix = "Put each row under the supplier whose plate it describes."
    hold = partial(
        Unclear, kind=Doubt.OTHER_SUPPLIER, fix=fix, file=row["file"], row=row["row"], against_supplier=False
    )
    what = "A row under this lot is another supplier's, and does not count."
    if row["clue"] == Clue.MIXED_LOT:
        what = "The records of this lot cannot be told apart from those of another supplier."
    yield hold(row["supplier"], row["lot"], what=what)
    what = "A row of this lot is filed under another supplier, and does not count yet."
    yield hold(row["owner"], row["owner_lot"], what=what)
