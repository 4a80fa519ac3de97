"""The cache in .cache/. An entry is computed again when its inputs, or the program, have changed."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from portal.model.frames import constant_columns
from portal.model.problems import Problem
from portal.workspace.disk.atomic import write_atomic
from portal.workspace.disk.stamps import digest_of, program_stamp

Result = tuple[dict[str, pl.DataFrame], list[Problem]]
_FIRST_ROW = ", first row"


@dataclass(frozen=True)
class Cache:
    folder: Path | None = None
    """With None, nothing is cached."""

    def fetch(self, name: str, inputs: object, compute: Callable[[], Result]) -> Result:
        """The cached result called `name`. It is computed if it is absent, or if `repr(inputs)` has changed."""
        result = self.get(name, inputs)
        if result is None:
            result = compute()
            self.put(name, inputs, result)
        return result

    def fetch_frame(self, name: str, inputs: object, compute: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        frames, _ = self.fetch(name, inputs, lambda: ({"frame": compute()}, []))
        return frames["frame"]

    def get(self, name: str, inputs: object, only: Collection[str] | None = None) -> Result | None:
        """The cached result with all its frames, or with `only` those. None if it is absent or out of date."""
        if self.folder is None:
            return None
        # A zip file has checksums, so a damaged entry raises, and counts as absent.
        damaged = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
        with contextlib.suppress(*damaged), zipfile.ZipFile(self.folder / digest_of(name)) as entry:
            index = json.loads(entry.read("index.json"))
            if index["key"] == digest_of((program_stamp(), inputs)):
                frames = {table: _read(entry, table) for table in only or index["frames"]}
                return frames, [Problem.from_json(problem) for problem in index["problems"]]
        return None

    def put(self, name: str, inputs: object, result: Result) -> None:
        if self.folder is None:
            return
        frames, problems = result
        key = digest_of((program_stamp(), inputs))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as entry:
            index = {"key": key, "frames": list(frames), "problems": [asdict(problem) for problem in problems]}
            entry.writestr("index.json", json.dumps(index))
            for table, frame in frames.items():
                _write(entry, table, frame)
        with contextlib.suppress(OSError):  # a read-only workspace can still be assessed
            write_atomic(self.folder / digest_of(name), buffer.getvalue())


def frame_digest(frame: pl.DataFrame) -> str:
    """A digest of its rows and their order, for use in `inputs`. It may differ between versions of Polars."""
    return hashlib.sha256(frame.hash_rows().to_numpy().tobytes()).hexdigest()


def _write(entry: zipfile.ZipFile, name: str, frame: pl.DataFrame) -> None:
    """To save space, a constant column is stored only once, in a copy of the first row."""
    constants = list(constant_columns(frame))
    if constants and len(constants) < frame.width:
        entry.writestr(name + _FIRST_ROW, _parquet(frame.head(1)))
        frame = frame.drop(constants)
    entry.writestr(name, _parquet(frame))


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def _read(entry: zipfile.ZipFile, name: str) -> pl.DataFrame:
    frame = pl.read_parquet(entry.read(name))
    if name + _FIRST_ROW not in entry.namelist():
        return frame
    first = pl.read_parquet(entry.read(name + _FIRST_ROW))
    constants = (pl.lit(column[0], column.dtype).alias(column.name) for column in first.drop(frame.columns))
    return frame.with_columns(constants).select(first.columns)
