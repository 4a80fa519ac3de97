"""`portal init`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from portal.cli.exits import refusals
from portal.cli.options import folder
from portal.cli.printing.terminal import say

app = typer.Typer()


@app.command()
def init(
    ctx: typer.Context,
    directory: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: the current folder.")] = None,
    boards: Annotated[bool, typer.Option("--boards", help="Add the starter spec for GPU boards.")] = False,
) -> None:
    """Start a workspace with a starter spec and empty tables.

    Example: portal init quality
    """
    from portal.workspace.starter import start_workspace

    root = directory or folder(ctx)
    with refusals():
        for name in start_workspace(root, boards=boards):
            say(f"Wrote {root / name}")
    say(
        "\nNext:\n"
        "  1. Put your own limits into specs/. The starter's are illustrative.\n"
        "  2. List each delivery in receipts/, or drop your ERP export there.\n"
        "  3. Put each supplier's files, as received, into records/<supplier>/.\n"
        "  4. Run `portal assess` in the workspace, then `portal build --open`."
    )
