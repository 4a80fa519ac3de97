"""The `portal` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import portal
from portal.cli.command_list import PortalGroup
from portal.cli.options import AsOf, Globals

app = typer.Typer(
    cls=PortalGroup,
    help="Supplier quality for GPU cold plates: factory records and burn-in logs to scorecards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _version(wanted: bool) -> None:
    if wanted:
        print(portal.__version__)
        raise typer.Exit


@app.callback()
def main(
    ctx: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", exists=True, file_okay=False, help="The workspace.")
    ] = Path(),
    as_of: AsOf = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    ctx.obj = Globals(folder, as_of)
