"""What is known about each supplier's lots and serials. The rules compare rows with it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from polars import col

from portal.model.frames import is_repeated
from portal.model.ownership import Clue
from portal.model.tables import LOT, UNIT

# A serial without its running number: A101 and A102 belong to the series A#.
SERIES = col("serial").str.replace(r"\d{1,4}(\D*)$", "#${1}")
SHIPPED = col("shipped").fill_null(True)
_MIN_DISTINCTIVE_CHARACTERS = 4


@dataclass(frozen=True)
class KnownUnits:
    receipts: pl.DataFrame
    """`supplier`, `lot` and `quantity`, one row per lot. A lot that is only ordered has no quantity."""
    records: pl.DataFrame
    """The factory's current records, except those that a rule has found to be misfiled."""
    misfiled_plates: tuple[pl.DataFrame, ...] = ()
    """The plates of those misfiled records, as `serial`, `owner` and `owner_lot`."""

    def without(self, misfiled: pl.DataFrame) -> KnownUnits:
        if misfiled.is_empty():
            return self
        with_known_owner = self.records.join(misfiled.filter(col("clue") != Clue.MIXED_LOT), on="entry")
        misfiled_plates = (*self.misfiled_plates, with_known_owner.select("serial", "owner", "owner_lot"))
        return KnownUnits(self.receipts, self.records.join(misfiled, on="entry", how="anti"), misfiled_plates)

    @cached_property
    def owners(self) -> pl.DataFrame:
        """Each `serial` with its `owner` and `owner_lot`, wherever its record is filed."""
        return pl.concat([self.units.select("serial", owner="supplier", owner_lot="lot"), *self.misfiled_plates])

    @cached_property
    def units(self) -> pl.DataFrame:
        """Each UNIT, and whether it was `shipped`."""
        units = self.records.drop_nulls("serial").select(*UNIT, SHIPPED)
        if is_repeated(units.select(UNIT)).any():
            return units.group_by(UNIT).agg(col("shipped").any())
        return units

    @cached_property
    def lots(self) -> pl.DataFrame:
        """Each lot that has a receipt or records, with how many shipped serials are `recorded`."""
        receipts = self.receipts.with_columns(has_receipt=True)
        recorded = self.units.group_by(LOT).agg(recorded=col("shipped").sum())
        return (
            pl.concat([self.receipts.select(LOT), self.records.select(LOT)])
            .drop_nulls()
            .unique()
            .join(receipts, on=LOT, how="left")
            .join(recorded, on=LOT, how="left")
            .with_columns(col("has_receipt").fill_null(False), col("recorded").fill_null(0).cast(pl.Int64))
        )

    def series(self, supplier: str, *, lot: str | None = None, except_lot: str | None = None) -> set[str]:
        """The series of one lot's serials, or those of all the supplier's lots except one."""
        by_lot = self._series_by_lot.get(supplier, {})
        if lot is not None:
            return by_lot.get(lot, set())
        all_series: set[str] = set()
        for name, series in by_lot.items():
            if name != except_lot:
                all_series |= series
        return all_series

    def units_of(self, supplier: str, lot: str) -> pl.DataFrame:
        return self.units.filter(supplier=supplier, lot=lot)

    def may_be_one_supplier(self, filed_under: str, other: str) -> bool:
        """The receipts may call a supplier by a number that its profile does not list yet."""
        return filed_under not in self._suppliers_with_receipts and other not in self._suppliers_with_records

    @cached_property
    def _suppliers_with_receipts(self) -> set[str]:
        return set(self.receipts["supplier"])

    @cached_property
    def _suppliers_with_records(self) -> set[str]:
        return set(self.records["supplier"].unique())

    @cached_property
    def _series_by_lot(self) -> dict[str, dict[str, set[str]]]:
        found: dict[str, dict[str, set[str]]] = {}
        for supplier, lot, series in self.units.select(*LOT, series=SERIES).unique().iter_rows():
            found.setdefault(supplier, {}).setdefault(lot, set()).add(series)
        return found


def is_distinctive(serial: str, lot: str | None) -> bool:
    """Whether two suppliers are unlikely to use this serial by chance. 17, 0017 and LOT-17 are not distinctive."""
    rest = serial
    if lot and (len(lot) >= _MIN_DISTINCTIVE_CHARACTERS or re.match(rf"{re.escape(lot)}[\W_]", serial)):
        rest = serial.replace(lot, "", 1)
    characters = "".join(filter(str.isalnum, rest)).lstrip("0")
    return len(characters) >= _MIN_DISTINCTIVE_CHARACTERS


def misfiled_rows(rows: Sequence[tuple[int, str, str | None, str]]) -> pl.DataFrame:
    """The result of a rule: the `entry` of each misfiled row, its true `owner` and `owner_lot`, and the `clue`."""
    schema = {"entry": pl.UInt32, "owner": pl.String, "owner_lot": pl.String, "clue": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")
