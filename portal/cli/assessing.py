"""Gets a command its assessment: anew, or from the stored one."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from portal.cli.exits import refusals
from portal.cli.options import folder, today
from portal.cli.printing.progress import progress
from portal.cli.startup import loading

if TYPE_CHECKING:
    from portal.assessment import Assessment
    from portal.query.stored import Lookup


def assessed(ctx: typer.Context, as_of: dt.datetime | None = None, as_json: bool = False) -> Assessment:
    return _assessed_on(folder(ctx), today(ctx, as_of), as_json)


def _assessed_on(root: Path, day: dt.date, as_json: bool) -> Assessment:
    with loading("portal.pipeline"):
        from portal.pipeline import assess
        from portal.workspace.processes import cores

    with refusals(as_json), progress() as report:
        return assess(root, as_of=day, progress=report, workers=cores())


def assessed_and_stored(ctx: typer.Context, as_of: dt.datetime | None, as_json: bool) -> tuple[Assessment, Lookup]:
    """Also stores what `looked_up` needs next time."""
    with loading("polars"):
        from portal.query.stored import lookup_of, store
        from portal.workspace.disk.fingerprint import fingerprint

    root = folder(ctx)
    day = today(ctx, as_of)
    before = fingerprint(root)
    assessment = _assessed_on(root, day, as_json)
    lookup = lookup_of(assessment)
    store(root, day, before, lookup)
    return assessment, lookup


def looked_up(
    ctx: typer.Context, as_of: dt.datetime | None, as_json: bool, tables: Collection[str] | None = None
) -> Lookup:
    """From the stored assessment if that is still valid. `tables` are those that the command needs, if not all."""
    with loading("polars"):
        from portal.query.stored import stored

    return stored(folder(ctx), today(ctx, as_of), tables) or assessed_and_stored(ctx, as_of, as_json)[1]
