"""Where each plate was mounted and when, and what each remount achieved."""

from __future__ import annotations

from enum import StrEnum

import polars as pl
from polars import col

from portal.model.findings import BY_DESIGN, GpuState, Outcome
from portal.model.gpu_summary import GPU_FIGURE, GPU_MEASURE
from portal.model.tables import GPU_IS_MEASURED

_PLACE = ("host", "slot")
_PLATE = ("supplier", "plate_serial")
_RESULT = ("mk_per_w", "measure", "flagged")


class MountChange(StrEnum):
    """How a plate came to be in its position."""

    INSTALLED = "installed"
    RESEATED = "reseated"
    SWAPPED = "swapped"
    MOVED = "moved"
    REPLACED = "replaced"  # in `remounts` only: swapped or moved


def mountings(inventory: pl.DataFrame) -> pl.DataFrame:
    """The inventory in order of time, with `change`, a MountChange, and `current`.

    A mounting is no longer current once its slot has a later one, or its plate was mounted elsewhere on a later day.
    """
    serial = col("plate_serial")
    first_here = pl.int_range(pl.len()).over(_PLACE) == 0
    identity = (*_PLATE, "plate_lot")
    same_plate = pl.all_horizontal(col(name).eq_missing(col(name).shift()).over(_PLACE) for name in identity)
    when = col("installed_at").dt.epoch().fill_null(0)
    return inventory.sort("installed_at", maintain_order=True).with_columns(
        change=pl.when(~first_here & same_plate)
        .then(pl.lit(MountChange.RESEATED.value))
        .when(serial.is_not_null() & (when > when.min().over(_PLATE)))
        .then(pl.lit(MountChange.MOVED.value))
        .when(first_here)
        .then(pl.lit(MountChange.INSTALLED.value))
        .otherwise(pl.lit(MountChange.SWAPPED.value)),
        current=pl.struct(_PLACE).is_last_distinct() & (serial.is_null() | (when == when.max().over(_PLATE))),
    )


def remounts(inventory: pl.DataFrame, gpus: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """Each reseat or swap, the latest first, with the results before and after. It is listed under the old plate.

    `outcome` is an Outcome. A GPU was hot if it was flagged or in a finding: a bad TIM lot warms many GPUs, and flags
    only the warmest of them.
    """
    mounting = (*_PLACE, *_PLATE, "plate_lot", "installed_at")
    results = (
        gpus.filter(GPU_IS_MEASURED | col("flagged"))
        .sort("run_order")
        .with_columns(mk_per_w=GPU_FIGURE, measure=GPU_MEASURE)
        .group_by(mounting)
        .agg(col(_RESULT).first().name.suffix("_after"), col(_RESULT).last())
    )
    changes = (
        mountings(inventory.unique(mounting, keep="last", maintain_order=True))
        .join(results, on=mounting, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(
            col(*_PLATE, "plate_lot").shift().over(_PLACE),
            col(_RESULT).shift().over(_PLACE).name.suffix("_before"),
            is_last=pl.struct(_PLACE).is_last_distinct(),
        )
        .filter(~pl.struct(_PLACE).is_first_distinct())
        .join(_in_findings(findings), on=[*_PLACE, *_PLATE], how="left", nulls_equal=True, maintain_order="left")
    )
    was_hot = col("flagged_before") | col("cooled").is_not_null()
    # A finding describes the position as it is today, so it applies to the last change only.
    is_hot = col("flagged_after") | (col("is_last") & ~col("cooled")).fill_null(False)
    outcome = (
        pl.when(col("flagged_after").is_null())
        .then(pl.lit(Outcome.NOT_MEASURED.value))
        .when(is_hot & was_hot)
        .then(pl.lit(Outcome.STILL_HOT.value))
        .when(is_hot)
        .then(pl.lit(Outcome.NOW_HOT.value))
        .when(was_hot)
        .then(pl.lit(Outcome.CURED.value))
        .otherwise(pl.lit(Outcome.NORMAL.value))
    )
    return changes.select(
        *mounting,
        "mk_per_w_before",
        "measure_before",
        "mk_per_w_after",
        "measure_after",
        change=pl.when(col("change") == MountChange.RESEATED)
        .then("change")
        .otherwise(pl.lit(MountChange.REPLACED.value)),
        outcome=outcome,
    ).reverse()


def _in_findings(findings: pl.DataFrame) -> pl.DataFrame:
    """Each mounted plate that is in a finding of several GPUs, and whether its position has `cooled` since."""
    shared = findings.filter(col("gpus").list.len() > 1, ~col("cause").is_in(BY_DESIGN))
    gpus = shared.select("gpus").explode("gpus", empty_as_null=False).unnest("gpus")
    return gpus.group_by(*_PLACE, *_PLATE).agg(cooled=(col("state") == GpuState.COOL).all())
