"""Shares out among the cores the record files that have to be read one by one, such as workbooks and reports."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from portal.read.records.file import RecordFile
from portal.read.records.many_files import ReadFile
from portal.workspace.processes import process_pool

# A worker takes a second to start, and a file about a fortieth of that to read.
MIN_FILES = 100
# These two bound the memory that the workers take together.
_MAX_WORKERS = 8
_MAX_FILE_BYTES = 1_000_000
_FILES_A_TASK = 4


@dataclass
class RecordWorkers:
    """They are started once enough files have come, and serve all folders. Close it afterwards."""

    most: int
    _files_seen: int = 0
    _pool: ProcessPoolExecutor | None = None

    def read_each(self, read: ReadFile, paths: dict[str, Path]) -> Iterator[RecordFile]:
        """In no particular order."""
        waiting = dict(paths)
        self._files_seen += len(paths)
        if self.most > 1 and self._files_seen >= MIN_FILES:
            # What the workers do not deliver is read below.
            with contextlib.suppress(OSError, NotImplementedError, BrokenProcessPool):
                small = {name: path for name, path in paths.items() if path.stat().st_size <= _MAX_FILE_BYTES}
                self._pool = self._pool or process_pool(min(self.most, _MAX_WORKERS))
                results = self._pool.map(read, small.keys(), small.values(), chunksize=_FILES_A_TASK)
                for name, result in zip(small, results, strict=True):
                    del waiting[name]
                    yield result
        for name, path in waiting.items():
            yield read(name, path)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
