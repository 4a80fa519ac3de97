"""Records what a supplier sends back: the 8D form, or its own report."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from portal.commands.attachments import read_attachment
from portal.commands.complaint import complaints
from portal.commands.complaint.reply_form import NUMBER, Cell, UnclearAnswer, form_cells, read_amount, read_day
from portal.commands.lookup import invalid
from portal.complaints.codes import ANSWER_UNCHANGED
from portal.ledger.codes import ANSWER_UNREAD, FORM_REFUSED, REPORT_FILED
from portal.ledger.complaint import Complaint
from portal.ledger.state import read_ledger
from portal.model.config.base import load_toml
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile
from portal.model.forms import STEPS
from portal.model.problems import Problem, Refused
from portal.model.text.name_keys import header_key
from portal.read.cells.words import MISSING_IDENTIFIER
from portal.read.formats.registry import naming_file
from portal.workspace.contents import file_name
from portal.workspace.disk.folders import entries

# What suppliers write beside "Objection" to say that they have none.
_NO_OBJECTION = {
    "no",
    "none",
    "nil",
    "noobjection",
    "noobjections",
    "keine",
    "nein",
    "无",
    "無",
    "无异议",
    "無異議",
    "なし",
}
_FILED_UNREAD = (
    "This is not the portal's form, so it is filed unread and does not count as an answer yet. If it gives root cause "
    "and corrective action, run `portal complaint respond {number} --complete`."
)


@dataclass(frozen=True)
class Reply:
    """What the engineer says about an answer. It overrides what the form says."""

    today: dt.date
    received: dt.date | None = None
    contained: dt.date | None = None
    fixed: dt.date | None = None
    cost_agreed: float | None = None
    complete: bool | None = None
    """Whether it gives root cause and corrective action. None leaves that to the form."""
    objection: str | None = None
    note: str | None = None
    by: str | None = None


def file_reply(root: Path, number: str, path: Path | None, reply: Reply) -> tuple[Complaint, list[Problem]]:
    """Records the answer and freezes its file. With no file, `reply.complete` is about the last unread file."""
    complaint = read_ledger(root).complaint(number)
    has_facts = reply.contained or reply.fixed or reply.cost_agreed is not None or reply.objection
    is_judgement = reply.complete or (reply.complete is False and complaint.unread)
    if path is None and not has_facts and not is_judgement:
        invalid("Give the supplier's file, or what it told you: --contained, --fixed, --agreed or --objection.")
    documents = {}
    if path:
        documents[file_name(None, Path(path.name))] = read_attachment(path)
    form: dict[str, list[Cell]] = {}
    answers: dict[str, str] = {}
    problems: list[Problem] = []
    complete = reply.complete
    if path:
        dialect = _dialect(root, complaint.supplier)
        with naming_file(str(path)):
            form = form_cells(path, dialect)
            if form:
                answers, reply, unclear = _answers(form, complaint, reply, dialect)
                problems = [replace(problem, file=str(path)) for problem in unclear]
    if complete is None and reply.fixed and not form:
        complete = True  # whoever says that the corrective action is in force has seen it
    if path and not form and complete is None:
        problems.append(REPORT_FILED(_FILED_UNREAD.format(number=complaint.number), file=str(path)))
    if complete is None and complaints.repeats_rejected_answer(complaint, answers):
        message = "Root cause and corrective action are those that were rejected, so they do not count as an answer."
        problems.append(ANSWER_UNCHANGED(f"{message} To count them, add --complete.", file=str(path)))
    if reply.objection:
        answers["objection"] = reply.objection
    # The supplier answered on the day that its file came, even if somebody reads it much later.
    on = reply.today
    if path is None and complete and complaint.unread and not reply.contained:
        on = complaint.unread.on
    answered = complaints.respond(
        root,
        number,
        on=reply.received or on,
        answers=answers,
        contained=reply.contained,
        fixed=reply.fixed,
        cost_agreed=reply.cost_agreed,
        documents=documents,
        unread=bool(path and not form),
        complete=complete,
        note=reply.note,
        by=reply.by,
    )
    return answered, problems


def _dialect(root: Path, supplier: str) -> Dialect:
    """How the supplier writes numbers and dates. The sheets and columns of its records do not apply."""
    for path in entries(root / "suppliers"):
        if (path.stem, path.suffix.lower()) == (supplier, ".toml"):
            profile = load_toml(Profile, path, file_name(root, path))
            return Dialect(encoding=profile.encoding, decimal=profile.decimal, date_order=profile.date_order)
    return Dialect()


def _answers(
    form: dict[str, list[Cell]], complaint: Complaint, reply: Reply, dialect: Dialect
) -> tuple[dict[str, str], Reply, list[Problem]]:
    """An unclear date or amount is kept as text, with a warning. The rest of the answer is still recorded."""
    for cell in form[NUMBER][:1]:
        if header_key(cell.text) != header_key(complaint.number):
            _refuse(f"This form answers {cell.text}, not {complaint.number}. Check the number or the file.", cell)
    answers = {}
    problems = []
    for step in STEPS:
        cells = [cell for cell in form.get(step.key, ()) if cell.text.lower() not in MISSING_IDENTIFIER]
        if flawed := next((cell for cell in cells if cell.flaw), None):
            _refuse(f"{step.label} is {flawed.flaw}. Ask for it as plain text.", flawed)
        if step.key == "objection":
            cells = [cell for cell in cells if header_key(cell.text) not in _NO_OBJECTION]
        if cells and step.kind == "text":
            answers[step.key] = "\n".join(cell.text for cell in cells)
        elif cells and getattr(reply, step.key) is None:
            cell = cells[0]
            try:
                reply = _with_value(reply, step.key, cell, complaint, dialect)
            except UnclearAnswer as why:
                answers[step.key] = cell.text
                option = f"--{step.key} YYYY-MM-DD" if step.kind == "date" else "--agreed NUMBER"
                advice = f"Record it with `portal complaint respond {complaint.number} {option}`."
                message = f"{step.label}: {cell.text!r} {why}. {advice}"
                problems.append(ANSWER_UNREAD(message, sheet=cell.sheet, row=cell.row))
    if not answers and not (reply.contained or reply.fixed or reply.cost_agreed is not None):
        raise Refused(FORM_REFUSED("The form has not been filled in. Check that the supplier sent this file back."))
    return answers, reply, problems


def _with_value(reply: Reply, key: str, cell: Cell, complaint: Complaint, dialect: Dialect) -> Reply:
    """`key` is that of the form's amount or of one of its two dates."""
    if key == "cost_agreed":
        return replace(reply, cost_agreed=read_amount(cell, complaint.currency, dialect))
    day = read_day(cell, dialect)
    if key == "fixed":
        return replace(reply, fixed=day)
    if day > (reply.received or reply.today):
        raise UnclearAnswer("is in the future")
    return replace(reply, contained=day)


def _refuse(message: str, cell: Cell) -> NoReturn:
    raise Refused(FORM_REFUSED(message, sheet=cell.sheet, row=cell.row))
