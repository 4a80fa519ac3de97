"""Gets a run's logs reduced: from the cache, else on this machine's threads or on a cluster."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from portal.burnin.identity import best_mark
from portal.burnin.reduction import ROW, File, Job, Reduced, Site, names_of, reduce_job
from portal.model.progress import Progress
from portal.read.codes import FILE_UNREADABLE
from portal.workspace.cache import Cache
from portal.workspace.stamps import file_stamp

T = TypeVar("T")

# Polars has threads of its own inside each of these. More would only hold more pieces in memory.
THREADS = min(4, os.cpu_count() or 1)
LARGE_BYTES = 32 << 20


def side_by_side(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The tasks' results in order. Only a few tasks are taken ahead, as each may hold a piece of a file."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[T]] = deque()
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) > THREADS + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def stamp_of(file: File) -> tuple[str, tuple[int, ...]]:
    try:
        return file.name, file_stamp(file.path)
    except OSError:  # it is refused when it is read
        return file.name, (0,)


@dataclass(frozen=True)
class Jobs:
    site: Site
    cache: Cache
    made_from: object
    """What every result of the run depends on, beside its own log and what it asked of the site."""
    progress: Progress
    task: str

    def reduce(self, logs: Sequence[File]) -> Reduced:
        """Each log alone. Those that turn out to share a GPU, as rotated logs do, are then reduced together."""
        done = self._results([(log,) for log in logs])
        together = _sharing(done)
        done |= self._results(together)
        replaced = {(file,) for job in together for file in job}
        results = [done[job] for job in sorted(done, key=lambda job: job[0].name) if job not in replaced]
        rows = [row for result in results if not all(row["lacks"] for row in result.rows) for row in result.rows]
        return Reduced(rows, [problem for result in results for problem in result.problems])

    def _results(self, jobs: Sequence[Job]) -> dict[Job, Reduced]:
        # Stamped before it is read, so that a log that grows meanwhile is read again.
        keys = {job: (self.made_from, [stamp_of(file) for file in job]) for job in jobs}
        done = {job: kept for job in jobs if (kept := self._kept(job, keys[job]))}
        for job, result in self._worked([job for job in jobs if job not in done], keys):
            done[job] = result
            self.progress(self.task, len(done), len(jobs))
            if self.cache.folder and not any(problem.code == FILE_UNREADABLE.name for problem in result.problems):
                self.cache.put(_name(job), keys[job], ({"rows": pl.DataFrame(result.rows, ROW)}, result.problems))
        return done

    def _kept(self, job: Job, key: object) -> Reduced | None:
        if (kept := self.cache.get(_name(job), key)) is None:
            return None
        rows = kept[0]["rows"].to_dicts()
        # The inventory changes with every reseat. Only the logs whose own GPUs it touches are read again.
        return Reduced(rows, kept[1]) if all(self.site.place_of(row).asked == row["asked"] for row in rows) else None

    def _worked(
        self, jobs: list[Job], keys: dict[Job, tuple[object, list[tuple[str, tuple[int, ...]]]]]
    ) -> Iterator[tuple[Job, Reduced]]:
        if jobs and self.site.options.scheduler:
            from portal.burnin.cluster import on_cluster

            yield from on_cluster(self.site.options.scheduler, jobs, self.site)
            return
        large = {job for job in jobs if sum(stamp[0] for _, stamp in keys[job][1]) > LARGE_BYTES}
        small = [job for job in jobs if job not in large]
        yield from side_by_side(lambda job=job: (job, reduce_job(job, self.site)) for job in small)  # type: ignore[misc]
        for job in (job for job in jobs if job in large):
            yield job, reduce_job(job, self.site, side_by_side)


def _name(job: Job) -> str:
    return "\n".join(["burn-in", *(file.name for file in job)])


def _sharing(done: dict[Job, Reduced]) -> list[Job]:
    """The groups of logs that a GPU's samples are spread over."""
    seen: dict[tuple[object, ...], list[File]] = defaultdict(list)
    for (file,), result in done.items():
        for row in result.rows:
            seen[row["ready"], *best_mark(names_of(row), row["host"] or row["file_host"] or file.name)].append(file)
    group_of: dict[File, set[File]] = {}
    for found in seen.values():
        files = set(found)
        if len(files) > 1 and not files <= group_of.get(found[0], set()):
            group = files.union(*(group_of.get(file, ()) for file in files))
            group_of |= dict.fromkeys(group, group)
    return sorted({tuple(sorted(group)) for group in {id(group): group for group in group_of.values()}.values()})
