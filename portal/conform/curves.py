"""Gives each reading its test point: as its location on a curve, or else as a condition of its test."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.conform.columns import in_unit
from portal.conform.limits import ROUNDING_TOLERANCE
from portal.model.config.spec import Curve
from portal.model.tables import RECORD, UNIT
from portal.model.units import pretty
from portal.read.layout.curve_points import find_test_point


def at_curve_points(cells: pl.DataFrame, curve: Curve, readings: pl.DataFrame) -> pl.DataFrame:
    """The test point comes from the reading's header or location, else from the `over` column of its record.

    A reading whose test point is not stated gets no location, and so cannot be judged.
    """
    cells = cells.with_columns(place=pl.concat_str("location", "point", separator=" ", ignore_nulls=True))
    found = {place: stated for place in cells["place"].unique() if (stated := find_test_point(place, curve.unit))}
    values = {place: point.value for place, point in found.items()}
    remaining_texts = {place: point.rest for place, point in found.items()}
    cells = cells.join(_stated_points(readings, curve), on=RECORD, how="left", maintain_order="left").with_columns(
        over=col("place").replace_strict(values, default=None, return_dtype=pl.Float64).fill_null(col("stated")),
        # Two channels of one plate at the same flow are two readings. Neither is a retest of the other.
        point=col("place").replace(remaining_texts).replace("", None),
    )
    names = []
    for point in curve.points:
        is_at_point = (col("over") - point.at).abs() <= curve.reach(point) * (1 + ROUNDING_TOLERANCE)
        names.append(pl.when(is_at_point).then(pl.lit(curve.name_of(point))))
    cells = cells.with_columns(location=pl.coalesce(names))
    # A reading between the points has no limit. It is kept only to explain why a point has no reading.
    is_between_points = col("location").is_null() & col("over").is_not_null()
    points_with_readings = col("location").filter(~col("superseded")).drop_nulls()
    cells = cells.filter(
        ~is_between_points | (points_with_readings.n_unique().over(*UNIT, "source") < len(curve.points))
    )
    actual_point = pl.format("{} {}", col("over").round_sig_figs(4), pl.lit(pretty(curve.unit)))
    return cells.with_columns(col("location").fill_null(actual_point)).drop("place", "stated", "over")


def conditions_from_headers(cells: pl.DataFrame, unit: str, stated: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Moves a test point such as "1.5 LPM" from each cell's location to `stated`, the readings of that condition."""
    locations = cells["location"].drop_nulls().unique()
    found = {location: point for location in locations if (point := find_test_point(location, unit))}
    if not found:
        return cells, stated
    from_headers = cells.filter(col("location").is_in(list(found))).select(
        *RECORD,
        text=col("location").replace_strict({location: point.written for location, point in found.items()}),
        value=col("location").replace_strict({location: point.value for location, point in found.items()}),
        unit=pl.lit(unit),
    )
    remaining_texts = {location: point.rest or None for location, point in found.items()}
    cells = cells.with_columns(col("location").replace(remaining_texts))
    return cells, pl.concat([stated, from_headers], how="diagonal")


def _stated_points(readings: pl.DataFrame, curve: Curve) -> pl.DataFrame:
    """For each record, the value of its `over` column, if there is just one."""
    stated = in_unit(readings.filter(name=curve.over), curve.unit)
    stated = stated.filter(col("flaw").is_null(), col("bound").is_null()).drop_nulls("value")
    return stated.group_by(RECORD).agg(stated=pl.when(col("value").n_unique() == 1).then(col("value").first()))
