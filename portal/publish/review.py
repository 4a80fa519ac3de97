"""Writes the contract review, and closes its period."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from portal.assessment import Assessment
from portal.commands import periods
from portal.model.problems import Problem, Refused
from portal.model.text.numbers import listed
from portal.render.kit.audience import Audience, Masthead, logo_problems
from portal.render.kit.html import assets
from portal.render.kit.pdf import Attachment, font_problems, missing_glyphs, pango_problem
from portal.render.review.report import ReviewView, review_pdf, review_view
from portal.render.review.workbook import review_workbook
from portal.render.supplier.scorecard import (
    supplier_html,
    supplier_pdf,
    supplier_views,
    supplier_workbook,
    without_site,
)
from portal.score import codes
from portal.score.period import Period
from portal.workspace.disk.outputs import Writer, Written


@dataclass(frozen=True)
class Review:
    view: ReviewView
    files: list[Path]
    problems: list[Problem]


def write_review(
    assessment: Assessment,
    period: Period,
    out: Path,
    *,
    scorecards: Path | None = None,
    close: bool = False,
    by: str | None = None,
    force: bool = False,
) -> Review:
    """The workbook at `out`, the PDF beside it, and in `scorecards` each supplier's own for the period."""
    root = assessment.workspace.root
    assert root
    if out.suffix.lower() != ".xlsx":
        raise Refused(codes.REVIEW_NOT_XLSX(f"The review is a workbook. Give --out a name like {out.stem}.xlsx."))
    writer = Writer(root, force)
    writer.check_folder(out.parent)
    if scorecards:
        writer.check_folder(scorecards)
    if close:
        # A close cannot be undone, so the review's own files are checked before it.
        writer.check(out, out.with_suffix(".pdf"))
        assessment = periods.close(assessment, period, by)
    view = review_view(assessment, period)
    no_pango = pango_problem()
    files = {out: review_workbook(view)}
    with missing_glyphs() as missing:
        if not no_pango:
            workbook = Attachment("review.xlsx", files[out], "The review's workbook")
            files[out.with_suffix(".pdf")] = review_pdf(view, workbook)
        if scorecards:
            files |= _scorecards(assessment, period, scorecards, pdfs=not no_pango)
    try:
        written = writer.write(files)
    except Refused as refusal:
        if not close:
            raise
        written = Written(problems=refusal.problems)
    if close and written.problems:
        message = (
            f"{period.title} is closed in the ledger, but not all its files were written. "
            "Fix that, then run the same command without --close."
        )
        written.problems.append(codes.CLOSED_UNWRITTEN(message))
    problems = [*view.refused, *_warnings(view), *logo_problems(assessment.workspace), *font_problems(missing)]
    if no_pango:
        problems.append(no_pango)
    return Review(view, written.files, problems + written.problems)


def _scorecards(assessment: Assessment, period: Period, folder: Path, *, pdfs: bool) -> dict[Path, bytes]:
    files = assets(Masthead.of(assessment.workspace))
    for view in map(without_site, supplier_views(assessment, Audience(pdfs=pdfs), period).values()):
        files[view.page.path] = supplier_html(view).encode()
        files[view.page.path.removesuffix(".html") + ".xlsx"] = supplier_workbook(view)
        if view.pdf:
            files[view.pdf] = supplier_pdf(view)
    return {folder / name: content for name, content in files.items()}


def _warnings(view: ReviewView) -> list[Problem]:
    problems = []
    if view.rows["lots"].is_empty():
        problems.append(codes.PERIOD_EMPTY(f"No lot was received in {view.period.phrase}, so no supplier is rated."))
    currencies = {code for statement in view.statements for code in statement.cost.currencies}
    if len(currencies) > 1:
        names = listed(sorted(code or "no stated currency" for code in currencies))
        message = (
            f"Amounts in {names} are neither added nor ranked. "
            "Give `currency` and `exchange_rates` under [costs] in portal.toml."
        )
        problems.append(codes.NO_EXCHANGE_RATE(message))
    return problems
