"""What a run's folder holds, and the options that it is read with."""

from __future__ import annotations

import calendar
import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from portal.burnin.reduction import File
from portal.model.base import load_toml
from portal.model.problems import Problem
from portal.model.run import RunOptions
from portal.workspace import codes
from portal.workspace.contents import Run, Workspace
from portal.workspace.folders import Intake, files_under
from portal.workspace.setup import Suppliers

_NO_LOGS = {".pdf", ".doc", ".docx", ".md", ".jpg", ".jpeg", ".png", ".svg", ".html", ".sh", ".py", ".ipynb", ".toml"}


@dataclass(frozen=True)
class Contents:
    options: RunOptions
    logs: list[File]
    inlets: list[File]
    inventory: Path | None
    problems: list[Problem]


def contents_of(workspace: Workspace, run: Run, given: RunOptions) -> Contents:
    """Options that were `given` outrank run.toml, and their paths are from the current folder. Raises Refused."""
    tomls = sorted((path for path in run.files if path.name.lower() == "run.toml"), key=lambda path: len(path.parts))
    stated = load_toml(RunOptions, tomls[0], workspace.name_of(tomls[0])) if tomls else RunOptions()
    folder = tomls[0].parent if tomls else Path()
    chosen: Mapping[str, object] = {
        "timezone": stated.timezone or workspace.settings.timezone,
        **({"inlet": (), "inlet_c": None} if given.inlet or given.inlet_c else {}),
        **given.model_dump(exclude_defaults=True),
        "column": stated.column | given.column,
    }
    options = stated.model_copy(update=chosen)
    named = [(Path() if given.inlet else folder) / name for name in options.inlet]
    found = [path for path in run.files if path.name.lower().startswith("inlet")]
    inventory = Path(given.inventory) if given.inventory else folder / stated.inventory if stated.inventory else None
    others = {*tomls[:1], *found}
    by_name = {path.name: path.resolve() for path in _unfolded([*named, *filter(None, [inventory])])}
    logs, problems = [], []
    for path in dict.fromkeys(run.files):
        if path in others or (path.name in by_name and path.resolve() == by_name[path.name]):
            continue
        if path.suffix.lower() in _NO_LOGS:
            problems.append(codes.FILE_SKIPPED("Not a log, so it is not read.", file=workspace.name_of(path)))
        else:
            logs.append(File(path, workspace.name_of(path)))
    inlets = [] if options.inlet_c else [File(path, workspace.name_of(path)) for path in _unfolded(named) or found]
    return Contents(options, logs, inlets, inventory, problems)


def _unfolded(paths: list[Path]) -> list[Path]:
    return [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]


def inventory_of(workspace: Workspace, path: Path) -> tuple[pl.DataFrame, list[Problem]]:
    """An inventory that is the run's own, tied to the workspace's lots."""
    from portal.workspace.mounted import load_inventory
    from portal.workspace.plates import recorded_units

    intake = Intake(workspace.root, workspace.cache)
    sources = [source for file in _unfolded([path]) if (source := intake.take(file, "inventory"))]
    suppliers, units = suppliers_of(workspace), recorded_units(workspace.records)
    return load_inventory(intake, sources, workspace.settings, suppliers, units, workspace.delivered), intake.problems


def suppliers_of(workspace: Workspace) -> Suppliers:
    return Suppliers(Intake(None), workspace.profiles, workspace.delivered["supplier"].drop_nulls().unique())


def period(name: str, options: RunOptions) -> tuple[float, float] | None:
    """The first and last millisecond at which a run may have begun, from `started`, else from its folder's name."""
    zone = ZoneInfo(options.timezone or "UTC")
    if options.started and (options.started.tzinfo or options.started.time() != dt.time()):
        moment = options.started.replace(tzinfo=options.started.tzinfo or zone).timestamp() * 1000
        return moment, moment
    days = (options.started.date(),) * 2 if options.started else _days(name)
    if not days:
        return None
    first, last = dt.datetime.combine(days[0], dt.time.min, zone), dt.datetime.combine(days[-1], dt.time.max, zone)
    return first.timestamp() * 1000, last.timestamp() * 1000


def _days(name: str) -> tuple[dt.date, dt.date] | None:
    try:
        if day := re.search(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)", name):
            return (dt.date(int(day[1]), int(day[3]), int(day[4])),) * 2
        if longer := re.search(r"(?i)(?<!\d)(20\d\d)(?:[-_ ]?Q([1-4])|-(\d\d))(?!\d)", name):
            year, last = int(longer[1]), 3 * int(longer[2]) if longer[2] else int(longer[3])
            first = last - 2 if longer[2] else last
            return dt.date(year, first, 1), dt.date(year, last, calendar.monthrange(year, last)[1])
    except ValueError:  # digits that are no date
        pass
    return None
