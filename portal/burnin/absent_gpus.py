"""The GPUs of the inventory that a run should have had, and has no samples of."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

from portal.burnin import codes
from portal.burnin.identity import gpu_label, identity_keys
from portal.burnin.match_inventory import MatchedRun, RunGpu, gpus_in_words
from portal.burnin.measure.result import Result
from portal.burnin.mounts import Mount, Mounts
from portal.model import tables
from portal.model.problems import Problem
from portal.model.text.numbers import counted, listed

_ABSENT = Result(samples=0, notes=["It is in the inventory, and the run has no samples of it."])


def add_absent_gpus(runs: Sequence[MatchedRun]) -> list[Problem]:
    """Gives each such GPU a row in the latest run that should have had it. A small re-run need not have all GPUs."""
    present_in = [_present_rows(run) for run in runs]
    accounted: dict[Mounts, set[int]] = defaultdict(set)
    for run, present in zip(runs, present_in, strict=True):
        accounted[run.mounts] |= present
    problems = []
    for run, present in zip(reversed(runs), reversed(present_in), strict=True):
        expected = _expected(run, present, accounted[run.mounts])
        if not expected:
            continue
        accounted[run.mounts].update(mount.row for mount in expected)
        added = [_absent_gpu(mount) for mount in expected]
        run.gpus += added
        which = gpus_in_words(added)
        message = f"Run {run.name} has no samples of {which} of the inventory. Add the logs, or run again."
        problems.append(_problem(message, expected[0], run.mounts))
    if runs:
        problems += _in_no_run(runs[-1], accounted[runs[-1].mounts])
    return problems


def _mounted_during(mounts: Iterable[Mount], run: MatchedRun) -> list[Mount]:
    when = _time_of(run)
    return [mount for mount in mounts if mount.stands_at(when)]


def _time_of(run: MatchedRun) -> float:
    """A run with no date is compared with today's inventory."""
    return run.ended_ms or sys.float_info.max


def _present_rows(run: MatchedRun) -> set[int]:
    mounts = [gpu.mount for gpu in run.gpus if gpu.mount]
    # A GPU whose plate is unclear is there, whichever of its rows it has.
    unclear = {key for gpu in run.gpus if gpu.plate_fault for key in identity_keys(gpu.names, gpu.host)}
    mounts += [mount for key in unclear for mount in run.mounts.known_as(key)]
    return {mount.row for mount in _mounted_during(mounts, run)}


def _expected(run: MatchedRun, present: set[int], accounted: set[int]) -> list[Mount]:
    """A GPU is expected if two of these hold: no run has it, this run has its host, this run has most GPUs."""
    hosts = {gpu.host for gpu in run.gpus}
    has_most = 2 * len(present) >= run.mounts.count_at(_time_of(run))
    candidates = run.mounts.all if has_most else [mount for host in hosts for mount in run.mounts.on(host)]
    absent = [mount for mount in _mounted_during(candidates, run) if mount.row not in present]
    expected = [mount for mount in absent if (mount.row not in accounted) + (mount.names.host in hosts) + has_most >= 2]
    return sorted(expected, key=lambda mount: mount.row)


def _absent_gpu(mount: Mount) -> RunGpu:
    return RunGpu(mount.names, mount.names.host, _ABSENT, mount, gpu_label(mount.names, shares_serial=False))


def _in_no_run(latest: MatchedRun, accounted: set[int]) -> list[Problem]:
    rest = [mount for mount in _mounted_during(latest.mounts.all, latest) if mount.row not in accounted]
    if not rest:
        return []
    hosts = listed(list(dict.fromkeys(mount.names.host or "" for mount in rest)))
    message = f"No run has samples of {counted(len(rest), 'GPU')} of the inventory, on {hosts}. Burn them in."
    return [_problem(message, rest[0], latest.mounts)]


def _problem(message: str, first: Mount, mounts: Mounts) -> Problem:
    file, sheet, row = mounts.inventory.select(*tables.ROW).row(first.row)
    return codes.GPU_NO_SAMPLES(message, file=file, sheet=sheet, row=row)
