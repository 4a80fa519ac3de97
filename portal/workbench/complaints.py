"""Complaints: from the draft and its photos, through the claim and the answer, to credit and closure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flask import Blueprint, abort, url_for
from werkzeug.wrappers import Response

from portal.commands import attachments
from portal.commands.complaint import complaints
from portal.commands.complaint.claims import ClaimEdits
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.commands.complaint.replies import Reply, file_reply
from portal.commands.decision.selections import serials_in
from portal.commands.lookup import find_supplier, findings_of, invalid, specs_of
from portal.complaints.results import Case
from portal.ledger.complaint import Complaint
from portal.ledger.wording import history
from portal.model.actions import ActionKind
from portal.model.complaints import ComplaintOutcome, ComplaintSeverity
from portal.model.forms import STEPS
from portal.model.problems import Problem, Refused
from portal.model.rows import ActionRow, whole_rows_of
from portal.publish.complaint import documents
from portal.render.kit.pdf import pango_problem
from portal.workbench.equivalents import command_with, open_command, value_text
from portal.workbench.forms import Form, digest, form
from portal.workbench.layout import page
from portal.workbench.pages import download
from portal.workbench.recording import assessment_with_ledger, require_previewed, submit
from portal.workbench.state import FormResult, server_state, snapshot

blueprint = Blueprint("complaints", __name__)

_WRITING = "Writing the complaint's documents"
_MAILS = {".eml": "Mail draft", "-reminder.eml": "Reminder"}


@blueprint.get("/work/complaints")
def overview() -> str:
    assessment = snapshot().assessment
    lots = assessment.lots.drop_nulls(["supplier", "lot"])
    newest_first = assessment.complaints.cases[::-1]
    return page(
        "complaints",
        "Complaints to work on",
        cases=sorted(newest_first, key=lambda case: (not case.needs_buyer, not case.is_pending)),
        to_open=whole_rows_of(assessment.actions.filter(kind=ActionKind.COMPLAIN), ActionRow),
        suppliers=sorted({*lots["supplier"], *assessment.workspace.profiles}),
    )


@blueprint.route("/work/complaints/new", methods=["GET", "POST"])
def draft() -> str | Response:
    return submit(_open, _show_draft) if form().is_confirmed else _show_draft()


class _Draft(NamedTuple):
    supplier: str
    lot: str | None
    options: ComplaintOptions


def _draft_of(sent: Form) -> _Draft:
    options = ComplaintOptions(
        characteristics=sent.texts("characteristic"),
        findings=sent.texts("finding"),
        defect=sent.text("defect"),
        serials=serials_in(snapshot().assessment, sent.text("serial") or ""),
        quantity=sent.count("quantity"),
        description=sent.text("text"),
        photos=sent.files("photo"),
        rma=sent.text("rma"),
        severity=sent.choice("severity", tuple(ComplaintSeverity)) if sent.text("severity") else None,
        add=_new_lines(sent),
        part=None if sent.text("lot") else sent.text("part"),
        containment_due=sent.day("containment-due"),
        response_due=sent.day("due"),
        why=sent.text("why"),
        note=sent.text("note"),
    )
    return _Draft(sent.required("supplier"), sent.text("lot"), options)


def _new_lines(sent: Form) -> list[tuple[str, float]]:
    amount = sent.amount("add-amount", "Its amount")
    if amount is None:
        return [] if not sent.text("add") else invalid("Give the amount of the further line.")
    return [(sent.required("add", "A further line"), amount)]


def _show_draft(errors: Sequence[Problem] = ()) -> str:
    assessment = snapshot().assessment
    sent = form()
    supplier = find_supplier(assessment, sent.required("supplier"))
    lots = assessment.lots.filter(supplier=supplier).drop_nulls("lot").sort("received", descending=True)
    specs = specs_of(assessment, supplier, lots["lot"].to_list()).values()
    context: dict[str, object] = {"drafted": None, "seen": "", "commands": []}
    if sent.is_sent or sent.text("lot") or sent.text("finding"):
        try:
            typed_draft = _draft_of(sent)
            attachments.photos(typed_draft.options.photos)
            request, warnings = complaints.preview(assessment_with_ledger(), *typed_draft)
            context = {"drafted": Complaint(request), "warnings": warnings, "seen": digest(typed_draft)}
            context["commands"] = [open_command(*typed_draft)]
        except Refused as refusal:
            errors = list(dict.fromkeys([*errors, *refusal.problems]))
    return page(
        "draft",
        f"A complaint to {assessment.workspace.supplier_name(supplier)}",
        errors,
        supplier=supplier,
        lots=lots.select("lot", "verdict").rows(),
        findings=[row for row in findings_of(assessment, supplier) if row["current"]],
        characteristics={name: spec.label(name) for spec in specs for name in spec.characteristics},
        parts=sorted({part for part, _ in assessment.workspace.specs}),
        **context,
    )


def _open() -> FormResult:
    typed_draft = _draft_of(form())
    require_previewed(typed_draft)
    complaint, problems = complaints.open_complaint(assessment_with_ledger(), *typed_draft, by=server_state().by)
    server_state().report_progress(_WRITING)
    _, more = documents.write_first_documents(server_state().root, complaint.number)
    message = f"{complaint.number} is open. Nothing was sent: download the mail draft, check it and send it."
    return FormResult(
        message, url_for(".work", number=complaint.number), [open_command(*typed_draft)], [*problems, *more]
    )


def _case(number: str) -> Case:
    assessment = assessment_with_ledger()
    return assessment.complaints.case(assessment.ledger.complaint(number).number)


@blueprint.route("/work/complaints/<number>", methods=["GET", "POST"])
def work(number: str) -> str | Response:
    def show(errors: Sequence[Problem] = ()) -> str:
        case = _case(number)
        folder = documents.default_folder(server_state().root, case.number)
        return page(
            "complaint",
            case.number,
            errors,
            case=case,
            mails={ending: text for ending, text in _MAILS.items() if (folder / (case.number + ending)).is_file()},
            has_pdfs=pango_problem() is None,
            answers=[
                (step.label, case.complaint.answers[step.key]) for step in STEPS if step.key in case.complaint.answers
            ],
            events=history(case.complaint),
        )

    if not form().is_sent:
        return show()
    step = _STEPS[form().choice("step", _STEPS)]
    return submit(lambda: step(_case(number).complaint, form()), show)


@blueprint.get("/work/complaints/<number>/mail")
def mail(number: str) -> Response:
    number = _case(number).number
    path = documents.default_folder(server_state().root, number) / (number + form().choice("ending", _MAILS))
    return download(path.name, path) if path.is_file() else abort(404)


def _result_with_documents(complaint: Complaint, message: str, command: str, *, create: bool = False) -> FormResult:
    server_state().report_progress(_WRITING)
    _, problems = documents.refresh_documents(server_state().root, complaint.number, create=create)
    return _result(complaint, message, command, [*complaints.balance_problems(complaint), *problems])


def _result(complaint: Complaint, message: str, command: str, problems: Sequence[Problem]) -> FormResult:
    return FormResult(message, url_for(".work", number=complaint.number), [command], problems)


def _claim_edits(complaint: Complaint, sent: Form) -> ClaimEdits:
    """Only the cells that were changed, and none of a line that is dropped."""
    drop = [number for number in range(1, len(complaint.claim) + 1) if sent.is_ticked("drop", str(number))]
    amounts = {}
    units = {}
    for number, line in enumerate(complaint.claim, 1):
        amount = sent.amount(f"amount-{number}", f"Amount of line {number}")
        count = sent.count(f"units-{number}", f"Units of line {number}")
        if number not in drop and amount is not None and amount != line.amount:
            amounts[number] = amount
        if number not in drop and count is not None and count != line.units:
            units[number] = count
    without = serials_in(snapshot().assessment, sent.text("without") or "")
    return ClaimEdits(add=_new_lines(sent), amounts=amounts, units=units, drop=drop, without=without)


def _amend_claim(complaint: Complaint, sent: Form) -> FormResult:
    edits = _claim_edits(complaint, sent) or invalid("No line was changed.")
    changed = complaints.amend(
        server_state().root, complaint.number, on=server_state().today(), edits=edits, by=server_state().by
    )
    options = {
        "add": [f"{what}={value_text(amount)}" for what, amount in edits.add],
        "change": [f"{line}={value_text(amount)}" for line, amount in edits.amounts.items()],
        "units": [f"{line}={count}" for line, count in edits.units.items()],
        "drop": edits.drop,
        "without": edits.without,
    }
    return _result_with_documents(changed, "The claim is changed.", _command("amend", changed, options))


def _amend_terms(complaint: Complaint, sent: Form) -> FormResult:
    containment_due = sent.day("containment-due")
    response_due = sent.day("due")
    options = {
        "containment-due": containment_due,
        "due": response_due,
        "rma": sent.text("rma"),
        "note": sent.text("note"),
    }
    if not any(options.values()):
        invalid("Fill in what is to change.")
    changed = complaints.amend(
        server_state().root,
        complaint.number,
        on=server_state().today(),
        containment_due=containment_due,
        response_due=response_due,
        rma=sent.text("rma"),
        note=sent.text("note"),
        by=server_state().by,
    )
    return _result_with_documents(changed, "The terms are changed.", _command("amend", changed, options))


def _respond(complaint: Complaint, sent: Form) -> FormResult:
    file = sent.file("file")
    reply = Reply(
        server_state().today(),
        received=sent.day("received"),
        contained=sent.day("contained"),
        fixed=sent.day("fixed"),
        cost_agreed=sent.amount("agreed"),
        complete={"complete": True, "interim": False}.get(sent.text("complete") or ""),
        objection=sent.text("objection"),
        by=server_state().by,
    )
    answered, problems = file_reply(server_state().root, complaint.number, file, reply)
    options = {name: getattr(reply, name) for name in ("received", "contained", "fixed", "objection")}
    options |= {"agreed": reply.cost_agreed, "complete": reply.complete is True, "interim": reply.complete is False}
    command = command_with("complaint", "respond", answered.number, file.name if file else None, options=options)
    return _result(answered, "The answer is recorded.", command, problems)


def _reject(complaint: Complaint, sent: Form) -> FormResult:
    why = sent.required("why")
    due = sent.day("due")
    rejected = complaints.reject(snapshot().assessment, complaint.number, why, response_due=due, by=server_state().by)
    command = _command("reject", rejected, {"why": why, "due": due})
    return _result_with_documents(rejected, "The answer is turned down. Send the new mail draft.", command, create=True)


def _remind(complaint: Complaint, _: Form) -> FormResult:
    server_state().report_progress(_WRITING)
    reminded, (_files, problems) = documents.write_reminder(
        server_state().root, complaint.number, on=server_state().today(), by=server_state().by
    )
    return _result(
        reminded, "The reminder is written. Download it and send it.", _command("remind", reminded, {}), problems
    )


def _credit(complaint: Complaint, sent: Form) -> FormResult:
    sent.required("amount")
    amount = sent.amount("amount") or 0.0
    reference = sent.required("reference")
    correct = sent.is_ticked("correct")
    booked = complaints.credit(
        server_state().root,
        complaint.number,
        amount,
        reference,
        on=server_state().today(),
        correct=correct,
        by=server_state().by,
    )
    options = {"reference": reference, "correct": correct}
    command = command_with("complaint", "credit", booked.number, value_text(amount), options=options)
    return _result_with_documents(booked, "The credit is booked.", command)


def _close(complaint: Complaint, sent: Form) -> FormResult:
    outcome = sent.choice("outcome", ComplaintOutcome)
    agreed = sent.amount("agreed")
    note = sent.text("note")
    closed = complaints.close(
        server_state().root,
        complaint.number,
        outcome,
        on=server_state().today(),
        cost_agreed=agreed,
        note=note,
        by=server_state().by,
    )
    command = _command("close", closed, {"outcome": outcome, "agreed": agreed, "note": note})
    return _result_with_documents(closed, f"{closed.number} is closed as {outcome}.", command)


def _write(complaint: Complaint, sent: Form) -> FormResult:
    force = sent.is_ticked("force")
    server_state().report_progress(_WRITING)
    _, problems = documents.write_documents(server_state().root, complaint.number, force=force)
    return _result(complaint, "The documents are written.", _command("write", complaint, {"force": force}), problems)


def _command(step: str, complaint: Complaint, options: Mapping[str, object]) -> str:
    return command_with("complaint", step, complaint.number, options=options)


_STEPS = {
    "claim": _amend_claim,
    "terms": _amend_terms,
    "respond": _respond,
    "reject": _reject,
    "remind": _remind,
    "credit": _credit,
    "close": _close,
    "write": _write,
}
