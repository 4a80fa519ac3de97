"""Tells in milliseconds whether any input or the ledger has changed. Imports nothing heavy."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import webencodings

from portal.workspace.disk.stamps import INPUT_FOLDERS, Stamp, digest_of, files_with_stamps

LEDGER_FILES = ("ledger.sqlite", "ledger.sqlite-wal")
# Some file systems store times in steps of two seconds, so a second change within one step may leave the same stamp.
_CLOCK_STEP_NS = 3_000_000_000
_HASHED_BYTES = 4_000_000
# Windows has no timestamp that changes when a file is overwritten by one of the same size and date.
HAS_CHANGE_TIME = os.name != "nt"


@dataclass(frozen=True)
class Fingerprint:
    """Take it before anything is read, so that a change during the reading shows in the next fingerprint."""

    inputs: str
    ledger: str
    taken_ns: int


def fingerprint(root: Path, like: Fingerprint | None = None) -> Fingerprint:
    """Digests the names, sizes and times of all files, and the content of those whose times may hide a change.

    To compare with an earlier fingerprint, pass it as `like`. The two are then equal if nothing has changed.
    """
    taken_ns = like.taken_ns if like else time.time_ns()
    recent_ns = taken_ns - _CLOCK_STEP_NS
    inputs = _digest(root, input_paths(root), recent_ns)
    ledger = _digest(root, [root / name for name in LEDGER_FILES], recent_ns)
    return Fingerprint(inputs, ledger, taken_ns)


def input_paths(root: Path) -> Iterator[Path]:
    """The files and folders that an assessment or a page is made from, apart from the ledger."""
    yield root / "portal.toml"
    yield from (root / name for name in INPUT_FOLDERS)
    yield from _paths_named_in(root / "portal.toml", "logo")
    for name, _ in files_with_stamps(root / "burnin"):
        options = root / "burnin" / name
        if options.name.lower() == "run.toml":
            yield from _paths_named_in(options, "inlet", "inventory")


def _paths_named_in(settings: Path, *keys: str) -> Iterator[Path]:
    """The files that these keys of a TOML file name. They may be outside the input folders."""
    with contextlib.suppress(OSError, ValueError, TypeError):  # the pipeline reports what is wrong with the file
        text, _ = webencodings.decode(settings.read_bytes(), "utf-8", errors="strict")
        document = tomllib.loads(text)
        for key in keys:
            names = document.get(key, [])
            if isinstance(names, str):
                names = [names]
            for name in names:
                yield settings.parent / name


def _digest(root: Path, paths: Iterable[Path], recent_ns: int) -> str:
    found: list[object] = []
    for path in paths:
        shown = os.fspath(path)
        if path.is_relative_to(root):
            shown = path.relative_to(root).as_posix()
        found.append(shown)
        for name, stamp in files_with_stamps(path):
            found.append((name, stamp))
            if stamp and _may_change_unseen(stamp, recent_ns):
                found.append(_content_digest(path / name))
    return digest_of(found)


def _may_change_unseen(stamp: Stamp, recent_ns: int) -> bool:
    if not HAS_CHANGE_TIME and stamp.size <= _HASHED_BYTES:
        return True
    return max(stamp.modified_ns, stamp.changed_ns) > recent_ns


def _content_digest(path: Path) -> str | None:
    try:
        if not path.is_file():  # opening a pipe would wait for its writer
            return None
        with path.open("rb") as file:
            return hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()
    except OSError:
        return None
