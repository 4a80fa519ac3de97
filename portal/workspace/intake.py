"""Takes the files of a workspace in, and keeps the list of what was read and what was refused."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.file_kinds import FileKind, SourceKind
from portal.model.problems import Code, Problem, Refused, Severity
from portal.model.text.numbers import counted, listed
from portal.read.codes import FILE_SKIPPED
from portal.read.file_kinds import NOT_A_TABLE, SIGNATURE_BYTES, has_document_name, is_media
from portal.read.ignore import Ignore
from portal.read.limits import FILE_BYTES
from portal.workspace import codes
from portal.workspace.contents import file_name
from portal.workspace.disk.cache import Cache, Result
from portal.workspace.disk.folders import entries, files_under

if TYPE_CHECKING:
    from portal.read.known_columns import Column

SUPERSEDED = "superseded"
_RECORD_KINDS = (FileKind.RECORDS, FileKind.INCOMING)


def _is_picture(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return is_media(file.read(SIGNATURE_BYTES))
    return False


def _is_attachment(path: Path) -> bool:
    """Whether a file is a picture or a document."""
    return _is_picture(path) or has_document_name(path.name) or path.suffix.lower() == ".pdf"


@dataclass(frozen=True)
class Source:
    """One input file. `name` is relative to the workspace."""

    path: Path
    name: str
    kind: SourceKind
    supplier: str | None
    sha256: str
    superseded: bool


@dataclass
class Intake:
    """Takes files in one by one. A refused file adds its problems here, and does not stop the others."""

    root: Path | None
    cache: Cache = field(default_factory=Cache)
    sources: list[Source] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _first_copy: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def take(self, path: Path, kind: SourceKind, supplier: str | None = None) -> Source | None:
        """None for a file that cannot be opened, is too large, or is a copy of one already taken."""
        name = file_name(self.root, path)
        superseded = self.root is not None and SUPERSEDED in name.lower().split("/")[1:-1]
        try:
            FILE_BYTES.check(path.stat().st_size)  # before hashing, which would take seconds
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except (OSError, Refused) as error:
            if isinstance(error, Refused):
                problem = error.problems[0]
            else:
                problem = codes.FILE_UNOPENED(
                    f"Cannot open the file: {error.strerror}. Check its name and permissions."
                )
            self.problems.append(replace(problem, file=name, supplier=supplier))
            self.sources.append(Source(path, name, kind, supplier, "", superseded))
            return None
        content_key = (kind, supplier, superseded, sha256)
        if content_key in self._first_copy:
            message = f"The same file as {self._first_copy[content_key]}. It counts once; this copy can be deleted."
            self.problems.append(codes.FILE_REPEATED(message, file=name, supplier=supplier))
            return None
        self._first_copy[content_key] = name
        self.sources.append(Source(path, name, kind, supplier, sha256, superseded))
        return self.sources[-1]

    def tables_in(self, folder: Path, kind: FileKind, supplier: str | None = None) -> list[Source]:
        # Among records only pictures are skipped, because a document may be a misnamed table, or may report a failure.
        is_skipped = _is_picture if kind in _RECORD_KINDS else _is_attachment
        found = []
        for path in files_under(folder):
            if is_skipped(path):
                self.problems.append(FILE_SKIPPED(NOT_A_TABLE, file=file_name(self.root, path), supplier=supplier))
            elif source := self.take(path, kind, supplier):
                found.append(source)
        return found

    def by_supplier(self, kind: FileKind, id_of: Callable[[str], str]) -> list[Source]:
        """The tables under <kind>/<supplier>/. `id_of` turns a folder's name into a supplier's id."""
        if self.root is None:
            return []
        found = []
        for path in entries(self.root / kind):
            if path.is_dir():
                found += self.tables_in(path, kind, id_of(path.name))
            elif _is_attachment(path):
                self.problems.append(FILE_SKIPPED(NOT_A_TABLE, file=file_name(self.root, path)))
            else:
                message = f"It is unclear which supplier this file belongs to. Move it to {kind}/<supplier>/."
                self.problems.append(codes.FILE_MISPLACED(message, file=file_name(self.root, path)))
        return found

    def read(self, source: Source, inputs: object, parse: Callable[[], Result]) -> dict[str, pl.DataFrame]:
        """The file's frames, from the cache if possible. A refused file gives none."""

        def attempt() -> Result:
            try:
                return parse()
            except Refused as refusal:
                return {}, refusal.problems

        frames, problems = self.cache.fetch(source.name, (source.sha256, inputs), attempt)
        self.report(source, problems)
        return frames

    def report(self, source: Source, problems: list[Problem]) -> None:
        if source.superseded:  # it has been corrected already, perhaps because of this error
            problems = [replace(problem, severity=Severity.NOTE) for problem in problems if problem.is_error]
        self.problems += [replace(problem, supplier=source.supplier) for problem in problems]

    def table(self, sources: Sequence[Source], columns: Sequence[Column], dialect: Dialect, zone: str) -> pl.DataFrame:
        """The rows of several files of one kind. If none could be read, the frame has no columns."""

        def parse(source: Source) -> Result:
            # imported late, since `portal burnin` may not need it
            from portal.read.known_columns import read_table

            frame, problems = read_table(source.path, source.name, columns, dialect, timezone=zone)
            return {"rows": frame}, problems

        frames = [pl.DataFrame()]
        for source in sources:
            if source.superseded or Ignore(dialect.ignore, source.name).file():
                continue
            if result := self.read(source, (dialect, zone), partial(parse, source)):
                frames.append(result["rows"])
        return pl.concat(frames, how="diagonal_relaxed")

    def refused(self, *kinds: SourceKind) -> list[Source]:
        """The files of these kinds that have an error, in the whole file or in some rows."""
        names = {problem.file for problem in self.problems if problem.is_error}
        return [source for source in self.sources if source.kind in kinds and source.name in names]

    def files(self) -> pl.DataFrame:
        refused = {problem.file for problem in self.problems if problem.is_error and problem.row is None}
        rows = ({**vars(source), "file": source.name, "refused": source.name in refused} for source in self.sources)
        return tables.from_rows(({name: row[name] for name in tables.FILES} for row in rows), tables.FILES)


def report_rows(intake: Intake, rows: pl.DataFrame, code: Code, column: str, name: str, message: str) -> None:
    """One problem per file, at its first row. In `message`, {} becomes the count of rows and their values of `name`."""
    for (file, sheet), of_file in rows.partition_by("file", "sheet", as_dict=True).items():
        values = of_file[name].drop_nulls().unique(maintain_order=True).to_list()
        which = counted(of_file.height, "row")
        if values:
            which += f" ({listed(values, 3)})"
        intake.problems.append(
            code(message.format(which), file=file, sheet=sheet, row=of_file["row"][0], column=column)
        )
