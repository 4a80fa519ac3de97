"""Recording what a person decided."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from portal.assessment import Assessment
from portal.commands.attachments import read_attachment
from portal.commands.decision import concessions, dispositions
from portal.commands.decision.disputes import Disputed, with_disputed_items
from portal.commands.lookup import (
    find_characteristics,
    find_lot,
    find_serials,
    find_supplier,
    invalid,
    pick,
    root_of,
    specs_of,
)
from portal.ledger.entries import Decision, FrozenFile
from portal.ledger.snapshots import lot_snapshots
from portal.ledger.state import Ledger
from portal.ledger.store import sha256, writing
from portal.material.stock import with_material
from portal.model.decisions import ANSWERS, DISPOSITIONS, DecisionAction
from portal.model.tables import LOT
from portal.model.text.numbers import listed
from portal.workspace.contents import file_name


@dataclass(frozen=True)
class Proposal:
    """A decision as it was typed."""

    action: DecisionAction
    supplier: str
    """Empty where `change` names the units of all suppliers."""
    lot: str | None = None
    why: str = ""
    by: str | None = None
    note: str | None = None
    serials: Sequence[str] = ()
    characteristics: Sequence[str] = ()
    part: str | None = None
    quantity: int | None = None
    since: dt.date | None = None
    until: dt.date | None = None
    min: float | None = None
    max: float | None = None
    finding: str | None = None
    delivery: dt.date | None = None
    order: str | None = None
    in_service: bool | None = None
    found: dt.date | None = None
    question: str | None = None
    held_for: str | None = None
    change: str | None = None
    file: Path | None = None
    replaces: str | None = None


# Groups of a Proposal's fields.
_UNITS = ("serials", "finding", "held_for")
_BOUNDS = ("part", "quantity", "since", "until", "min", "max")
_DISPUTED = ("delivery", "order", "in_service", "found")
_DETAILS = ("serials", "characteristics", "finding", "question", "held_for", "change", "file", *_BOUNDS, *_DISPUTED)
_OPTIONS_OF_ACTION: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((DecisionAction.RETURN, DecisionAction.SCRAP, DecisionAction.SORT, DecisionAction.REWORK), _UNITS),
    DecisionAction.RELEASE: (*_UNITS, "change"),
    DecisionAction.CONCESSION: (*_UNITS, "characteristics", *_BOUNDS),
    DecisionAction.CERTIFY: ("serials", "characteristics", "file"),
    DecisionAction.APPROVE: (),
    **dict.fromkeys((DecisionAction.DISPUTE, *ANSWERS), ("serials", "characteristics", "finding", *_DISPUTED)),
    DecisionAction.ASK: ("question",),
    DecisionAction.VOID: (),
}


@dataclass(frozen=True, eq=False)
class Preview:
    """What `decide` would record, and what that would do. A preview writes nothing."""

    decisions: list[Decision]
    changes: pl.DataFrame
    """The rows of MATERIAL that would differ, each with the status that it `was`."""
    lots: pl.DataFrame
    """Their lots, with the counts that they would have."""


def preview(assessment: Assessment, *proposals: Proposal) -> Preview:
    """Raises Refused where `decide` would."""
    drafts = [draft for proposal in proposals for draft in _drafts(assessment, proposal)]
    return effect_of(assessment, _numbered(drafts, assessment.ledger))


def effect_of(assessment: Assessment, decisions: list[Decision]) -> Preview:
    """`assessment` is from before these decisions."""
    after = dispositions.stock_after(assessment, decisions).material
    changes = dispositions.material_changes(assessment.material, after)
    touched = assessment.lots.join(changes, on=LOT, how="semi", maintain_order="left")
    return Preview(decisions, changes, with_material(touched, after))


def decide(assessment: Assessment, *proposals: Proposal) -> list[Decision]:
    """Records all of them under the next numbers, dated `assessment.as_of`, or none."""
    drafts = [draft for proposal in proposals for draft in _drafts(assessment, proposal)]
    certificates = [read_attachment(proposal.file) for proposal in proposals if proposal.file]
    if {file.sha256 for draft in drafts for file in draft.files} != set(map(sha256, certificates)):
        invalid("The certificate changed while it was being read. Try again.")
    with writing(root_of(assessment)) as store:
        decisions = _numbered(drafts, Ledger.within(store))
        store.freeze(certificates)
        for decision in decisions:
            store.append(decision)
    return decisions


def _numbered(drafts: Sequence[Decision], ledger: Ledger) -> list[Decision]:
    current = {decision.number for decision in ledger.decisions}
    decisions = []
    for number, draft in enumerate(drafts, len(ledger.decision_history) + 1):
        if draft.replaces and draft.replaces not in current:
            invalid(f"{draft.replaces} has been replaced or voided meanwhile.")
        current.discard(draft.replaces or "")
        decisions.append(draft.model_copy(update={"number": f"D-{number:04d}"}))
    return decisions


def _drafts(assessment: Assessment, proposal: Proposal) -> list[Decision]:
    """A finding or a change may span lots. Each lot then gets an entry of its own."""
    _check_options(proposal)
    by_finding = proposal.finding is not None and proposal.action in DISPOSITIONS
    by_change = proposal.action == DecisionAction.RELEASE and (proposal.change or proposal.lot is None)
    if not (by_finding or by_change) or (proposal.serials and not proposal.lot):
        return [checked_decision(assessment, proposal)]
    supplier = None
    lot = None
    if proposal.supplier:
        supplier = find_supplier(assessment, proposal.supplier)
    if supplier and proposal.lot:
        lot = find_lot(assessment, supplier, proposal.lot)
    if supplier and proposal.finding:
        finding, selections = dispositions.plates_of_finding(
            assessment, supplier, lot, proposal.finding, proposal.action
        )
        proposal = replace(proposal, finding=finding)
    else:
        change, selections = dispositions.freed_by_change(assessment, supplier, proposal.change)
        selections = [selection for selection in selections if lot in (None, selection[1])]
        proposal = replace(proposal, change=change)
    if not selections:
        invalid(f"Change {proposal.change} freed no unit of lot {lot}.")
    drafts = []
    for supplier, lot, serials in selections:
        drafts.append(_entry(assessment, replace(proposal, supplier=supplier, lot=lot, serials=serials)))
        proposal = replace(proposal, replaces=None)
    return drafts


def current_decisions(assessment: Assessment, asked: Proposal) -> list[tuple[Decision, str | None]]:
    """The current decisions about a supplier or one of its lots, each with why it is stale, if it is."""
    if asked.why or asked.note or asked.replaces or any(_given(asked, detail) for detail in _DETAILS):
        invalid(f"Say what was decided with --action: {', '.join(_OPTIONS_OF_ACTION)}.")
    supplier = find_supplier(assessment, asked.supplier)
    lot = None if asked.lot is None else find_lot(assessment, supplier, asked.lot)
    rulings = [ruling for of_lot in assessment.lot_decisions.values() for ruling in of_lot.dispositions]
    stale = {ruling.decision.number: ruling.stale for ruling in rulings}
    own = [decision for decision in assessment.ledger.decisions if decision.supplier == supplier]
    if lot is not None:
        own = [decision for decision in own if decision.lot in (None, lot)]
    return [(decision, stale.get(decision.number)) for decision in own]


def _given(proposal: Proposal, detail: str) -> bool:
    return getattr(proposal, detail) not in (None, (), [])


def _check_options(proposal: Proposal) -> None:
    if not proposal.why.strip():
        invalid("A decision needs its reason. Give it with --why.")
    for detail in _DETAILS:
        if _given(proposal, detail) and detail not in _OPTIONS_OF_ACTION[proposal.action]:
            invalid(f"{_option(detail)} does not go with {proposal.action}. Leave it out.")
    if not (proposal.supplier or proposal.change):
        invalid("Name the supplier.")
    if proposal.action == DecisionAction.CERTIFY and not proposal.file:
        invalid("Give the certificate with --file. The ledger keeps a copy.")
    ways = [detail for detail in ("serials", "finding", "held_for", "change") if _given(proposal, detail)]
    if proposal.action == DecisionAction.CONCESSION and proposal.finding:
        ways += [detail for detail in ("characteristics", *_BOUNDS) if _given(proposal, detail)]
    if proposal.action in DISPOSITIONS and len(ways) > 1:
        invalid(f"{listed([*map(_option, ways)])} do not go together. Give one of them.")


def _option(detail: str) -> str:
    return "--" + detail.removesuffix("s").replace("_", "-")


def checked_decision(assessment: Assessment, proposal: Proposal) -> Decision:
    """The one entry for a proposal that spans no lots, with no number yet. Raises Refused."""
    _check_options(proposal)
    return _entry(assessment, proposal)


def _entry(assessment: Assessment, proposal: Proposal) -> Decision:
    proposal = _with_names_found(assessment, proposal)
    stored = {name: value for name, value in vars(proposal).items() if name not in (*_DISPUTED, "file", "held_for")}
    if proposal.file:
        name = file_name(None, Path(proposal.file.name))
        stored["files"] = (FrozenFile(name=name, sha256=sha256(read_attachment(proposal.file)), kind="certificate"),)
    if proposal.lot:
        lots = assessment.lots.filter(supplier=proposal.supplier, lot=proposal.lot)
        stored["basis"] = lot_snapshots(lots, assessment.workspace.specs)[proposal.supplier, proposal.lot]
    draft = Decision(**stored, number="", on=assessment.as_of)
    if draft.action == DecisionAction.CONCESSION and not draft.finding:
        return concessions.completed(assessment, draft)
    if draft.action in DISPOSITIONS:
        return dispositions.completed(assessment, draft)
    if draft.action == DecisionAction.VOID:
        if not draft.replaces:
            invalid("Name the decision to void with --replaces, such as D-0001.")
        return draft
    if draft.action == DecisionAction.ASK:
        return _question(assessment, draft)
    disputed = Disputed(proposal.delivery, proposal.order, bool(proposal.in_service), proposal.found)
    return with_disputed_items(assessment, draft, disputed)


def _with_names_found(assessment: Assessment, proposal: Proposal) -> Proposal:
    """Each name as the workspace spells it."""
    supplier = find_supplier(assessment, proposal.supplier)
    lot = None
    lots = []
    specs = list(assessment.workspace.specs.values())
    if proposal.lot is not None:
        lot = find_lot(assessment, supplier, proposal.lot)
        lots = [lot]
        specs = list(specs_of(assessment, supplier, lots).values())
    if (proposal.serials or proposal.held_for) and not lot:
        invalid("Serials repeat between lots. Name the lot too.")
    serials = tuple(proposal.serials)
    if lot and proposal.held_for:
        serials = dispositions.held_for(assessment, supplier, lot, proposal.held_for)
    elif not (proposal.finding or proposal.change) or proposal.action not in DISPOSITIONS:
        serials = find_serials(assessment, supplier, lots, serials)
    current = (decision.number for decision in assessment.ledger.decisions if decision.supplier == supplier)
    return replace(
        proposal,
        supplier=supplier,
        lot=lot,
        serials=serials,
        characteristics=find_characteristics(specs, proposal.characteristics),
        replaces=proposal.replaces and pick(proposal.replaces, current, f"a current decision about {supplier}"),
    )


def _question(assessment: Assessment, draft: Decision) -> Decision:
    own = assessment.questions.filter(supplier=draft.supplier)
    if draft.lot:
        own = own.filter(lot=draft.lot)
    if not draft.question:
        invalid(f"Name the question with --question. There are: {listed(own['id'].to_list(), 8) or 'none'}.")
    question = pick(draft.question, own["id"], f"a question about the records of {draft.supplier}")
    return draft.model_copy(update={"question": question})
