"""What a run's folder holds, and the options that it is read with."""

from __future__ import annotations

import calendar
import contextlib
import datetime as dt
import re
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from portal.burnin.inlet import Span
from portal.burnin.logs.reduction import File
from portal.model.config.base import load_toml
from portal.model.config.run import RunOptions
from portal.model.file_kinds import FileKind
from portal.model.problems import Problem
from portal.read.codes import FILE_SKIPPED
from portal.workspace.contents import Run, Workspace
from portal.workspace.disk.folders import files_under
from portal.workspace.intake import Intake
from portal.workspace.supplier_ids import Suppliers

_NO_LOGS = {".pdf", ".doc", ".docx", ".md", ".jpg", ".jpeg", ".png", ".svg", ".html", ".sh", ".py", ".ipynb", ".toml"}


@dataclass(frozen=True)
class RunFiles:
    options: RunOptions
    logs: list[File]
    inlets: list[File]
    inventory: Path | None
    problems: list[Problem]


def run_files(workspace: Workspace, run: Run, given: RunOptions) -> RunFiles:
    """Options that were `given` override run.toml, and their paths are from the current folder. Raises Refused."""
    tomls = [path for path in run.files if path.name.lower() == "run.toml"]
    toml = min(tomls, key=lambda path: len(path.parts), default=None)
    stated = load_toml(RunOptions, toml, workspace.name_of(toml)) if toml else RunOptions()
    options = _merged(stated, given, workspace)
    toml_folder = toml.parent if toml else Path()

    inlets_named = _files([*map(Path, given.inlet)] or [toml_folder / name for name in options.inlet])
    inlets_found = [path for path in run.files if path.name.lower().startswith("inlet")]
    inventory = None
    if given.inventory:
        inventory = Path(given.inventory)
    elif stated.inventory:
        inventory = toml_folder / stated.inventory

    named = inlets_named + _files([inventory] if inventory else [])
    named_paths = {path.resolve() for path in named}
    named_names = {path.name for path in named}  # resolving each of a run's many logs would be slow
    known = {toml, *inlets_found}
    logs = []
    problems = []
    for path in dict.fromkeys(run.files):
        if path in known or (path.name in named_names and path.resolve() in named_paths):
            continue
        if path.suffix.lower() in _NO_LOGS:
            problems.append(FILE_SKIPPED("Not a log, so it is not read.", file=workspace.name_of(path)))
        else:
            logs.append(File(path, workspace.name_of(path)))
    inlet_paths = [] if options.inlet_c else inlets_named or inlets_found
    inlets = [File(path, workspace.name_of(path)) for path in inlet_paths]
    return RunFiles(options, logs, inlets, inventory, problems)


def _merged(stated: RunOptions, given: RunOptions, workspace: Workspace) -> RunOptions:
    """`timezone` stays None if nobody has set it, since UTC is then only assumed."""
    changes: dict[str, object] = {}
    if not stated.timezone and "timezone" in workspace.settings.model_fields_set:
        changes["timezone"] = workspace.settings.timezone
    if given.inlet or given.inlet_c:
        changes |= {"inlet": (), "inlet_c": None}
    changes |= given.model_dump(exclude_defaults=True)
    changes["column"] = stated.column | given.column
    return stated.model_copy(update=changes)


def _files(paths: list[Path]) -> list[Path]:
    """A folder stands for the files in it."""
    return [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]


def inventory_of(workspace: Workspace, path: Path) -> tuple[pl.DataFrame, list[Problem]]:
    """An inventory that is the run's own, tied to the workspace's lots."""
    from portal.workspace.inventory import load_inventory
    from portal.workspace.records.units import recorded_units

    intake = Intake(workspace.root, workspace.cache)
    sources = [source for file in _files([path]) if (source := intake.take(file, FileKind.INVENTORY))]
    suppliers = suppliers_of(workspace)
    units = recorded_units(workspace.records)
    return load_inventory(intake, sources, workspace.settings, suppliers, units, workspace.delivered), intake.problems


def suppliers_of(workspace: Workspace) -> Suppliers:
    return Suppliers(Intake(None), workspace.profiles, workspace.delivered["supplier"].drop_nulls().unique())


def start_period(name: str, options: RunOptions) -> Span | None:
    """The first and last millisecond at which a run may have begun, from `started`, else from its folder's name."""
    zone = ZoneInfo(options.timezone or "UTC")
    started = options.started
    if started and (started.tzinfo or started.time() != dt.time()):
        moment = started.replace(tzinfo=started.tzinfo or zone).timestamp() * 1000
        return moment, moment
    days = (started.date(), started.date()) if started else _days_in_name(name)
    if not days:
        return None
    first = dt.datetime.combine(days[0], dt.time.min, zone)
    last = dt.datetime.combine(days[1], dt.time.max, zone)
    return first.timestamp() * 1000, last.timestamp() * 1000


def _days_in_name(name: str) -> tuple[dt.date, dt.date] | None:
    """The first and last day of the day, month or quarter that a folder is named after."""
    with contextlib.suppress(ValueError):  # digits that are not a date
        if found := re.search(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)", name):
            day = dt.date(int(found[1]), int(found[3]), int(found[4]))
            return day, day
        if found := re.search(r"(?i)(?<!\d)(20\d\d)[-_ ]?Q([1-4])(?!\d)", name):
            last_month = 3 * int(found[2])
            return _months(int(found[1]), last_month - 2, last_month)
        if found := re.search(r"(?<!\d)(20\d\d)-(\d\d)(?!\d)", name):
            return _months(int(found[1]), int(found[2]), int(found[2]))
    return None


def _months(year: int, first: int, last: int) -> tuple[dt.date, dt.date]:
    return dt.date(year, first, 1), dt.date(year, last, calendar.monthrange(year, last)[1])
