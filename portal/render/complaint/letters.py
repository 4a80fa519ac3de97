"""The text of the mails about a complaint."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from portal.complaints.results import Case
from portal.ledger.complaint import Complaint
from portal.ledger.wording import money
from portal.model.complaints import ComplaintOutcome, NextStep
from portal.model.text.numbers import counted, listed


@dataclass(frozen=True)
class Letter:
    subject: str
    text: str
    on: dt.date


def covering_letter(case: Case) -> Letter:
    """What goes with the documents as the complaint now stands: the request, a rejection, or the closure."""
    complaint = case.complaint
    if complaint.closed:
        return _letter(complaint, "Closed: ", _closure(case), complaint.last_changed)
    if complaint.rejections and not complaint.responded:
        return _letter(complaint, "Answer not accepted: ", _rejection(case), complaint.last_changed)
    return _letter(complaint, "", _request(case), complaint.last_changed)


def reminder_letter(case: Case, as_of: dt.date) -> Letter:
    """For a case in which it is the supplier's move."""
    prefix = "Overdue: " if case.late else "Reminder: "
    return _letter(case.complaint, prefix, _reminder(case, as_of), as_of)


def _letter(complaint: Complaint, prefix: str, paragraphs: Iterable[str | None], on: dt.date) -> Letter:
    request = complaint.request
    subject = f"{prefix}{complaint.number}: {request.subject}"
    if complaint.lots:
        subject += f", lot {listed(complaint.lots, 3)}"
    signature = "\n".join(filter(None, ("Kind regards", "Supplier quality", request.buyer)))
    whole = (f"Dear {request.supplier_name} quality team,", *paragraphs, signature, request.notice)
    return Letter(subject, "\n\n".join(filter(None, whole)) + "\n", on)


def _request(case: Case) -> Iterator[str | None]:
    complaint = case.complaint
    request = complaint.request
    opening = f"We have opened complaint {complaint.number} ({request.severity}){_goods(complaint)}."
    if request.repeat_of:
        opening += f" It repeats {request.repeat_of}."
    yield opening
    yield _bullets(request.statements)
    yield request.description
    if complaint.responded:
        yield f"We have your answer of {complaint.responded}."
    else:
        owed = _bullets(f"{what}, by {due}." for what, due in _answers_owed(complaint))
        yield f"Please send us the following, on the attached 8D form or in your own report:\n{owed}"
    yield _claim(case)
    yield complaint.rma and f"The return number is {complaint.rma}."
    yield "The attached request lists the containment and the records that we ask for. The workbook holds the evidence."


def _rejection(case: Case) -> Iterator[str | None]:
    complaint = case.complaint
    what = "objection" if "objection" in complaint.rejected_answers else "answer"
    yield f"We have read your {what} to complaint {complaint.number}{_goods(complaint)}. We cannot accept it:"
    yield complaint.rejections[-1].why
    yield (
        f"The complaint stays open. Please send us the root cause and your corrective action by "
        f"{complaint.response_due}, on the attached 8D form or in your own report."
    )
    yield _claim(case)


def _closure(case: Case) -> Iterator[str | None]:
    complaint = case.complaint
    verb = "withdrew" if complaint.outcome == ComplaintOutcome.WITHDRAWN else "upheld and closed"
    yield f"On {complaint.closed} we {verb} complaint {complaint.number}{_goods(complaint)}. It needs no more answers."
    yield _claim(case)


def _reminder(case: Case, as_of: dt.date) -> Iterator[str | None]:
    complaint = case.complaint
    owed = list(_answers_owed(complaint))
    if case.step is NextStep.PAY and case.due:
        owed = [(f"Your credit note for {money(case.balance.open, case.balance.currency)}", case.due)]
    items = _bullets(f"{what}: {_lateness(due, as_of)}." for what, due in owed)
    yield f"On {complaint.opened} we opened complaint {complaint.number}{_goods(complaint)}."
    yield f"We are waiting for:\n{items}"
    if complaint.rejections and not complaint.closed:
        rejection = complaint.rejections[-1]
        yield f"On {rejection.on} we rejected what you sent, for this reason: {rejection.why}"
    if earlier := sorted({str(reminder.on) for reminder in complaint.reminders if reminder.on < as_of}):
        yield f"We have already reminded you on {listed(earlier)}."
    if not complaint.closed:
        yield "Please use the attached 8D form or your own report. If you need more time, propose a new date."
    yield _claim(case)


def _answers_owed(complaint: Complaint) -> Iterator[tuple[str, dt.date]]:
    if not complaint.contained:
        yield "What you did to contain the problem (D3)", complaint.containment_due
    yield "The root cause and your corrective action (D4, D5)", complaint.response_due


def _lateness(due: dt.date, as_of: dt.date) -> str:
    if as_of > due:
        return f"due on {due}, {counted((as_of - due).days, 'day')} overdue"
    return f"due on {due}"


def _claim(case: Case) -> str | None:
    note = case.debit_note
    if note is None:
        return None
    balance = case.balance
    currency = balance.currency
    if note.cancelled:
        sentences = [f"Debit note {note.number} is cancelled."]
    else:
        claimed = f"We claim {money(balance.claimed, currency)}"
        if not currency:
            claimed += ", in the currency of the order"
        sentences = [f"{claimed}. See debit note {note.number}."]
    if balance.waived and not note.cancelled:
        sentences.append(f"We have agreed on {money(balance.agreed, currency)}.")
    if balance.paid:
        sentences.append(f"You have credited {money(balance.paid, currency)}.")
    if case.step is NextStep.PAY and case.due:
        sentences.append(f"{money(balance.open, currency)} is open, and due on {case.due}.")
    elif balance.open > 0 and balance.paid:
        sentences.append(f"{money(balance.open, currency)} is open.")
    elif balance.open < 0:
        sentences.append(f"That is {money(-balance.open, currency)} more than you owe.")
    return " ".join(sentences)


def _goods(complaint: Complaint) -> str:
    request = complaint.request
    if not complaint.lots:
        if request.part:
            return f" about {request.part}"
        return ""
    parts = listed(sorted({f"{lot.part} revision {lot.revision}" for lot in request.lots if lot.part}))
    words = f" about lot {listed(complaint.lots)}"
    if parts:
        words += f" of {parts}"
    if request.orders:
        words += f" (order {listed(request.orders)})"
    return words


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
