"""What each received lot adds to its supplier's figures."""

from __future__ import annotations

import polars as pl

from portal.conform.judge import Conformance
from portal.model import tables
from portal.model.complaints import Mark
from portal.model.findings import Cause
from portal.model.reasons import ReasonCode
from portal.model.receipts import ReceiptKind
from portal.model.statuses import Per, Verdict
from portal.model.tables import LOT, UNIT
from portal.score.counting import with_counts
from portal.score.defects import NOT_STRUCK
from portal.score.results.defects import DefectBasis
from portal.workspace.contents import Workspace

LOT_FIGURES: tables.Schema = {
    **dict.fromkeys((*LOT, "part", "revision", "verdict"), pl.String),
    "outcome": pl.String,  # the verdict as far as the supplier is responsible for it: see `with_outcomes`
    "reason": pl.String,  # the first one for a verdict other than accept
    "received": pl.Date,
    "quantity": pl.Int64,  # with replacements
    "new": pl.Int64,  # without replacements
    "judged": pl.Int64,  # units with a record that can be judged
    "defective": pl.Int64,  # those of them that failed a test
    "without_full_record": pl.Int64,  # units with no record or an incomplete one
    "failed_whole": pl.Boolean,
    "heat_unsettled": pl.Boolean,  # over the burn-in limit as a whole, and nobody knows yet whose fault that is
    "nonconforming": pl.Int64,
    "lacking_evidence": pl.Int64,  # further units whose own evidence, or their lot's, is missing
    "concession_relief": pl.Float64,  # what concessions take off in the score
    "charged": pl.Float64,  # nonconforming + lacking_evidence - concession_relief
    "warm": pl.Int64,  # above their peers by the supplier's fault, and within the spec
    "unmeasured_hot": pl.Int64,  # the unmounted units of a lot that is too hot as a whole
    "good": pl.Int64,  # includes those that were replaced by good ones
    "replaced_by_good": pl.Int64,  # those that were replaced by good ones
    "first_pass": pl.Int64,
    "first_tested": pl.Int64,
    **dict.fromkeys(("critical_failure", "has_critical_gap", "disputed"), pl.Boolean),
    "specified": pl.Boolean,  # false where the buyer has no spec to judge it by: it then counts for nothing
}
_OF_EVERY_LOT = [*LOT, "part", "revision", "verdict", "reason", "received", "quantity"]


def bought_lots(workspace: Workspace, lots: pl.DataFrame) -> pl.DataFrame:
    """The lots that were received, except those of samples only, with `new`, `replaced` and the terms of their spec."""
    quantity = pl.col("quantity")
    kinds = (
        workspace.receipts.drop_nulls("received")
        .group_by(LOT)
        .agg(
            replaced=quantity.filter(kind=ReceiptKind.REPLACEMENT).sum(),
            samples=quantity.filter(kind=ReceiptKind.SAMPLE).sum(),
        )
    )
    terms = pl.DataFrame(
        [
            (*key, spec.accept_number, any(wanted.per == Per.UNIT for wanted in spec.characteristics.values()))
            for key, spec in workspace.specs.items()
        ],
        {"part": pl.String, "revision": pl.String, "allowed": pl.Int64, "every_unit": pl.Boolean},
        orient="row",
    )
    first_reason = pl.col("reasons").list.first().struct.field("message")
    return (
        # Where a receipt's quantity was not understood, the lot is as large as its records.
        lots.with_columns(quantity.fill_null(pl.sum_horizontal("passed", "failed", "incomplete")))
        .drop_nulls([*LOT, "received"])
        .join(kinds, on=LOT)
        .filter(pl.col("samples") < quantity)
        .join(terms, on=["part", "revision"], how="left")
        .with_columns(
            pl.col("passed", "failed", "incomplete", "missing").fill_null(0),
            new=quantity - pl.col("replaced"),
            specified=pl.col("allowed").is_not_null(),
            reason=pl.when(pl.col("verdict") != Verdict.ACCEPT).then(first_reason),
            codes=pl.col("reasons").list.eval(pl.element().struct.field("code")),
        )
    )


def with_first_pass(lots: pl.DataFrame, conformance: Conformance, defects: pl.DataFrame) -> pl.DataFrame:
    """A unit whose only failed readings were struck passed the first time."""
    struck = defects.filter(mark=Mark.STRUCK)
    own_failures = conformance.checks.filter("failed_once").join(struck, on=[*UNIT, "characteristic"], how="anti")
    cleared = struck.unique(UNIT).drop_nulls("serial").join(own_failures, on=UNIT, how="anti")
    first = pl.col("first_pass")
    lots = with_counts(lots, conformance.units, first_pass=first.sum(), first_tested=first.count())
    lots = with_counts(lots, cleared, cleared=pl.len())
    return lots.with_columns(first_pass=pl.min_horizontal(first + pl.col("cleared"), "first_tested"))


def with_outcomes(
    lots: pl.DataFrame, defects: pl.DataFrame, blamed: pl.DataFrame, excused: pl.DataFrame
) -> pl.DataFrame:
    """A past rejection stays unless it is struck. Heat holds a lot only if it may be the supplier's fault."""
    not_struck = defects.filter(NOT_STRUCK)
    of_unit = pl.col("serial").filter(pl.col("per").ne_missing(Per.SAMPLE)).drop_nulls()
    lots = with_counts(
        lots,
        not_struck,
        failed_units=of_unit.n_unique(),
        past_defects=(pl.col("basis") != DefectBasis.FAILS_TODAY).sum(),
    )
    lots = with_counts(lots, defects, struck=(~NOT_STRUCK).sum(), readings_disputed=pl.col("disputed").sum())
    findings = blamed.filter("current", pl.col("cause") != Cause.DESIGN).rename({"plate_lot": "lot"})
    lots = with_counts(lots, findings, findings=pl.len(), findings_disputed=(pl.col("mark") == Mark.DISPUTED).sum())
    lots = with_counts(lots, excused, excuses=pl.len())

    over_limit = pl.col("codes").list.contains(ReasonCode.BURNIN_MEDIAN_HIGH)
    heat_unsettled = over_limit & ~pl.col("too_hot") & (pl.col("findings") + pl.col("excuses") == 0)
    breach = pl.col("failed_by_test") | (pl.col("criticals") > 0) | (pl.col("failed_units") > pl.col("allowed"))
    rejected_today = (pl.col("verdict") == Verdict.REJECT) & (breach | (pl.col("struck") == 0))
    rejected_before = breach & (pl.col("past_defects") > 0)
    stays_held = (
        pl.col("has_gap")
        | pl.col("too_hot")
        | heat_unsettled
        | (pl.col("findings") > 0)
        | pl.col("codes").list.contains(ReasonCode.CPK_LOW)
        # Such a lot is not accepted, whoever made the mistake. A hold alone costs the supplier no points.
        | pl.col("codes").list.contains(ReasonCode.EVIDENCE_UNCLEAR)
    )
    outcome = (
        pl.when(rejected_today | rejected_before)
        .then(pl.lit(Verdict.REJECT))
        .when(stays_held & (pl.col("verdict") != Verdict.ACCEPT))
        .then(pl.lit(Verdict.HOLD))
        .otherwise(pl.lit(Verdict.ACCEPT))
    )
    disputes = pl.sum_horizontal("readings_disputed", "findings_disputed", "escapes_disputed")
    return lots.with_columns(outcome=outcome, heat_unsettled=heat_unsettled, disputed=disputes > 0)


def lot_figures(judged: pl.DataFrame, bought: pl.DataFrame) -> pl.DataFrame:
    """LOT_FIGURES in order of receipt. A lot with no spec is listed, and counts for nothing."""
    blank = tables.empty(LOT_FIGURES)
    unjudged = pl.concat([blank, bought.filter(~pl.col("specified")).select(_OF_EVERY_LOT)], how="diagonal")
    unjudged = unjudged.with_columns(pl.col(pl.Int64, pl.Float64).fill_null(0), pl.col(pl.Boolean).fill_null(False))
    judged = judged.select(pl.col(name).cast(kind) for name, kind in LOT_FIGURES.items())
    return pl.concat([judged, unjudged]).sort("received", *LOT)
