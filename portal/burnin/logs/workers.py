"""Shares many logs between this process and further ones. Threads gain little there: they wait for Python's lock.

This module loads no large library, so that the workers can load theirs while the command loads its own.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from portal.workspace.disk.folders import files_in
from portal.workspace.processes import cores, process_pool

if TYPE_CHECKING:
    from portal.burnin.logs.reduction import Job, Reduced
    from portal.burnin.run_context import RunContext

# Fewer logs, or smaller ones, are read before a worker has started.
MIN_LOGS = 64
MIN_LOG_BYTES = 100_000
# Each holds its own libraries. With a third, all processes together would take over 500 MB.
_MAX_WORKERS = 2
_JOBS_HANDED_OUT = 4


def start_log_workers(paths: Sequence[Path]) -> Executor | None:
    """None if the logs at `paths` are too few, or if this system cannot start a worker. Shut it down afterwards."""
    count = min(cores() - 1, _MAX_WORKERS)
    try:
        sizes = sorted(file.stat().st_size for file in files_in(paths))
        if not count or len(sizes) < MIN_LOGS or sizes[len(sizes) // 2] < MIN_LOG_BYTES:
            return None
        workers = process_pool(count)
        for _ in range(count):
            workers.submit(_load_libraries)
    except (OSError, NotImplementedError):
        return None
    os.environ.setdefault("POLARS_MAX_THREADS", "1")  # this process now has one core too
    return workers


def reduce_with_workers(workers: Executor, jobs: Sequence[Job], context: RunContext) -> Iterator[tuple[Job, Reduced]]:
    """Each job with its result, in no particular order."""
    from portal.burnin.logs.reduction import reduce_job

    undone = dict.fromkeys(jobs)
    # If a worker dies or the context cannot be stored, what is left is reduced below.
    with contextlib.suppress(OSError, BrokenExecutor), tempfile.TemporaryDirectory() as folder:
        # The context holds the inlet logs and the inventory, so it is too large to send with each job.
        context_file = Path(folder, "context")
        context_file.write_bytes(pickle.dumps(context))
        waiting = list(jobs)
        handed_out: dict[Future[Reduced], Job] = {}
        while waiting or handed_out:
            while waiting and len(handed_out) < _JOBS_HANDED_OUT:
                job = waiting.pop()
                handed_out[workers.submit(_on_worker, job, context_file)] = job
            results = {}
            if waiting:
                job = waiting.pop()
                results[job] = reduce_job(job, context)
            for future in wait(handed_out, timeout=0 if waiting else None).done:
                results[handed_out.pop(future)] = future.result()
            for job, reduced in results.items():
                del undone[job]
                yield job, reduced
    for job in undone:
        yield job, reduce_job(job, context)


def _load_libraries() -> None:
    importlib.import_module("portal.burnin.logs.reduction")


def _on_worker(job: Job, context_file: Path) -> Reduced:
    from portal.burnin.logs.reduction import reduce_job

    return reduce_job(job, _context_in(context_file))


@cache
def _context_in(file: Path) -> RunContext:
    context: RunContext = pickle.loads(file.read_bytes())
    return context
