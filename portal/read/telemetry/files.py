"""Recognises a file of telemetry by its content, and opens it as pieces that can be parsed in parallel."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from portal.model.config.dialect import Dialect
from portal.model.config.run import RunOptions
from portal.model.problems import Problem, Refused
from portal.read.limits import FILE_BYTES, Limit, unreadable
from portal.read.separator import SAMPLE_CHARS
from portal.read.telemetry.codes import LOG_EMPTY, LOG_LAST_LINE
from portal.read.telemetry.columns import Layout, check_columns, layout_of
from portal.read.telemetry.find_header import find_header
from portal.read.telemetry.headers import Role
from portal.read.telemetry.lines import file_blocks, utf8_blocks, whole_lines
from portal.read.telemetry.pieces import CellReader, Piece
from portal.read.telemetry.sensors import IPMI_READING, inlet_piece, ipmi_readings
from portal.read.telemetry.text import TextLog

PARQUET_ROWS = Limit(200_000_000, "rows in one log", "Split it by host.")
_PARQUET_PIECE_ROWS = 1 << 19
# JSON under a comment or a code fence is refused as JSON, rather than misread as a table.
_JSON_START = re.compile(rb"\s*(?:(?://|/\*|```).*\s+)?(\{|\[\s*[{\]])")

PieceTask = Callable[[], Piece]


@dataclass
class Log:
    tasks: Iterable[PieceTask]
    layout: Layout | None = None
    """None for a source whose samples have no row of their own in the file."""
    lines_above: int = 0


def open_log(path: Path, role: Role, options: RunOptions, problems: list[Problem]) -> Log:
    """Raises Refused or OSError. So may iterating over its tasks and running them, which also adds to `problems`."""
    head, blocks = _peek(file_blocks(path, problems))
    if head.startswith(b"PAR1"):
        return _parquet(path, role, options)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(path, role, options)
    head, blocks = _peek(utf8_blocks(blocks, options.encoding))
    if _JSON_START.match(head):
        from portal.read.telemetry.json import json_pieces

        return _parsed(json_pieces(_whole_text(blocks), role, options, problems))
    if role is Role.INLET and _is_ipmitool(head):
        return _parsed([inlet_piece(_timed(ipmi_readings(_whole_text(blocks))), options)])

    def read_again() -> Iterator[bytes]:
        return whole_lines(utf8_blocks(file_blocks(path, []), options.encoding))

    return _text(whole_lines(blocks), read_again, role, options, problems)


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first block, and all of them."""
    head = next(blocks, b"")
    return head, itertools.chain(iter([head]), blocks)


def _whole_text(blocks: Iterator[bytes]) -> str:
    content = bytearray()
    for block in blocks:
        content += block
        FILE_BYTES.check(len(content))
    return content.decode()


def _parsed(pieces: list[Piece]) -> Log:
    return Log([partial(pieces.__getitem__, number) for number in range(len(pieces))])


def _is_ipmitool(head: bytes) -> bool:
    """A hand-made table may have ipmitool's words for the unit too, but then it has a header."""
    has_header = re.match(rb"(?i)[^\r\n]*\b(time|timestamp|date)\b", head[:SAMPLE_CHARS])
    return bool(IPMI_READING.search(head[:SAMPLE_CHARS])) and not has_header


def _timed(readings: pl.DataFrame) -> pl.DataFrame:
    if readings["timestamp"].is_null().all():
        raise Refused(LOG_EMPTY("ipmitool prints no times. Print `date -Iseconds` before each call of it."))
    return readings


def _text(
    blocks: Iterator[bytes],
    read_again: Callable[[], Iterator[bytes]],
    role: Role,
    options: RunOptions,
    problems: list[Problem],
) -> Log:
    first = next(blocks, b"")
    if not first or first.isspace():
        raise Refused(LOG_EMPTY("The file is empty. Capture it again, or delete it."))
    header = find_header(first, role, options)
    layout = header.layout
    check_columns(layout, role, options)
    # People type inlet files and results, and exports may leave the last line end out. A logger cuts a line short.
    last_line_counts = role is Role.INLET or layout.is_results or bool(layout.wide_columns)

    def sample_blocks(blocks: Iterator[bytes], problems: list[Problem]) -> Iterator[bytes]:
        to_skip = header.size
        for block in blocks:
            lines = block[to_skip:]
            to_skip = 0
            if lines.endswith(b"\n"):
                yield lines
            elif lines and last_line_counts:
                yield lines + b"\n"
            elif lines.strip(b" \t\r\0\x1a"):
                problems.append(LOG_LAST_LINE("The last line has no line end, so it may be cut short. It is left out."))

    def whole_file() -> Iterator[pl.DataFrame]:
        return map(text.cells, sample_blocks(read_again(), []))

    text = TextLog(CellReader(layout, role, options, header.separator, whole_file), header.separator)
    if layout.has("sensor"):
        return _sensor_table(whole_file(), layout, options)
    blocks = sample_blocks(itertools.chain(iter([first]), blocks), problems)
    return Log((partial(text.piece, lines) for lines in blocks), layout, header.lines)


def _sensor_table(cells: Iterable[pl.DataFrame], layout: Layout, options: RunOptions) -> Log:
    named = {name: pl.col(columns[0].key) for name, columns in layout.by_name.items()}
    frames = [frame.select(**named) for frame in cells]
    if not frames:
        return Log([])
    readings = pl.concat(frames).with_columns(pl.col("sensor").cast(pl.String).str.strip_chars())
    return _parsed([inlet_piece(readings, options, layout.by_name["reading"][0].unit)])


def _parquet(path: Path, role: Role, options: RunOptions) -> Log:
    damaged = unreadable("The Parquet file is damaged, or a column is of a type that cannot be read. Write it again.")
    failures = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    try:
        table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        headers = table.collect_schema().names()
        height = table.select(pl.len()).collect().item()
    except failures as error:
        raise damaged from error
    PARQUET_ROWS.check(height)
    layout = layout_of(headers, role, options)
    check_columns(layout, role, options)
    wanted = table.select(pl.nth(column.place).alias(column.key) for column in layout.columns)
    if any(kind.is_nested() for kind in wanted.collect_schema().dtypes()):
        raise damaged
    starts = range(0, height, _PARQUET_PIECE_ROWS)

    def cells(start: int) -> pl.DataFrame:
        try:
            return wanted.slice(start, _PARQUET_PIECE_ROWS).collect()
        except failures as error:
            raise damaged from error

    def piece(start: int) -> Piece:
        try:
            return reader.piece(cells(start))
        except failures as error:
            raise damaged from error

    if layout.has("sensor"):
        return _sensor_table(map(cells, starts), layout, options)
    reader = CellReader(layout, role, options, whole_file=lambda: map(cells, starts))
    return Log((partial(piece, start) for start in starts), layout)


def _workbook(path: Path, role: Role, options: RunOptions) -> Log:
    """The first sheet that has a log's columns, read as if it were CSV."""
    from portal.read.formats.registry import open_sheets

    refusals: list[Refused] = []
    for sheet in open_sheets(path, Dialect()):
        if sheet.cells.is_empty():
            continue
        read = partial(iter, [_as_csv(sheet.cells)])
        try:
            return _text(read(), read, role, options, [])
        except Refused as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    raise Refused(LOG_EMPTY("The workbook is empty. Export it again, or delete it."))


def _as_csv(cells: pl.DataFrame) -> bytes:
    last_row, last_col = cells.select(pl.col("row", "col").max()).row(0)
    grid = cells.pivot("col", on_columns=range(last_col + 1), index="row", values="text")
    rows = pl.select(row=pl.int_range(1, last_row + 1, dtype=pl.Int32))
    lines = rows.join(grid, on="row", how="left", maintain_order="left").drop("row")
    return lines.write_csv(include_header=False).encode()
