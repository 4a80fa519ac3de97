"""The options that many commands share."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]
Force = Annotated[
    bool, typer.Option("--force", help="Also replace files that the portal did not write, or that were changed since.")
]
AsOf = Annotated[
    dt.datetime | None,
    typer.Option("--as-of", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day to count as today."),
]


@dataclass(frozen=True)
class Globals:
    """The options given before the command's name."""

    folder: Path
    as_of: dt.datetime | None


def folder(ctx: typer.Context) -> Path:
    given: Globals = ctx.obj
    return given.folder


def today(ctx: typer.Context, as_of: dt.datetime | None = None) -> dt.date:
    given: Globals = ctx.obj
    day = (as_of or given.as_of or dt.datetime.now()).date()
    if not 1970 <= day.year < 3000:  # due dates and trends must not overflow the calendar
        raise typer.BadParameter("Give a year from 1970 to 2999.", param_hint="--as-of")
    return day
