"""Puts a reading and its test conditions into one record, for tables in which a row is not exactly one record."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.model.config.spec import PARTICLE_COLUMNS
from portal.model.tables import TIME, Schema
from portal.read.layout.names import Conditions

_TEST_COLUMNS: Schema = {"lot": pl.String, "serial": pl.String, "tested_at": TIME, "location": pl.String}


def split_records_by_point(
    records: pl.DataFrame, readings: pl.DataFrame, conditions: Conditions
) -> tuple[pl.DataFrame, ...]:
    """A record has one location, so a row with a column for each point becomes one record per point."""
    points = readings["point"].drop_nulls().unique(maintain_order=True).to_list()
    step = len(points) + 1
    point_number = col("point").replace_strict(points, range(1, step), default=0, return_dtype=pl.Int64)
    readings = readings.with_columns(source_row=col("at"), at=col("at") * step + point_number)
    located = readings.drop_nulls("point").select("source_row", "at", "point").unique(maintain_order=True)
    needed = {name for known in readings.drop_nulls("point")["known"].unique() for name in conditions.get(known, ())}
    copies = readings.filter(col("known").is_in(list(needed)), col("point").is_null())
    copies = copies.drop("at").join(located.drop("point"), on="source_row")
    row_location = col("location") if "location" in records.columns else pl.lit(None, pl.String)
    point_records = records.rename({"at": "source_row"}).join(located, on="source_row")
    point_records = point_records.with_columns(
        location=pl.concat_str(row_location, "point", separator=" ", ignore_nulls=True)
    )
    records = pl.concat(
        [records.with_columns(col("at") * step), point_records.drop("source_row", "point")], how="diagonal"
    )
    return records.sort("at"), pl.concat([readings, copies], how="diagonal").drop("source_row")


def join_conditions_to_readings(records: pl.DataFrame, readings: pl.DataFrame, conditions: Conditions) -> pl.DataFrame:
    """For a long table: gives each reading its test conditions, and puts three particle counts into one record."""
    present = set(readings["known"].unique())
    pairs = []
    for name, test_conditions in conditions.items():
        if name in present:
            pairs += [(name, condition) for condition in test_conditions if condition in present]
    if not pairs and present.isdisjoint(PARTICLE_COLUMNS):
        return readings
    keys = ["lot", "serial"]
    given = (
        name if name in records.columns else pl.lit(None, kind).alias(name) for name, kind in _TEST_COLUMNS.items()
    )
    tests = readings.join(records.select("at", *given), on="at", maintain_order="left")
    nth = pl.int_range(pl.len()).over(*keys, "location", "known")
    counts = col("known").is_in(PARTICLE_COLUMNS)
    together = pl.when(counts).then(col("at").min().over(*keys, "location", "nth", counts)).otherwise("at")
    tests = tests.with_columns(nth=nth).with_columns(at=together)
    copies = [
        _conditions_for(tests.filter(known=name), tests.filter(known=condition_name), keys)
        for name, condition_name in pairs
    ]
    return pl.concat(frame.select(readings.columns) for frame in (tests, *copies))


def _conditions_for(tests: pl.DataFrame, stated: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Copies each `stated` condition to the tests that it certainly belongs to.

    A test that gets no condition is not comparable.
    """
    unmatched = tests.join(stated, on="at", how="anti")
    stated = stated.join(tests, on="at", how="anti")
    found = [stated.clear()]
    day = col("tested_at").dt.date().alias("day")
    for same in (["tested_at", "location"], ["tested_at"], ["day"]):  # from the closest match to the loosest
        on = [*keys, *same]
        numbering = {"nth_row": pl.int_range(pl.len()).over(on), "rows": pl.len().over(on)}
        numbered_tests = unmatched.with_columns(day).with_columns(**numbering).select("at", *on, *numbering)
        offered = stated.with_columns(day).with_columns(**numbering).drop("at")
        # Either there are as many conditions as tests, and they pair up in order, or all conditions are equal.
        paired = numbered_tests.join(offered, on=[*on, *numbering], nulls_equal=True)
        all_equal = offered.filter(pl.struct("text", "unit").n_unique().over(on) == 1, col("nth_row") == 0)
        shared = numbered_tests.select("at", *on).join(all_equal, on=on, nulls_equal=True)
        matched = pl.concat([paired, shared], how="diagonal").unique("at", keep="first", maintain_order=True)
        found.append(matched.select(stated.columns))
        unmatched = unmatched.join(matched, on="at", how="anti")
        if unmatched.is_empty():
            break
    return pl.concat(found)
