"""Complaints for the terminal and as JSON."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from portal.complaints.cases import case_of, most_urgent_first
from portal.complaints.results import Balance, Case, ClaimStatement
from portal.complaints.statements import claim_statements
from portal.ledger.complaint import Complaint
from portal.ledger.outdated import evidence_changes
from portal.ledger.snapshots import lot_snapshots
from portal.ledger.state import read_ledger
from portal.ledger.wording import Event, history, money
from portal.model.problems import Problem, Refused, Severity
from portal.model.text.numbers import counted, listed
from portal.pipeline import assess
from portal.render.complaint.page import unit_price

LIST_HEADERS = ("Number", "Supplier", "Lot", "Subject", "Severity", "Opened", "Status", "Move", ">Claimed", ">Open")
STATEMENT_HEADERS = ("Supplier", "Complaint", "Status", ">Claimed", ">Agreed", ">Given up", ">Paid", ">Open")
_MAX_LINES = 20


def look_up(root: Path, number: str, as_of: dt.date) -> tuple[Case, list[Problem]]:
    """The complaint with whether its fix held, and where today's evidence differs from its own."""
    complaint = read_ledger(root).complaint(number)
    try:
        assessment = assess(root, as_of=as_of)
    except Refused as refusal:  # the complaint needs no workspace; only the comparison does
        return case_of(complaint, as_of), [replace(problem, severity=Severity.WARNING) for problem in refusal.problems]
    now = lot_snapshots(assessment.lots, assessment.workspace.specs)
    case = assessment.complaints.case(complaint.number)
    return case, [*evidence_changes(complaint, now), *filter(None, [case.overbilled])]


def _complaints_of(root: Path, supplier: str | None) -> list[Complaint]:
    """Oldest first. The supplier is named by its id or its name."""
    return [
        complaint
        for complaint in read_ledger(root).complaints
        if not supplier
        or supplier.casefold() in (complaint.supplier.casefold(), complaint.request.supplier_name.casefold())
    ]


def listing(root: Path, as_of: dt.date, supplier: str | None, *, only_overdue: bool) -> list[Case]:
    cases = (case_of(complaint, as_of) for complaint in _complaints_of(root, supplier))
    return most_urgent_first(case for case in cases if case.overdue or case.late or not only_overdue)


def statements_on(root: Path, day: dt.date, supplier: str | None) -> list[ClaimStatement]:
    """What was recorded for later days is left out, so that a statement for a quarter's end stays the same."""
    opened = (complaint for complaint in _complaints_of(root, supplier) if complaint.opened <= day)
    return list(claim_statements(case_of(complaint.until(day), day) for complaint in opened).values())


def full_document(case: Case) -> dict[str, Any]:
    complaint = case.complaint
    return case.document() | {
        "evidence": complaint.request.model_dump(mode="json"),
        "answers": complaint.answers,
        "history": [vars(event) for event in history(complaint)],
        "fix": case.fix and case.fix.document(),
    }


def state(case: Case) -> str:
    complaint = case.complaint
    if complaint.closed:
        unpaid = f", credit overdue since {case.due}" if case.late else ""
        return f"{complaint.outcome} on {complaint.closed}{unpaid}"
    if complaint.objection:
        return "the supplier objects"
    if complaint.responded:
        return f"answered on {complaint.responded}"
    if complaint.unread:
        return f"open: a file of {complaint.unread.on} is unread"
    if case.overdue:
        return f"overdue since {case.due}: {listed(case.overdue)}"
    containment = "" if complaint.contained else f"containment due {complaint.containment_due}, "
    return f"open: {containment}answer due {complaint.response_due}"


def list_row(case: Case) -> tuple[object, ...]:
    request = case.complaint.request
    balance = case.balance
    return (
        case.number,
        case.supplier,
        listed(case.complaint.lots, 3) or None,
        request.subject + (f" (repeats {request.repeat_of})" if request.repeat_of else ""),
        request.severity,
        request.on,
        state(case),
        case.move,
        money(balance.claimed, balance.currency),
        None if balance.is_blank else money(balance.open, balance.currency),
    )


def statement_rows(statement: ClaimStatement) -> Iterator[tuple[object, ...]]:
    for case in statement.cases:
        yield statement.supplier, case.number, case.state, *_sums(case.balance)
    for total in statement.totals:
        yield statement.supplier, "Total", "", *_sums(total)


def _sums(balance: Balance) -> list[str | None]:
    amounts = (balance.claimed, balance.agreed, balance.waived, balance.paid, balance.open)
    return [money(amount, balance.currency) for amount in amounts]


def summary(case: Case, *, claim: bool = False) -> str:
    """With `claim`, also its numbered lines."""
    complaint = case.complaint
    request = complaint.request
    lots = f" lot {listed(complaint.lots)}" if complaint.lots else ""
    repeat = f", a repeat of {request.repeat_of}" if request.repeat_of else ""
    lines = [f"{case.number}  {case.supplier}{lots}: {request.subject} ({request.severity}{repeat})"]
    lines.append(f"Status: {state(case)}")
    balance = case.balance
    if not balance.is_blank:
        sums = {"claimed": balance.claimed, "agreed": balance.agreed, "paid": balance.paid, "open": balance.open}
        stated = (f"{money(amount, balance.currency)} {what}" for what, amount in sums.items() if amount is not None)
        lines.append(f"Cost: {', '.join(stated)}")
    if claim:
        lines += _claim_lines(complaint)
    if case.fix:
        lines.append(f"Fix: {case.fix.text}")
    if case.message:
        lines += [f"Next: {case.message}", *(f"  {command}" for command in case.commands)]
    return "\n".join(lines)


def _claim_lines(complaint: Complaint) -> Iterator[str]:
    for number, line in enumerate(complaint.claim, 1):
        units = f", {counted(line.units, 'unit')}" if line.units else ""
        rate = f" at {unit_price(line.rate)}" if line.rate else ""
        yield f"  {number}. {line.what}{units}{rate}: {money(line.amount, complaint.currency)}"


def complaint_text(case: Case) -> str:
    sections = [summary(case, claim=True)]
    for title, lines in _sections(case.complaint):
        if lines:
            sections.append("\n".join([f"{title}:", *(f"  {line}" for line in lines)]))
    return "\n\n".join(sections)


def _sections(complaint: Complaint) -> Iterator[tuple[str, list[str]]]:
    request = complaint.request
    goods = [
        f"lot {b.lot}: {b.part or 'part unknown'} revision {b.revision or '–'}, verdict {b.verdict}"
        for b in request.lots
    ]
    if request.orders:
        goods.append(f"order {listed(request.orders)}")
    if complaint.rma:
        goods.append(f"return number {complaint.rma}")
    yield f"Opened on {request.on}", goods
    yield "What is wrong", [*request.statements, *(request.description or "").splitlines()]
    rows = [
        f"{line.serial or line.lot}  {line.label}: {line.measured}; required {line.required}" for line in request.lines
    ]
    rows += [
        f"{plate.serial or plate.lot}  {plate.host} slot {plate.slot}: {plate.resistance:.1f} mK/W"
        for finding in request.findings
        for plate in finding.plates
        if plate.flagged and plate.resistance is not None
    ]
    if len(rows) > _MAX_LINES:
        rows[_MAX_LINES:] = [f"and {len(rows) - _MAX_LINES:,} more, in the workbook"]
    yield "Evidence", rows
    if not complaint.closed:
        yield f"Containment, due {complaint.containment_due}", list(request.containment)
        yield f"Records, due {complaint.response_due}", list(request.records_asked)
    yield "Answer", [f"{key.replace('_', ' ')}: {' '.join(text.split())}" for key, text in complaint.answers.items()]
    files = (*request.files, *(file for response in complaint.responses for file in response.files))
    yield "Frozen files", [f"{file.sha256[:12]}  {file.name}" for file in files]
    yield "History", [_history_line(event) for event in history(complaint)]


def _history_line(event: Event) -> str:
    parts = (str(event.on), event.text, event.by and f"({event.by})", event.note and f"Note: {event.note}")
    return "  ".join(filter(None, parts))
