"""Disposition: choose units, say what happens to them and why, see what will change, and record it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from flask import Blueprint, redirect, url_for
from werkzeug.wrappers import Response

from portal.assessment import Assessment
from portal.commands.decision import decisions
from portal.commands.decision.decisions import Preview, Proposal
from portal.commands.decision.selections import by_lot, serials_in
from portal.commands.lookup import (
    find_finding,
    find_lot,
    find_supplier,
    findings_of,
    invalid,
    lots_of_finding,
    specs_of,
)
from portal.model.actions import ActionKind
from portal.model.decisions import ANSWERS, DecisionAction
from portal.model.material import Material, MaterialReason
from portal.model.problems import Problem, Refused
from portal.model.rows import ActionRow, AssessedLot, FindingRow, MaterialRow, whole_rows_of
from portal.model.text.numbers import listed
from portal.workbench.buttons import find_action
from portal.workbench.equivalents import decide_command
from portal.workbench.forms import Form, digest, form
from portal.workbench.layout import page
from portal.workbench.pages import site_names
from portal.workbench.recording import assessment_with_ledger, require_previewed, submit
from portal.workbench.state import FormResult, server_state, snapshot

blueprint = Blueprint("disposition", __name__)

MAX_TICKS = 2000
_DECIDED_HERE = (ActionKind.DECIDE, ActionKind.APPROVE)
_WITHOUT_UNITS = (DecisionAction.APPROVE, DecisionAction.ASK, DecisionAction.VOID)
_ABOUT_DISPUTES = (DecisionAction.DISPUTE, *ANSWERS)


@blueprint.get("/work/decide/<key>")
def of_action(key: str) -> Response:
    """The form, with the units of one action chosen."""
    action = find_action(key)
    if action is None:
        return redirect(url_for("pages.front"), 303)
    supplier = action["supplier"]
    lot = action["lot"]
    if action["kind"] == ActionKind.APPROVE:
        return redirect(url_for(".decide", supplier=supplier, lot=lot, action="approve"), 303)
    lot_units = snapshot().assessment.material.filter(supplier=supplier, lot=lot)
    unnamed = lot_units.filter(pl.col("serial").is_null())
    action_units = unnamed
    if action["serials"]:
        action_units = lot_units.filter(pl.col("serial").is_in(action["serials"]))
    if change := next(iter(action_units["change"].drop_nulls()), None):
        return redirect(url_for(".decide", change=change, action="release"), 303)
    if action["finding"]:
        return redirect(url_for(".decide", supplier=supplier, lot=lot, finding=action["finding"]), 303)
    has_unnamed = not set(unnamed["reason"]).isdisjoint(action_units["reason"])
    is_whole_lot = action_units["units"].sum() == lot_units["units"].sum() or has_unnamed
    if has_unnamed and set(action_units["reason"]) == {MaterialReason.NO_RECORD}:
        # Units with no record have no serials to tick. A certificate for the lot covers just them.
        return redirect(url_for(".decide", supplier=supplier, lot=lot, units="lot", action="certify"), 303)
    if is_whole_lot:
        return redirect(url_for(".decide", supplier=supplier, lot=lot, units="lot"), 303)
    if action_units.height > MAX_TICKS:
        return redirect(url_for(".decide", supplier=supplier, lot=lot, units=action_units["reason"][0]), 303)
    return redirect(url_for(".decide", supplier=supplier, lot=lot, todo=key), 303)


@blueprint.route("/work/decide", methods=["GET", "POST"])
def decide() -> str | Response:
    return submit(_record, _show) if form().is_confirmed else _show()


def _record() -> FormResult:
    assessment = assessment_with_ledger()
    proposals = _proposals(assessment, form())
    require_previewed(proposals)
    made = decisions.decide(assessment, *proposals)
    names = site_names()
    lots = dict.fromkeys((decision.supplier, decision.lot) for decision in made if decision.lot)
    return FormResult(
        f"Recorded {listed([decision.number for decision in made], 8)}.",
        url_for("pages.done"),
        commands=[*map(decide_command, proposals)],
        links=[(f"Lot {lot}", "/" + names.lot(supplier, lot or "")) for supplier, lot in lots],
        effect=replace(_preview(assessment, proposals), decisions=made),
    )


def _preview(assessment: Assessment, proposals: Sequence[Proposal]) -> Preview:
    return snapshot().cached(digest(proposals), lambda: decisions.preview(assessment, *proposals))


def _proposals(assessment: Assessment, sent: Form) -> list[Proposal]:
    action = sent.choice("action", DecisionAction)
    proposal = Proposal(
        action,
        sent.text("supplier") or "",
        sent.text("lot"),
        why=sent.required("why"),
        by=server_state().by,
        note=sent.text("note"),
        finding=sent.text("finding"),
        change=sent.text("change"),
        replaces=sent.text("replaces"),
    )
    if action in (DecisionAction.CONCESSION, DecisionAction.CERTIFY, *_ABOUT_DISPUTES):
        proposal = replace(proposal, characteristics=sent.texts("characteristic"))
    if action is DecisionAction.CONCESSION:
        proposal = replace(proposal, quantity=sent.count("quantity"), min=sent.number("min"), max=sent.number("max"))
        proposal = replace(proposal, since=sent.day("since"), until=sent.day("until"), part=sent.text("part"))
    if action in _ABOUT_DISPUTES:
        proposal = replace(proposal, delivery=sent.day("delivery"), in_service=sent.is_ticked("in-service") or None)
    if action is DecisionAction.CERTIFY:
        proposal = replace(proposal, file=sent.file("file"))
    if action is DecisionAction.ASK:
        proposal = replace(proposal, question=sent.text("question"))
    if action in _WITHOUT_UNITS or proposal.finding or proposal.change:
        return [proposal]
    return _with_units(assessment, proposal, sent)


def _with_units(assessment: Assessment, proposal: Proposal, sent: Form) -> list[Proposal]:
    """An empty selection is refused: it must never be taken for the whole lot."""
    if proposal.supplier and not proposal.lot:
        return [proposal]
    serials = list(dict.fromkeys([*sent.texts("ticked"), *serials_in(assessment, sent.text("serial") or "")]))
    units = sent.text("units") or "named"
    if units != "named":
        return [proposal if units == "lot" else replace(proposal, held_for=units)]
    if not serials:
        invalid("No unit is chosen. Tick, paste or scan serials, or choose a whole lot.")
    return [replace(proposal, serials=serials)] if proposal.lot else by_lot(assessment, proposal, serials)


def _show(errors: Sequence[Problem] = ()) -> str:
    assessment = snapshot().assessment
    sent = form()
    proposals: list[Proposal] = []
    effect = None
    if sent.is_sent:
        try:
            proposals = _proposals(assessment_with_ledger(), sent)
            effect = _preview(assessment, proposals)
        except Refused as refusal:
            errors = list(dict.fromkeys([*errors, *refusal.problems]))
    return page(
        "decide",
        "Disposition",
        errors,
        effect=effect,
        seen=digest(proposals),
        commands=[*map(decide_command, proposals)] if effect else [],
        paths=site_names(),
        **_choices(assessment, sent),
    )


def _choices(assessment: Assessment, sent: Form) -> dict[str, object]:
    """What the form offers. It narrows once a supplier, a lot or a finding is chosen."""
    supplier = None
    lot = None
    finding = None
    if sent.text("supplier"):
        supplier = find_supplier(assessment, sent.required("supplier"))
        if sent.text("lot"):
            lot = find_lot(assessment, supplier, sent.required("lot"))
        if sent.text("finding"):
            finding = find_finding(assessment, supplier, sent.required("finding"))
    specs = specs_of(assessment, supplier, [lot]) if supplier and lot else assessment.workspace.specs
    lots = assessment.lots.drop_nulls(["supplier", "lot"])
    suppliers = lots["supplier"].unique().sort().to_list()
    has_quarantine = pl.col("material").struct.field(Material.QUARANTINE.value) > 0
    offered_lots = lots.sort(has_quarantine, "received", descending=True, nulls_last=True)
    to_decide = assessment.actions.filter(pl.col("kind").is_in(_DECIDED_HERE))
    return {
        "supplier": supplier,
        "suppliers": suppliers,
        "lot": whole_rows_of(lots.filter(supplier=supplier, lot=lot), AssessedLot)[0] if lot else None,
        "finding": finding,
        "change": sent.text("change"),
        "to_decide": [] if supplier else whole_rows_of(to_decide, ActionRow),
        "lots": [] if supplier else whole_rows_of(offered_lots, AssessedLot),
        "findings": _current_findings(assessment, [supplier] if supplier else suppliers, lot),
        "characteristics": {name: spec.label(name) for spec in specs.values() for name in spec.characteristics},
        "parts": sorted({part for part, _ in assessment.workspace.specs}),
        "questions": assessment.questions.filter(supplier=supplier or "", lot=lot or "").select("id", "message").rows(),
        "earlier_decisions": [
            decision for decision in assessment.ledger.decisions if (decision.supplier, decision.lot) == (supplier, lot)
        ],
        **_unit_choices(assessment, supplier, lot, sent),
    }


def _current_findings(
    assessment: Assessment, suppliers: Sequence[str], lot: str | None
) -> list[tuple[str, FindingRow]]:
    """Each with the supplier whose plates it concerns. With a lot, only the findings of that lot."""
    return [
        (supplier, finding)
        for supplier in suppliers
        for finding in findings_of(assessment, supplier)
        if finding["current"] and (not lot or lot in lots_of_finding(finding, supplier))
    ]


def _unit_choices(assessment: Assessment, supplier: str | None, lot: str | None, sent: Form) -> dict[str, object]:
    """The lot's units to tick, and how many are in quarantine for each reason."""
    units = assessment.material.clear()
    if lot:
        units = assessment.material.filter(supplier=supplier, lot=lot)
    held = units.filter(material=Material.QUARANTINE).group_by("reason", maintain_order=True).agg(pl.col("units").sum())
    todo = find_action(sent.text("todo"))
    ticked = set(todo["serials"] if todo else sent.texts("ticked"))
    # Ticked units come first, so that none is cut off the list.
    order = (~pl.col("serial").is_in(list(ticked)), pl.col("material") != Material.QUARANTINE)
    tickable = units.drop_nulls("serial").sort(order, maintain_order=True)
    return {
        "units": whole_rows_of(tickable.head(MAX_TICKS), MaterialRow),
        "more_units": max(tickable.height - MAX_TICKS, 0),
        "ticked": ticked,
        "held": held.rows(),
    }
