"""Writes a file completely or not at all. Only for the portal's own folders: other output goes through `outputs`."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

PARTIAL = ".portal-partial"


@contextlib.contextmanager
def partial_file(path: Path, content: bytes, prefix: str = "") -> Iterator[Path]:
    """Writes the content beside `path`, under a temporary name. That file is removed unless the caller renames it."""
    partial = path.with_name(f".{prefix}{uuid.uuid4().hex}{PARTIAL}")
    try:
        with _errors_naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
        yield partial
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomic(path: Path, content: bytes) -> None:
    with partial_file(path, content) as partial, _errors_naming(path):
        partial.replace(path)


@contextlib.contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Puts `path` into any OSError. Otherwise a full disk would name no file, and other errors the temporary one."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise
