"""What each received lot adds to its supplier's account."""

from __future__ import annotations

import polars as pl

from portal.ledger.standing import finding_marks
from portal.model import tables
from portal.model.tables import LOT, UNIT
from portal.score.complaints import is_escape
from portal.score.defects import critical_characteristics, returned_units
from portal.score.evidence import Evidence

ACCOUNTS: tables.Schema = {
    **dict.fromkeys((*LOT, "part", "revision", "verdict"), pl.String),
    "reason": pl.String,  # the first one for a verdict other than accept
    "received": pl.Date,
    "quantity": pl.Int64,  # with replacements
    "new": pl.Int64,  # without
    "recorded": pl.Int64,  # units received that have a complete record
    "judged": pl.Int64,  # the PPM's denominator
    "defective": pl.Int64,
    "unproven": pl.Int64,  # units with no record or an incomplete one
    "good": pl.Int64,
    "first_pass": pl.Int64,
    "first_tested": pl.Int64,
    "relief": pl.Float64,  # what concessions take off `defective` in the score
    "charged": pl.Float64,  # defective + unproven - relief
    "credit": pl.Float64,  # 1 for a lot that the score takes as accepted; null for one that it does not count
    **dict.fromkeys(("critical_failure", "critical_unproven", "disputed"), pl.Boolean),
    "specified": pl.Boolean,  # false where the buyer has no spec to judge it by: it then counts for nothing
}


def lot_accounts(evidence: Evidence, defects: pl.DataFrame) -> pl.DataFrame:
    """ACCOUNTS, in order of receipt. Lots with no receipt, and lots of samples, have none."""
    counted = defects.filter(pl.col("mark").ne_missing("struck"))
    lots = _with_counts(_received(evidence), evidence, counted)
    lots = _with_concessions(lots, evidence, counted)
    lots = _with_critical_marks(_with_credit(_with_ledger_marks(lots, evidence), evidence, defects), evidence)
    bought, specified = lots.filter(pl.col("samples") < pl.col("quantity")), pl.col("allowed").is_not_null()
    unjudged = bought.filter(~specified).select(*LOT, "part", "revision", "verdict", "reason", "received", "quantity")
    blank = tables.shaped(unjudged, ACCOUNTS).with_columns(
        pl.col(pl.Int64, pl.Float64).exclude("credit").fill_null(0), pl.col(pl.Boolean).fill_null(False)
    )
    judged = bought.filter(specified).with_columns(specified=True)
    return tables.stacked([judged, blank], ACCOUNTS).sort("received", *LOT)


def less_escapes(lots: pl.DataFrame, escapes: pl.DataFrame, defects: pl.DataFrame) -> pl.DataFrame:
    """A unit that is charged as an escape was no good part, whenever that came out."""
    charged = escapes.filter("charged").join(defects, on=UNIT, how="anti")
    good = (pl.col("good") - pl.col("escaped")).clip(0)
    return _joined(lots, charged, escaped=pl.len()).with_columns(good=good).drop("escaped")


def _received(evidence: Evidence) -> pl.DataFrame:
    kinds = (
        evidence.workspace.receipts.drop_nulls("received")
        .group_by(LOT)
        .agg(
            replaced=pl.col("quantity").filter(kind="replacement").sum(),
            samples=pl.col("quantity").filter(kind="sample").sum(),
        )
    )
    terms = pl.DataFrame(
        [
            (*key, spec.accept_number, any(wanted.per == "unit" for wanted in spec.characteristics.values()))
            for key, spec in evidence.workspace.specs.items()
        ],
        {"part": pl.String, "revision": pl.String, "allowed": pl.Int64, "every_unit": pl.Boolean},
        orient="row",
    )
    return (
        evidence.lots.drop_nulls([*LOT, "quantity", "received"])
        .join(kinds, on=LOT)
        .join(terms, on=["part", "revision"], how="left")
        .with_columns(pl.col("passed", "failed", "incomplete", "missing").fill_null(0))
        .with_columns(
            new=pl.col("quantity") - pl.col("replaced"),
            reason=pl.when(pl.col("verdict") != "accept").then(pl.col("reasons").list.first().struct.field("message")),
        )
    )


def _joined(lots: pl.DataFrame, rows: pl.DataFrame, **counts: pl.Expr) -> pl.DataFrame:
    """`lots` with counts over their `rows`; 0 where a lot has none."""
    totals = rows.group_by(LOT).agg(**{name: count.cast(pl.Int64) for name, count in counts.items()})
    return lots.join(totals, on=LOT, how="left", maintain_order="left").with_columns(pl.col(*counts).fill_null(0))


def _with_counts(lots: pl.DataFrame, evidence: Evidence, defects: pl.DataFrame) -> pl.DataFrame:
    shipped = evidence.units.filter("shipped").select(*UNIT, "status")
    units = defects.drop_nulls("serial").unique(UNIT).join(shipped, on=UNIT, how="left")
    status = pl.col("status")
    lots = _joined(
        lots,
        units,
        defective=pl.len(),
        mended=(status == "pass").sum(),
        blurred=(status == "incomplete").sum(),
        vanished=status.null_count(),
    )
    lots = _joined(lots, defects, lot_failures=pl.col("serial").null_count(), criticals=pl.col("critical").sum())
    first = pl.col("first_pass")
    lots = _joined(lots, evidence.units, first_pass=first.sum(), first_tested=first.count())
    lots = _joined(lots, returned_units(evidence), returned=pl.len())
    # A unit that went back to the factory and came again needs no second serial.
    again = pl.min_horizontal(pl.max_horizontal("mended", "returned"), "replaced")
    # A known defect whose record has gone is counted once.
    explained = pl.col("vanished") + again
    judged = pl.sum_horizontal("passed", "failed", "blurred", "vanished")
    # Where the spec asks nothing of every unit, a full sample and the lot's own tests speak for those not tested.
    reasons = pl.col("reasons").list.eval(pl.element().struct.field("code"))
    owed = pl.col("every_unit") | reasons.list.contains("sample-short") | (pl.col("evidence_missing") & (judged == 0))
    lots = lots.with_columns(
        unexplained=pl.when(owed).then((pl.col("missing") - explained).clip(0)).otherwise(0),
        recorded=pl.min_horizontal(pl.col("passed") + pl.col("failed") + again, "quantity"),
        judged=pl.when(pl.col("replaced") > 0).then(pl.min_horizontal(judged, "new")).otherwise(judged),
    ).with_columns(unproven=pl.col("unexplained") + pl.col("incomplete") - pl.col("blurred"))
    good = (pl.col("new") - pl.col("defective") - pl.col("unproven")).clip(0)
    # Were a lot with no certificate good, to hide a failed one would lower the price per good part.
    certified = (pl.col("lot_failures") == 0) & ~reasons.list.contains("lot-test-incomplete")
    return lots.with_columns(good=pl.when(certified).then(good).otherwise(0))


def _with_concessions(lots: pl.DataFrame, evidence: Evidence, defects: pl.DataFrame) -> pl.DataFrame:
    """A concession for a quantity earns nothing after a gap in the records: the hidden units may have used it up."""
    limited = [decision for decision in evidence.ledger.decisions if decision.quantity is not None]
    gaps = lots.sort("received", "lot").select(
        *LOT, gap=pl.col("unproven") > 0, gap_before=(pl.col("unproven").cum_sum() > 0).over("supplier")
    )
    used_up = (pl.col("decision").is_in([d.number for d in limited]) & pl.col("gap")) | (
        pl.col("decision").is_in([d.number for d in limited if d.lot is None]) & pl.col("gap_before")
    )
    units = (
        defects.join(gaps, on=LOT)
        .group_by(UNIT)
        .agg(excused=(pl.col("mark").eq_missing("conceded") & ~used_up).all(), critical=pl.col("critical").any())
    )
    excused, of_unit = pl.col("excused"), pl.col("serial").is_not_null()
    lots = _joined(
        lots,
        units,
        conceded=(excused & of_unit).sum(),
        unexcused_rejects=(~excused & (pl.col("critical") | ~of_unit)).sum(),
    )
    relief = pl.col("conceded") * evidence.workspace.settings.scoring.concession_relief
    charged = pl.min_horizontal(pl.col("defective") + pl.col("unproven") - relief, "quantity")
    return lots.with_columns(relief=relief, charged=charged)


def _with_ledger_marks(lots: pl.DataFrame, evidence: Evidence) -> pl.DataFrame:
    upheld = [complaint for complaint in evidence.ledger.complaints if complaint.outcome == "upheld"]
    # A critical escape caps the period in which it was found, and not that of the lot's receipt.
    grave = [c for c in upheld if c.request.severity == "critical" and not is_escape(c)]
    disputed_findings = {key for key, mark in finding_marks(evidence.ledger).items() if mark == "disputed"}
    in_dispute = [
        (lot["supplier"], lot["lot"])
        for finding, concerned in evidence.findings.select("id", "lots").iter_rows()
        for lot in concerned or ()
        if (lot["supplier"], finding) in disputed_findings
    ]
    for name, keys in {
        "upheld": [(c.supplier, lot) for c in upheld for lot in c.lots],
        "grave": [(c.supplier, lot) for c in grave for lot in c.lots],
        "findings_disputed": in_dispute,
    }.items():
        lots = _joined(lots, pl.DataFrame(keys, dict.fromkeys(LOT, pl.String), orient="row"), **{name: pl.len()})
    return lots


def _with_credit(lots: pl.DataFrame, evidence: Evidence, defects: pl.DataFrame) -> pl.DataFrame:
    """Burn-in has no say here, so a lot that a statistical finding holds loses nothing."""
    lots = _joined(
        lots,
        defects,
        erased=(pl.col("basis") != "record").sum(),
        struck=(pl.col("mark") == "struck").sum(),
        readings_disputed=pl.col("disputed").sum(),
    )
    breach = (pl.col("defective") > pl.col("allowed")) | (pl.col("lot_failures") + pl.col("criticals") > 0)
    complete = (pl.col("unproven") == 0) & ~pl.col("evidence_missing").fill_null(False)
    # With the supplier's evidence complete, a lot is held only for a file of the buyer's own.
    accepted = pl.col("factory_verdict") != "reject"
    conceded = (pl.col("defective") - pl.col("conceded") <= pl.col("allowed")) & (pl.col("unexcused_rejects") == 0)
    credit = (
        pl.when((pl.col("upheld") > 0) | ~complete | (breach & (pl.col("erased") > 0)))
        .then(0.0)
        .when(accepted | ((pl.col("struck") > 0) & ~breach))
        .then(1.0)
        .when(breach & conceded)
        .then(evidence.workspace.settings.scoring.concession_relief)
        .otherwise(0.0)
    )
    # A replacement can lose points and never earns any.
    return lots.with_columns(
        credit=pl.when(pl.col("new") > 0).then(credit).when(credit < 1).then(0.0),
        disputed=pl.col("readings_disputed") + pl.col("findings_disputed") > 0,
    )


def _with_critical_marks(lots: pl.DataFrame, evidence: Evidence) -> pl.DataFrame:
    lots = _joined(lots, critical_characteristics(evidence), critical_specified=pl.len())
    lacking = evidence.checks.filter(pl.col("shipped").fill_null(True), "critical", status="incomplete")
    lots = _joined(lots, lacking, critical_lacking=pl.len())
    # A unit with no record may have failed anything that is critical, be that tested on all units or on a sample.
    unrecorded = (pl.col("unexplained") > 0) & (pl.col("critical_specified") > 0)
    otherwise = pl.col("critical_evidence_missing").fill_null(False) & (
        (pl.col("missing") == 0) | ~pl.col("every_unit")
    )
    return lots.with_columns(
        critical_failure=pl.col("criticals") + pl.col("grave") > 0,
        critical_unproven=unrecorded | otherwise | (pl.col("critical_lacking") > 0),
    )
