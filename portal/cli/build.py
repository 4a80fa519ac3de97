"""`portal build`."""

from __future__ import annotations

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

from portal.cli.exits import UNWRITTEN, exit_status, refusals
from portal.cli.options import AsOf, Json, folder, today
from portal.cli.printing.progress import progress
from portal.cli.printing.terminal import print_json, print_problems, say
from portal.model.problems import Severity
from portal.model.text.numbers import counted

app = typer.Typer()

Open = Annotated[bool, typer.Option("--open", help="Show the site in the browser.")]
NoPdf = Annotated[bool, typer.Option("--no-pdf", help="A site without PDFs, which is many times quicker to build.")]


@app.command()
def build(
    ctx: typer.Context,
    show: Open = False,
    no_pdf: NoPdf = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Use at most this many cores. Default: all.")] = None,
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """Write site/: what needs you today, and a scorecard for every lot and supplier.

    Only what has changed is written again.

    Example: portal -C workspace build --open
    """
    build_and_report(folder(ctx), today(ctx, as_of), show=show, no_pdf=no_pdf, as_json=as_json, jobs=jobs)


def build_and_report(
    root: Path, as_of: dt.date, *, show: bool, no_pdf: bool, as_json: bool, jobs: int | None = None
) -> None:
    from portal.publish.site.build import build_site

    with refusals(as_json), progress() as report:
        built = build_site(root, as_of, pdfs=not no_pdf, workers=jobs, progress=report)
    # Notes would be printed again by every nightly build, so they stay on their page.
    urgent = [problem for problem in built.problems if problem.severity != Severity.NOTE]
    print_problems(urgent)
    if not as_json and (notes := len(built.problems) - len(urgent)):
        say(f"{counted(notes, 'note is', 'notes are')} in {built.site / 'problems.html'}")
    front = built.site / "index.html"
    if as_json:
        files = {"written": built.written, "removed": built.removed, "unchanged": built.unchanged}
        print_json({"format": 1, "site": built.site, **files, "problems": list(map(vars, built.problems))})
    elif built.written or built.removed or exit_status(built.problems) == UNWRITTEN:
        removed = f", {len(built.removed):,} removed" if built.removed else ""
        say(f"{counted(len(built.written), 'file')} written, {built.unchanged:,} unchanged{removed}. Open {front}")
    else:
        say(f"Nothing has changed. Open {front}")
    if show:
        typer.launch(front.resolve().as_uri())
    raise typer.Exit(exit_status(built.problems))
