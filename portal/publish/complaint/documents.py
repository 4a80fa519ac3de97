"""A complaint's documents, made from the ledger alone. Nothing is sent."""

from __future__ import annotations

import contextlib
import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from portal.assessment import Assessment
from portal.commands.attachments import frozen_contents
from portal.commands.complaint import complaints
from portal.commands.lookup import invalid, root_of
from portal.complaints.cases import case_of
from portal.complaints.codes import DOCUMENTS_OUTDATED
from portal.complaints.results import ClaimStatement
from portal.ledger.codes import DOCUMENTS_UNWRITTEN
from portal.ledger.complaint import Complaint
from portal.ledger.entries import FrozenFile
from portal.ledger.state import read_ledger
from portal.model.problems import Problem, Refused, any_refused
from portal.publish.complaint.mail import mail_draft
from portal.publish.complaint.views import complaint_view, complaint_views
from portal.publish.site.workers import Job
from portal.render.complaint.letters import reminder_letter
from portal.render.complaint.money import debit_note_pdf, statement_pdf, statement_view
from portal.render.complaint.page import ComplaintView, Download, complaint_html, complaint_pdf
from portal.render.complaint.workbook import evidence_workbook
from portal.render.forms.replies import response_form
from portal.render.kit.audience import Audience, Logo, Masthead
from portal.render.kit.names import OFFERED_SUFFIXES, Names, safe_name
from portal.render.kit.pdf import Attachment, font_problems, missing_glyphs, pango_problem
from portal.workspace.codes import OUTPUT_EXISTS
from portal.workspace.configuration import load_settings
from portal.workspace.contents import Workspace
from portal.workspace.disk.outputs import Writer

Outcome = tuple[list[Path], list[Problem]]


@dataclass(frozen=True)
class _Document:
    ending: str
    """What follows the complaint's number in the file's name."""
    label: str
    make: Callable[[ComplaintView], bytes]


def _evidence(view: ComplaintView) -> bytes:
    return evidence_workbook(view.complaint, view.balance)


def _form(view: ComplaintView) -> bytes:
    return response_form(view.complaint)


def _request_pdf(view: ComplaintView) -> bytes:
    number = view.complaint.number
    attachments = [
        Attachment(number + _EVIDENCE.ending, _evidence(view), "The evidence in full"),
        Attachment(number + _FORM.ending, _form(view), "The form for your answer"),
    ]
    return complaint_pdf(view, attachments)


_REQUEST = _Document(".pdf", "PDF", _request_pdf)
_DEBIT_NOTE = _Document("-debit-note.pdf", "Debit note", debit_note_pdf)
_EVIDENCE = _Document("-evidence.xlsx", "Evidence", _evidence)
_FORM = _Document("-8D.xlsx", "8D form", _form)


def _documents(view: ComplaintView, *, pdfs: bool) -> list[_Document]:
    if not pdfs:
        return [_EVIDENCE, _FORM]
    if view.debit_note:
        return [_REQUEST, _DEBIT_NOTE, _EVIDENCE, _FORM]
    return [_REQUEST, _EVIDENCE, _FORM]


def _as_sent(complaint: Complaint, root: Path, logo: Logo | None) -> ComplaintView:
    """`complaint` comes from `Ledger.for_supplier`."""
    return complaint_view(complaint, root, Masthead(complaint.request.buyer, complaint.request.notice, logo, False))


def _photos(view: ComplaintView) -> dict[str, bytes]:
    return {f"{view.complaint.number}-{name}": content for name, content in view.photos.items()}


def complaint_jobs(assessment: Assessment, audience: Audience) -> Iterator[Job]:
    """Each complaint's page and documents, for the site or a pack. The documents are always the supplier's copies."""
    if not assessment.ledger.complaints:
        return
    root = root_of(assessment)
    masthead = Masthead.of(assessment.workspace, audience)
    suppliers = {complaint.supplier for complaint in assessment.ledger.complaints}
    ledgers = {supplier: assessment.ledger.for_supplier(supplier) for supplier in suppliers}
    for number, view in complaint_views(assessment, masthead).items():
        sent = _as_sent(ledgers[view.complaint.supplier].complaint(number), root, masthead.logo)
        documents = {Names.complaint(number, each.ending): each for each in _documents(sent, pdfs=audience.pdfs)}
        yield Job(sent, {path: each.make for path, each in documents.items()})
        yield from (Job(photo, {f"complaints/{name}": bytes}) for name, photo in _photos(sent).items())
        offered = {path: each for path, each in documents.items() if each is not _FORM or not view.complaint.closed}
        downloads = tuple(Download(path, each.label) for path, each in offered.items())
        answers = _answer_files(view.complaint) if audience.internal else {}
        yield from (Job((root, file), {path: frozen_content}) for path, file in answers.items())
        arrived = {file: response.on for response in view.complaint.responses for file in response.files}
        answer_files = tuple(Download(path, f"{file.name} ({arrived[file]})") for path, file in answers.items())
        yield Job(replace(view, downloads=downloads, answer_files=answer_files), {view.page.path: complaint_html})


def _answer_files(complaint: Complaint) -> dict[str, FrozenFile]:
    """By path in the site."""
    files = (file for response in complaint.responses for file in response.files)
    suffixes = {file: PurePosixPath(file.name).suffix.lower() for file in files}
    return {
        Names.complaint(complaint.number, f"-answer-{file.sha256[:8]}{suffix}"): file
        for file, suffix in suffixes.items()
        if suffix in OFFERED_SUFFIXES
    }


def frozen_content(place: tuple[Path, FrozenFile]) -> bytes:
    root, file = place
    return frozen_contents(root, [file])[file]


def _rendered(root: Path, number: str) -> tuple[Complaint, dict[str, bytes], list[Problem]]:
    """The supplier's copy of a complaint, and its documents by file name. Without Pango there is no PDF."""
    ledger = read_ledger(root)
    complaint = ledger.for_supplier(ledger.complaint(number).supplier).complaint(number)
    view = _as_sent(complaint, root, _logo(root))
    no_pango = pango_problem()
    with missing_glyphs() as missing:
        files = {complaint.number + each.ending: each.make(view) for each in _documents(view, pdfs=not no_pango)}
    return complaint, files | _photos(view), [*filter(None, [no_pango]), *font_problems(missing)]


def _attached(complaint: Complaint, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The mail about a closed complaint needs no form and no evidence."""
    return {name: content for name, content in files.items() if not complaint.closed or name.endswith(".pdf")}


def default_folder(root: Path, number: str) -> Path:
    return root / "complaints" / number


def write_documents(
    root: Path, number: str, folder: Path | None = None, *, originals: bool = False, force: bool = False
) -> Outcome:
    """By default to complaints/<number>/. `originals` adds the frozen files, which are for the buyer alone."""
    complaint, files, problems = _rendered(root, number)
    files[f"{complaint.number}.eml"] = mail_draft(complaint, _attached(complaint, files))
    if originals:
        frozen = (*complaint.request.files, *(file for response in complaint.responses for file in response.files))
        for file, content in frozen_contents(root, (file for file in frozen if file.kind != "photo")).items():
            files[f"originals/{file.sha256[:8]}-{safe_file_name(PurePosixPath(file.name).name)}"] = content
    folder = folder or default_folder(root, complaint.number)
    written = Writer(root, force).write({folder / name: content for name, content in files.items()})
    return written.files, [*problems, *written.problems]


def write_first_documents(root: Path, number: str, folder: Path | None = None) -> Outcome:
    """For a complaint that has just been recorded, so a refusal comes back as problems."""
    files, problems = _refusal_as_problems(lambda: write_documents(root, number, folder))
    if any_refused(problems):
        advice = f"Fix that and run `portal complaint write {number}`; do not open it again."
        problems.append(DOCUMENTS_UNWRITTEN(f"{number} is recorded, but not all its files were written. {advice}"))
    return files, problems


def refresh_documents(root: Path, number: str, *, create: bool = False) -> Outcome:
    """Keeps complaints/<number>/ up to date after a change, so that nobody sends an old sum.

    The change is recorded by then, so a file that cannot be replaced is only a warning.
    """
    if not create and not default_folder(root, number).is_dir():
        return [], []
    files, problems = _refusal_as_problems(lambda: write_documents(root, number))
    if errors := [problem for problem in problems if problem.is_error]:
        cause = errors[0].message
        advice = f"Then run `portal complaint write {number}`."
        if errors[0].code == OUTPUT_EXISTS.name:
            cause = "This file may hold somebody's changes."
            advice = f"Copy what you want to keep, then run `portal complaint write {number} --force`."
        message = f"The change is recorded, but the documents of {number} are out of date. {cause} {advice}"
        return files, [DOCUMENTS_OUTDATED(message, file=errors[0].file)]
    return files, problems


def _refusal_as_problems(write: Callable[[], Outcome]) -> Outcome:
    try:
        return write()
    except Refused as refusal:
        return [], list(refusal.problems)


def write_reminder(
    root: Path,
    number: str,
    *,
    on: dt.date,
    folder: Path | None = None,
    force: bool = False,
    note: str | None = None,
    by: str | None = None,
) -> tuple[Complaint, Outcome]:
    """Records a reminder, and writes its mail draft with the documents attached."""
    number = read_ledger(root).complaint(number).number
    path = (folder or default_folder(root, number)) / f"{number}-reminder.eml"
    writer = Writer(root, force)
    writer.check(path)
    recorded = complaints.remind(root, number, on=on, note=note, by=by)
    complaint, files, problems = _rendered(root, number)
    letter = reminder_letter(case_of(complaint, on), on)
    written = writer.write({path: mail_draft(complaint, _attached(complaint, files), letter)})
    return recorded, (written.files, [*problems, *written.problems])


def write_statement(
    root: Path, statement: ClaimStatement, as_of: dt.date, out: Path | None = None, *, force: bool = False
) -> Outcome:
    """By default to complaints/statement-<supplier>.pdf."""
    out = out or root / "complaints" / f"statement-{safe_name(statement.supplier)}.pdf"
    if out.suffix.lower() != ".pdf":
        invalid("A statement is a PDF. Give --out a name that ends in .pdf.")
    if no_pango := pango_problem():
        return [], [no_pango]
    latest = statement.cases[-1].complaint.request
    view = statement_view(statement, Masthead(latest.buyer, latest.notice, _logo(root), internal=False), as_of)
    with missing_glyphs() as missing:
        written = Writer(root, force).write({out: statement_pdf(view)})
    return written.files, [*font_problems(missing), *written.problems]


def safe_file_name(name: str) -> str:
    """A name that every file system takes, with its ending kept. An ordinary one stays as it is."""
    stem, dot, ending = name.rpartition(".")
    if not re.fullmatch(r"[A-Za-z0-9]{1,8}", ending) or not stem:
        stem = name
        dot = ending = ""
    first = stem.partition(".")[0]
    ordinary = re.fullmatch(r"\w([\w .()+,-]{0,58}[\w)])?", stem) and (len(first) > 4 or safe_name(first) == first)
    return (stem if ordinary else safe_name(stem)) + dot + ending


def _logo(root: Path) -> Logo | None:
    with contextlib.suppress(Refused):  # the documents need nothing else from portal.toml
        return Masthead.of(Workspace(root, load_settings(root))).logo
    return None
