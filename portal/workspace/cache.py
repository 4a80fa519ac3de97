"""Results kept in .cache/, each renewed when what it was made from changes."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from portal.model.problems import Problem
from portal.workspace.atomic import write_atomic
from portal.workspace.stamps import program_stamp

Result = tuple[dict[str, pl.DataFrame], list[Problem]]


@dataclass(frozen=True)
class Cache:
    folder: Path | None = None
    """None keeps nothing."""

    def fetch(self, name: str, made_from: object, compute: Callable[[], Result]) -> Result:
        """The result kept under `name`, unless the repr of `made_from` has changed since."""
        if (kept := self.get(name, made_from)) is None:
            self.put(name, made_from, kept := compute())
        return kept

    def get(self, name: str, made_from: object) -> Result | None:
        if self.folder is None:
            return None
        # A zip checks its own contents, so a damaged entry is just a miss.
        damaged = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
        with contextlib.suppress(*damaged), zipfile.ZipFile(self.folder / _digest(name)) as entry:
            index = json.loads(entry.read("index.json"))
            if index["key"] == _digest((program_stamp(), made_from)):
                frames = {table: pl.read_ipc(entry.read(table)) for table in index["frames"]}
                return frames, [Problem(**problem) for problem in index["problems"]]
        return None

    def put(self, name: str, made_from: object, result: Result) -> None:
        if self.folder is None:
            return
        frames, problems = result
        key = _digest((program_stamp(), made_from))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as entry:
            index = {"key": key, "frames": list(frames), "problems": [asdict(problem) for problem in problems]}
            entry.writestr("index.json", json.dumps(index))
            for table, frame in frames.items():
                entry.writestr(table, frame.write_ipc(None, compression="lz4").getvalue())
        with contextlib.suppress(OSError):  # a read-only workspace can still be assessed
            write_atomic(self.folder / _digest(name), buffer.getvalue())


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
