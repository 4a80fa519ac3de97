"""Whether all of a file is one supplier's, so that it may go into the pack unchanged.

The owner of each row that was read is already known. This looks at the rest too: other sheets, comments, properties,
rows that were refused or ignored, and the members of an archive.
"""

from __future__ import annotations

import gzip
import html
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.model.text.name_keys import header_key
from portal.read.file_kinds import has_document_name
from portal.read.formats.grid import Sheet
from portal.read.formats.raw_file import RawFile
from portal.read.formats.registry import sheets_of
from portal.read.layout import names
from portal.read.limits import FILE_BYTES
from portal.redact.redactor import Redactor
from portal.workspace.ownership.known import SERIES

_XML_TEXT = re.compile(r'>([^<>]+)<|\b(?:name|url|Target|descr|v)="([^"]*)"')
_WORKBOOK_PART = re.compile(r"content\.xml|xl/workbook\d*\.xml")
_MAX_DEPTH = 3
_DAMAGED = (Refused, OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)


@dataclass
class _Contents:
    texts: set[str] = field(default_factory=set)
    sheets: list[Sheet] = field(default_factory=list)
    is_complete: bool = True
    """False where a part could not be opened."""


@dataclass(frozen=True)
class FileCheck:
    redactor: Redactor
    dialect: Dialect

    def reasons_to_withhold(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """For each file that must be withheld, the reason. It continues the sentence "The file ..."."""
        found = self._by_rows()
        texts = {}
        for name in files.keys() - found.keys():
            if has_document_name(name):
                found[name] = "is a mail or a document"
                continue
            contents = _Contents()
            _collect_contents(files[name], self.dialect, contents)
            texts[name] = pl.Series(list(contents.texts), dtype=pl.String)
            if reason := self._by_unread_parts(contents):
                found[name] = reason
        named = self.redactor.foreign_names(pl.concat([pl.Series(dtype=pl.String), *texts.values()]))
        for name, own_texts in texts.items():
            naming = own_texts.filter(own_texts.is_in(pl.Series(list(named), dtype=pl.String).implode()))
            if naming.len():
                found[name] = f"names {min(named[text] for text in naming)}"
        return {name: found[name] for name in files if name in found}

    def _by_rows(self) -> dict[str, str]:
        workspace = self.redactor.assessment.workspace
        found: dict[str, str] = {}
        for frame in (workspace.records, workspace.defects):
            rows = frame.filter(col("lot").is_in(list(self.redactor.unconfirmed_lots)))
            found |= {file: f"holds lot {lot}" for file, lot in rows.select("file", "lot").iter_rows()}
        return found | {file: f"holds rows of {owner}" for file, owner in workspace.misfiled["file", "owner"].rows()}

    def _by_unread_parts(self, contents: _Contents) -> str | None:
        if not self._has_other_suppliers:
            return None
        if not contents.is_complete:
            return "has a part that cannot be searched"
        for sheet in contents.sheets:
            rows = self._identifiers_in(sheet).with_columns(series=SERIES)
            is_own_serial = col("serial").is_in(self._serials.own)
            is_own_series = col("series").is_in(self._series.own) & ~col("serial").is_in(self._serials.others)
            is_own_lot = col("lot").is_in(self._lots.own) & (col("serial").is_null() | ~self._may_be_others())
            is_others_lot = col("lot").is_in(self._lots.others) & ~col("lot").is_in(self._lots.own)
            is_own = (is_own_serial | is_own_series | is_own_lot).fill_null(False) & ~is_others_lot.fill_null(False)
            for lot, serial in rows.filter(~is_own).select("lot", "serial").head(1).iter_rows():
                return f"lists {serial or f'lot {lot}'}, which is not known to be this supplier's"
        return None

    def _may_be_others(self) -> pl.Expr:
        return col("lot").is_in(self._lots.others) | col("serial").is_in(self._serials.others)

    def _identifiers_in(self, sheet: Sheet) -> pl.DataFrame:
        """The `lot` and `serial` of each row under a header for one of them."""
        cells = sheet.cells.select("row", "col", "text")
        words = cells.filter(~col("text").str.contains(r"\d"))["text"].unique()
        fields = {text: self._headers[key] for text in words if (key := header_key(text)) in self._headers}
        named = col("text").replace_strict(fields, default=None, return_dtype=pl.String)
        cells = cells.with_columns(field=named.forward_fill().over("col"))
        values = cells.filter(col("field").is_not_null(), col("text").str.contains(r"\d"))
        by_field = {name: col("text").filter(col("field") == name).first() for name in ("lot", "serial")}
        return values.group_by("row").agg(**by_field).sort("row")

    @cached_property
    def _headers(self) -> dict[str, str]:
        headers = {header_key(name): "serial" for name in names.SERIAL}
        headers |= {header_key(name): "lot" for name in names.LOT}
        chosen = self.dialect.column_pairs
        return headers | {header_key(header): name for name, header in chosen if name in ("lot", "serial")}

    @cached_property
    def _has_other_suppliers(self) -> bool:
        assessment = self.redactor.assessment
        suppliers = {*assessment.lots["supplier"], *assessment.workspace.files["supplier"]}
        return bool(suppliers - {self.redactor.supplier, None})

    @cached_property
    def _lots(self) -> _OwnAndOthers:
        workspace = self.redactor.assessment.workspace
        return _own_and_others(self.redactor, col("lot"), workspace.receipts, workspace.early_lots, workspace.records)

    @cached_property
    def _serials(self) -> _OwnAndOthers:
        workspace = self.redactor.assessment.workspace
        return _own_and_others(self.redactor, col("serial"), workspace.records, workspace.defects)

    @cached_property
    def _series(self) -> _OwnAndOthers:
        return _own_and_others(self.redactor, SERIES, self.redactor.assessment.workspace.records)


@dataclass(frozen=True)
class _OwnAndOthers:
    """Each as a Series of one list, which is how `is_in` takes them."""

    own: pl.Series
    others: pl.Series


def _own_and_others(redactor: Redactor, value: pl.Expr, *frames: pl.DataFrame) -> _OwnAndOthers:
    own = pl.concat(redactor.own(frame).select(value) for frame in frames)
    others = pl.concat(frame.filter(col("supplier") != redactor.supplier).select(value) for frame in frames)
    return _OwnAndOthers(*(found.to_series().drop_nulls().unique().implode() for found in (own, others)))


def _collect_contents(content: bytes, dialect: Dialect, contents: _Contents, depth: int = 0) -> None:
    try:
        members = _members(content)
        if members is None:
            contents.texts.update(_texts_around_cells(RawFile(content, dialect.encoding)))
            sheets = sheets_of(content, dialect)
            contents.sheets += sheets
            contents.texts.update(text for sheet in sheets for text in sheet.cells["text"].unique())
        elif depth >= _MAX_DEPTH:
            contents.is_complete = False
        else:
            for name, member in members:
                contents.texts.add(name)
                contents.is_complete &= not has_document_name(name)
                _collect_contents(member, dialect, contents, depth + 1)
    except _DAMAGED:
        contents.is_complete = False


def _members(content: bytes) -> Iterator[tuple[str, bytes]] | None:
    """None for a file that is not an archive."""
    file = RawFile(content)
    if file.is_zip and not any(map(_WORKBOOK_PART.fullmatch, file.archive.namelist())):
        return ((name, file.archive.read(name)) for name in file.archive.namelist() if not name.endswith("/"))
    if content.startswith(b"\x1f\x8b"):
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(FILE_BYTES.maximum + 1)
        FILE_BYTES.check(len(unpacked))
        header = content[10:266].partition(b"\0")[0]  # may hold the file's name
        return iter([(header.decode("latin-1"), unpacked)])
    if content[257:262] == b"ustar":
        return _tar_members(content)
    return None


def _tar_members(content: bytes) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for member in archive:
            FILE_BYTES.check(member.size)
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()


def _texts_around_cells(file: RawFile) -> Iterator[str]:
    """Comments, properties, sheet names and whatever else a format's reader leaves out."""
    if file.is_zip:
        for name in file.archive.namelist():
            if name.endswith((".xml", ".rels", ".vml")) and "theme" not in name:
                part = file.archive.read(name).decode(errors="ignore")
                yield from {html.unescape(text or value) for text, value in _XML_TEXT.findall(part)}
            elif "embeddings/" in name or name.startswith("Object"):
                raise Refused
    elif file.content.startswith(b"%PDF"):
        yield from _pdf_texts(file.content)
    elif file.content.startswith(b"\xd0\xcf\x11\xe0"):
        # An old workbook stores each text with one or two bytes per character, at any offset.
        yield from file.content.decode("latin-1").split("\0")
        for offset in (0, 1):
            yield from file.content[offset:].decode("utf-16le", errors="ignore").split("\0")
    else:
        yield from html.unescape(file.text).splitlines()


def _pdf_texts(content: bytes) -> list[str]:
    import pdfplumber

    try:
        with pdfplumber.open(io.BytesIO(content)) as pdf:
            pages = [page.extract_text() for page in pdf.pages]
            notes = [str(note.get("contents") or "") for note in pdf.annots]
            has_attachments = "EmbeddedFiles" in str(pdf.doc.catalog.get("Names", "")) or b"/EmbeddedFile" in content
            properties = [str(value) for value in pdf.metadata.values()]
    except Exception as error:  # the library raises whatever a damaged part happens to cause
        raise Refused from error
    if has_attachments or not all(pages):  # a page without text is a scan
        raise Refused
    return [*(line for page in pages for line in page.splitlines()), *notes, *properties]
