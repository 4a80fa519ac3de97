"""Each lot's Cpk, for the characteristics whose spec sets `min_cpk`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.conform.checks import deciding
from portal.conform.judge import Conformance
from portal.model.statuses import Per, RecordSource
from portal.model.tables import UNIT
from portal.process.series import SeriesRow, series_of, with_arrays
from portal.process.statistics import series_figures
from portal.workspace.contents import Workspace

MIN_READINGS = 30


@dataclass(frozen=True)
class LotCapability:
    characteristic: str
    location: str | None
    readings: int
    cpk: float | None
    """None where the readings have no spread, or are too few."""


def capabilities(workspace: Workspace, conformance: Conformance) -> dict[tuple[str, str], list[LotCapability]]:
    found: dict[tuple[str, str], list[LotCapability]] = defaultdict(list)
    for (part, revision), spec in workspace.specs.items():
        for name, characteristic in spec.characteristics.items():
            if characteristic.min_cpk is None:
                continue
            lots = workspace.delivered.filter(part=part, revision=revision)
            by_location = bool(characteristic.at)
            readings = _readings(conformance, name, one_per_unit=not by_location and characteristic.per != Per.LOT)
            all_series = series_of(readings, lots, workspace.specs, by_location=by_location).sort("location", "lot")
            for series, (values,) in with_arrays(all_series, SeriesRow, "value"):
                cpk = series_figures(values, series).cpk
                found[series["supplier"], series["lot"]].append(
                    LotCapability(name, series["location"], len(values), cpk)
                )
    return found


def _readings(conformance: Conformance, name: str, *, one_per_unit: bool) -> pl.DataFrame:
    """The readings behind the scorecard's Cpk, and those of the pieces of a sample, which have no serial."""
    own = deciding(conformance.attempts.filter(characteristic=name, source=RecordSource.FACTORY))
    own = own.join(conformance.units.select(*UNIT, "shipped"), on=UNIT, how="left", nulls_equal=True)
    if one_per_unit:
        of_units = conformance.checks.filter(characteristic=name).drop_nulls("serial")
        own = pl.concat([of_units, own.filter(col("serial").is_null())], how="diagonal")
    return own.with_columns(col("serial").fill_null(""), col("shipped").fill_null(True))
