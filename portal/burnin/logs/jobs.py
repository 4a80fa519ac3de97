"""Reduces a run's logs: from the cache, or else on this machine's cores or on a cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from portal.burnin.logs.cache import from_cache, to_cache
from portal.burnin.logs.reduction import File, Job, Reduced, reduce_job
from portal.burnin.logs.related import logs_that_share_gpus, steps_of_one_host, taken_for_one_host
from portal.burnin.logs.workers import reduce_with_workers
from portal.burnin.run_context import RunContext
from portal.model.progress import Progress
from portal.read.codes import FILE_UNREADABLE
from portal.read.telemetry.lines import PIECE_BYTES
from portal.workspace.disk.cache import Cache
from portal.workspace.disk.stamps import file_stamp
from portal.workspace.processes import cores

T = TypeVar("T")

# One extra thread keeps the cores busy while another waits on Polars. More would only hold more pieces in memory.
THREADS = min(4, cores() + 1)
_LARGE_LOG_BYTES = 32 << 20


class FileStamp(NamedTuple):
    name: str
    size_and_times: tuple[int, ...]


def stamp_of(file: File) -> FileStamp:
    try:
        return FileStamp(file.name, file_stamp(file.path))
    except OSError:  # it is refused when it is read
        return FileStamp(file.name, (0,))


def parallel_map(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The tasks' results in order. Only a few tasks are taken ahead, as each may hold a piece of a file."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[T]] = deque()
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) > THREADS + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@dataclass(frozen=True)
class Reducer:
    context: RunContext
    cache: Cache
    made_from: object
    """What every result of the run depends on, besides its own log and its GPUs' places."""
    progress: Progress
    task: str
    workers: Executor | None

    def reduce(self, logs: Sequence[File]) -> Reduced:
        """Each log alone. Those that turn out to share a GPU, as rotated logs do, are then reduced together."""
        done = self._results([(log,) for log in logs])
        together = logs_that_share_gpus(done)
        total = Reduced()
        if steps := steps_of_one_host(done, together):
            together.append(steps)
            total.problems.append(taken_for_one_host(steps))
        done |= self._results(together)
        replaced = {(file,) for job in together for file in job}
        for job in sorted(done.keys() - replaced, key=lambda job: job[0].name):
            total.problems += done[job].problems
            if not done[job].is_incomplete:  # that was refused
                total.gpus += done[job].gpus
        return total

    def _results(self, jobs: Sequence[Job]) -> dict[Job, Reduced]:
        # Stamped before it is read, so that a log that grows meanwhile is read again.
        stamps = {job: [stamp_of(file) for file in job] for job in jobs}
        done: dict[Job, Reduced] = {}
        sizes: dict[Job, int] = {}
        for job in jobs:
            kept = self.cache.get(_cache_name(job), (self.made_from, stamps[job]))
            if kept and (reduced := from_cache(kept, self.context)):
                done[job] = reduced
            else:
                sizes[job] = sum(stamp.size_and_times[0] for stamp in stamps[job])
        for job, reduced in self._work(sizes):
            done[job] = reduced
            self.progress(self.task, len(done), len(jobs))
            if self.cache.folder and _is_worth_caching(reduced):
                self.cache.put(_cache_name(job), (self.made_from, stamps[job]), to_cache(reduced))
        return done

    def _work(self, sizes: dict[Job, int]) -> Iterator[tuple[Job, Reduced]]:
        if sizes and self.context.options.scheduler:
            from portal.burnin.logs.cluster import on_cluster

            yield from on_cluster(self.context.options.scheduler, list(sizes), self.context)
            return
        # Many logs are read in parallel. With only a few large ones, the pieces of each are read in parallel.
        large = [job for job, size in sizes.items() if size > _LARGE_LOG_BYTES and len(sizes) < 2 * THREADS]
        small = [job for job in sizes if job not in large]
        yield from self._logs_in_parallel(small)
        for job in large:
            yield job, reduce_job(job, self.context, partial(self._pieces_in_parallel, sizes[job]))

    def _logs_in_parallel(self, jobs: list[Job]) -> Iterator[tuple[Job, Reduced]]:
        if self.workers and jobs:
            return reduce_with_workers(self.workers, jobs, self.context)
        return zip(jobs, parallel_map(partial(reduce_job, job, self.context) for job in jobs), strict=True)

    def _pieces_in_parallel(self, size: int, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        expected = size // PIECE_BYTES + 1
        for number, piece in enumerate(parallel_map(tasks)):
            self.progress(f"{self.task}, parts of a log", number, max(expected, number + 1))
            yield piece


def _cache_name(job: Job) -> str:
    return "\n".join(["burn-in", *(file.name for file in job)])


def _is_worth_caching(reduced: Reduced) -> bool:
    """Ready results are read as fast as the cache is, and a file that cannot be opened may open next time."""
    if any(gpu.is_ready_result for gpu in reduced.gpus):
        return False
    return all(problem.code != FILE_UNREADABLE.name for problem in reduced.problems)
