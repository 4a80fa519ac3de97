"""The list of formats that the portal reads. A format is recognised by the file's content, whatever its name."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from portal.model.config.dialect import Dialect
from portal.model.config.settings import Folder
from portal.model.problems import Refused
from portal.read.formats.grid import Sheet
from portal.read.formats.pcdmis.runs import AXIS, MEASURED, OUT_OF_TOLERANCE
from portal.read.formats.raw_file import RawFile
from portal.read.limits import content_of, unreadable

_Recogniser = Callable[[RawFile], bool]


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    """In this package. It has `read(RawFile) -> list[Sheet]`, and is imported only when a file needs it."""
    recognises: _Recogniser
    damaged: str | None = None
    """The message if its library fails. On a damaged file, such libraries may raise any exception."""


@dataclass(frozen=True)
class SheetFormat:
    """A measuring machine's layout, which may be saved in any format of tables."""

    name: str
    module: str
    """In this package. It has `read_sheet(Sheet) -> Sheet`."""
    headers: tuple[Collection[str], ...]
    """A sheet has this layout if its first cells contain one name of each collection. Case is ignored."""


def _bytes_begin(signature: bytes) -> _Recogniser:
    return lambda file: file.content.startswith(signature)


def _zip_has(part: str) -> _Recogniser:
    return lambda file: file.is_zip and any(re.fullmatch(part, name) for name in file.archive.namelist())


def _text_begins(pattern: str) -> _Recogniser:
    return lambda file: not file.is_zip and re.match(pattern, file.head) is not None


def _is_openhtf(file: RawFile) -> bool:
    keys = ('"dut_id"', '"phases"', '"start_time_millis"')
    return _text_begins(_JSON)(file) and all(key in file.text for key in keys)


_BAD_PDF = "The PDF is damaged, cut short or locked by a password. Ask for it again without one."
_BAD_RECORD = "The file is not laid out as an OpenHTF test record. Export it again."
_BAD_WORKBOOK = "The workbook is damaged, cut short or locked by a password. Open it and save it again without one."
# JSON under a comment or a code fence is refused as JSON, rather than misread as separated text.
_JSON = r'(?:(?://|/\*|```).*\s+)*(?:\{\s*["}]|\[\s*(?:[{["]|]\s*$))'
_XML = r"<[?!]|<[A-Za-z][\w:]*(?:\s[^<>]*=[^<>]*)?>\s*<|<\w*:?QIF"

_PCDMIS = rf"(?:.*\n)*? *(?:{'|'.join(AXIS)}) [^\n,;]* (?:{'|'.join(MEASURED)})\s"

# The first that recognises a file reads it.
FORMATS = (
    Format("PDF", "pdf.pages", _bytes_begin(b"%PDF"), _BAD_PDF),
    Format("XLS", "xls", _bytes_begin(b"\xd0\xcf\x11\xe0"), _BAD_WORKBOOK),
    Format("ODS", "ods", _zip_has(r"content\.xml"), _BAD_WORKBOOK),
    Format("XLSX", "xlsx", _zip_has(r"xl/workbook\d*\.xml"), _BAD_WORKBOOK),
    Format("OpenHTF", "openhtf", _is_openhtf, _BAD_RECORD),
    Format("JSON", "json", _text_begins(_JSON)),
    Format("Q-DAS DFQ", "dfq", _text_begins(r"K\d{4}(/\d+)*[ \t]")),
    Format("QIF", "qif", _text_begins(_XML)),
    Format("PC-DMIS text", "pcdmis.text", _text_begins(_PCDMIS)),
    Format("CSV", "csv", _text_begins("")),
)
SHEET_FORMATS = (
    SheetFormat("PC-DMIS Excel", "pcdmis.excel", (AXIS, MEASURED, OUT_OF_TOLERANCE)),
    SheetFormat("Calypso", "calypso", (["PLANID"], ["PARTNB"])),
)
_FIRST_CELLS = 300

_NOT_TABLES = {b"\x89PNG": "a picture", b"\xff\xd8\xff": "a picture", b"\x1f\x8b": "a gzip archive"}


def open_sheets(path: Path, dialect: Dialect) -> list[Sheet]:
    return sheets_of(content_of(path), dialect)


def sheets_of(content: bytes, dialect: Dialect) -> list[Sheet]:
    file = RawFile(content, dialect.encoding)
    found = format_of(file)
    reader = importlib.import_module(f"{__package__}.{found.module}")
    with _errors_as_refusal(found.damaged):
        sheets: list[Sheet] = reader.read(file)
    return [_apply_sheet_format(sheet) for sheet in sheets]


def _apply_sheet_format(sheet: Sheet) -> Sheet:
    texts = {text.upper() for text in sheet.cells["text"].head(_FIRST_CELLS).to_list()}
    for layout in SHEET_FORMATS:
        if not sheet.header_rows and all(texts.intersection(names) for names in layout.headers):
            reader = importlib.import_module(f"{__package__}.{layout.module}")
            read: Sheet = reader.read_sheet(sheet)
            return replace(read, hidden=sheet.hidden, parts=sheet.parts + read.parts, page_starts=sheet.page_starts)
    return sheet


def format_of(file: RawFile) -> Format:
    for signature, kind in _NOT_TABLES.items():
        if file.content.startswith(signature):
            raise unreadable(f"The file is {kind}, which cannot be read as a table. Ask for the table as CSV or Excel.")
    with _errors_as_refusal(_BAD_WORKBOOK if file.is_zip else None):
        for candidate in FORMATS:
            if candidate.recognises(file):
                return candidate
    raise unreadable("The file is a zip archive, but not an .xlsx or .ods workbook. Unpack it if it holds tables.")


@contextmanager
def _errors_as_refusal(message: str | None) -> Iterator[None]:
    try:
        yield
    except (Refused, MemoryError, ImportError):
        raise
    except Exception as error:
        if message is None:
            raise
        raise unreadable(message) from error


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Adds the file's name to the problems of any refusal."""
    try:
        yield
    except Refused as refusal:
        raise Refused(*(replace(problem, file=name) for problem in refusal.problems)) from refusal


def where_settings_are(name: str) -> str:
    """Tells the user where the settings for reading this file are written."""
    folder = name.partition("/")[0]
    if folder in get_args(Folder):
        return f"[files.{folder}] of portal.toml"
    return "the profile"
