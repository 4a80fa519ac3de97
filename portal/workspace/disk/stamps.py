"""Cheap tests of whether a folder is a workspace, and whether a file or the program has changed.

This module imports nothing heavy.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import portal
from portal.model.problems import Refused
from portal.workspace import codes

INPUT_FOLDERS = (
    *("specs", "suppliers", "receipts", "records", "incoming"),
    *("inventory", "burnin", "loop", "field", "defects"),
)
_WORKSPACE_MARKERS = ("portal.toml", "specs", "receipts", "records", "inventory", "burnin")


def is_workspace(root: Path) -> bool:
    return any((root / marker).exists() for marker in _WORKSPACE_MARKERS)


def require_workspace(root: Path) -> None:
    if not is_workspace(root):
        message = "This folder is not a workspace. Name one with -C, or start one with `portal init`."
        raise Refused(codes.NO_WORKSPACE(message, file=str(root)))


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    """This changes even if a copy keeps the old size and modification time."""


def file_stamp(path: Path | os.DirEntry[str]) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def files_with_stamps(path: Path) -> Iterator[tuple[str, Stamp | None]]:
    """Everything under a folder, with names relative to it. If `path` is a file, its name is "".

    A folder's name ends in a slash. Folders and unreadable entries have no stamp.
    """
    return _stamps_under(path, "", frozenset())


def _stamps_under(
    path: Path | os.DirEntry[str], name: str, parents: frozenset[str]
) -> Iterator[tuple[str, Stamp | None]]:
    try:
        if not path.is_dir():
            yield name, file_stamp(path)
            return
        real = os.path.realpath(path)
        if real in parents or path.name == "__pycache__":
            return
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except (OSError, ValueError):
        yield name, None
        return
    folder = f"{name}/" if name else "./"
    yield folder, None
    parents |= {real}
    for entry in entries:
        yield from _stamps_under(entry, folder + entry.name, parents)


@cache
def program_stamp() -> str:
    return digest_of([portal.__version__, *files_with_stamps(Path(portal.__file__).parent)])


def digest_of(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
