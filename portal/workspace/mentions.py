"""Which lots or parts a refused file speaks of, so that they can be held."""

from __future__ import annotations

import contextlib
import re
import zipfile
from collections.abc import Iterable
from pathlib import PurePosixPath

from portal.workspace.folders import Source

_LOOKED_AT_BYTES = 2_000_000


def mentioned(source: Source, names: Iterable[str]) -> set[str]:
    """The names that stand in the file's name or as a word of its text."""
    path = "/".join(PurePosixPath(source.name).parts[2 if source.supplier else 1 :])
    text = path.encode() + b"\n" + _text(source)
    present = (name for name in names if name.encode() in text)
    return {n for n in present if re.search(rb"(?<![A-Za-z0-9.])%b(?![A-Za-z0-9])" % re.escape(n.encode()), text)}


def _text(source: Source) -> bytes:
    with contextlib.suppress(Exception):  # the file is known to be broken, in any way at all
        with source.path.open("rb") as file:
            start = file.read(_LOOKED_AT_BYTES)
        if not start.startswith(b"PK"):
            return start.replace(b"\0", b"")  # UTF-16 as well
        with zipfile.ZipFile(source.path) as workbook:
            sheets = [name for name in workbook.namelist() if re.search(r"sharedStrings|worksheets/|^content", name)]
            cells = b"".join(workbook.open(name).read(_LOOKED_AT_BYTES) for name in sheets[:20])
        return re.sub(rb"<[^<>]*>", b" ", cells)
    return b""
