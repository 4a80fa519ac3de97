"""What would follow from a change of the files. It is judged in a mirror of the workspace, which stays untouched."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.commands.files.filing import FileChange, check_texts
from portal.commands.lookup import root_of
from portal.ledger.entries import VerdictLog
from portal.ledger.state import Ledger
from portal.material.stock import take_stock, with_material
from portal.material.verdict_log import verdict_changes
from portal.model.problems import Problem
from portal.model.progress import Progress, silent
from portal.model.tables import LOT
from portal.pipeline import assess_workspace
from portal.workspace.load import load_workspace

_OUTPUTS = {"site", "complaints", "reviews", "export", "packs"}


@dataclass(frozen=True, eq=False)
class Trial:
    after: Assessment
    """For its frames only. Its folder is gone."""
    lots: pl.DataFrame
    """Those that the files concern or that would change, each with the verdict that it `was`."""
    problems: list[Problem]
    """Those of the files, and all that would be new."""


def try_change(
    before: Assessment, change: FileChange, files: Collection[str] = (), progress: Progress = silent
) -> Trial:
    """`files` are further files to report on. Raises Refused."""
    check_texts(change)
    after = _assessed_with(before, change, progress) if change else before
    concerned = [*change.new, *change.made, *files]
    known = set(before.problem_list)
    problems = [problem for problem in after.problem_list if problem not in known or problem.file in concerned]
    return Trial(after, _lots(before, after, concerned), problems)


def _assessed_with(before: Assessment, change: FileChange, progress: Progress) -> Assessment:
    root = root_of(before).absolute()
    linked = {**change.new, **{new_name: root / name for name, new_name in change.moves.items()}}
    written = {**change.made, **{name: text.encode() for name, text in change.texts.items()}}
    changed = {PurePosixPath(name) for name in (*linked, *written, *change.moves, *_OUTPUTS)}
    with tempfile.TemporaryDirectory(prefix="portal-trial-") as folder:
        mirror = Path(folder)
        _mirror(root, mirror, PurePosixPath(), changed)
        for name in (*linked, *written):
            (mirror / name).parent.mkdir(parents=True, exist_ok=True)
        for name, source in linked.items():
            _link(source, mirror / name)
        for name, content in written.items():
            (mirror / name).write_bytes(content)
        after = assess_workspace(load_workspace(mirror, progress, as_of=before.as_of), before.as_of, progress)
    # Today's verdicts are recorded before a change is made, so what it frees will wait for a release.
    unrecorded = verdict_changes(before.material_inputs)
    if not unrecorded:
        return after
    ledger = Ledger((*after.ledger.entries, VerdictLog(on=before.as_of, lots=unrecorded)))
    material = take_stock(replace(after.material_inputs, ledger=ledger)).material
    return replace(after, material=material, lots=with_material(after.lots, material))


def _mirror(root: Path, mirror: Path, folder: PurePosixPath, changed: set[PurePosixPath]) -> None:
    """Links to all that stays as it is. Only the folders in which something changes are real."""
    real_folders = {parent for path in changed for parent in path.parents}
    for entry in (root / folder).iterdir():
        name = folder / entry.name
        if name in real_folders and entry.is_dir():
            (mirror / name).mkdir()
            _mirror(root, mirror, name, changed)
        elif name not in changed:
            _link(entry, mirror / name)


def _link(source: Path, link: Path) -> None:
    try:
        link.symlink_to(source.absolute(), source.is_dir())
    except OSError:  # Windows allows links only in developer mode
        if source.is_dir():
            shutil.copytree(source, link)
        else:
            shutil.copyfile(source, link)


def _lots(before: Assessment, after: Assessment, files: list[str]) -> pl.DataFrame:
    workspace = after.workspace
    mounted = [frame.rename({"plate_lot": "lot"}) for frame in (workspace.inventory, after.gpus)]
    frames = (workspace.records, workspace.receipts, workspace.unclear, workspace.field_failures, *mounted)
    named = pl.concat(frame.filter(col("file").is_in(files)).select(LOT) for frame in frames).unique()
    earlier = before.lots.select(*LOT, was="verdict", had_reasons="reasons", had_material="material")
    differs = (
        col("verdict").ne_missing(col("was"))
        | col("reasons").ne_missing(col("had_reasons"))
        | col("material").ne_missing(col("had_material"))
    )
    return (
        after.lots.join(earlier, on=LOT, how="left", nulls_equal=True, maintain_order="left")
        .join(named.with_columns(named=True), on=LOT, how="left", nulls_equal=True, maintain_order="left")
        .filter(differs | col("named").is_not_null())
        .sort(col("verdict").eq_missing(col("was")), maintain_order=True)
        .drop("had_reasons", "had_material", "named")
    )
