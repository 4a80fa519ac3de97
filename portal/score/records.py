"""How many units of each lot have evidence, and how many of those failed a test."""

from __future__ import annotations

import polars as pl

from portal.conform.judge import Conformance
from portal.ledger.marks import chargeable_checks
from portal.ledger.state import Ledger
from portal.model.reasons import ReasonCode
from portal.model.statuses import Per, RecordSource, Status
from portal.model.tables import UNIT
from portal.score.counting import with_counts
from portal.score.defects import NOT_STRUCK


def owed_readings(checks: pl.DataFrame, lots: pl.DataFrame, ledger: Ledger, certified: pl.DataFrame) -> pl.DataFrame:
    """The incomplete checks that count against the supplier: its own, not struck and not covered by a certificate."""
    incomplete = checks.filter(status=Status.INCOMPLETE, source=RecordSource.FACTORY)
    return chargeable_checks(ledger, lots, incomplete).join(certified, on=UNIT, how="anti")


def with_records(
    lots: pl.DataFrame, conformance: Conformance, defects: pl.DataFrame, owed: pl.DataFrame, certified: pl.DataFrame
) -> pl.DataFrame:
    """Adds the counts `defective`, `judged` and `without_full_record` (see LOT_FIGURES), and two flags.

    `has_lot_gap` means that evidence for the whole lot is missing, and `has_gap` that any evidence is.
    `owed` comes from `owed_readings`, and `certified` holds the rows of MATERIAL that a certificate covers.
    """
    shipped = conformance.units.filter("shipped").select(*UNIT, "status")
    failed = defects.filter(NOT_STRUCK).drop_nulls("serial").unique(UNIT).join(shipped, on=UNIT, how="left")
    status = pl.col("status")
    lots = with_counts(
        lots,
        failed,
        defective=pl.len(),
        now_passing=(status == Status.PASS).sum(),
        record_removed=status.null_count(),
    )
    # A unit whose failure was struck, or whose gap was struck or certified, needs nothing more.
    incomplete = owed.drop_nulls("serial").unique(UNIT).join(failed, on=UNIT, how="anti")
    lots = with_counts(lots, incomplete, incomplete_owed=pl.len())
    lots = with_counts(lots, owed.filter(pl.col("serial").is_null(), pl.col("per") != Per.SAMPLE), lot_gaps=pl.len())
    no_record = certified.join(shipped, on=UNIT, how="anti")
    lots = with_counts(lots, no_record, certified_unrecorded=pl.col("units").sum())
    lots = with_counts(lots, certified, certified_units=pl.col("units").sum())
    unclear = conformance.unclear.filter("against_supplier")
    lots = with_counts(lots, unclear, unclear=pl.len(), unclear_whole=pl.col("serial").null_count())

    judged = pl.sum_horizontal("passed", "failed", "incomplete", "record_removed") - pl.col("incomplete_owed")
    # A unit that went back to the factory and came again needs no second serial.
    delivered_again = pl.min_horizontal(pl.max_horizontal("now_passing", "came_back"), "replaced")
    # A known defect whose record was removed must not count as a missing record too.
    explained = pl.col("record_removed") + delivered_again - pl.col("came_back")
    # If the spec requires no test of every unit, a full sample and the lot's own tests cover the untested units.
    uncertified = pl.col("certified_units") < (pl.col("new") - pl.col("defective")).clip(1)
    short_sample = pl.col("codes").list.contains(ReasonCode.SAMPLE_SHORT) & uncertified
    all_owed = pl.col("every_unit") | short_sample | (pl.col("evidence_missing") & (judged == 0))
    unrecorded = (pl.col("missing") - explained - pl.col("certified_unrecorded")).clip(0)
    lots = lots.with_columns(
        delivered_again=delivered_again,
        unrecorded=pl.when(all_owed).then(unrecorded).otherwise(0),
        judged=pl.when(pl.col("replaced") > 0).then(pl.min_horizontal(judged, "new")).otherwise(judged),
        # What is missing here could have failed every unit of the lot.
        has_lot_gap=short_sample | ((pl.col("lot_gaps") > 0) & uncertified) | (pl.col("unclear_whole") > 0),
    )
    without_full_record = pl.col("unrecorded") + pl.col("incomplete_owed")
    has_gap = (without_full_record + pl.col("unclear") > 0) | pl.col("has_lot_gap")
    return lots.with_columns(without_full_record=without_full_record, has_gap=has_gap)


def with_critical_gaps(lots: pl.DataFrame, characteristics: pl.DataFrame, owed: pl.DataFrame) -> pl.DataFrame:
    """Adds `has_critical_gap`: evidence is missing for a critical characteristic."""
    lots = with_counts(lots, characteristics.filter("critical"), critical_specified=pl.len())
    lots = with_counts(lots, owed.filter("critical").drop_nulls("serial"), critical_owed=pl.len())
    # A unit with no record may have failed any critical characteristic, even one that is only sampled.
    unrecorded = (pl.col("unrecorded") > 0) & (pl.col("critical_specified") > 0)
    of_whole_lot = pl.col("critical_evidence_missing").fill_null(False) & (
        pl.col("has_lot_gap") | (pl.col("unclear") > 0)
    )
    return lots.with_columns(has_critical_gap=unrecorded | of_whole_lot | (pl.col("critical_owed") > 0))
