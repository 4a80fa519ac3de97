"""The lots that a refused burn-in input could concern. Its GPUs may be the hot ones."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from portal.model.evidence import Doubt, Unclear, refusal_of
from portal.model.problems import Problem
from portal.model.rows import LotKey
from portal.read.mentions import is_ambiguous_name, mentioned, texts_in
from portal.workspace.contents import Run, Workspace

_NAMES = ("host", "gpu_uuid", "gpu_serial", "plate_serial")


def refused_inputs(workspace: Workspace, problems: Iterable[Problem], gpus: pl.DataFrame) -> Iterator[Unclear]:
    errors: dict[str | None, Problem] = {}
    for problem in problems:
        if problem.is_error:
            errors.setdefault(problem.file, problem)
    if not errors:
        return
    lots_by_name = _lots_by_name(workspace)
    mounted = set(workspace.inventory.drop_nulls("plate_lot").select("supplier", "plate_lot").iter_rows())
    for run in workspace.runs:
        for path in run.files:
            if error := errors.get(workspace.name_of(path)):
                lots = _named(workspace, [path], lots_by_name) or _of_its_run(workspace, run, path, gpus, lots_by_name)
                for supplier, lot in sorted(lots or mounted, key=str):
                    yield refusal_of(error, supplier, lot, against_supplier=False, kind=Doubt.BURNIN_REFUSED)


def _lots_by_name(workspace: Workspace) -> dict[str, set[LotKey]]:
    """By each name that a log or a table of results may call a plate or its place."""
    found: dict[str, set[LotKey]] = defaultdict(set)
    mounts = workspace.inventory.drop_nulls("plate_lot")
    short_host = pl.col("host").str.split(".").list.first()
    for supplier, lot, *names in mounts.select("supplier", "plate_lot", *_NAMES, short_host=short_host).iter_rows():
        for name in (lot, *names):
            found[name].add((supplier, lot))
    for supplier, lot, serial in workspace.records.select("supplier", "lot", "serial").unique().iter_rows():
        found[serial].add((supplier, lot))
        found[lot].add((supplier, lot))
    return {name: lots for name, lots in found.items() if _can_identify(name)}


def _can_identify(name: str | None) -> bool:
    """A log is full of numbers, so only a long number counts as a name."""
    if not name or is_ambiguous_name(name):
        return False
    return not name.isdigit() or len(name) >= 7


def _named(workspace: Workspace, paths: Iterable[Path], lots_by_name: dict[str, set[LotKey]]) -> set[LotKey]:
    texts = (text for path in paths for text in itertools.chain([workspace.name_of(path)], texts_in(path)))
    return {lot for name in mentioned(texts, lots_by_name) for lot in lots_by_name[name]}


def _of_its_run(
    workspace: Workspace, run: Run, path: Path, gpus: pl.DataFrame, lots_by_name: dict[str, set[LotKey]]
) -> set[LotKey]:
    """The inlet log and run.toml serve the other files of their run. A log that names nothing may be of any GPU."""
    if not path.name.lower().startswith(("inlet", "run.toml")):
        return set()
    measured = gpus.filter(run=run.name).drop_nulls("plate_lot").select("supplier", "plate_lot")
    return set(measured.iter_rows()) or _named(workspace, run.files, lots_by_name)
