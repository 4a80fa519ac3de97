"""The scorecard's full tables: every unit, the readings of the whole lot, and the readings by location."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import polars as pl
from polars import col

from portal.model.rows import rows_of, whole_rows_of
from portal.model.statuses import Per, RecordSource
from portal.render.lot.readings import TEXT_COLUMNS, WORST_FIRST, Reading, Readings, ReadingValue


class _Unit(TypedDict):
    serial: str


class _WorstReading(ReadingValue):
    location: str | None
    locations: int


class _Location(TypedDict):
    characteristic: str
    location: str
    min: float | None
    max: float | None
    lowest: float
    median: float
    highest: float


@dataclass(frozen=True)
class UnitTable:
    readings: Readings

    @cached_property
    def characteristics(self) -> list[str]:
        """Those that are read unit by unit."""
        return [name for name, characteristic in self.readings.characteristics.items() if characteristic.per != Per.LOT]

    @cached_property
    def materials(self) -> dict[str, str]:
        """Each unit's material status, by serial."""
        return dict(self.readings.view.material.select("serial", "material").iter_rows())

    @cached_property
    def worst_readings(self) -> pl.DataFrame:
        """Each unit's worst deciding reading of each characteristic. Among passes, the factory's comes first."""
        readings = self.readings.deciding.filter(~self._is_of_lot)
        locations = col("location").str.strip_chars().str.to_uppercase().drop_nulls().n_unique()
        readings = readings.with_columns(locations=locations.over("serial", "characteristic"))
        is_retest = col("source") != RecordSource.FACTORY
        worst_first = readings.sort(WORST_FIRST, is_retest, "margin_share", maintain_order=True)
        return worst_first.unique(["serial", "characteristic"], keep="first", maintain_order=True)

    @cached_property
    def units(self) -> pl.DataFrame:
        """The shipped ones first, and among them the worst."""
        return self.readings.view.units.sort(~col("shipped"), WORST_FIRST, "serial")

    def rows(self, limit: int) -> list[dict[str, object]]:
        """Each unit has `cells`: for each characteristic its name, its value, and where that was read."""
        units = self.units.head(limit)
        worst = self.worst_readings.select(*TEXT_COLUMNS, "location", "locations").join(units, on="serial", how="semi")
        cells = {}
        for reading in rows_of(worst, _WorstReading):
            where = None
            if reading["locations"] > 1:
                where = f"{reading['location']}, worst of {reading['locations']:,}"
            cells[reading["serial"], reading["characteristic"]] = (self.readings.text(reading), where)
        rows: list[dict[str, object]] = []
        for unit in whole_rows_of(units, _Unit):
            own = [(name, *cells.get((unit["serial"], name), (None, None))) for name in self.characteristics]
            rows.append({**unit, "cells": own})
        return rows

    def lot_readings(self, limit: int) -> list[dict[str, object]]:
        readings = self.readings.deciding.filter(self._is_of_lot).head(limit)
        return [self.readings.described(row) for row in whole_rows_of(readings, Reading)]

    def locations(self, limit: int) -> list[dict[str, object]]:
        """The numbers that were read at several locations, by location. Those with failures come first."""
        summary = self.readings.by_location.filter(pl.len().over("characteristic") > 1)
        rows = summary.sort("failed", "characteristic", "location", descending=[True, False, False]).head(limit)
        return [self._location_in_words(row) for row in whole_rows_of(rows, _Location)]

    def _location_in_words(self, row: _Location) -> dict[str, object]:
        digits = self.readings.digits[row["characteristic"]]
        limits = (row["min"], row["max"])
        return {
            **row,
            "lowest": digits.text(row["lowest"], limits),
            "median": digits.text(row["median"], limits),
            "highest": digits.text(row["highest"], limits),
            "required": self.readings.characteristics[row["characteristic"]].requirement(row["location"]),
        }

    @property
    def _is_of_lot(self) -> pl.Expr:
        return col("serial").is_null() | ~col("characteristic").is_in(self.characteristics)
