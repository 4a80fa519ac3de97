"""The counts of each lot: its units by status, its burn-in results, and a digest of its readings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl
from polars import col

from portal.model import gpu_summary, tables
from portal.model.statuses import Status
from portal.model.tables import LOT
from portal.verdict.digests import OF_NO_READINGS, lot_digests
from portal.workspace.disk.cache import Cache

if TYPE_CHECKING:  # `portal burnin` counts lots too, and starts faster without this import
    from portal.conform.judge import Conformance

_FROM_RECEIPTS = ("part", "revision", "quantity", "received")
_FROM_VERDICT = (
    "verdict",
    "factory_verdict",
    "reasons",
    "critical_failure",
    "evidence_missing",
    "critical_evidence_missing",
)


def burnin_by_lot(gpus: pl.DataFrame) -> pl.DataFrame:
    return (
        gpus.filter("latest", col("plate_lot").is_not_null())
        .group_by("supplier", lot="plate_lot")
        .agg(
            burnin_measured=gpu_summary.MEASURED,
            burnin_unmeasured=pl.len() - gpu_summary.MEASURED,
            burnin_flagged=col("flagged").sum(),
            burnin_median_mk_per_w=gpu_summary.MEDIAN,
            burnin_measure=gpu_summary.MEASURE,
        )
        .sort(LOT)
    )


def tally(
    delivered: pl.DataFrame, conformance: Conformance, gpus: pl.DataFrame, came_back: pl.DataFrame, cache: Cache
) -> pl.DataFrame:
    """LOTS without their verdicts, in order of receipt. They include lots that are known only from burn-in."""
    shipped = col("shipped")
    status = col("status")
    counts = conformance.units.group_by(LOT).agg(
        passed=(shipped & (status == Status.PASS)).sum(),
        failed=(shipped & (status == Status.FAIL)).sum(),
        incomplete=(shipped & (status == Status.INCOMPLETE)).sum(),
        first_pass_yield=col("first_pass").mean(),
    )
    burnin = burnin_by_lot(gpus)
    # A mounted plate has no supplier if several suppliers use its lot number. That does not make a new lot.
    unowned = col("supplier").is_null() & col("lot").is_in(delivered["lot"].drop_nulls().implode())
    mounted_only = burnin.filter(~unowned).select(LOT).join(delivered, on=LOT, how="anti", nulls_equal=True)
    mounted_only = mounted_only.with_columns(sent_ahead=False)
    lots = tables.stacked([delivered, mounted_only], tables.DELIVERED, blank=_FROM_RECEIPTS)
    digests = lot_digests(conformance.attempts, conformance.units, cache)
    for figures in (counts, burnin, came_back, digests):
        lots = lots.join(figures, on=LOT, how="left", nulls_equal=True)
    whole_numbers = col("passed", "failed", "incomplete", "burnin_measured", "burnin_unmeasured", "burnin_flagged")
    lots = lots.with_columns(whole_numbers.cast(pl.Int64).fill_null(0), col("came_back").fill_null(0))
    missing = (col("quantity") - pl.sum_horizontal("passed", "failed", "incomplete", "came_back")).clip(0).fill_null(0)
    lots = lots.with_columns(col("digest").fill_null(OF_NO_READINGS), missing=missing)
    return tables.shaped(lots, tables.LOTS, blank=_FROM_VERDICT).sort("received", *LOT, nulls_last=True)
