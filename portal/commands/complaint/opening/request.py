"""A new complaint's request: its words, its terms and its claim."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence

import polars as pl

from portal.assessment import Assessment
from portal.commands.complaint.claims import draft_claim, new_line
from portal.commands.complaint.opening import wording
from portal.commands.complaint.opening.evidence import ComplaintOptions, Evidence
from portal.commands.lookup import invalid, pick
from portal.complaints.due_dates import due_after
from portal.ledger.codes import COMPLAINT_DUPLICATE, COMPLAINT_REPEAT, COMPLAINT_UNREAD
from portal.ledger.complaint import LUMP_SUM, Complaint
from portal.ledger.entries import Request
from portal.model.complaints import ComplaintOutcome
from portal.model.config.settings import Profile
from portal.model.problems import Problem
from portal.model.text.numbers import counted, listed
from portal.redact.redactor import Redactor


def draft_request(
    assessment: Assessment,
    evidence: Evidence,
    options: ComplaintOptions,
    redactor: Redactor,
    earlier: Sequence[Complaint],
) -> tuple[Request, list[Problem]]:
    """Takes the next number after `earlier`. The problems are warnings and notes."""
    if options.currency and options.cost is None:
        invalid("--currency says what --cost is in. Give both, or neither.")
    received = [snapshot.quantity for snapshot in evidence.lots if snapshot.quantity]
    if received and len(received) == len(evidence.lots) and (options.quantity or 0) > sum(received):
        invalid(f"--quantity is more than the {counted(sum(received), 'unit')} received. Check it, and the lot.")
    request = _request(assessment, f"SCAR-{len(earlier) + 1:04d}", evidence, options, redactor)
    if options.cost is None:
        lines, problems = draft_claim(assessment, request, earlier)
    else:
        lines = (new_line(LUMP_SUM, options.cost),)
        problems = []
    added = (new_line(redactor.text(what), amount) for what, amount in options.add)
    request = request.model_copy(update={"costs": (*lines, *added)})
    if evidence.unread:
        advice = "If the cause is a setting of yours, withdraw the complaint; `portal assess` names it."
        problems.append(COMPLAINT_UNREAD(f"The complaint says that {listed(evidence.unread)} was refused. {advice}"))
    if repeated := _repeated(request, earlier, assessment.workspace.settings.complaints.repeat_days):
        request = request.model_copy(update={"repeat_of": repeated.number})
        message = f"This repeats {repeated.number}, which was closed on {repeated.closed}, and is marked as a repeat."
        problems.append(COMPLAINT_REPEAT(message))
    return request, [*problems, *_duplicates(request, earlier)]


def _request(
    assessment: Assessment, number: str, evidence: Evidence, options: ComplaintOptions, redactor: Redactor
) -> Request:
    workspace = assessment.workspace
    settings = workspace.settings
    supplier = redactor.supplier
    profile = workspace.profiles.get(supplier, Profile())
    own_receipts = workspace.receipts.filter(supplier=supplier).sort("received", nulls_last=True, maintain_order=True)
    receipts = own_receipts.filter(pl.col("lot").is_in([snapshot.lot for snapshot in evidence.lots]))
    # With no lot, or none with a currency, that of the supplier's latest order is used.
    currencies = [*receipts["currency"].drop_nulls(), *own_receipts["currency"].drop_nulls().tail(1)]
    containment_due, response_due = _due_dates(assessment, options)
    override = None
    notes = [options.why, options.note]
    if evidence.overridden:
        override = notes.pop(0)
    return Request(
        on=assessment.as_of,
        note=" ".join(filter(None, notes)) or None,
        override=override,
        number=number,
        supplier=supplier,
        supplier_name=workspace.supplier_name(supplier),
        vendor_number=next((name for name in profile.ids if any(map(str.isdigit, name))), None),
        to=profile.email,
        buyer=settings.buyer,
        contact=settings.complaints.contact,
        notice=settings.notice,
        subject=wording.subject(evidence),
        description=redactor.optional(options.description),
        severity=options.severity or wording.severity(evidence),
        defects=evidence.defects,
        lots=evidence.lots,
        part=_part(assessment, evidence, options),
        orders=tuple(receipts["po"].drop_nulls().unique(maintain_order=True)),
        units=tuple(sorted(evidence.units)),
        quantity=options.quantity or evidence.quantity or None,
        statements=tuple(wording.statements(evidence, options.quantity)),
        lines=evidence.lines,
        findings=evidence.findings,
        containment=tuple(wording.containment(evidence)),
        records_asked=wording.records_asked(evidence),
        currency=currency_code(options.currency) or next(iter(currencies), settings.costs.currency),
        containment_due=containment_due,
        response_due=response_due,
        payment_days=settings.complaints.payment_days,
        rma=redactor.optional(options.rma),
    )


def _part(assessment: Assessment, evidence: Evidence, options: ComplaintOptions) -> str | None:
    if not options.part:
        return None
    if evidence.lots:
        invalid("The part is known from the lot. Give --part only for a complaint with no lot.")
    return pick(options.part, (part for part, _ in assessment.workspace.specs), "a part with a spec")


def _due_dates(assessment: Assessment, options: ComplaintOptions) -> tuple[dt.date, dt.date]:
    terms = assessment.workspace.settings.complaints
    response_due = options.response_due or due_after(assessment.as_of, terms.response_days)
    containment_due = options.containment_due or min(response_due, due_after(assessment.as_of, terms.containment_days))
    check_not_before(assessment.as_of, response_due, containment_due)
    if containment_due > response_due:
        invalid(f"Containment would be due after the answer, on {response_due}. Give a later --due too.")
    return containment_due, response_due


def _alike(request: Request, other: Complaint) -> bool:
    parts = Complaint(request).parts
    same_part = not parts or not other.parts or bool(set(parts) & set(other.parts))
    same_defect = bool(set(request.defects) & set(other.request.defects)) or request.defects == other.request.defects
    return other.supplier == request.supplier and same_part and same_defect


def _repeated(request: Request, earlier: Sequence[Complaint], days: int) -> Complaint | None:
    for other in reversed(earlier):
        if other.outcome != ComplaintOutcome.UPHELD or other.closed is None:
            continue
        if 0 <= (request.on - other.closed).days <= days and _alike(request, other):
            return other
    return None


def _duplicates(request: Request, earlier: Sequence[Complaint]) -> Iterator[Problem]:
    lots = {snapshot.lot for snapshot in request.lots}
    for other in earlier:
        same_lot = bool(lots & set(other.lots)) or not (lots or other.lots)
        if not other.closed and same_lot and _alike(request, other):
            yield COMPLAINT_DUPLICATE(
                f"{other.number} of {other.opened} is already open for the same thing. If you did not mean to open "
                f"another, run `portal complaint close {request.number} --outcome withdrawn`."
            )
            return


def check_not_before(opened: dt.date, *days: dt.date | None) -> None:
    for day in days:
        if day and day < opened:
            invalid(f"{day} is before the complaint was opened, on {opened}. Check the date.")


def currency_code(currency: str | None) -> str | None:
    return (currency or "").strip().upper() or None
