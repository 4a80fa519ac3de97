"""Checks a new concession: what it allows, and what limits it."""

from __future__ import annotations

from portal.assessment import Assessment
from portal.commands.lookup import invalid, open_checks, pick, specs_of
from portal.ledger.entries import Decision
from portal.model.text.numbers import listed


def completed(assessment: Assessment, draft: Decision) -> Decision:
    """The concession with its part, its first day and the unit of its limits. Raises Refused."""
    if not draft.characteristics:
        invalid("A concession names what it allows. Give --characteristic.")
    if not (draft.serials or draft.quantity or draft.until):
        invalid("A concession must be bounded. Give --serial, --quantity or --until.")
    part = draft.part and pick(draft.part, (part for part, _ in assessment.workspace.specs), "a part with a spec")
    since = draft.since
    if not since and not draft.lot:
        since = draft.on
    start = since or (draft.basis and draft.basis.received) or draft.on
    if draft.until and draft.until < start:
        invalid(f"The concession would end on {draft.until}, before it begins on {start}. Check --until and --since.")
    if draft.lot:
        _check_against_lot(assessment, draft)
    return draft.model_copy(update={"part": part, "since": since, "unit": _unit_of_limits(assessment, draft, part)})


def _check_against_lot(assessment: Assessment, draft: Decision) -> None:
    checks = open_checks(assessment, draft)
    without_fault = sorted(set(draft.serials) - set(checks["serial"]))
    if without_fault or checks.is_empty():
        what = f"{listed(draft.characteristics)} on {listed(without_fault) or f'lot {draft.lot}'}"
        invalid(f"There is nothing to concede: no reading of {what} fails or is missing.")
    received = (draft.basis and draft.basis.quantity) or 0
    if draft.quantity and draft.quantity < received and not checks["serial"].count():
        invalid(f"That test applies to the whole lot. Concede all its units with --quantity {received}.")


def _unit_of_limits(assessment: Assessment, draft: Decision, part: str | None) -> str | None:
    if draft.min is None and draft.max is None:
        return None
    name, *others = draft.characteristics
    if others:
        invalid("--min and --max are in the unit of one characteristic. Give each its own concession.")
    if draft.min is not None and draft.max is not None and draft.min > draft.max:
        invalid("--min is above --max.")
    specs = list(assessment.workspace.specs.values())
    if draft.lot:
        specs = list(specs_of(assessment, draft.supplier, [draft.lot]).values())
    specs = [spec for spec in specs if name in spec.characteristics]
    parts = {part} if part else set(assessment.lots.filter(supplier=draft.supplier)["part"])
    of_parts = [spec for spec in specs if spec.part in parts]
    units = {spec.characteristics[name].unit for spec in of_parts or specs}
    if len(units) > 1 or None in units:
        invalid(f"{name} is not a number in one unit. Leave --min and --max out, or name the lot or --part.")
    return units.pop()
