"""The rows behind the supplier figures, as scorecards attach them and the review lists them."""

from __future__ import annotations

import polars as pl

from portal.model.complaints import CostKind
from portal.model.tables import CELL, LOT, ROW, UNIT
from portal.score.tables import ScoreTables

# The buyer's machines, files and terms, which a supplier's copy leaves out.
_INTERNAL = {"escapes": ("place", "run", "what", *ROW), "deliveries": tuple(ROW)}
_COST_WORDS = {
    CostKind.PARTS: "Nonconforming units",
    CostKind.WARM_PARTS: "Plates above their peers",
    CostKind.WHOLE_LOT: "Rejected lot",
    CostKind.REMOUNTING: "Replacing mounted plates",
    CostKind.GPU_TIME: "GPU time lost",
    CostKind.SORTING: "Sorting",
    CostKind.OTHER: "Other",
}


def spend_rows(rows: ScoreTables) -> pl.DataFrame:
    return rows.purchases.select(*LOT, "po", "received", "quantity", "unit_price", "amount", "currency", *ROW)


def cost_rows(rows: ScoreTables) -> pl.DataFrame:
    """One with no complaint could still be claimed."""
    item = pl.col("kind").replace_strict(_COST_WORDS, return_dtype=pl.String).alias("item")
    return rows.cost_lines.select(*LOT, "day", item, "units", "rate", "amount", "recovered", "currency", "complaint")


def backing_rows(rows: ScoreTables, *, internal: bool = True) -> dict[str, pl.DataFrame]:
    """By name: lots, defects, escapes, deliveries and complaints."""
    came_or_due = pl.concat(
        [rows.deliveries, rows.due.join(rows.deliveries, on=list(ROW), how="anti", nulls_equal=True)]
    )
    frames = {
        "lots": rows.lots.select(
            *(*LOT, "part", "revision", "received", "verdict"),
            counted_as="outcome",
            quantity="quantity",
            new_units="new",
            nonconforming="nonconforming",
            failed_as_a_whole="failed_whole",
            lacking_evidence="lacking_evidence",
            concession_relief="concession_relief",
            charged_in_score="charged",
            judged="judged",
            failed_a_test="defective",
            without_record="without_full_record",
            good_parts="good",
            first_pass="first_pass",
            first_pass_out_of="first_tested",
            critical_failure="critical_failure",
            critical_evidence_missing="has_critical_gap",
            disputed="disputed",
            has_spec="specified",
            reason="reason",
        ),
        "defects": rows.defects.select(
            *(*UNIT, "characteristic", "location", "text", "critical", "basis", "mark"),
            *("decision", "disputed", *CELL),
        ).rename({"text": "reading"}),
        "escapes": rows.escapes.select(
            *(*UNIT, "found", "stage", "what", "place", "run", "r_mk_per_w", "r_step_mk_per_w", "charged"),
            *("critical", "complaint", "finding", "disputed", *ROW),
        ),
        "deliveries": came_or_due.sort("day", maintain_order=True).select(
            *(*LOT, "part", "po", "kind", "quantity", "promised", "received", "days_late", "on_time", "mark", *ROW)
        ),
        "complaints": rows.complaints.select(
            *("supplier", "number", "subject", "lots", "severity", "status", "repeat_of", "opened", "response_due"),
            *("responded", "response_days", "closed", "overdue", "charged", "steps_met", "steps_due"),
            *("claimed", "agreed", "recovered", "open", "currency"),
        ),
    }
    if internal:
        return frames
    return {name: frame.drop(_INTERNAL.get(name, ())) for name, frame in frames.items()}
