"""The judged records of a workspace, with their lots in order of receipt."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from portal.model.config.spec import Characteristic, Spec
from portal.model.frames import compact, with_looked_up
from portal.model.receipts import ReceiptKind
from portal.model.rows import LotKey, OfLot, lot_key
from portal.model.tables import CELL, IS_CURRENT_FACTORY_RECORD, LOT
from portal.process.series import SERIES, OfCharacteristic, number_scales
from portal.workspace.contents import Workspace

FILE_ORDER = ["file", "record"]
PRODUCT = ["supplier", "part"]


@dataclass(frozen=True)
class JudgedRecords:
    workspace: Workspace
    attempts: pl.DataFrame
    units: pl.DataFrame

    @cached_property
    def lots(self) -> pl.DataFrame:
        """Each lot with its `lot_order` by day of receipt, and whether it came as a `replacement`."""
        is_replacement = pl.col("kind") == ReceiptKind.REPLACEMENT
        replacements = self.workspace.receipts.group_by(LOT).agg(replacement=is_replacement.any())
        first_tests = self.units.group_by(LOT).agg(pl.col("tested_at").min())
        return (
            self.workspace.delivered.join(replacements, on=LOT, how="left", nulls_equal=True)
            .join(first_tests, on=LOT, how="left", nulls_equal=True)
            .with_columns(pl.col("replacement").fill_null(False))
            .sort("received", "replacement", "tested_at", *LOT, nulls_last=True)
            .select(*LOT, "part", "revision", "replacement")
            .with_row_index("lot_order")
        )

    @cached_property
    def measured(self) -> pl.DataFrame:
        """The factory's deciding numbers and bounds for each serial."""
        columns = ("serial", "characteristic", "location", "text", "value", "bound", "min", "max", "status")
        is_measured = pl.col("serial").is_not_null() & pl.col("value").is_not_null()
        measured = self.attempts.filter(IS_CURRENT_FACTORY_RECORD, "deciding", is_measured)
        return measured.select(*LOT, *columns, *CELL, "record")

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """`measured` with each lot's part, order and units, lot by lot in file order."""
        lots = number_scales(self.lots, self.workspace.specs).join(
            self.lots.select(*LOT, "lot_order", "replacement"), on=LOT, nulls_equal=True
        )
        numbers = with_looked_up(compact(self.measured), lots, SERIES).drop_nulls("lot_order")
        return numbers.sort("lot_order", *FILE_ORDER, "characteristic", maintain_order=True)

    @cached_property
    def _specs(self) -> dict[LotKey, Spec | None]:
        lots = self.lots.select(*LOT, "part", "revision").iter_rows()
        return {(supplier, lot): self.workspace.specs.get((part, revision)) for supplier, lot, part, revision in lots}

    def label(self, lot: OfLot, characteristic: str, location: str | None = None) -> str:
        """A characteristic's name as the lot's spec prints it, with the location if there is one."""
        label = characteristic.replace("_", " ")
        if spec := self._specs.get(lot_key(lot)):
            label = spec.label(characteristic)
        if location:
            return f"{label} at {location}"
        return label

    def characteristic(self, row: OfCharacteristic) -> Characteristic | None:
        """What the spec of the row's lot says about the row's characteristic."""
        spec = self._specs.get(lot_key(row))
        if spec is None:
            return None
        return spec.characteristics.get(row["characteristic"])
