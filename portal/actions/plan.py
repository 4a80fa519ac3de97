"""The entry point of this stage: all sources of actions, and the `next_action` of each lot and finding."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence

import polars as pl
from polars import col

from portal.actions import complaints, files, fleet, material
from portal.actions.lookup import by_lot
from portal.actions.table import action_table
from portal.complaints.results import Case
from portal.in_service.results import Filter
from portal.ledger.strikes import struck_findings
from portal.material.inputs import MaterialInputs
from portal.material.stock import Stock
from portal.model.actions import ActionKind, Place
from portal.model.findings import BY_DESIGN, GpuState
from portal.model.material import Scope
from portal.model.problems import Problem
from portal.model.rows import ReasonRow, only_lots, rows_by_lot
from portal.model.statuses import Verdict
from portal.model.tables import LOT

NOTHING_LEFT = "Nothing is left to do."


def plan_actions(
    inputs: MaterialInputs,
    stock: Stock,
    gpus: pl.DataFrame,
    filters: Sequence[Filter],
    cases: Sequence[Case],
    problems: Sequence[Problem],
    as_of: dt.date,
) -> pl.DataFrame:
    """ACTIONS. Within a kind, the worst lot and the most serious finding come first."""
    reasons = rows_by_lot(inputs.reasons, ReasonRow)
    struck = struck_findings(inputs.ledger)
    pulls = list(fleet.pulls(stock, inputs.findings, gpus))
    pulled = {(place.host, place.slot) for pull in pulls for place in pull.places}
    suspect_lots = {(run.supplier, lot) for run in stock.runs for lot, _ in run.others}
    mounts = only_lots(stock.mounts, suspect_lots).select(*LOT, "serial", "host", "slot")
    places = {
        ((supplier, lot), serial): Place(host, slot, serial, lot)
        for supplier, lot, serial, host, slot in mounts.iter_rows()
    }
    return action_table(
        [
            *pulls,
            *files.file_fixes(problems, inputs.reasons, inputs.workspace.misfiled, stock),
            *material.freed_units(stock),
            *(action for key, lot in stock.lots.items() for action in material.lot_actions(lot, reasons[key])),
            *material.first_articles(stock),
            *material.run_inspections(stock, places),
            *fleet.finding_actions(inputs.findings, struck, pulled),
            *fleet.filter_inspections(filters, as_of),
            *complaints.to_open(stock, inputs.field_failures, inputs.ledger),
            *complaints.to_open_for_findings(inputs.findings, inputs.ledger, struck),
            *complaints.follow_ups(cases),
            *complaints.open_disputes(inputs.ledger),
            *complaints.failures_of_unknown_cause(inputs.field_failures),
        ]
    )


def lots_with_next_action(lots: pl.DataFrame, actions: pl.DataFrame) -> pl.DataFrame:
    messages = by_lot(actions).group_by(LOT).agg(messages=col("message").str.join(" "))
    without_actions = (
        pl.when(col("usable") == 0, col("scope") != Scope.NONE)
        .then(pl.lit(NOTHING_LEFT))
        .when(col("scope") == Scope.NONE, col("verdict") == Verdict.ACCEPT)
        .then(pl.lit("Release the lot."))
        .otherwise(pl.lit("Build with the usable units."))
    )
    joined = lots.join(messages, on=LOT, how="left", nulls_equal=True, maintain_order="left")
    return joined.with_columns(next_action=pl.coalesce("messages", without_actions)).drop("messages")


def findings_with_next_action(findings: pl.DataFrame, actions: pl.DataFrame) -> pl.DataFrame:
    """A finding of heat that is by design has no action, so it keeps its own advice."""
    messages = actions.group_by(id="finding").agg(messages=col("message").unique(maintain_order=True).str.join(" "))
    keeps_its_advice = col("cause").is_in(list(BY_DESIGN)) & col("current")
    without_actions = (
        pl.when(keeps_its_advice)
        .then("next_action")
        .when(col("id").is_in(_waiting_for_a_pull(findings, actions)))
        .then(pl.lit("Pull the plates here that are on the pull list. Then measure again."))
        .otherwise(pl.lit(NOTHING_LEFT))
    )
    joined = findings.join(messages, on="id", how="left", maintain_order="left")
    return joined.with_columns(next_action=pl.coalesce("messages", without_actions)).drop("messages")


def _waiting_for_a_pull(findings: pl.DataFrame, actions: pl.DataFrame) -> list[str]:
    """The findings with a hot GPU whose plate is to be pulled, perhaps for another reason."""
    pulled = actions.filter(kind=ActionKind.PULL).select("places").explode("places", empty_as_null=False)
    gpus = findings.filter("current").select("id", "gpus").explode("gpus", empty_as_null=False).unnest("gpus")
    hot = gpus.filter(col("state") != GpuState.COOL)
    return hot.join(pulled.unnest("places"), on=["host", "slot"], how="semi")["id"].to_list()
