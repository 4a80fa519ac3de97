"""Cheap signs that a file or the program has changed. Imports nothing heavy."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path

import portal


def file_stamp(path: Path) -> tuple[int, int, int]:
    # ctime also moves when a copy keeps the old size and modification time.
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def program_stamp() -> str:
    sources = sorted(Path(portal.__file__).parent.rglob("*.py"))
    return hashlib.sha256(repr([portal.__version__, *map(file_stamp, sources)]).encode()).hexdigest()
