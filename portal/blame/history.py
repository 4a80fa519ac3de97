"""Which plate sat where, and when."""

from __future__ import annotations

import polars as pl
from polars import col

_PLACE = ("host", "slot")
_PLATE = ("supplier", "plate_serial")


def mountings(inventory: pl.DataFrame) -> pl.DataFrame:
    """The inventory in order of time, with `change` (installed, reseated, swapped or moved) and `current`.

    A mounting is over once its slot has a later one, or its plate was mounted elsewhere on a later day.
    """
    serial = col("plate_serial")
    first_here = pl.int_range(pl.len()).over(_PLACE) == 0
    same_plate = pl.all_horizontal(col(n).eq_missing(col(n).shift()).over(_PLACE) for n in (*_PLATE, "plate_lot"))
    when = col("installed_at").dt.epoch().fill_null(0)
    return inventory.sort("installed_at", maintain_order=True).with_columns(
        change=pl.when(~first_here & same_plate)
        .then(pl.lit("reseated"))
        .when(serial.is_not_null() & (when > when.min().over(_PLATE)))
        .then(pl.lit("moved"))
        .when(first_here)
        .then(pl.lit("installed"))
        .otherwise(pl.lit("swapped")),
        current=pl.struct(_PLACE).is_last_distinct() & (serial.is_null() | (when == when.max().over(_PLATE))),
    )
