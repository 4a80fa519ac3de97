"""Tells clutter, pictures and documents from tables, by a file's name or its first bytes."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

NOT_A_TABLE = "Not a table, so it is not evidence. If it holds readings, ask for them as CSV or Excel."
SIGNATURE_BYTES = 16

_MEDIA = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF|....ftyp|\x1aE\xdf\xa3")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".dfq", ".qif", ".zip")
_DOCUMENTS = (
    ".doc .docx .odt .rtf .ppt .pptx .eml .msg .md .svg .dwg .dxf .step .stp .igs .iges .x_t .sldprt .stl "
    ".url .lnk .sha256 .md5 "
    ".jpg .jpeg .png .tif .tiff .gif .bmp .heic .webp .mp4 .mov .avi"
)


def is_clutter(name: str) -> bool:
    """Whether an editor or a file manager left this file behind. A table is never clutter, even if it is hidden."""
    name = name.lower()
    if name.startswith(("._", ".~", "~$")) or name in ("thumbs.db", "desktop.ini", "__macosx"):
        return True
    return name.startswith((".", "readme")) and not name.endswith(_TABLE_SUFFIXES)


def is_media(start: bytes) -> bool:
    """A picture or a video, by its first bytes."""
    return _MEDIA.match(start) is not None


def has_document_name(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _DOCUMENTS.split()
