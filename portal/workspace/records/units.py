"""What the records say about each serial, apart from its readings."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.model.frames import compact, is_repeated, with_looked_up
from portal.model.statuses import RecordSource
from portal.model.tables import GENEALOGY, LOT, UNIT
from portal.workspace.records.time_order import LATEST_POSSIBLE_TIME


def recorded_units(records: pl.DataFrame) -> pl.DataFrame:
    """One row per unit, in no fixed order: whether it was shipped, its genealogy, and its first record."""
    current = records.filter(~col("superseded"))
    # A genealogy that is stated once for the whole lot applies to each of its plates.
    lot_genealogy = (
        current.filter(col("serial").is_null())
        .group_by(LOT)
        .agg(pl.when(col(n).drop_nulls().n_unique() == 1).then(col(n).max()).alias(f"lot_{n}") for n in GENEALOGY)
    )
    units = _one_row_each(current.drop_nulls("serial"))
    units = with_looked_up(with_looked_up(units, lot_genealogy, LOT), _shipped(current), UNIT)
    units = units.select(
        *UNIT,
        (col("shipped").fill_null(True) | col("retested")),
        *(pl.coalesce(name, f"lot_{name}") for name in GENEALOGY),
        "tested_at",
        "file",
        "sheet",
        "row",
    )
    return compact(units)


def _one_row_each(records: pl.DataFrame) -> pl.DataFrame:
    """Most units have one record, so only the others are sorted and merged."""
    is_retest = col("source") == RecordSource.BUYER
    records = records.with_columns(retested=is_retest, is_repeated=is_repeated(records.select(UNIT)))
    merged = (
        records.filter("is_repeated")
        .sort("tested_at", "file", "record", maintain_order=True)
        .group_by(UNIT)
        .agg(
            col(GENEALOGY).last(ignore_nulls=True),
            col("file", "sheet", "row").first(),
            col("tested_at").min(),
            col("retested").any(),
        )
    )
    return pl.concat([records.filter(~col("is_repeated")).select(merged.columns), merged])


def _shipped(records: pl.DataFrame) -> pl.DataFrame:
    """Whether each unit was shipped, according to its latest record.

    If its records disagree and have no order, it counts as shipped, so that it is judged.
    """
    stating = records.drop_nulls(["serial", "shipped"])
    by_time = col("tested_at").max().over(UNIT) > LATEST_POSSIBLE_TIME
    by_number = col("stated_attempt") < col("stated_attempt").max().over(*UNIT, "file")
    by_row = col("in_order") & col("tested_at").is_null() & (col("record") < col("record").max().over(*UNIT, "file"))
    has_later_record = (by_time | by_number | by_row).fill_null(False)
    return stating.filter(~has_later_record).group_by(UNIT).agg(col("shipped").any())
