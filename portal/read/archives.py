"""Opens zip, tar and compressed files, and mails with attachments, within the size limits."""

from __future__ import annotations

import bz2
import email
import email.policy
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, cast

from portal.model.problems import Problem
from portal.read.file_kinds import is_clutter
from portal.read.limits import FILE_BYTES, MAX_HARMLESS_BYTES, Limit, content_of, unreadable

_MEMBERS = Limit(10_000, "files in an archive", "Unpack it, or split it.")
_UNPACKED_BYTES = Limit(1_000_000_000, "bytes when unpacked", "Unpack it, or split it.")
_COMPRESSION = Limit(200, "times its own size when unpacked", "Unpack it.")
_DEPTH = Limit(3, "archives inside each other", "Unpack it.")

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_OFFICE_PARTS = {"[Content_Types].xml", "content.xml", "xl/workbook.xml"}
_DAMAGE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)
_BAD_ARCHIVE = "The archive is damaged, cut short or locked by a password. Ask for it again, or unpack it."


@dataclass(frozen=True)
class Member:
    name: str | None
    """Its path in the archive. None for a file that is not an archive."""
    content: bytes = b""
    refusal: Problem | None = None
    """Why it could not be unpacked."""

    def sheet_name(self, sheet: str | None) -> str | None:
        """The sheet's name in messages: the member's path, followed by the sheet within it."""
        return "/".join(filter(None, (self.name, sheet))) or None

    def placed(self, problem: Problem) -> Problem:
        """The problem, with this member's path in its place."""
        return replace(problem, sheet=self.sheet_name(problem.sheet))


def members_of(path: Path) -> Iterator[Member]:
    """The files in an archive, or the file itself. Raises Refused if it cannot be opened or exceeds a limit."""
    content = content_of(path)
    return _Unpacker(len(content)).members(Member(None, content), path.name, depth=0)


class _Unpacker:
    """Unpacks one file, and applies the limits to the total of all archives nested in it."""

    def __init__(self, size: int) -> None:
        self._room = min(_UNPACKED_BYTES.maximum, max(MAX_HARMLESS_BYTES, size * _COMPRESSION.maximum))
        self._limit = _COMPRESSION
        if self._room == _UNPACKED_BYTES.maximum:
            self._limit = _UNPACKED_BYTES
        self._files = 0

    def members(self, outer: Member, name: str, depth: int) -> Iterator[Member]:
        """`outer` itself if it is not an archive, or else all the files in it."""
        entries = self._entries(outer.content, name)
        if entries is None:
            yield outer
            return
        _DEPTH.check(depth + 1)
        seen: Counter[str] = Counter()
        try:
            for inner_name, content in entries:
                if any(map(is_clutter, PurePosixPath(inner_name).parts[-1:])) or "__MACOSX/" in inner_name:
                    continue
                seen[inner_name] += 1
                unique_name = inner_name
                if seen[inner_name] > 1:
                    unique_name += f" ({seen[inner_name]})"
                full_name = outer.sheet_name(unique_name)
                if content is None:
                    yield Member(full_name, refusal=unreadable(_BAD_ARCHIVE).problems[0])
                else:
                    yield from self.members(Member(full_name, content), inner_name, depth + 1)
        except _DAMAGE_ERRORS:
            yield Member(outer.name, refusal=unreadable(_BAD_ARCHIVE).problems[0])

    def _entries(self, content: bytes, name: str) -> Iterator[tuple[str, bytes | None]] | None:
        """The name and content of each entry, or None if this is not an archive. A damaged entry has no content."""
        if content.startswith(b"PK\x03\x04"):
            try:
                archive = zipfile.ZipFile(io.BytesIO(content))
            except _DAMAGE_ERRORS:
                return None  # it may be a damaged workbook, and is refused as one
            is_office_file = not _OFFICE_PARTS.isdisjoint(archive.namelist())
            if is_office_file:
                return None
            return self._zipped(archive)
        if content[257:262] == b"ustar":
            return self._tarred(content)
        for signature, opener in _COMPRESSED.items():
            if content.startswith(signature):
                return self._decompressed(cast(IO[bytes], opener(io.BytesIO(content))), name)
        if name.lower().endswith(".eml") and b"MIME-Version:" in content:
            return self._attached(content)
        return None

    def _zipped(self, archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes | None]]:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        _MEMBERS.check(self._files + len(entries))
        if sum(entry.file_size for entry in entries) > self._room:
            raise self._limit.refusal()
        for entry in entries:
            try:
                with archive.open(entry) as source:
                    content = self._read(source)
            except _DAMAGE_ERRORS:
                content = None
            yield entry.filename, content

    def _tarred(self, content: bytes) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            for entry in archive:
                if entry.isfile() and (source := archive.extractfile(entry)):
                    yield entry.name, self._read(source)

    def _decompressed(self, source: IO[bytes], name: str) -> Iterator[tuple[str, bytes]]:
        with source:
            yield PurePosixPath(name).stem, self._read(source)

    def _attached(self, content: bytes) -> Iterator[tuple[str, bytes]]:
        for part in email.message_from_bytes(content, policy=email.policy.default).walk():
            if isinstance(payload := part.get_payload(decode=True), bytes) and payload.strip():
                yield part.get_filename() or "message.md", self._read(io.BytesIO(payload))

    def _read(self, source: IO[bytes]) -> bytes:
        self._files += 1
        _MEMBERS.check(self._files)
        content = source.read(min(self._room, FILE_BYTES.maximum) + 1)
        FILE_BYTES.check(len(content))
        self._room -= len(content)
        if self._room < 0:
            raise self._limit.refusal()
        return content
