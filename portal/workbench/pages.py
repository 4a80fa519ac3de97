"""The site's own pages and files, each made when it is asked for. site/ itself is neither read nor written."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from flask import Blueprint, abort, jsonify, redirect, request, send_file, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from portal.model.problems import Refused
from portal.publish.site.pages import SECTIONS, Site, site_assets
from portal.publish.site.workers import Job
from portal.render.kit.audience import Audience
from portal.render.kit.html import templates_folder
from portal.render.kit.names import FRONT, Names
from portal.render.kit.pdf import pango_problem
from portal.workbench.layout import Link, PageControls, page, with_controls
from portal.workbench.state import server_state, snapshot

blueprint = Blueprint("pages", __name__)

# Not from `mimetypes`: on Windows it asks the registry, which may say that a script is plain text.
_INLINE_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".otf": "font/otf",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
}
_DOWNLOAD_TYPES = {".jpg": "image/jpeg", ".pdf": "application/pdf"}


@blueprint.get("/")
@blueprint.get("/index.html")
def front() -> Response:
    result = snapshot().result
    if isinstance(result, Refused) or (result.lots.is_empty() and result.gpus.is_empty()):
        return redirect(url_for("setup.overview"), 303)
    return site_file(FRONT)


@blueprint.get("/assets/<path:name>")
def asset(name: str) -> Response:
    own = {path.name: path for path in (templates_folder() / "workbench").glob("workbench.*")}
    content = own[name].read_bytes() if name in own else site_assets(server_state().masthead).get(f"assets/{name}")
    response = inline_response(name, content or abort(404))
    response.cache_control.no_cache = True
    response.add_etag()
    return response.make_conditional(request)


@blueprint.get("/assessment.json")
def document() -> Response:
    return download("assessment.json", snapshot().assessment.to_json().encode())


@blueprint.get("/<path:path>")
def site_file(path: str) -> Response:
    site = snapshot().cached(Site, lambda: Site(snapshot().assessment, Audience(pdfs=pango_problem() is None)))
    for pattern, section in SECTIONS:
        if re.match(pattern, path):
            server_state().report_progress("Preparing the page")
            jobs = snapshot().cached(section, partial(jobs_by_path, section(site)))
            if path in jobs:
                return job_response(path, jobs[path], PageControls(_tools(path)))
    raise NotFound


def jobs_by_path(jobs: Iterable[Job]) -> dict[str, Job]:
    return {path: job for job in jobs for path in job.makers}


def job_response(path: str, job: Job, controls: PageControls) -> Response:
    """Only text that the portal renders is shown inline. All else is a download, so no uploaded file can run."""
    if path.endswith((".html", ".js")):
        with with_controls(controls):
            content = job.makers[path](job.view)
    else:
        server_state().report_progress(f"Making {PurePosixPath(path).name}")
        with server_state().write_lock:
            content = job.makers[path](job.view)
    return inline_response(path, content) if isinstance(content, str) else download(path, content)


def inline_response(path: str, content: str | bytes) -> Response:
    return Response(content, mimetype=_INLINE_TYPES.get(PurePosixPath(path).suffix, "text/plain"))


def download(path: str, content: bytes | Path) -> Response:
    source = content if isinstance(content, Path) else io.BytesIO(content)
    name = PurePosixPath(path)
    mimetype = _DOWNLOAD_TYPES.get(name.suffix, "application/octet-stream")
    return send_file(source, mimetype, as_attachment=True, download_name=name.name)


def site_names() -> Names:
    return snapshot().cached(Names, lambda: Names.of(snapshot().assessment))


def _tools(path: str) -> list[Link]:
    assessment = snapshot().assessment
    names = site_names()
    for supplier, lot in assessment.lots.select("supplier", "lot").drop_nulls().iter_rows():
        if names.lot(supplier, lot) == path:
            return [
                ("Decide on this lot", url_for("disposition.decide", supplier=supplier, lot=lot)),
                ("Draft a complaint", url_for("complaints.draft", supplier=supplier, lot=lot)),
            ]
    for supplier in assessment.suppliers["supplier"].drop_nulls():
        if names.supplier(supplier) == path:
            return [
                ("File their records", url_for("intake.drop", supplier=supplier)),
                ("See their pack", url_for("quarter.pack", supplier=supplier)),
            ]
    for complaint in assessment.ledger.complaints:
        if Names.complaint(complaint.number) == path:
            return [("Work on this complaint", url_for("complaints.work", number=complaint.number))]
    return []


@blueprint.get("/work/done")
def done() -> str:
    """It needs no new assessment, so that a decision shows at once."""
    return page(
        "done", "Recorded" if request.args.get("done") in server_state().form_results else "This has changed meanwhile"
    )


@blueprint.get("/work/done/<key>/<int:number>")
def written_file(key: str, number: int) -> Response:
    files = server_state().form_results[key].files if key in server_state().form_results else ()
    if number >= len(files) or not files[number].is_file():
        abort(404)
    return download(files[number].name, files[number])


@blueprint.get("/work/progress")
def progress() -> Response:
    """Of the thread that began last."""
    reports = list(server_state().progress_by_thread.values())
    task, done, total = reports[-1] if reports else (None, 0, 0)
    return jsonify(task=task, done=done, total=total)
