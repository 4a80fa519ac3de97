"""The quarter: the queue of disputes and pending failures, the contract review, and each supplier's pack."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl
from flask import Blueprint, abort, url_for
from werkzeug.wrappers import Response

from portal.commands.decision import decisions
from portal.commands.decision.decisions import Proposal
from portal.commands.decision.dispute_form import record_dispute_form
from portal.commands.decision.selections import answers_to, waiting_disputes
from portal.commands.files.filing import free_name
from portal.commands.lookup import find_supplier, invalid
from portal.model.decisions import ANSWERS, DecisionAction
from portal.model.failures import FailureOwner
from portal.model.problems import Problem
from portal.model.text.numbers import counted, listed
from portal.publish.pack.issue import Draft, draft_pack, publish
from portal.publish.pack.pages import pack_jobs
from portal.publish.review import write_review
from portal.publish.site.workers import Job
from portal.render.kit.names import FRONT, Names, safe_name
from portal.render.kit.pdf import pango_problem
from portal.render.review.report import review_html, review_view
from portal.score.period import Period, containing, parse_period
from portal.workbench.equivalents import command_with, decide_command
from portal.workbench.forms import Form, form
from portal.workbench.layout import PageControls, page, with_controls
from portal.workbench.pages import download, inline_response, job_response, jobs_by_path, site_names
from portal.workbench.recording import assessment_with_ledger, submit
from portal.workbench.state import FormResult, server_state, snapshot

blueprint = Blueprint("quarter", __name__)


def _period() -> Period:
    """By default the last quarter that is over."""
    if text := form().text("period"):
        return parse_period(text)
    return containing(containing(server_state().today(), 3).start - dt.timedelta(days=1), 3)


@blueprint.route("/work/quarter", methods=["GET", "POST"])
def overview() -> str | Response:
    if not form().is_sent:
        return _show()
    steps = {"dispute": _answer_dispute, "failure": _settle_failure, "form": _record_form, "review": _write_review}
    step = steps.get(form().required("step").partition("-")[0]) or abort(400)
    return submit(lambda: step(form()), _show)


def _show(errors: Sequence[Problem] = ()) -> str:
    assessment = snapshot().assessment
    period = _period()
    failures = assessment.complaints.field_failures
    pending = failures.filter(pl.col("mark").is_null(), owner=FailureOwner.PENDING)
    closed = (
        entry for entry in assessment.ledger.closed_periods if (entry.start, entry.end) == (period.start, period.end)
    )
    suppliers = assessment.suppliers["supplier"].drop_nulls().to_list()
    return page(
        "quarter",
        "The quarter",
        errors,
        period=period,
        closed=next(closed, None),
        is_over=period.end <= assessment.as_of,
        disputes=waiting_disputes(assessment.ledger),
        failures=pending.unique(["supplier", "lot", "serial", "found"], maintain_order=True).to_dicts(),
        suppliers={supplier: assessment.workspace.supplier_name(supplier) for supplier in suppliers},
        last_packs={pack.supplier: pack for pack in assessment.ledger.packs},
        paths=site_names(),
    )


def _overview_url() -> str:
    return url_for(".overview", period=_period().name)


def _record_decisions(proposals: Sequence[Proposal]) -> FormResult:
    recorded = decisions.decide(assessment_with_ledger(), *proposals)
    message = f"Recorded {listed([decision.number for decision in recorded])}."
    return FormResult(message, _overview_url(), [*map(decide_command, proposals)])


def _answer_dispute(sent: Form) -> FormResult:
    ledger = assessment_with_ledger().ledger
    waiting = {dispute.number: dispute for dispute in waiting_disputes(ledger)}
    dispute = waiting.get(sent.required("dispute")) or invalid("That dispute has been answered meanwhile.")
    return _record_decisions(
        answers_to(ledger, dispute, sent.choice("action", ANSWERS), sent.required("why"), server_state().by)
    )


def _settle_failure(sent: Form) -> FormResult:
    ruling = Proposal(
        sent.choice("action", ANSWERS), sent.required("supplier"), sent.required("lot"), sent.required("why")
    )
    named = replace(
        ruling, by=server_state().by, serials=sent.texts("serial"), in_service=True, found=sent.day("found")
    )
    return _record_decisions([named])


def _record_form(sent: Form) -> FormResult:
    file = sent.file("file") or invalid("Choose the dispute form that the supplier sent back.")
    proposal = Proposal(DecisionAction.DISPUTE, sent.required("supplier"), by=server_state().by)
    recorded, problems = record_dispute_form(assessment_with_ledger(), file, proposal)
    command = command_with("decide", proposal.supplier, options={"form": file})
    return FormResult(f"Recorded {counted(len(recorded), 'dispute')}.", _overview_url(), [command], problems)


@blueprint.get("/review.html")
def review() -> str:
    period = _period()
    server_state().report_progress("Preparing the review")
    with with_controls(PageControls([("Back to the quarter", _overview_url())])):
        return review_html(review_view(snapshot().assessment, period))


def _write_review(sent: Form) -> FormResult:
    period = _period()
    close = sent.is_ticked("close")
    force = sent.is_ticked("force")
    out = server_state().root / "reviews" / f"{period.name.replace('..', '-to-')}.xlsx"
    server_state().report_progress("Writing the review")
    written = write_review(snapshot().assessment, period, out, close=close, by=server_state().by, force=force)
    command = command_with("review", options={"period": period.name, "close": close, "force": force})
    message = f"{period.title} is closed." if close else f"The review of {period.phrase} is written."
    return FormResult(message, _overview_url(), [command], written.problems, written.files)


@dataclass(frozen=True)
class _PackPreview:
    draft: Draft
    issue: int
    changes: Sequence[str]
    files: dict[str, bytes]
    jobs: dict[str, Job]


def _pack_preview(supplier: str, period: Period) -> _PackPreview:
    def make() -> _PackPreview:
        assessment = assessment_with_ledger()
        server_state().report_progress("Drafting the pack")
        draft = draft_pack(assessment, supplier, period)
        files, jobs = pack_jobs(draft.cut, replace(draft.audience, pdfs=pango_problem() is None), period)
        files |= draft.evidence
        paths = jobs_by_path(jobs)
        entry, changes, _ = draft.issue_after(assessment.ledger, {*files, *paths})
        return _PackPreview(draft, entry.issue, changes, files, paths)

    return snapshot().cached((Draft, supplier, period), make)


@blueprint.route("/work/pack", methods=["GET", "POST"])
def pack() -> str | Response:
    supplier = find_supplier(snapshot().assessment, form().required("supplier"))
    period = _period()

    def show(errors: Sequence[Problem] = ()) -> str:
        preview = _pack_preview(supplier, period)
        return page(
            "pack",
            f"Pack {preview.issue} for {snapshot().assessment.workspace.supplier_name(supplier)}",
            errors,
            supplier=supplier,
            period=period,
            preview=preview,
            paths=Names.of(preview.draft.cut),
            contents=sorted(path for path in {FRONT, *preview.files, *preview.jobs} if not path.startswith("assets/")),
            base=url_for(".pack_file", key=safe_name(supplier), period=period.name, path=FRONT).removesuffix(FRONT),
            commands=[_publish_command(supplier, period, _pack_name(supplier, preview.issue))],
        )

    def issue() -> FormResult:
        assessment = assessment_with_ledger()
        name = _pack_name(supplier, 1 + sum(earlier.supplier == supplier for earlier in assessment.ledger.packs))
        manifest, out, problems = publish(
            assessment,
            supplier,
            server_state().root / name,
            period=period,
            by=server_state().by,
            progress=server_state().report_progress,
        )
        message = f"Pack {manifest.issue} for {supplier} is issued. Download it and send it."
        return FormResult(message, _overview_url(), [_publish_command(supplier, period, name)], problems, [out])

    return submit(issue, show) if form().is_sent else show()


def _pack_name(supplier: str, issue: int) -> str:
    return free_name(server_state().root, "packs", f"{safe_name(supplier)}-{issue}.zip")


def _publish_command(supplier: str, period: Period, name: str) -> str:
    return command_with("publish", supplier, options={"period": period.name, "out": name})


@blueprint.get("/work/pack/<key>/<period>/<path:path>")
def pack_file(key: str, period: str, path: str) -> Response:
    """One file of a pack that is not issued yet. Its evidence files are uploads, so they are never shown inline."""
    assessment = snapshot().assessment
    known = {
        *assessment.lots["supplier"].drop_nulls(),
        *assessment.suppliers["supplier"],
        *assessment.workspace.profiles,
    }
    supplier = next((name for name in known if name and safe_name(name) == key), None) or abort(404)
    preview = _pack_preview(supplier, parse_period(period))
    back = [("Back to issuing it", url_for(".pack", supplier=supplier, period=period))]
    controls = PageControls(back, "This is the supplier's copy. It is not issued yet.", has_buttons=False)
    if path == FRONT:
        with with_controls(controls):
            return inline_response(
                path, preview.draft.issue_after(assessment.ledger, {*preview.files, *preview.jobs})[2]
            )
    if path in preview.jobs:
        return job_response(path, preview.jobs[path], controls)
    content = preview.files.get(path) or abort(404)
    return inline_response(path, content) if path.startswith("assets/") else download(path, content)
