"""`portal demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from portal.cli.build import NoPdf, Open, build_and_report
from portal.cli.exits import refusals
from portal.cli.options import Json, folder
from portal.cli.printing.progress import progress
from portal.cli.printing.terminal import print_problems, say

app = typer.Typer()


@app.command()
def demo(
    ctx: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier demo.")],
    show: Open = False,
    no_pdf: NoPdf = False,
    as_json: Json = False,
) -> None:
    """Write a made-up workspace and build its site.

    Example: portal demo demo --open
    """
    from portal.demo.story import TODAY
    from portal.demo.workspace import write_demo

    root = folder(ctx) / directory
    with refusals(as_json), progress() as report:
        kept = write_demo(root, progress=report)
    print_problems(kept)
    say(f"Wrote a made-up year, up to {TODAY}. {root / 'README.md'} says what to look for.", err=as_json)
    build_and_report(root, TODAY, show=show, no_pdf=no_pdf, as_json=as_json)
