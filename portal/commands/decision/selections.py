"""From what a person ticks, pastes or points at to the proposals that `decide` takes."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from portal.assessment import Assessment
from portal.commands.decision.decisions import Proposal
from portal.commands.lookup import invalid
from portal.ledger.entries import Decision
from portal.ledger.marks import latest_disputes
from portal.ledger.state import Ledger
from portal.material.lookup import status_of
from portal.model.decisions import ANSWERS, DecisionAction
from portal.model.material import Material
from portal.model.text.numbers import listed


def serials_in(assessment: Assessment, text: str) -> list[str]:
    """One a line, or in a row. A comma or a space belongs to a serial only if the workspace has that serial."""
    known = set(assessment.material["serial"].drop_nulls().str.to_lowercase())
    serials: list[str] = []
    for cell in map(str.strip, re.split(r"[\r\n\t]", text)):
        serials += [cell] if cell.lower() in known else re.split(r"[\s,;]+", cell)
    return list(dict.fromkeys(filter(None, serials)))


def by_lot(assessment: Assessment, proposal: Proposal, serials: Sequence[str]) -> list[Proposal]:
    """One proposal for each lot that these serials are of."""
    units = status_of(assessment.material, serials)
    if unknown := units.filter(material=Material.UNKNOWN)["serial"].to_list():
        invalid(f"No record has {listed(unknown, 8)}. Check the serial. If the plate has no record, choose its lot.")
    units = units.unique(["supplier", "lot", "serial"], maintain_order=True)
    if repeated := [serial for serial, count in Counter(units["serial"]).items() if count > 1]:
        invalid(f"More than one lot has {listed(repeated, 8)}. Choose the lot first.")
    lots: dict[tuple[str, str], list[str]] = defaultdict(list)
    for supplier, lot, serial in units.select("supplier", "lot", "serial").iter_rows():
        lots[supplier, lot].append(serial)
    return [replace(proposal, supplier=supplier or "", lot=lot, serials=own) for (supplier, lot), own in lots.items()]


def waiting_disputes(ledger: Ledger) -> list[Decision]:
    return [decision for decision in latest_disputes(ledger) if decision.action == DecisionAction.DISPUTE]


def answers_to(ledger: Ledger, dispute: Decision, action: DecisionAction, why: str, by: str | None) -> list[Proposal]:
    """They strike or uphold just what the dispute names, less what has been answered since."""
    answered = {
        item
        for later in ledger.decisions[ledger.decisions.index(dispute) :]
        if later.action in ANSWERS and (later.supplier, later.lot) == (dispute.supplier, dispute.lot)
        for item in (*later.readings, *later.failures, *later.deliveries)
    }
    answer = Proposal(action, dispute.supplier, dispute.lot, why, by, finding=dispute.finding)
    serials: dict[str, list[str | None]] = defaultdict(list)
    for reading in dispute.readings:
        if reading not in answered:
            serials[reading[1]].append(reading[0])
    proposals = [
        replace(answer, characteristics=[name], serials=() if None in own else list(dict.fromkeys(filter(None, own))))
        for name, own in serials.items()
    ]
    for failure in dispute.failures:
        if failure not in answered:
            named = [failure.serial] if failure.serial else []
            proposals.append(replace(answer, in_service=True, serials=named, found=failure.found))
    for late in dispute.deliveries:
        if late not in answered:
            lot = late.lot if late.received else None
            proposals.append(replace(answer, lot=lot, delivery=late.received or late.promised, order=late.po))
    return proposals or [answer]
