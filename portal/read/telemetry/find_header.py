"""Finds the header of a log in text, or the first sample of one that has none."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from portal.model.config.run import RunOptions
from portal.model.problems import Refused
from portal.read.codes import TABLE_MISSING
from portal.read.separator import SAMPLE_CHARS, find_separator
from portal.read.telemetry.codes import LOG_FIELDS_UNKNOWN
from portal.read.telemetry.columns import Layout, layout_of, require
from portal.read.telemetry.headers import UNITS, Role, unit_of
from portal.read.telemetry.lines import LINE_BYTES

SPACES = " "  # in place of a separator: the columns are lined up, as dmon prints them
USUAL_FIELDS = ("timestamp", "serial", "temperature.gpu", "power.draw")

_MAX_LINES_ABOVE = 10_000
_DATE_AND_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d.*")
_NUMBER_OR_BLANK = re.compile(r"[\d.]+( \S+)?|\[?N/A\]?")
_ROW_UNITS = ("°C", "°F", "W", "mW", "kW", "mK/W", "K/W")


@dataclass(frozen=True)
class Header:
    layout: Layout
    separator: str
    lines: int = 0
    """Those above the first sample."""
    size: int = 0
    """Their bytes."""


def find_header(block: bytes, role: Role, options: RunOptions) -> Header:
    """`block` holds the file's first lines. Raises Refused."""
    opening = block[:SAMPLE_CHARS].decode(errors="ignore").replace("\0", "")
    file_separator = find_separator(opening)
    lines = io.BytesIO(block)
    widest: list[str] = []
    without_readings: Header | None = None
    for number, line in enumerate(itertools.islice(lines, _MAX_LINES_ABOVE), 1):
        separator, cells = _cells(line, file_separator)
        if separator == SPACES and not line.lstrip(b" \0").startswith(b"#"):
            continue
        if separator != SPACES:
            if role is Role.LOG and not without_readings and (usual := _layout_without_header(cells, options)):
                if not options.fields and _is_header_of(widest, cells):
                    break
                return Header(usual, separator)
            widest = max(widest, cells, key=len)
        layout = layout_of(cells, role, options)
        if not layout.is_header:
            continue
        header = _with_unit_row(Header(layout, separator, number, lines.tell()), block)
        if layout.has_readings:
            return header
        without_readings = without_readings or header  # it may be a title, with the real header below
    return without_readings or _refuse(widest, role, options)


def _cells(written: bytes, separator: str) -> tuple[str, list[str]]:
    LINE_BYTES.check(len(written))
    line = written.decode().replace("\0", "").strip("\r\n")
    if separator not in line:
        return SPACES, line.strip().lstrip("#").split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return separator, []
    while cells and not cells[-1].strip():
        cells.pop()
    return separator, [cell.strip() for cell in cells]


def _is_header_of(above: Sequence[str], sample: Sequence[str]) -> bool:
    """Whether the line above a sample is its header, though the portal knows none of its names."""
    return len(above) == len(sample) and not any(re.match(r"[\d\[]", cell) for cell in above)


def _layout_without_header(cells: Sequence[str], options: RunOptions) -> Layout | None:
    """The layout of a log whose first sample is `cells`; None if they are not a sample."""
    if len(cells) < 2 or not any(map(_NUMBER_OR_BLANK.fullmatch, cells)):
        return None
    if options.fields:
        return layout_of(options.fields, Role.LOG, options) if len(cells) == len(options.fields) else None
    if len(cells) != len(USUAL_FIELDS) or not _DATE_AND_TIME.fullmatch(cells[0]):
        return None
    # Power has two decimals and temperature none, so it shows if the two are swapped.
    if re.fullmatch(r"\d+\.\d\d( W)?", cells[2]) and re.fullmatch(r"\d+", cells[3]):
        return None
    fields = list(USUAL_FIELDS)
    if re.fullmatch(r"\d\d?|GPU-[-0-9a-f]{36}", cells[1]):
        fields[1] = "gpu"
    return layout_of(fields, Role.LOG, options)


def _with_unit_row(header: Header, block: bytes) -> Header:
    if header.separator == SPACES:
        # A field with no unit leaves a gap, so the units cannot be matched to columns. dmon's are always °C and W.
        return header
    line = block[header.size : block.find(b"\n", header.size) + 1]
    _, cells = _cells(line, header.separator)
    if len(cells) > len(header.layout.headers) or re.search(r"\d", "".join(cells)):
        return header
    units = {place: unit for place, unit in enumerate(map(unit_of, cells)) if unit in _ROW_UNITS}
    columns = list(header.layout.columns)
    with_unit = [at for at, column in enumerate(columns) if column.name in UNITS and column.place in units]
    if not with_unit:
        return header
    for at in with_unit:
        columns[at] = columns[at]._replace(unit=units[columns[at].place])
    layout = replace(header.layout, columns=tuple(columns))
    return Header(layout, header.separator, header.lines + 1, header.size + len(line))


def _refuse(widest: Sequence[str], role: Role, options: RunOptions) -> NoReturn:
    """Says why no header was found, judging by the line with the most cells."""
    if role is Role.INLET and widest:
        require(layout_of(widest, role, options), ("timestamp", "inlet_c"), options)
    if not any(re.fullmatch(r"[\d.]+", cell) for cell in widest):
        if widest:
            require(layout_of(widest, role, options), ("gpu_temp_c", "power_w"), options)
        raise Refused(TABLE_MISSING("No table was found: no line has a header or samples. Check the file."))
    expected = f"they are not {','.join(USUAL_FIELDS)}"
    if options.fields:
        expected = f"{len(options.fields)} fields are given"
    message = (
        f"The log has no header. Its lines have {len(widest)} fields, and {expected}. Name them as in --query-gpu, "
        "with --fields or `fields` in run.toml."
    )
    raise Refused(LOG_FIELDS_UNKNOWN(message))
