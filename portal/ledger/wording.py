"""Decisions, a complaint's history and money in words."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

from portal.ledger.entries import Amendment, Closure, Decision, Response
from portal.ledger.state import Complaint
from portal.model.numbers import counted, listed, quantity

_VERBS = {"return": "Return", "sort": "Sort", "scrap": "Scrap", "release": "Release"}
_ANSWERS = {"dispute": "The supplier disputes", "strike": "Struck from the supplier's account:", "uphold": "Upheld:"}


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
    sequels: list[Amendment | Response | Closure] = [*complaint.amendments, *complaint.responses, *complaint.closures]
    sequels.sort(key=lambda entry: entry.on)
    later = (Event(e.on, _told(e, complaint.currency), e.by, e.note) for e in sequels)
    return Event(request.on, "Opened.", request.by, note), *(event for event in later if event.text or event.note)


def _told(entry: Amendment | Response | Closure, currency: str | None) -> str:
    facts: dict[str, object]
    if isinstance(entry, Amendment):
        start = ""
        facts = {"Containment is now due": entry.containment_due, "The answer is now due": entry.response_due}
        facts |= {"The claim is now": money(entry.cost_claimed, currency), "Return number": entry.rma}
    elif isinstance(entry, Response):
        start = "Answered with root cause and corrective action." if entry.complete else "Interim answer."
        facts = {"Contained on": entry.contained, "Fix in force from": entry.fixed}
        facts |= {"Cost accepted": money(entry.cost_agreed, currency)}
    else:
        start = f"Closed as {entry.outcome}."
        facts = {"Cost agreed": money(entry.cost_agreed, currency)}
        facts |= {"Cost recovered": money(entry.cost_recovered, currency)}
    return " ".join([start, *(f"{what} {value}." for what, value in facts.items() if value)]).strip()


def describe(decision: Decision, serials: Sequence[str] | None = None, *, rest: bool = False) -> str:
    """One sentence that holds nothing internal. `serials` are those that it governs today."""
    named = decision.serials if serials is None else serials
    if decision.action in _VERBS:
        whole = "the rest of the lot" if rest else "the whole lot"
        return f"{_VERBS[decision.action]} {_units(named) if named else whole}."
    if decision.action == "concession":
        covers = f" It covers {_units(named)}." if named and tuple(named) != decision.serials else ""
        return f"Use as is under a concession on {_characteristics(decision)}, {_bounds(decision)}.{covers}"
    if decision.action in _ANSWERS:
        of = f" of {listed(named)}" if named else ""
        item = f"burn-in finding {decision.finding}" if decision.finding else _characteristics(decision) + of
        return f"{_ANSWERS[decision.action]} {item or 'the verdict'}."
    if decision.action == "ask":
        return f"Put question {decision.question} to the supplier."
    return f"{decision.replaces} is void."


def _units(serials: Sequence[str]) -> str:
    return f"{counted(len(serials), 'unit')} ({listed(serials)})"


def _characteristics(decision: Decision) -> str:
    return listed([name.replace("_", " ") for name in decision.characteristics])


def _bounds(concession: Decision) -> str:
    bounds = (
        concession.min is not None and f"down to {quantity(concession.min, concession.unit, 12)}",
        concession.max is not None and f"up to {quantity(concession.max, concession.unit, 12)}",
        concession.serials and f"for {_units(concession.serials)}",
        concession.quantity and f"for at most {counted(concession.quantity, 'unit')}",
        concession.part and f"of {concession.part}",
        concession.since and f"received from {concession.since}",
        concession.until and f"{'' if concession.since else 'received '}until {concession.until}",
    )
    return " ".join(bound for bound in bounds if isinstance(bound, str) and bound)
