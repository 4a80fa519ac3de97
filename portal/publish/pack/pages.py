"""The pages and forms of a pack. All are made from an assessment that has been cut down to its supplier."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from portal.assessment import Assessment
from portal.commands.decision.disputable import disputable
from portal.model.problems import Problem
from portal.model.progress import Progress
from portal.publish.complaint.documents import complaint_jobs
from portal.publish.site.workers import Job, run_jobs
from portal.render.complaint.money import STATEMENT, statement_pdf, statement_view
from portal.render.forms.replies import dispute_form
from portal.render.kit.audience import Audience, Masthead
from portal.render.kit.html import assets
from portal.render.kit.pdf import font_problems, pango_problem
from portal.render.lot import scorecard
from portal.render.site import specs
from portal.render.site.pack_cover import DISPUTE_FORM
from portal.render.supplier import scorecard as supplier
from portal.score.period import Period


def pack_pages(
    cut: Assessment, audience: Audience, period: Period, progress: Progress
) -> tuple[dict[str, bytes], list[Problem]]:
    """By path in the pack. Without Pango there are no PDFs, and a problem says so."""
    no_pango = pango_problem()
    files, jobs = pack_jobs(cut, replace(audience, pdfs=no_pango is None), period)
    missing: set[str] = set()
    total = sum(len(each.makers) for each in jobs)
    for done, made in enumerate(run_jobs(jobs), 1):
        files[made.name] = made.content
        missing.update(made.unprintable)
        progress("Writing the pack", done, total)
    return files, [*filter(None, [no_pango]), *font_problems(missing)]


def pack_jobs(cut: Assessment, audience: Audience, period: Period) -> tuple[dict[str, bytes], list[Job]]:
    """The files that need no rendering, and the jobs that make the others."""
    masthead = Masthead.of(cut.workspace, audience)
    job = partial(Job.of_page, pdfs=audience.pdfs)
    files = assets(masthead) | {DISPUTE_FORM: dispute_form(disputable(cut))}
    jobs = [
        job(view, supplier.supplier_html, pdf=supplier.supplier_pdf, xlsx=supplier.supplier_workbook)
        for view in supplier.supplier_views(cut, audience, period).values()
    ]
    jobs += [
        job(view, scorecard.lot_html, pdf=scorecard.lot_pdf, xlsx=scorecard.lot_workbook)
        for view in scorecard.lot_views(cut, audience).values()
    ]
    jobs.append(job(specs.specs_view(cut, masthead), specs.specs_html))
    jobs += complaint_jobs(cut, audience)
    if audience.pdfs:
        for statement in cut.complaints.statements.values():
            jobs.append(Job(statement_view(statement, masthead, cut.as_of), {STATEMENT: statement_pdf}))
    return files, jobs
