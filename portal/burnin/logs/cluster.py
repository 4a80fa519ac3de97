"""Runs the reduction of each log on a Dask cluster whose workers see the same files."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

from portal.burnin.codes import CLUSTER_UNAVAILABLE
from portal.burnin.logs.reduction import File, Job, Reduced, reduce_job
from portal.burnin.run_context import RunContext
from portal.model.problems import Refused

CONNECT_S = 3.0
WITHOUT_WORKERS_S = 30.0
_POLL_S = 0.2


def on_cluster(address: str, jobs: Sequence[Job], context: RunContext) -> Iterator[tuple[Job, Reduced]]:
    """Each job with its result, as it is done. Dask gives the work of a worker that is lost to another."""
    try:
        import distributed
    except ImportError as error:
        raise _refusal("--scheduler needs Dask. Install it with: pip install 'coldplate-portal[cluster]'") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        message = (
            f"No Dask scheduler answers at {address}. Check the address, such as tcp://head:8786, and that it runs."
        )
        raise _refusal(message) from error
    try:
        with client:
            # A task can be done again where scattered data would be lost with its worker.
            shared = client.submit(_same, context, pure=False)
            absolute = [tuple(File(file.path.absolute(), file.name) for file in job) for job in jobs]
            futures = [client.submit(_on_worker, _OpaqueJob(job), shared, pure=False) for job in absolute]
            waiting = dict(zip(futures, jobs, strict=True))
            for future in _as_done(client, dask.as_completed(futures, loop=client.loop)):
                yield waiting.pop(future), future.result()
                future.release()
    except Refused:
        raise
    except Exception as error:  # whatever went wrong on a worker is raised again here
        message = (
            f"The cluster at {address} failed: {type(error).__name__}: {str(error)[:300]} Its workers need this "
            "version of the portal, the same paths, and memory for their logs."
        )
        raise _refusal(message) from error


def _as_done(client: Any, queue: Any) -> Iterator[Any]:
    had_workers_at = time.monotonic()
    while not queue.is_empty():
        if queue.has_ready():
            yield from queue.next_batch(block=False)
            had_workers_at = time.monotonic()
        elif client.status != "running":
            raise _refusal("The Dask scheduler went away. Start it again; the logs that were done are cached.")
        elif client.nthreads():
            had_workers_at = time.monotonic()
            time.sleep(_POLL_S)
        elif time.monotonic() - had_workers_at > WITHOUT_WORKERS_S:
            raise _refusal(f"The Dask scheduler has had no worker for {WITHOUT_WORKERS_S:g} s. Start `dask worker`.")
        else:
            time.sleep(_POLL_S)


class _OpaqueJob:
    """Keeps Dask from taking a job's tuples apart in search of tasks."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _on_worker(opaque: _OpaqueJob, context: RunContext) -> Reduced:
    return reduce_job(opaque.job, context)


def _same(context: RunContext) -> RunContext:
    return context


def _refusal(message: str) -> Refused:
    return Refused(CLUSTER_UNAVAILABLE(message))
