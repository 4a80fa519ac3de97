"""What `trace`, `status` and `actions` need of an assessment, kept in .cache/ for as long as it is valid.

Nothing here imports a stage of the pipeline until the workspace has to be assessed again.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from portal.ledger.codes import LEDGER_UNAVAILABLE
from portal.model.problems import Problem
from portal.workspace.codes import FILE_UNOPENED
from portal.workspace.disk.cache import Cache
from portal.workspace.disk.fingerprint import LEDGER_FILES, Fingerprint, fingerprint

if TYPE_CHECKING:
    from portal.assessment import Assessment

# These problems may go away without any file changing.
_TEMPORARY_PROBLEMS = (FILE_UNOPENED.name, LEDGER_UNAVAILABLE.name)
_TAKEN = "when the fingerprint was taken"
_TABLES = "tables"
_OWN = ("actions", "supplier_ids", "settings")


@dataclass(frozen=True)
class Lookup:
    tables: dict[str, pl.DataFrame]
    """Of the merged tables that a trace searches: all, or those that were asked for."""
    actions: pl.DataFrame
    supplier_ids: dict[str, str]
    timezone: str
    problems: list[Problem]
    """The errors, and all problems of the ledger."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def ledger_problems(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.file in LEDGER_FILES]


def lookup_of(assessment: Assessment) -> Lookup:
    from portal.query.merged import traced_tables

    problems = [each for each in assessment.problem_list if each.is_error or each.file in LEDGER_FILES]
    timezone = assessment.workspace.settings.timezone
    return Lookup(traced_tables(assessment), assessment.actions, assessment.supplier_ids, timezone, problems)


def store(root: Path, as_of: dt.date, before: Fingerprint, lookup: Lookup) -> None:
    """`before` was taken before the workspace was read."""
    if any(problem.code in _TEMPORARY_PROBLEMS for problem in lookup.problems):
        return
    frames = lookup.tables | {
        "actions": lookup.actions,
        "supplier_ids": pl.DataFrame(list(lookup.supplier_ids.items()), ["name", "id"], orient="row"),
        "settings": pl.DataFrame({"timezone": [lookup.timezone]}),
    }
    cache = _cache(root)
    cache.put(_TABLES, (before, as_of), (frames, lookup.problems))
    cache.put(_TAKEN, None, ({_TAKEN: pl.DataFrame([before.taken_ns])}, []))


def stored(root: Path, as_of: dt.date, tables: Collection[str] | None = None) -> Lookup | None:
    """None unless it was made from the same inputs and ledger, on the same day, by the same program."""
    cache = _cache(root)
    if (taken := cache.get(_TAKEN, None)) is None:
        return None
    now = fingerprint(root, like=Fingerprint("", "", taken[0][_TAKEN].item()))
    kept = cache.get(_TABLES, (now, as_of), only=tables and [*tables, *_OWN])
    if kept is None:
        return None
    frames, problems = kept
    actions, supplier_ids, settings = map(frames.pop, _OWN)
    return Lookup(frames, actions, dict(supplier_ids.iter_rows()), settings["timezone"].item(), problems)


def _cache(root: Path) -> Cache:
    return Cache(root / ".cache" / "lookup")
