"""Builds site/. An unchanged workspace is noticed here, before anything heavy is imported."""

from __future__ import annotations

import contextlib
import datetime as dt
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from portal import templates
from portal.model.problems import Problem, Refused
from portal.model.progress import Progress, silent
from portal.publish.site.folder import SITE, SiteFolder, writable_folders
from portal.publish.site.workers import Job, run_jobs
from portal.render.codes import FONT_MISSING, PANGO_MISSING, SITE_ELSEWHERE
from portal.workspace.disk.fingerprint import LEDGER_FILES, input_paths
from portal.workspace.disk.stamps import digest_of, files_with_stamps, program_stamp, require_workspace
from portal.workspace.processes import cores

if TYPE_CHECKING:
    from portal.assessment import Assessment

_SAVE_EVERY_S = 10


@dataclass(frozen=True)
class Built:
    site: Path
    written: list[str]
    removed: list[str]
    unchanged: int
    problems: list[Problem]


def build_site(
    root: Path, as_of: dt.date, *, pdfs: bool = True, workers: int | None = None, progress: Progress = silent
) -> Built:
    """Brings site/ up to date. A second build of the same workspace waits for the first."""
    require_workspace(root)
    site, cache = writable_folders(root)
    with _locked(cache, progress):
        folder = SiteFolder(root, site, cache)
        # Taken before anything is read, so that a file that changes during the build is seen by the next one.
        program = digest_of((program_stamp(), *files_with_stamps(Path(templates.__file__).parent)))
        stamps = [list(files_with_stamps(path)) for path in input_paths(root)]
        files = digest_of((program, as_of, pdfs, stamps))
        state = folder.state
        if state.inputs == files + _ledger_stamp(root) and folder.is_intact() and not _installed_since(folder):
            return Built(folder.path, [], [], len(state.files), state.problems)
        state.inputs = None
        try:
            assessment, ledger_stamp = _assessed(root, as_of, progress, workers or cores())
            built = _rebuild(folder, assessment, program, pdfs, workers, progress)
        except KeyboardInterrupt:
            folder.save()
            raise
        state.problems = built.problems
        if ledger_stamp and not folder.failures:
            state.inputs = files + ledger_stamp
        folder.save()
        return replace(built, problems=[*built.problems, *folder.failures, *_site_problems(root, site)])


def _assessed(root: Path, as_of: dt.date, progress: Progress, workers: int) -> tuple[Assessment, str | None]:
    """With its verdicts recorded, and the stamp of the ledger that it shows. None: the next build must look again."""
    from portal.commands.verdicts import record_verdicts
    from portal.ledger.state import read_ledger
    from portal.pipeline import assess

    stamp = _ledger_stamp(root)
    before = assess(root, as_of=as_of, progress=progress, workers=workers)
    assessment = record_verdicts(before)
    if assessment is before:
        return assessment, stamp
    # The build's own entry is no reason to build again. One that somebody else added meanwhile is.
    stamp = _ledger_stamp(root)
    with contextlib.suppress(Refused):
        if assessment.ledger is not before.ledger and len(read_ledger(root).entries) == len(assessment.ledger.entries):
            return assessment, stamp
    return assessment, None


def _ledger_stamp(root: Path) -> str:
    return digest_of([stamp for name in LEDGER_FILES for stamp in files_with_stamps(root / name)])


def _site_problems(root: Path, site: Path) -> list[Problem]:
    if site == root / SITE:
        return []
    advice = "To keep it in one place, get the right to write there, or have site/ made a link to a folder of yours."
    return [SITE_ELSEWHERE(f"The folder cannot be written, so the site is in {site}. {advice}", file=SITE)]


def _rebuild(
    folder: SiteFolder, assessment: Assessment, program: str, pdfs: bool, workers: int | None, progress: Progress
) -> Built:
    from portal.publish.site.pages import site_files, site_jobs
    from portal.render.kit.audience import Audience, logo_problems
    from portal.render.kit.html import view_digest
    from portal.render.kit.pdf import font_problems, pango_problem

    no_pango = pango_problem() if pdfs else None
    audience = Audience(pdfs=pdfs and not no_pango)
    if not no_pango and pdfs and _has_new_fonts(folder):
        folder.state.files = {name: file for name, file in folder.state.files.items() if not file.unprintable}
    made_from: dict[str, str] = {}
    stale = []
    for job in site_jobs(assessment, audience, progress):
        made_from |= dict.fromkeys(job.makers, digest_of((program, view_digest(job.view))))
        makers = {name: make for name, make in job.makers.items() if not folder.is_current(name, made_from[name])}
        if makers:
            stale.append(Job(job.view, makers))
    plain = site_files(assessment)
    names = [name for job in stale for name in job.makers]
    removed = folder.remove_all_but({*made_from, *plain})
    folder.claim([*names, *(name for name in plain if not folder.is_unchanged(name))])
    written = [name for name, content in plain.items() if folder.write(name, content)]
    saved = time.monotonic()
    for done, made in enumerate(run_jobs(stale, workers), 1):
        if folder.write(made.name, made.content, made_from[made.name], made.unprintable):
            written.append(made.name)
        progress("Writing the site", done, len(names))
        if time.monotonic() - saved > _SAVE_EVERY_S:  # a build that is stopped goes on from here
            folder.save()
            saved = time.monotonic()
    problems = [*assessment.problem_list, *logo_problems(assessment.workspace), *font_problems(folder.unprintable())]
    if no_pango:
        problems.append(no_pango)
    unchanged = len(made_from) + len(plain) - len(written) - len(folder.failures)
    return Built(folder.path, sorted(written), removed, unchanged, problems)


def _installed_since(folder: SiteFolder) -> bool:
    """Whether Pango, or a font, that the last build lacked is there now."""
    lacked = {problem.code for problem in folder.state.problems}
    if not lacked & {PANGO_MISSING.name, FONT_MISSING.name}:
        return False
    from portal.render.kit.pdf import pango_problem

    return not pango_problem() and (PANGO_MISSING.name in lacked or _has_new_fonts(folder))


def _has_new_fonts(folder: SiteFolder) -> bool:
    """Whether a character that no font had at the last build can be printed now."""
    if not (characters := folder.unprintable()):
        return False
    from markupsafe import escape

    from portal.render.kit.pdf import missing_glyphs, to_pdf

    with missing_glyphs() as missing:
        to_pdf(f"<p>{escape(' '.join(sorted(characters)))}</p>")
    return missing != characters


@contextlib.contextmanager
def _locked(cache: Path, progress: Progress) -> Iterator[None]:
    lock = FileLock(cache / "build.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            progress("Waiting for another build to finish", 0, 1)
    try:
        yield
    finally:
        lock.release()
