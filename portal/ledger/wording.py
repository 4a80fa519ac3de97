"""Decisions and money in words."""

from __future__ import annotations

from collections.abc import Sequence

from portal.ledger.entries import Decision
from portal.model.numbers import counted, figure, listed

_VERBS = {"return": "Return", "sort": "Sort", "scrap": "Scrap", "release": "Release"}
_ANSWERS = {"dispute": "The supplier disputes", "strike": "Struck from the supplier's account:", "uphold": "Upheld:"}


def money(amount: float | None, currency: str | None) -> str | None:
    return None if amount is None else f"{amount:,.2f} {currency or ''}".strip()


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
        concession.min is not None and f"down to {figure(concession.min, 12)}",
        concession.max is not None and f"up to {figure(concession.max, 12)}",
        concession.serials and f"for {_units(concession.serials)}",
        concession.quantity and f"for at most {counted(concession.quantity, 'unit')}",
        concession.part and f"of {concession.part}",
        concession.since and f"received from {concession.since}",
        concession.until and f"{'' if concession.since else 'received '}until {concession.until}",
    )
    return " ".join(bound for bound in bounds if isinstance(bound, str) and bound)
