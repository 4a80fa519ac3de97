"""Decisions, a complaint's history and money in words."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from portal.ledger.complaint import Complaint
from portal.ledger.entries import (
    Amendment,
    AnswerRejection,
    Credit,
    Decision,
    FollowUp,
    NamedDelivery,
    NamedFailure,
    Reminder,
    Response,
)
from portal.model.decisions import DISPOSITIONS, DecisionAction
from portal.model.text.numbers import counted, listed, quantity

_VERBS = {
    DecisionAction.RETURN: "Return",
    DecisionAction.SORT: "Sort",
    DecisionAction.SCRAP: "Scrap",
    DecisionAction.REWORK: "Rework",
    DecisionAction.RELEASE: "Release",
}
_ANSWERS = {
    DecisionAction.DISPUTE: "The supplier disputes",
    DecisionAction.STRIKE: "Struck from the supplier's account:",
    DecisionAction.UPHOLD: "Upheld:",
}


@dataclass(frozen=True)
class Event:
    on: dt.date
    text: str
    by: str | None = None
    note: str | None = None


def money(amount: float | None, currency: str | None) -> str | None:
    return None if amount is None else f"{amount:,.2f} {currency or ''}".strip()


def history(complaint: Complaint) -> tuple[Event, ...]:
    request = complaint.request
    overridden = request.override and f"Opened against the evidence: {request.override}"
    note = " ".join(filter(None, (overridden, request.note))) or None
    later = []
    for index, entry in enumerate(complaint.follow_ups):
        before = Complaint(request, complaint.follow_ups[:index])
        after = Complaint(request, complaint.follow_ups[: index + 1])
        text = " ".join(_sentences(entry, before, after))
        if text or entry.note:
            later.append(Event(entry.on, text, entry.by, entry.note))
    return Event(request.on, "Opened.", request.by, note), *sorted(later, key=lambda event: event.on)


def _sentences(entry: FollowUp, before: Complaint, after: Complaint) -> Iterator[str]:
    currency = after.currency
    facts: dict[str, object] = {}
    if isinstance(entry, Amendment):
        if before.claim != after.claim or before.currency != currency:
            was = money(before.cost_claimed, before.currency) or "nothing"
            yield f"The claim was {was} and is now {money(after.cost_claimed, currency) or 'nothing'}."
        facts = {"Containment is now due": entry.containment_due, "The answer is now due": entry.response_due}
        facts["Return number"] = entry.rma
    elif isinstance(entry, Response):
        yield _kind_of_answer(entry)
        facts = {"Contained on": entry.contained, "Fix in force from": entry.fixed}
        facts["Cost accepted"] = money(entry.cost_agreed, currency)
    elif isinstance(entry, AnswerRejection):
        yield f"The {'objection' if before.objection else 'answer'} was rejected: {entry.why.rstrip('.')}."
        facts = {"A new answer is due": entry.response_due}
    elif isinstance(entry, Credit):
        corrected = any(payment.reference == entry.reference for payment in before.payments)
        yield f"Credit {entry.reference} {'corrected to' if corrected else 'of'} {money(entry.amount, currency)}."
    elif isinstance(entry, Reminder):
        yield "Reminder written."
    else:
        yield f"Closed as {entry.outcome}."
        facts = {"Cost agreed": money(entry.cost_agreed, currency)}
        facts["Paid so far"] = money(entry.cost_recovered, currency)
    yield from (f"{what} {value}." for what, value in facts.items() if value)


def _kind_of_answer(response: Response) -> str:
    if "objection" in response.answers:
        return "The supplier objects."
    if response.complete:
        return "Answered with root cause and corrective action."
    if response.unread:
        return f"Received {listed([file.name for file in response.files])}."
    return "Interim answer."


def describe(decision: Decision, serials: Sequence[str] | None = None, *, rest: bool = False) -> str:
    """One sentence that holds nothing internal. `serials` are those that it applies to today."""
    named = decision.serials if serials is None else tuple(serials)
    if decision.action in DISPOSITIONS:
        return _describe_disposition(decision, named, rest)
    if decision.action in _ANSWERS:
        return f"{_ANSWERS[decision.action]} {_disputed_items(decision, named)}."
    if decision.action == DecisionAction.ASK:
        return f"Put question {decision.question} to the supplier."
    return f"{decision.replaces} is void."


def _describe_disposition(decision: Decision, serials: tuple[str, ...], rest: bool) -> str:
    units_or_lot = _units(serials) if serials else "the lot"
    if serials:
        which = _units(serials)
    elif rest:
        which = "the rest of the lot"
    else:
        which = "the whole lot"
    if decision.action == DecisionAction.RELEASE and decision.change:
        return f"Release {units_or_lot}, which had failed until a spec or record changed."
    if decision.action in _VERBS and decision.finding:
        return f"{_VERBS[decision.action]} {which} for burn-in finding {decision.finding}."
    if decision.action in _VERBS:
        return f"{_VERBS[decision.action]} {which}."
    if decision.action == DecisionAction.APPROVE and decision.basis:
        return f"Approve this lot as the first article of {decision.basis.part} revision {decision.basis.revision}."
    if decision.action == DecisionAction.CERTIFY:
        return f"Accept a certificate in place of the missing readings of {units_or_lot}."
    if decision.finding:
        return f"Use {which} as is, under a concession on burn-in finding {decision.finding}."
    text = f"Use as is under a concession on {_characteristics(decision)}, {_bounds(decision)}."
    if serials and serials != decision.serials:
        text += f" It covers {_units(serials)}."
    return text


def _disputed_items(decision: Decision, serials: Sequence[str]) -> str:
    if decision.failures or decision.deliveries:
        items = [*map(describe_failure, decision.failures), *map(describe_delivery, decision.deliveries)]
        return listed(list(dict.fromkeys(items)))
    if decision.finding:
        return f"burn-in finding {decision.finding}"
    if serials:
        return f"{_characteristics(decision)} of {listed(serials)}"
    return _characteristics(decision) or "the verdict"


def describe_failure(failure: NamedFailure) -> str:
    text = "the failure in service"
    if failure.serial:
        text += f" of {failure.serial}"
    if failure.found:
        text += f" on {failure.found}"
    return text


def describe_delivery(delivery: NamedDelivery) -> str:
    order = f" {delivery.po}" if delivery.po else ""
    if delivery.received is None:
        return f"the delay of order{order}, promised for {delivery.promised}"
    return f"the delay of the delivery of {delivery.received}"


def _units(serials: Sequence[str]) -> str:
    return f"{counted(len(serials), 'unit')} ({listed(serials)})"


def _characteristics(decision: Decision) -> str:
    return listed([name.replace("_", " ") for name in decision.characteristics])


def _bounds(concession: Decision) -> str:
    bounds = []
    if concession.min is not None:
        bounds.append(f"down to {quantity(concession.min, concession.unit, 12)}")
    if concession.max is not None:
        bounds.append(f"up to {quantity(concession.max, concession.unit, 12)}")
    if concession.serials:
        bounds.append(f"for {_units(concession.serials)}")
    if concession.quantity:
        bounds.append(f"for at most {counted(concession.quantity, 'unit')}")
    if concession.part:
        bounds.append(f"of {concession.part}")
    if concession.since or concession.until:
        bounds.append("received")
    if concession.since:
        bounds.append(f"from {concession.since}")
    if concession.until:
        bounds.append(f"until {concession.until}")
    return " ".join(bounds)
