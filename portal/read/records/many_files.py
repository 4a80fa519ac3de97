"""Reads many files of records. Tidy CSV files with one header are read as one table, and all others one by one."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from portal.model import tables
from portal.model.evidence import FilePart
from portal.model.problems import Problem, Refused
from portal.read.archives import members_of
from portal.read.cells.words import MISSING, is_missing
from portal.read.formats.grid import GRID, Sheet, cleaned
from portal.read.formats.raw_file import RawFile
from portal.read.formats.registry import format_of
from portal.read.ignore import Ignore
from portal.read.layout.body import holds_statuses, says_not_run
from portal.read.layout.fields import Field
from portal.read.layout.table import Table
from portal.read.records.file import RecordFile, RecordReader
from portal.read.records.tidy_rows import TidyRows, is_tidy_header
from portal.read.separator import find_separator

# One file of each group is also read by itself as a check, so smaller groups gain nothing.
MIN_FILES = 3
# These keep each file, and each batch of files, below every size limit. A larger file is fast enough by itself.
_MAX_FILE_BYTES = 500_000
_BATCH_CHARACTERS = 1_500_000
_MAX_WAITING_CHARACTERS = 50_000_000

ReadFile = Callable[[str, Path], RecordFile]


@dataclass
class ManyFiles:
    """The frames have the files in no particular order. A refused file gives only its problems."""

    records: list[pl.DataFrame] = field(default_factory=list)
    readings: list[pl.DataFrame] = field(default_factory=list)
    parts: list[FilePart] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    together: list[str] = field(default_factory=list)
    """The files that were read as one table with others."""


@dataclass(frozen=True)
class _CsvText:
    name: str
    header: str
    separator: str
    body: str
    """The lines after the header, up to the last one that is not empty."""
    open_end: bool
    """Its last line has no line break, so its last cell may have been cut short."""


def _one_after_another(read: ReadFile, paths: dict[str, Path]) -> Iterator[RecordFile]:
    return (read(name, path) for name, path in paths.items())


def read_many(
    paths: dict[str, Path],
    reader_of: Callable[[str], RecordReader],
    done: Callable[[int], None] = lambda _: None,
    read_each: Callable[[ReadFile, dict[str, Path]], Iterator[RecordFile]] = _one_after_another,
) -> ManyFiles:
    """`paths` are keyed by name, and share one dialect. `done` is called with the number of files just read."""
    found = ManyFiles()
    for group in _groups(paths, reader_of):
        before = len(found.together)
        _read_group(group, paths, reader_of, found)
        done(len(found.together) - before)
    together = set(found.together)
    others = {name: path for name, path in paths.items() if name not in together}
    for read in read_each(partial(_read_alone, reader_of), others):
        found.records.append(read.records)
        found.readings.append(read.readings)
        found.parts += read.parts
        found.problems += read.problems
        done(1)
    return found


def _read_alone(reader_of: Callable[[str], RecordReader], name: str, path: Path) -> RecordFile:
    try:
        return reader_of(name).read(path, may_be_document=True)
    except Refused as refusal:
        return RecordFile(tables.empty(tables.FILE_RECORDS), tables.empty(tables.FILE_READINGS), refusal.problems)


def _groups(paths: dict[str, Path], reader_of: Callable[[str], RecordReader]) -> Iterator[list[_CsvText]]:
    """The CSV files that share a header, a batch at a time."""
    if len(paths) < MIN_FILES:
        return
    encoding = reader_of(next(iter(paths))).context.dialect.encoding
    waiting: dict[tuple[str, str], list[_CsvText]] = {}
    sizes: dict[tuple[str, str], int] = {}
    for name, path in paths.items():
        if (text := _read_small_csv(name, path, encoding)) is None:
            continue
        key = (text.header, text.separator)
        waiting.setdefault(key, []).append(text)
        sizes[key] = sizes.get(key, 0) + len(text.body)
        if sizes[key] > _BATCH_CHARACTERS or sum(sizes.values()) > _MAX_WAITING_CHARACTERS:
            del sizes[key]
            yield waiting.pop(key)
    yield from waiting.values()


def _read_small_csv(name: str, path: Path, encoding: str | None) -> _CsvText | None:
    """None unless it is a small CSV file."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            return None
        member = next(members_of(path), None)
        if member is None or member.name or member.refusal:
            return None
        file = RawFile(member.content, encoding)
        if format_of(file).name != "CSV":
            return None
    except (OSError, Refused):
        return None
    header, _, body = file.text.replace("\r\n", "\n").replace("\r", "\n").partition("\n")
    separator = find_separator(file.text)
    lines = body.split("\n")
    while lines and not lines[-1].strip(separator):  # a spreadsheet saves the empty rows that were once in use
        lines.pop()
    if not lines or header.count('"') % 2:
        return None
    return _CsvText(name, header, separator, "\n".join(lines), open_end=not body.endswith("\n"))


def _read_group(
    files: list[_CsvText], paths: dict[str, Path], reader_of: Callable[[str], RecordReader], found: ManyFiles
) -> None:
    """Adds the tidy files to `found`, provided that the first gives the same result when it is read by itself."""
    if len(files) < MIN_FILES or (layout := _Layout.of(files[0], reader_of)) is None:
        return
    rows = layout.tidy_rows(files)
    if rows["file"].n_unique() < MIN_FILES:
        return
    alone = None
    for records, readings in layout.read(rows):
        if alone is None:
            name = records["file"][0]
            try:
                alone = reader_of(name).read(paths[name])
            except Refused:
                return
            if not _gives_the_same(alone, records.filter(file=name), readings.filter(file=name)):
                return
        found.records.append(records)
        found.readings.append(readings)
        found.together += records["file"].unique(maintain_order=True).to_list()


def _gives_the_same(alone: RecordFile, records: pl.DataFrame, readings: pl.DataFrame) -> bool:
    if alone.problems or alone.parts or len(alone.tables) != 1:
        return False
    return alone.records.equals(records) and alone.readings.equals(readings)


@dataclass(frozen=True)
class _Layout:
    """What the files of one header have in common."""

    rules: TidyRows
    columns: dict[int, str]
    """What each column is called in the frame of rows."""
    header: pl.DataFrame
    reader_of: Callable[[str], RecordReader]

    @classmethod
    def of(cls, file: _CsvText, reader_of: Callable[[str], RecordReader]) -> _Layout | None:
        reader = reader_of(file.name)
        try:
            (written,) = csv.reader([file.header], delimiter=file.separator, skipinitialspace=True, strict=True)
        except (csv.Error, ValueError):
            return None
        header = pl.DataFrame({"text": written}, {"text": pl.String}).select(cleaned(col("text")))
        texts = enumerate(header["text"])
        headings = {c: reader.vocabulary(text) for c, text in texts if text and text.lower() not in MISSING}
        if not is_tidy_header(headings, reader.vocabulary):
            return None
        rules = TidyRows(headings, reader.vocabulary, reader.context.dialect, file.separator)
        return cls(rules, {c: f"field_{c}" for c in range(len(written))}, header, reader_of)

    def tidy_rows(self, files: Sequence[_CsvText]) -> pl.DataFrame:
        """Of the files that are tidy throughout: `file`, `line` and the `columns`."""
        separator = self.rules.separator
        width = len(self.columns)
        lines = pl.DataFrame({"file": [file.name for file in files], "text": [file.body for file in files]})
        rows = (
            lines.lazy()
            .with_columns(col("text").str.split("\n"))
            .with_columns(line=pl.int_ranges(2, col("text").list.len() + 2, dtype=pl.Int32))
            .explode("text", "line")
            .select(
                "file",
                "line",
                col("text").str.split_exact(separator, width - 1).struct.unnest(),
                is_ragged=col("text").str.count_matches(separator, literal=True) != width - 1,
            )
            .with_columns(self._cleaning(lines["text"]))
            .collect()
        )
        statuses = [col(self.columns[c]) for c, heading in self.rules.headings.items() if holds_statuses(heading)]
        rows = rows.with_columns(is_untidy=pl.any_horizontal("is_ragged", *map(says_not_run, statuses)))
        rows = rows.with_columns(
            pl.when((col(name) != "") & ~is_missing(col(name))).then(name) for name in self.columns.values()
        )
        untidy = rows["file"].filter(rows["is_untidy"] | self.rules.untidy(rows, self.columns))
        cut_short = [file.name for file in files if file.open_end and self._ends_in_a_reading]
        return rows.filter(~col("file").is_in([*untidy.unique(), *cut_short, *self._ignored(rows)]))

    def _cleaning(self, bodies: pl.Series) -> pl.Expr:
        """The cells without their quotes and outer blanks. That is slow, and what a machine wrote seldom has any."""
        cell = col(list(self.columns.values()))
        edge = f"(?:^|$|{pl.escape_regex(self.rules.separator)})"
        if bodies.str.contains('"', literal=True).any():
            return cleaned(cell.str.replace(r'^"([^"]*)"$', "${1}"))
        if bodies.str.contains(rf"(?m)[^ -~\n]| {edge}|{edge} ").any():
            return cleaned(cell)
        return cell

    @property
    def _ends_in_a_reading(self) -> bool:
        last = self.rules.headings.get(len(self.columns) - 1)
        return bool(last and last.spec_name)

    def _ignored(self, rows: pl.DataFrame) -> Iterator[str]:
        """The files in which the profile ignores something."""
        if not self.rules.dialect.ignore:
            return
        headings = self.rules.headings
        serial = next(column for column, heading in headings.items() if heading.field == Field.SERIAL)
        for (name,), file_rows in rows.group_by("file"):
            ignore = Ignore(self.rules.dialect.ignore, str(name))
            columns = (ignore.column(None, (heading.written, heading.name)) for heading in headings.values())
            names = {*file_rows[self.columns[0]], *file_rows[self.columns[serial]]}
            if ignore.file() or ignore.sheet(None) or ignore.rows(None) or any(columns) or ignore.named(names):
                yield str(name)

    def read(self, rows: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """FILE_RECORDS and FILE_READINGS. Files that cause a problem, such as a 30 February, are left out.

        They are found by halving the rows until each half can be read.
        """
        names = rows["file"].unique(maintain_order=True)
        if len(names) < MIN_FILES:
            return
        if read := self._read_at_once(rows):
            yield read
            return
        in_first_half = col("file").is_in(names.head(len(names) // 2).implode())
        yield from self.read(rows.filter(in_first_half))
        yield from self.read(rows.filter(~in_first_half))

    def _read_at_once(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame] | None:
        sheet = Sheet(None, self.header, separator=self.rules.separator)
        table = Table(sheet, 1, dict(self.rules.headings), self._cells(rows))
        try:
            records, readings, _ = self.reader_of(rows["file"][0]).read_table(table, [])
        except Refused:
            return None
        if table.problems or table.parts:
            return None
        place = {"record": col("row") - 2, "outside": pl.lit(False)}
        records = records.with_columns(rows["file"], **place)
        readings = readings.with_columns(
            rows["file"].gather(readings["at"]), unit=pl.coalesce("own_unit", "unit"), **place
        )
        return (
            tables.shaped(records, tables.FILE_RECORDS, blank=tables.FILE_RECORDS.keys()),
            tables.shaped(readings, tables.FILE_READINGS, blank=["sheet"]),
        )

    def _cells(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The GRID of all rows, one under the other. `line` is still the line within each file."""
        width = len(self.columns)
        row = np.repeat(np.arange(rows.height, dtype=np.int32), width)
        column = np.tile(np.arange(width, dtype=np.int32), rows.height)
        texts = pl.concat([rows[name] for name in self.columns.values()], rechunk=True)
        cells = {
            "row": row + 2,
            "col": column,
            "line": rows["line"].gather(row),
            "text": texts.gather(column * rows.height + row),
        }
        plain = pl.DataFrame(cells).drop_nulls("text").with_columns(stored=False, down=False, across=False)
        return tables.shaped(plain, GRID, blank=["flaw"])
