"""The decisions and complaints of the demo's quality engineer, written to the ledger."""

from __future__ import annotations

import datetime as dt
from dataclasses import replace
from pathlib import Path

from portal.assessment import Assessment
from portal.commands.complaint.complaints import close, credit, open_complaint, respond
from portal.commands.decision.decisions import Proposal, decide
from portal.demo import certificate
from portal.demo.story import ALDERMOOR, BRENNWALD, CERTIFIED_LOT, CORVANE, DUNLIN, TODAY, day
from portal.ledger.state import read_ledger
from portal.model.complaints import ComplaintOutcome
from portal.model.decisions import DecisionAction
from portal.model.progress import Progress
from portal.model.statuses import Status
from portal.pipeline import assess

BY = "quality engineer"


def write_ledger(root: Path, progress: Progress) -> None:
    assessment = assess(root, as_of=TODAY, progress=progress, cache=False)

    def on(date: dt.date) -> Assessment:
        return replace(assessment, as_of=date, ledger=read_ledger(root))

    def failed(lot: str) -> list[str]:
        return assessment.units.filter(lot=lot, status=Status.FAIL, shipped=True)["serial"].to_list()

    why = "It leaks above the limit. The other plates of the lot were tested again and hold."
    decide(on(day(4, 21)), Proposal(DecisionAction.RETURN, ALDERMOOR, "A2603", why, BY, serials=failed("A2603")))
    leak, _ = open_complaint(on(day(4, 21)), ALDERMOOR, "A2603", by=BY)
    answers = {
        "containment": "All plates in stock were leak tested again. No other leak was found.",
        "root_cause": "The leak station still held the limit of another part, and printed PASS.",
        "corrective_action": "The station now loads its limit from the scanned part number.",
    }
    respond(root, leak.number, on=day(4, 30), answers=answers, contained=day(4, 22), fixed=day(4, 28), by=BY)
    if leak.cost_claimed:
        credit(root, leak.number, leak.cost_claimed, "CN-2041", on=day(5, 12), by=BY)
    close(root, leak.number, ComplaintOutcome.UPHELD, on=day(5, 20), cost_agreed=leak.cost_claimed, by=BY)

    why = "Both plates are within revision A, and thermal engineering accepts up to 28 µm."
    concession = Proposal(DecisionAction.CONCESSION, BRENNWALD, "B-0209", why, BY, characteristics=["flatness"], max=28)
    decide(on(day(7, 22)), replace(concession, serials=failed("B-0209")))

    dirt, _ = open_complaint(on(day(10, 29)), CORVANE, "C26-06", by=BY)
    decide(
        on(day(10, 29)),
        Proposal(DecisionAction.RETURN, CORVANE, "C26-06", "It sheds particles into the loop of hall B.", BY),
    )
    answers = {
        "containment": "Finished stock was flushed again and counted.",
        "root_cause": "The filter of the flush rig was bypassed during a repair.",
        "corrective_action": "The bypass valve is locked, and no lot ships before its count is signed.",
    }
    respond(root, dirt.number, on=day(11, 18), answers=answers, contained=day(11, 2), by=BY)

    heat, _ = open_complaint(on(day(11, 2)), CORVANE, "C26-05", by=BY)
    respond(root, heat.number, on=day(11, 4), answers={"containment": "The furnace's other plates are on hold."}, by=BY)

    why = "The first article report of revision A is complete, and the boards fit."
    decide(on(day(3, 10)), Proposal(DecisionAction.APPROVE, DUNLIN, "D-2611", why, BY))

    why = "The certificate covers all eight plates, and states that every value is within its limits."
    decide(
        on(day(11, 26)),
        Proposal(DecisionAction.CERTIFY, BRENNWALD, CERTIFIED_LOT.name, why, BY, file=root / certificate.FILE),
    )
