"""Finds particle counts that rise with size.

Counts are cumulative: each size includes all larger particles, so its count cannot be less than that of the next size.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

import polars as pl

from portal.model.config.spec import PARTICLE_COLUMNS
from portal.model.questions import PARTICLES_RISE_WITH_SIZE, Question
from portal.model.rows import Origin, rows_of
from portal.model.tables import IS_CURRENT_FACTORY_RECORD, LOT, ROW, UNIT
from portal.model.text.name_keys import header_key
from portal.model.text.numbers import figure
from portal.model.units import UnitError, conversion
from portal.process.records import FILE_ORDER, JudgedRecords

_SIZES_UM = dict(zip(map(header_key, PARTICLE_COLUMNS), (4, 6, 14), strict=True))


class _Rise(Origin):
    serial: str | None
    evidence: str


class _TwoCounts(TypedDict):
    size: int
    count: float
    smaller_size: int
    smaller_count: float


def particles_rising_with_size(records: JudgedRecords) -> Iterator[Question]:
    for _, rows in pl.concat([_rising_counts(records), _rising_codes(records)]).group_by(LOT):
        rises = rows_of(rows, _Rise)
        message = (
            f"Cumulative particle counts cannot rise with size, yet {rises[0]['evidence']}. "
            "Are the columns in the right order, and are the counts cumulative?"
        )
        yield PARTICLES_RISE_WITH_SIZE(rises[0], message, [rise["serial"] for rise in rises])


def _rising_codes(records: JudgedRecords) -> pl.DataFrame:
    """ISO 4406 codes such as 15/17/12."""
    numbers = pl.col("word").str.extract_groups(r"^(\d{1,2})\s*/\s*(\d{1,2})\s*/\s*(\d{1,2})$")
    small, middle, large = (numbers.struct[index].cast(pl.Int64, strict=False) for index in range(3))
    names = []
    for spec in records.workspace.specs.values():
        names += [name for name, characteristic in spec.characteristics.items() if characteristic.iso4406]
    return (
        records.attempts.filter(IS_CURRENT_FACTORY_RECORD, pl.col("characteristic").is_in(names))
        .filter((small < middle) | (middle < large))
        .select(*UNIT, *ROW, evidence=pl.format("the cleanliness code is {}", "word"))
    )


def _rising_counts(records: JudgedRecords) -> pl.DataFrame:
    readings = records.workspace.readings
    names = readings["characteristic"].unique()
    sizes = {name: _SIZES_UM[header_key(name)] for name in names if header_key(name) in _SIZES_UM}
    counts = readings.filter(pl.col("characteristic").is_in(list(sizes)), pl.col("bound").is_null())
    per_ml = {unit: _factor_to_per_ml(unit) for unit in counts["unit"].drop_nulls().unique()}
    factory = records.workspace.records.filter(IS_CURRENT_FACTORY_RECORD).select(*UNIT, *FILE_ORDER)
    sample = [*UNIT, "file", "repeat"]
    two_counts = pl.struct("size", "count", "smaller_size", "smaller_count")
    return (
        counts.join(factory, on=FILE_ORDER)
        .with_columns(
            size=pl.col("characteristic").replace_strict(sizes, return_dtype=pl.Int64),
            count=pl.col("value") * pl.col("unit").replace_strict(per_ml, default=None, return_dtype=pl.Float64),
        )
        # In a table with one reading per row, the three counts of a sample are in three records.
        .with_columns(repeat=pl.col("record").rank("ordinal").over(*UNIT, "file", "size"))
        .filter((pl.len().over(*UNIT, "file", "size") == pl.col("repeat").max()).over(*UNIT, "file"))
        .sort(*sample, "size")
        .with_columns(pl.col("size", "count").shift().over(sample).name.prefix("smaller_"))
        .filter(pl.col("count") > pl.col("smaller_count") * (1 + 1e-9))
        .select(*UNIT, *ROW, evidence=two_counts.map_elements(_describe, pl.String))
    )


def _factor_to_per_ml(unit: str) -> float | None:
    try:
        factor, _ = conversion(unit, "1/mL")
    except UnitError:
        return None
    return factor


def _describe(counts: _TwoCounts) -> str:
    return (
        f"the record has {figure(counts['count'], 6)} per mL over {counts['size']} µm and only "
        f"{figure(counts['smaller_count'], 6)} over {counts['smaller_size']} µm"
    )
