"""Counts each lot's nonconforming units, each unit once, and what the score charges for them."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from portal.ledger.complaint import Complaint
from portal.ledger.state import Ledger
from portal.model.complaints import ComplaintOutcome, ComplaintSeverity, LineStatus, Mark
from portal.model.statuses import Per
from portal.model.tables import LOT, UNIT
from portal.score.counting import with_counts
from portal.score.defects import NOT_STRUCK
from portal.score.results.defects import DefectBasis, EscapeStage

_FAILS_TODAY = pl.col("basis") == DefectBasis.FAILS_TODAY


def with_nonconforming(
    lots: pl.DataFrame,
    defects: pl.DataFrame,
    escapes: pl.DataFrame,
    samples: pl.DataFrame,
    too_hot: pl.DataFrame,
    unclear: pl.DataFrame,
    ledger: Ledger,
) -> pl.DataFrame:
    """Adds `nonconforming`, `lacking_evidence`, `conceded`, `warm`, `failed_whole` and `critical_failure`."""
    defects = _with_excuses(defects, lots, ledger)
    not_struck = defects.filter(NOT_STRUCK)
    upheld = [complaint for complaint in ledger.complaints if complaint.outcome == ComplaintOutcome.UPHELD]
    seen = _seen_on_inspection(upheld)
    charged = escapes.filter("charged")

    named = pl.concat([not_struck.select(*UNIT, "excused"), charged.select(*UNIT, excused=False)])
    named = pl.concat([named, seen.select(*UNIT, excused=False)]).drop_nulls("serial")
    named = named.group_by(UNIT).agg(pl.col("excused").all())
    lots = with_counts(lots, named, named=pl.len(), conceded=pl.col("excused").sum())
    unclear_units = unclear.filter("against_supplier").drop_nulls("serial").unique(UNIT)
    lots = with_counts(lots, unclear_units.join(named, on=UNIT, how="anti"), unclear_units=pl.len())
    lots = _with_escapes(lots, escapes, named, too_hot)
    lots = _with_lot_failures(lots, defects, samples)
    lots = with_counts(lots, seen, seen_unnamed=pl.col("units").filter(pl.col("serial").is_null()).sum())
    lots = with_counts(lots, not_struck, criticals=pl.col("critical").sum())
    lots = with_counts(lots, _critical_complaints(upheld), critical_complaints=pl.len())

    single_units = pl.sum_horizontal("named", "escapes_unnamed", "seen_unnamed", "pieces_unnamed", "unmeasured_hot")
    single_units = pl.min_horizontal(single_units, "quantity")
    # A lot that came again under the same serials is counted once.
    size = pl.when(pl.col("new") > 0).then("new").otherwise("quantity")
    nonconforming = pl.when("failed_by_test").then(pl.max_horizontal(size, single_units)).otherwise(single_units)
    rest = pl.col("quantity") - nonconforming
    own_gaps = pl.min_horizontal(pl.col("without_full_record") + pl.col("unclear_units"), rest)
    unexcused = single_units - pl.col("conceded")
    # A concession earns nothing while the lot's own test is missing: that test might have failed.
    conceded = (
        pl.when(pl.col("has_lot_gap") | (pl.col("lot_failures_unexcused") > 0))
        .then(0)
        .when("failed_by_test")
        .then((nonconforming - unexcused - pl.col("without_full_record")).clip(0))
        .otherwise("conceded")
    )
    return lots.with_columns(
        nonconforming=nonconforming,
        lacking_evidence=pl.when("has_lot_gap").then(rest).otherwise(own_gaps),
        conceded=conceded,
        failed_whole=pl.col("failed_by_test") | pl.col("too_hot"),
        critical_failure=pl.col("criticals") + pl.col("critical_complaints") > 0,
    )


def _with_excuses(defects: pl.DataFrame, lots: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """A concession for a quantity excuses nothing after a gap in the records: unrecorded units may have used it up."""
    limited = [decision for decision in ledger.decisions if decision.quantity is not None]
    gap = pl.col("has_gap")
    gaps = lots.sort("received", "lot").select(*LOT, gap=gap, gap_before=(gap.cum_sum() > 0).over("supplier"))
    for_this_lot = pl.col("decision").is_in([decision.number for decision in limited])
    in_advance = pl.col("decision").is_in([decision.number for decision in limited if decision.lot is None])
    used_up = (for_this_lot & pl.col("gap")) | (in_advance & pl.col("gap_before"))
    return defects.join(gaps, on=LOT).with_columns(excused=pl.col("mark").eq_missing(Mark.CONCEDED) & ~used_up)


def _with_escapes(
    lots: pl.DataFrame, escapes: pl.DataFrame, named: pl.DataFrame, too_hot: pl.DataFrame
) -> pl.DataFrame:
    charged = pl.col("charged")
    lots = with_counts(
        lots,
        escapes,
        escapes_unnamed=(charged & pl.col("serial").is_null()).sum(),
        hot=(charged & (pl.col("stage") == EscapeStage.BURN_IN)).sum(),
        escapes_disputed=pl.col("disputed").sum(),
    )
    lots = with_counts(lots, escapes.filter(~charged).join(named, on=UNIT, how="anti"), warm=pl.len())
    lots = lots.join(too_hot, on=LOT, how="left", maintain_order="left")
    # Of a lot that is too hot as a whole, only units that were measured within the limit are known to be good.
    unmeasured = (pl.col("new") - pl.col("within_limit") - pl.col("hot")).clip(0)
    return lots.with_columns(pl.col("too_hot").fill_null(False), unmeasured_hot=unmeasured.fill_null(0))


def _with_lot_failures(lots: pl.DataFrame, defects: pl.DataFrame, samples: pl.DataFrame) -> pl.DataFrame:
    """A lot fails as a whole by a test of the whole lot, or by more failed pieces than its sampling plan accepts."""
    key = [*LOT, "characteristic"]
    no_serial = pl.col("serial").is_null()
    sampled = pl.col("per").eq_missing(Per.SAMPLE)
    of_whole_lot = defects.filter(NOT_STRUCK, no_serial, ~sampled).select(*LOT, "excused", today=_FAILS_TODAY)

    by_characteristic = (
        defects.filter(sampled)
        .group_by(key)
        .agg(
            named_today=(~no_serial & _FAILS_TODAY).sum(),
            named=(~no_serial & NOT_STRUCK).sum(),
            has_unnamed=(no_serial & NOT_STRUCK).any(),
            critical=pl.col("critical").any(),
            excused=pl.col("excused").filter(NOT_STRUCK).all(),
        )
    )
    # All failed pieces with no serial share one check, so the sample has their number.
    unnamed = pl.when("has_unnamed").then((pl.col("failed") - pl.col("named_today")).clip(1)).otherwise(0)
    pieces = samples.join(by_characteristic, on=key).with_columns(unnamed=unnamed)
    too_many = pl.col("named") + pl.col("unnamed") >= pl.col("reject")
    failed_samples = pieces.filter(too_many | (pl.col("critical") & pl.col("has_unnamed")))
    failed_samples = failed_samples.select(*LOT, "excused", today=pl.col("failed") > 0)

    lots = with_counts(lots, pieces, pieces_unnamed=pl.col("unnamed").sum())
    lots = with_counts(
        lots,
        pl.concat([of_whole_lot, failed_samples]),
        lot_failures=pl.len(),
        lot_failures_unexcused=(~pl.col("excused")).sum(),
        lot_failures_today=pl.col("today").sum(),
    )
    return lots.with_columns(failed_by_test=pl.col("lot_failures") > 0)


def _seen_on_inspection(upheld: Sequence[Complaint]) -> pl.DataFrame:
    """Units with a defect that has no reading, such as a bent barb. One row counts all those with no serial."""
    rows: list[tuple[str, str, str | None, int]] = []
    for complaint in upheld:
        request = complaint.request
        unnamed = max((request.quantity or 0) - len(request.units), 0)
        lines = [line for line in request.lines if line.status == LineStatus.SEEN]
        rows += [(complaint.supplier, line.lot, line.serial, 1) for line in lines if line.serial]
        if lines and unnamed:
            rows.append((complaint.supplier, lines[0].lot, None, unnamed))
    return pl.DataFrame(rows, {**dict.fromkeys(UNIT, pl.String), "units": pl.Int64}, orient="row")


def _critical_complaints(upheld: Sequence[Complaint]) -> pl.DataFrame:
    """A critical escape is left out: it caps the period in which it was found, and not that of the lot's receipt."""
    rows = []
    for complaint in upheld:
        request = complaint.request
        is_escape = request.findings or any(line.status == LineStatus.FIELD for line in request.lines)
        if request.severity == ComplaintSeverity.CRITICAL and not is_escape:
            rows += [(complaint.supplier, lot) for lot in complaint.lots]
    return pl.DataFrame(rows, dict.fromkeys(LOT, pl.String), orient="row")
