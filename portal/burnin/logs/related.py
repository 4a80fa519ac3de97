"""Which of a run's logs hold samples of the same GPUs, and so have to be read together."""

from __future__ import annotations

import itertools
import statistics
from collections import defaultdict
from typing import NamedTuple

from portal.burnin import codes
from portal.burnin.identity import IdentityKey, surest_key
from portal.burnin.inlet import HOUR_MS
from portal.burnin.logs.reduction import File, Job, Reduced
from portal.model.problems import Problem
from portal.model.text.numbers import listed

_OTHER_POWER = 1.15


def logs_that_share_gpus(done: dict[Job, Reduced]) -> list[Job]:
    """`done` has each log alone."""
    if len(done) < 2:
        return []
    files_of: dict[tuple[bool, IdentityKey], set[File]] = defaultdict(set)
    for (file,), reduced in done.items():
        for gpu in reduced.gpus:
            host = gpu.names.host or gpu.file_host or file.name
            files_of[gpu.is_ready_result, surest_key(gpu.names, host)].add(file)
    group_of: dict[File, frozenset[File]] = {}
    for files in files_of.values():
        if len(files) > 1 and not files <= group_of.get(min(files), frozenset()):
            group = frozenset(files).union(*(group_of.get(file, ()) for file in files))
            group_of |= dict.fromkeys(group, group)
    return sorted(tuple(sorted(group)) for group in set(group_of.values()))


class _Step(NamedTuple):
    """A log whose GPUs have nothing but an index."""

    first_ms: float
    last_ms: float
    power_w: float
    is_load: bool
    gpus: frozenset[object]
    file: File


def steps_of_one_host(done: dict[Job, Reduced], taken: list[Job]) -> Job | None:
    """Logs that name no host are each a host of its own, unless they follow each other, each at another power."""
    joined = {file for job in taken for file in job}
    found = (_as_step(file, reduced) for (file,), reduced in done.items() if file not in joined)
    steps = sorted(filter(None, found), key=lambda step: step.first_ms)
    if len(steps) < 2 or len({step.gpus for step in steps}) > 1:
        return None
    if not all(0 < later.first_ms - earlier.last_ms <= HOUR_MS for earlier, later in itertools.pairwise(steps)):
        return None
    # Hosts that were burnt in one after the other would have had the same load.
    loads = sorted(step.power_w for step in steps if step.is_load)
    if not loads or any(higher < _OTHER_POWER * lower for lower, higher in itertools.pairwise(loads)):
        return None
    return tuple(step.file for step in steps)


def _as_step(file: File, reduced: Reduced) -> _Step | None:
    spans = [gpu.span for gpu in reduced.gpus if gpu.span]
    powers = [gpu.top_power_w for gpu in reduced.gpus if gpu.top_power_w is not None]
    if not spans or len(powers) < len(reduced.gpus):
        return None
    power_w = statistics.median(powers)
    is_load = power_w >= reduced.gpus[0].place.rule.min_power_w
    names = frozenset(gpu.names for gpu in reduced.gpus)
    return _Step(min(first for first, _ in spans), max(last for _, last in spans), power_w, is_load, names, file)


def taken_for_one_host(job: Job) -> Problem:
    message = (
        f"{listed([file.path.name for file in job])} name no host, and follow each other at different powers. They "
        "are treated as steps of one host. If they are not, call each gpu_<host>.csv."
    )
    return codes.LOGS_JOINED(message, file=job[0].name)
