"""The entry point of this stage. It measures every run, and gives one row per GPU and run."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field

import polars as pl

from portal.burnin import codes
from portal.burnin.absent_gpus import add_absent_gpus
from portal.burnin.gpu_table import gpu_table
from portal.burnin.identity import IdentityKey, surest_key
from portal.burnin.inlet import Inlets, Span, inlets_of
from portal.burnin.logs.jobs import Reducer, stamp_of
from portal.burnin.match_inventory import MatchedRun, RunGpu, match_inventory
from portal.burnin.mounts import Mounts
from portal.burnin.options import RunFiles, inventory_of, run_files, start_period
from portal.burnin.peers import compared_with_peers
from portal.burnin.run_context import RunContext
from portal.burnin.spec_limits import SpecLimits
from portal.burnin.zone_vote import settle_zones
from portal.model import tables
from portal.model.config.run import RunOptions
from portal.model.problems import Problem, Refused
from portal.model.progress import Progress, silent
from portal.model.text.numbers import counted
from portal.read.telemetry.headers import Role
from portal.read.telemetry.series import read_series
from portal.workspace.contents import Run, Workspace


def measure_runs(
    workspace: Workspace, progress: Progress = silent, given: RunOptions | None = None, workers: Executor | None = None
) -> tuple[pl.DataFrame, list[Problem]]:
    """GPUS in order of the runs. Options that are `given` override each run's run.toml."""
    if not workspace.runs:
        return tables.empty(tables.GPUS), []
    limits = SpecLimits(workspace.specs, workspace.inventory["part"].drop_nulls().unique().to_list())
    reader = _RunReader(workspace, given or RunOptions(), Mounts(workspace.inventory), limits, progress, workers)
    gpus, problems = _measured_gpus(reader)
    if gpus.height:
        gpus = compared_with_peers(gpus, limits.usual_part)
    # A column that is newly made as null takes no memory, in this frame or in its sorted copies.
    columns = (
        gpus[name] if gpus[name].count() else pl.repeat(None, gpus.height, dtype=kind, eager=True).alias(name)
        for name, kind in tables.GPUS.items()
    )
    return tables.shaped(pl.DataFrame(list(columns)), tables.GPUS), problems


def _measured_gpus(reader: _RunReader) -> tuple[pl.DataFrame, list[Problem]]:
    problems = reader.problems
    runs = []
    for run in reader.workspace.runs:
        try:
            runs.append(reader.measure(run))
        except Refused as refusal:
            problems += refusal.problems
    runs = sorted((run for run in runs if run.gpus), key=_order_of_runs)
    problems += _undated_repeats(runs)
    problems += add_absent_gpus(runs)
    return gpu_table(runs, reader.workspace, reader.limits), problems


@dataclass
class _RunReader:
    workspace: Workspace
    given: RunOptions
    mounts: Mounts
    limits: SpecLimits
    progress: Progress
    workers: Executor | None
    problems: list[Problem] = field(default_factory=list)

    def measure(self, run: Run) -> MatchedRun:
        """Raises Refused."""
        files = run_files(self.workspace, run, self.given)
        self.problems += files.problems
        if not files.logs:
            file = self.workspace.name_of(run.files[0]) if run.files else None
            raise Refused(codes.RUN_EMPTY(f"Run {run.name} has no log and no results. Add them.", file=file))
        mounts = self._mounts(files)
        period = start_period(run.name, files.options)
        made_from = files.options.model_dump(exclude={"scheduler"}), [stamp_of(file) for file in files.inlets]
        context = RunContext(files.options, self._inlets(files), mounts, self.limits, period)

        task = f"Reading burn-in {run.name}"
        reducer = Reducer(context, self.workspace.cache, made_from, self.progress, task, self.workers)
        reduced = reducer.reduce(files.logs)
        self.problems += reduced.problems
        self.problems += settle_zones(reduced.gpus, context)
        gpus, of_matching = match_inventory(reduced.gpus, mounts)
        self.problems += of_matching
        if period:
            self.problems += _remounted_within(run.name, period, gpus, mounts)

        spans = [gpu.span for gpu in reduced.gpus if gpu.span]
        if period and not spans:
            spans = [period]
        started_ms = min((first for first, _ in spans), default=None)
        ended_ms = max((last for _, last in spans), default=None)
        return MatchedRun(run.name, mounts, started_ms, ended_ms, gpus)

    def _mounts(self, files: RunFiles) -> Mounts:
        if not files.inventory:
            return self.mounts
        inventory, problems = inventory_of(self.workspace, files.inventory)
        self.problems += problems
        return Mounts(inventory)

    def _inlets(self, files: RunFiles) -> Inlets:
        found = {name: read_series(path, name, Role.INLET, files.options) for path, name in files.inlets}
        self.problems += [problem for series in found.values() for problem in series.problems]
        return inlets_of(found)


def _order_of_runs(run: MatchedRun) -> tuple[float, str]:
    """By date, with undated runs last; then by name, with run9 before run10."""
    return run.started_ms or math.inf, re.sub(r"\d+", lambda digits: digits[0].zfill(20), run.name)


def _undated_repeats(runs: list[MatchedRun]) -> Iterator[Problem]:
    """The latest run decides, so it is reported if the order of two runs of one GPU had to be guessed."""
    if len(runs) < 2 or all(run.started_ms for run in runs):
        return
    seen: set[IdentityKey] = set()
    for run in runs:
        own = {surest_key(gpu.names, gpu.host) for gpu in run.gpus}
        if not run.started_ms and (repeated := own & seen):
            yield codes.RUN_UNDATED(
                f"Run {run.name} has no date, and other runs have {counted(len(repeated), 'GPU')} of it too. It is "
                "treated as later, and no reseat between them can be seen. Begin each run's folder name with its "
                "date, or give `started` in run.toml.",
                file=next((gpu.measured.file for gpu in run.gpus if gpu.measured), None),
            )
        seen |= own


def _remounted_within(run: str, period: Span, gpus: list[RunGpu], mounts: Mounts) -> Iterator[Problem]:
    """A result with no time of its own goes to the later of two mountings within the run's day, month or quarter."""
    first, last = period
    files = []
    for gpu in gpus:
        if gpu.mount and gpu.measured and not gpu.measured.span:
            in_slot = (other for other in mounts.on(gpu.mount.names.host) if other.names.slot == gpu.mount.names.slot)
            if any(first < other.until <= last for other in in_slot):
                files.append(gpu.measured.file)
    if files:
        yield codes.RUN_UNDATED(
            f"Run {run} may have come before or after the remounting of {counted(len(files), 'GPU')}, and is assumed "
            "to come after. Give its day and time as `started` in run.toml.",
            file=files[0],
        )
