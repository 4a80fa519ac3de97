"""The contents of a loaded workspace."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile, Settings
from portal.model.config.spec import Spec
from portal.model.evidence import FilePart
from portal.model.ownership import MISFILED, UNCONFIRMED_LOTS
from portal.model.problems import Problem
from portal.workspace.disk.cache import Cache

Specs = dict[tuple[str, str], Spec]  # by part and revision


@dataclass(frozen=True)
class Run:
    """One folder of burnin/, or the paths given to `portal burnin`."""

    name: str
    files: tuple[Path, ...]
    """Logs, inlet files and run.toml."""


@dataclass(frozen=True)
class Workspace:
    root: Path | None = None
    """None when loose files are judged."""
    settings: Settings = field(default_factory=Settings)
    specs: Specs = field(default_factory=dict)
    spec_files: dict[tuple[str, str], str] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    dialects: dict[str, Dialect] = field(default_factory=dict)
    """The settings with which each file of records was read."""
    runs: tuple[Run, ...] = ()
    files: pl.DataFrame = field(default_factory=partial(tables.empty, tables.FILES))
    unclear: pl.DataFrame = field(default_factory=partial(tables.empty, tables.UNCLEAR))
    failure_counts: list[FilePart] = field(default_factory=list)
    """Lines such as "Failed: 2". Whether they hold a lot is known only when its readings are judged."""
    early_lots: pl.DataFrame = field(default_factory=partial(tables.empty, tables.DELIVERED))
    """Received before `records_since`. They are in no other table of lots, and their records are left out."""
    receipts: pl.DataFrame = field(default_factory=partial(tables.empty, tables.RECEIPTS))
    delivered: pl.DataFrame = field(default_factory=partial(tables.empty, tables.DELIVERED))
    records: pl.DataFrame = field(default_factory=partial(tables.empty, tables.RECORDS))
    readings: pl.DataFrame = field(default_factory=partial(tables.empty, tables.FILE_READINGS))
    """Joined to `records` by file and record."""
    inventory: pl.DataFrame = field(default_factory=partial(tables.empty, tables.INVENTORY))
    filter_log: pl.DataFrame = field(default_factory=partial(tables.empty, tables.FILTER_LOG))
    field_failures: pl.DataFrame = field(default_factory=partial(tables.empty, tables.FIELD_FAILURES))
    defects: pl.DataFrame = field(default_factory=partial(tables.empty, tables.DEFECTS))
    misfiled: pl.DataFrame = field(default_factory=partial(tables.empty, MISFILED))
    unconfirmed_lots: pl.DataFrame = field(default_factory=partial(tables.empty, UNCONFIRMED_LOTS))
    problems: list[Problem] = field(default_factory=list)
    cache: Cache = field(default_factory=Cache)

    def supplier_name(self, supplier: str | None) -> str:
        profile = self.profiles.get(supplier or "")
        return (profile and profile.name) or supplier or "Unknown supplier"

    def name_of(self, path: Path) -> str:
        return file_name(self.root, path)


def file_name(root: Path | None, path: Path) -> str:
    """The name of a file in problems and tables. Bytes of a name that are not UTF-8 are shown as escapes."""
    if root:
        with contextlib.suppress(ValueError):
            path = path.relative_to(root)
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
