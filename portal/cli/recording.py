"""Options of the commands that add to the ledger."""

from __future__ import annotations

import contextlib
import datetime as dt
import getpass
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from portal.cli.assessing import assessed
from portal.cli.exits import refusals
from portal.cli.options import folder

if TYPE_CHECKING:
    from portal.assessment import Assessment

Day = dt.datetime | None
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who does this. Default: your login name.")]
Note = Annotated[str | None, typer.Option(help="An internal note. No supplier sees it.")]
Serials = Annotated[list[str] | None, typer.Option("--serial", help="Only this serial. Repeatable.")]


def day_option(name: str, help: str) -> Any:
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


def number_option(name: str, help: str, minimum: float | None = 0) -> Any:
    return typer.Option(name, min=minimum, callback=_finite, metavar="NUMBER", help=help)


def _finite(number: float | None) -> float | None:
    if number is not None and not math.isfinite(number):
        raise typer.BadParameter(f"{number} is not a number.")
    return number


def assessed_with_ledger(ctx: typer.Context, as_of: Day, as_json: bool) -> Assessment:
    """Like `assessed`, but stops if the ledger cannot be read. For commands that add to the ledger."""
    from portal.ledger.state import read_ledger

    with refusals(as_json):
        read_ledger(folder(ctx))
    return assessed(ctx, as_of, as_json)


def day(given: Day) -> dt.date | None:
    return given.date() if given else None


def who(given: str | None) -> str | None:
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        return given or getpass.getuser()
    return None
