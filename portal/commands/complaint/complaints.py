"""A complaint from opening to closure. Each function adds one entry to the ledger, or raises Refused and adds none."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from portal.assessment import Assessment
from portal.commands import attachments
from portal.commands.complaint.claims import ClaimEdits, checked_amount, edited_claim
from portal.commands.complaint.opening.evidence import ComplaintOptions, gather_evidence
from portal.commands.complaint.opening.request import check_not_before, currency_code, draft_request
from portal.commands.lookup import find_supplier, invalid, root_of
from portal.complaints.cases import balance_of, case_of
from portal.complaints.codes import CLAIM_OVERPAID, CLAIM_WAIVED
from portal.complaints.due_dates import due_after
from portal.ledger.codes import LEDGER_DAMAGED
from portal.ledger.complaint import Complaint
from portal.ledger.entries import (
    Amendment,
    AnswerRejection,
    Closure,
    Credit,
    FollowUp,
    FrozenFile,
    Reminder,
    Request,
    Response,
)
from portal.ledger.state import Ledger, read_ledger
from portal.ledger.store import NAME as LEDGER
from portal.ledger.store import reading, sha256, writing
from portal.ledger.wording import money
from portal.model.complaints import ComplaintOutcome, Party
from portal.model.problems import Problem, Refused
from portal.model.text.name_keys import header_key
from portal.pipeline import assess
from portal.redact.redactor import Redactor

__all__ = [
    "ClaimEdits",
    "ComplaintOptions",
    "amend",
    "balance_problems",
    "close",
    "credit",
    "open_complaint",
    "preview",
    "reject",
    "remind",
    "repeats_rejected_answer",
    "respond",
]

_FULL_ANSWER = ("root_cause", "corrective_action")


def preview(
    assessment: Assessment, supplier: str, lot: str | None, options: ComplaintOptions
) -> tuple[Request, list[Problem]]:
    """The request that `open_complaint` would record, without its files and its real pseudonyms. Writes nothing."""
    redactor = Redactor(assessment, find_supplier(assessment, supplier), b"")
    evidence = gather_evidence(assessment, redactor.supplier, lot, options, redactor)
    return draft_request(assessment, evidence, options, redactor, assessment.ledger.complaints)


def open_complaint(
    assessment: Assessment,
    supplier: str,
    lot: str | None,
    options: ComplaintOptions | None = None,
    *,
    by: str | None = None,
) -> tuple[Complaint, list[Problem]]:
    """Freezes the evidence under the next number, dated `assessment.as_of`. The problems are warnings and notes."""
    options = options or ComplaintOptions()
    root = root_of(assessment)
    supplier = find_supplier(assessment, supplier)
    # A first pass with no secret, so that a request that is refused neither starts nor locks the ledger.
    preview(assessment, supplier, lot, options)
    photos = attachments.photos(options.photos)
    with writing(root) as store:
        redactor = Redactor(assessment, supplier, store.secret())
        evidence = gather_evidence(assessment, supplier, lot, options, redactor)
        attached = attachments.originals(assessment, evidence.lots, redactor) | photos
        draft, problems = draft_request(assessment, evidence, options, redactor, Ledger.within(store).complaints)
        _refuse_number_in_use(root, draft.number)
        request = draft.model_copy(update={"by": by, "files": tuple(attached)})
        store.freeze(attached.values())
        store.append(request)
    return Complaint(request), problems


def _refuse_number_in_use(root: Path, number: str) -> None:
    """A ledger that was deleted, or restored from an old backup, would issue the same number again."""
    if (root / "complaints" / number / f"{number}.eml").exists():
        message = (
            f"The ledger does not know {number}, but its documents are in complaints/{number}/. Restore the latest "
            "ledger from a backup. If that complaint was never sent, move its folder away."
        )
        raise Refused(LEDGER_DAMAGED(message, file=LEDGER))


def amend(
    root: Path,
    number: str,
    *,
    on: dt.date,
    containment_due: dt.date | None = None,
    response_due: dt.date | None = None,
    edits: ClaimEdits | None = None,
    cost: float | None = None,
    currency: str | None = None,
    rma: str | None = None,
    note: str | None = None,
    by: str | None = None,
) -> Complaint:
    """`edits` change single lines of the claim. `cost` replaces them all by one."""
    if not edits and all(change is None for change in (containment_due, response_due, cost, rma, note)):
        invalid("Say what to change: a line of the claim, --cost, --containment-due, --due, --rma or --note.")
    if currency and cost is None:
        invalid("--currency says what --cost is in. Give both, or neither.")
    if edits and cost is not None:
        invalid("--cost replaces every line of the claim. Give it, or change single lines.")
    if rma or (edits and edits.add):
        redactor = _redactor(assess(root, as_of=on), number)
        rma = redactor.optional(rma)
        edits = edits and replace(edits, add=[(redactor.text(what), amount) for what, amount in edits.add])

    def amendment(complaint: Complaint) -> Amendment:
        check_not_before(complaint.opened, containment_due, response_due)
        if (edits or cost is not None) and complaint.outcome == ComplaintOutcome.WITHDRAWN:
            invalid(f"{complaint.number} is withdrawn, and claims nothing. Close it as upheld first, or open another.")
        settled = complaint.cost_agreed is not None or complaint.cost_recovered is not None
        if settled and complaint.currency and currency_code(currency) not in (None, complaint.currency):
            invalid(f"A cost has been agreed in {complaint.currency}. State the claim in {complaint.currency} too.")
        return Amendment(
            number=complaint.number,
            on=on,
            by=by,
            note=note,
            containment_due=containment_due,
            response_due=response_due,
            costs=edited_claim(complaint, edits) if edits else None,
            cost_claimed=_optional_amount(cost),
            currency=currency_code(currency),
            rma=rma,
        )

    return _append_follow_up(root, number, amendment)


def respond(
    root: Path,
    number: str,
    *,
    on: dt.date,
    answers: Mapping[str, str] | None = None,
    contained: dt.date | None = None,
    fixed: dt.date | None = None,
    cost_agreed: float | None = None,
    documents: Mapping[str, bytes] | None = None,
    unread: bool = False,
    complete: bool | None = None,
    note: str | None = None,
    by: str | None = None,
) -> Complaint:
    """Records what the supplier said, on the day that it arrived.

    `complete` is the engineer's judgement of whether root cause and corrective action are given. Without it, the
    answers so far decide. `unread` means that the documents could not be read, so they wait for that judgement.
    """
    contents = documents or {}
    files = tuple(FrozenFile(name=name, sha256=sha256(content), kind="response") for name, content in contents.items())
    given = dict(answers or {})

    def response(complaint: Complaint) -> Response:
        if contained and contained > on:
            invalid(f"Containment on {contained} is after the answer of {on}. Give the day when it was done.")
        so_far = complaint.answers | given
        is_complete = complete
        if is_complete is None:
            has_all = all(so_far.get(key) for key in _FULL_ANSWER)
            is_complete = bool(given) and has_all and not repeats_rejected_answer(complaint, so_far)
        contained_on = contained
        if not contained and not complaint.contained and given.get("containment"):
            contained_on = on
        return Response(
            number=complaint.number,
            on=on,
            by=by,
            note=note,
            answers=given,
            contained=contained_on,
            complete=is_complete,
            unread=unread and complete is None,
            interim=complete is False,
            fixed=fixed,
            cost_agreed=_optional_amount(cost_agreed),
            files=files,
        )

    return _append_follow_up(root, number, response, list(contents.values()))


def repeats_rejected_answer(complaint: Complaint, answers: Mapping[str, str]) -> bool:
    """Whether these are the root cause and corrective action that the buyer last rejected."""
    rejected = complaint.rejected_answers
    if "objection" in rejected:  # it may be the objection alone that was rejected
        return False
    return all(key in answers and header_key(answers[key]) == header_key(rejected.get(key, "")) for key in _FULL_ANSWER)


def reject(
    assessment: Assessment,
    number: str,
    why: str,
    *,
    response_due: dt.date | None = None,
    note: str | None = None,
    by: str | None = None,
) -> Complaint:
    """Rejects the answer or the objection, dated `assessment.as_of`. The supplier reads `why`."""
    if not why.strip():
        invalid("The supplier must know what is wrong with its answer. Give your reason with --why.")
    on = assessment.as_of
    due = response_due or due_after(on, assessment.workspace.settings.complaints.response_days)
    if due < on:
        invalid(f"The new answer would be due on {due}, which is past. Give a later --due.")
    reason = _redactor(assessment, number).text(why.strip())

    def rejection(complaint: Complaint) -> AnswerRejection:
        if complaint.closed:
            invalid(
                f"{complaint.number} was closed on {complaint.closed}. If the defect is back, open a new complaint."
            )
        if not complaint.current_responses:
            invalid(f"No answer to {complaint.number} is waiting. Record it first with `portal complaint respond`.")
        return AnswerRejection(number=complaint.number, on=on, by=by, note=note, why=reason, response_due=due)

    return _append_follow_up(root_of(assessment), number, rejection)


def credit(
    root: Path,
    number: str,
    amount: float,
    reference: str,
    *,
    on: dt.date,
    correct: bool = False,
    note: str | None = None,
    by: str | None = None,
) -> Complaint:
    """Books money in the claim's currency. With `correct` it replaces the amount booked under that reference."""
    typed = " ".join(reference.split())
    if not typed:
        invalid("Give the number of the credit note or of the payment with --reference.")
    amount = checked_amount(amount)

    def booking(complaint: Complaint) -> Credit:
        booked = next(
            (payment for payment in complaint.payments if (payment.reference or "").casefold() == typed.casefold()),
            None,
        )
        if booked and not correct:
            invalid(
                f"{booked.reference} was booked on {booked.on}, with {money(booked.amount, complaint.currency)}. "
                "To change its amount, add --correct."
            )
        if correct and not booked:
            invalid(f"No credit {typed} is booked on {complaint.number}. Check the reference, or leave out --correct.")
        if not amount and not correct:
            invalid("A credit of 0 books nothing. Give the amount that came in.")
        name = (booked and booked.reference) or typed
        return Credit(number=complaint.number, on=on, by=by, note=note, amount=amount, reference=name)

    return _append_follow_up(root, number, booking)


def remind(root: Path, number: str, *, on: dt.date, note: str | None = None, by: str | None = None) -> Complaint:
    """Records a reminder of what the supplier owes."""

    def reminder(complaint: Complaint) -> Reminder:
        case = case_of(complaint, on)
        if case.move is not Party.SUPPLIER:
            invalid(f"The supplier owes nothing on {complaint.number} now. {case.message or 'It is closed.'}")
        return Reminder(number=complaint.number, on=on, by=by, note=note)

    return _append_follow_up(root, number, reminder)


def close(
    root: Path,
    number: str,
    outcome: ComplaintOutcome,
    *,
    on: dt.date,
    cost_agreed: float | None = None,
    cost_recovered: float | None = None,
    note: str | None = None,
    by: str | None = None,
) -> Complaint:
    """Closing again corrects the outcome or the sums. `cost_recovered` is all money so far, credits included."""

    def closure(complaint: Complaint) -> Closure:
        if outcome == ComplaintOutcome.WITHDRAWN and (cost_agreed or cost_recovered):
            invalid("A withdrawn complaint recovers nothing. Close it as upheld, or leave the cost out.")
        credited = round(sum(payment.amount for payment in complaint.payments if payment.reference), 2)
        if cost_recovered is not None and cost_recovered < credited:
            invalid(
                f"--recovered is all money so far, and credits of {money(credited, complaint.currency)} are booked. "
                "Leave it out, and book or correct money with `portal complaint credit`."
            )
        return Closure(
            number=complaint.number,
            outcome=outcome,
            on=on,
            by=by,
            note=note,
            cost_agreed=_optional_amount(cost_agreed),
            cost_recovered=_optional_amount(cost_recovered),
        )

    return _append_follow_up(root, number, closure)


def balance_problems(complaint: Complaint) -> Iterator[Problem]:
    """What the engineer should know after changing a complaint's money."""
    balance = balance_of(complaint)
    if balance.open < 0:
        yield CLAIM_OVERPAID(
            f"{money(-balance.open, balance.currency)} more has been credited on {complaint.number} than is owed. "
            "If an amount is wrong, book its reference again with `portal complaint credit --correct`."
        )
    if balance.waived > 0 and complaint.outcome == ComplaintOutcome.UPHELD:
        yield CLAIM_WAIVED(
            f"{complaint.number} is closed at {money(balance.agreed, balance.currency)}, so "
            f"{money(balance.waived, balance.currency)} of the claim is given up. To ask for more, close it again "
            "with --agreed."
        )


def _append_follow_up(
    root: Path, number: str, make_entry: Callable[[Complaint], FollowUp], files: Sequence[bytes] = ()
) -> Complaint:
    read_ledger(root).complaint(number)  # a wrong number must not start a ledger
    with writing(root) as store:
        complaint = Ledger.within(store).complaint(number)
        entry = make_entry(complaint)
        check_not_before(complaint.opened, entry.on)
        store.append(entry)
        store.freeze(files)
    return replace(complaint, follow_ups=(*complaint.follow_ups, entry))


def _redactor(assessment: Assessment, number: str) -> Redactor:
    """For words that the supplier will read. Documents are made from the ledger alone, so it stores them redacted."""
    root = root_of(assessment)
    supplier = read_ledger(root).complaint(number).supplier
    with reading(root) as store:
        return Redactor(assessment, supplier, store.secret() if store else b"")


def _optional_amount(amount: float | None) -> float | None:
    return None if amount is None else checked_amount(amount)
