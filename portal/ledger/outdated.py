"""Where today's evidence differs from what a complaint, a decision or a pack was based on."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl

from portal.ledger.codes import DECISION_STALE, EVIDENCE_CHANGED, PUBLISHED_CHANGED
from portal.ledger.complaint import Complaint
from portal.ledger.dispositions import SENDS_AWAY, in_force
from portal.ledger.entries import Decision, LotSnapshot
from portal.ledger.snapshots import differences, lot_snapshots
from portal.ledger.state import Ledger
from portal.model import tables
from portal.model.decisions import DecisionAction
from portal.model.problems import Problem
from portal.model.rows import LotKey
from portal.model.statuses import Verdict
from portal.model.text.numbers import listed
from portal.workspace.contents import Workspace


def ledger_problems(ledger: Ledger, workspace: Workspace, lots: pl.DataFrame) -> list[Problem]:
    """Where today's evidence differs from that behind a complaint, a decision or a supplier's last pack."""
    if not ledger.entries:
        return []
    now = lot_snapshots(lots, workspace.specs)
    problems = [problem for complaint in ledger.complaints for problem in evidence_changes(complaint, now)]
    came_back = lots_with_units_back(lots)
    for decision, _ in in_force(ledger):
        key = decision.supplier, decision.lot or ""
        if stale := why_stale(decision, now.get(key), key in came_back):
            message = (
                f"{decision.number} ({decision.action}) on {decision.supplier} lot {decision.lot} is stale: {stale}. "
                f"Decide again with `--replaces {decision.number}`."
            )
            problems.append(DECISION_STALE(message, supplier=decision.supplier, lot=decision.lot))
    last_packs = {pack.supplier: pack for pack in ledger.packs}
    for pack in last_packs.values():
        for then in pack.lots:
            if changes := differences(then, now.get((pack.supplier, then.lot))):
                message = (
                    f"{pack.supplier} lot {then.lot} differs from its scorecard in pack {pack.issue} of {pack.on}: "
                    f"{listed(changes)}. `portal publish` reissues the pack."
                )
                problems.append(PUBLISHED_CHANGED(message, supplier=pack.supplier, lot=then.lot))
    return problems


def evidence_changes(complaint: Complaint, now: Mapping[LotKey, LotSnapshot]) -> list[Problem]:
    return [
        EVIDENCE_CHANGED(
            f"{complaint.supplier} lot {then.lot} differs from the evidence behind {complaint.number}: "
            f"{listed(changes)}. The complaint keeps what it was opened with.",
            supplier=complaint.supplier,
            lot=then.lot,
        )
        for then in complaint.request.lots
        if (changes := differences(then, now.get((complaint.supplier, then.lot))))
    ]


def why_stale(decision: Decision, now: LotSnapshot | None, came_back: bool) -> str | None:
    """What has changed since the decision, as a clause. None if it is not stale."""
    then = decision.basis
    if then is None or now is None:
        return None
    if decision.change or decision.action in (DecisionAction.APPROVE, DecisionAction.CERTIFY):
        return None
    # A change that the decision was meant to cause does not make it stale.
    if decision.action in SENDS_AWAY:
        is_carried_out = came_back or (now.quantity or 0) > (then.quantity or 0)
    else:
        is_carried_out = now.verdict == Verdict.ACCEPT and decision.action != DecisionAction.CONCESSION
    if is_carried_out:
        return None
    if now.verdict != then.verdict:
        return f"the verdict was {then.verdict} and is now {now.verdict}"
    grew = set(now.reasons) - set(then.reasons) or (now.failed or 0) > (then.failed or 0)
    if decision.action in (DecisionAction.RELEASE, DecisionAction.CONCESSION) and grew:
        return f"the verdict is still {now.verdict}, but on new evidence"
    return None


def lots_with_units_back(lots: pl.DataFrame) -> set[LotKey]:
    return set(lots.filter(pl.col("came_back") > 0).select(tables.LOT).iter_rows())
