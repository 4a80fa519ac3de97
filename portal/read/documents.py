"""Recognises pictures, letters and notes among the records. They are not evidence."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from portal.model.evidence import FilePart, Harmless
from portal.read.file_kinds import NOT_A_TABLE, has_document_name, is_media
from portal.read.layout.headings import Vocabulary
from portal.read.layout.leftovers import block_part
from portal.read.mentions import text_of

_A_LIMIT = re.compile(r"(?i)\b(?:max|min|spec|limit|requir|toler|below|under|within)|[<>≤≥±]")


def as_document(name: str, content: bytes, vocabulary: Vocabulary) -> FilePart | None:
    """Describes a file that has no table as a harmless document. None if it may be a damaged table."""
    suffix = PurePosixPath(name).suffix.lower()
    if is_media(content):
        return FilePart(Harmless.DOCUMENT, NOT_A_TABLE)
    # A PDF that has content and cannot be opened may be a table that was cut short.
    is_empty_pdf = suffix == ".pdf" and b"stream" not in content
    if not (has_document_name(name) or is_empty_pdf or suffix == ".txt"):
        return None
    rows = [cells for line in text_of(content).splitlines() if (cells := _cells(line))]
    part = block_part(Harmless.DOCUMENT, NOT_A_TABLE, [*rows, *_with_line_above(rows)], None, vocabulary)
    if suffix == ".txt":
        # Test stations write .txt files too, so only prose counts as a note.
        has_header = any(sum(vocabulary(cell).recognised for cell in cells) > 1 for cells in rows)
        has_prose = any(len(cell.split()) > 1 or not cell.isascii() for cells in rows for cell in cells)
        if part.watch_all or has_header or not has_prose:
            return None
    # A note may name its plate only in the file's name.
    stem = PurePosixPath(name).stem
    named = block_part(Harmless.DOCUMENT, NOT_A_TABLE, [[stem, *cells] for cells in rows], None, vocabulary)
    if named.watch_serials:
        return replace(part, watch_serials=f"{part.watch_serials}\n{stem}")
    return part


def _with_line_above(rows: list[list[str]]) -> Iterator[list[str]]:
    """A note may name one plate, and say in the next line what it measured."""
    for above, cells in itertools.pairwise(rows):
        line = " ".join(above)
        if sum(bool(re.search(r"\d", word)) for word in line.split()) == 1 and not _A_LIMIT.search(" ".join(cells)):
            yield [f"{line} {cells[0]}", *cells[1:]]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"[,;|\t]|  +", line) if cell.strip()]
