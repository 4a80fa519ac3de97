"""Splits the lines of a text log into cells: separated values, or columns lined up with spaces as dmon prints them."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from portal.model.problems import Refused
from portal.read.telemetry.codes import LOG_HEADER_CHANGED
from portal.read.telemetry.columns import Layout, layout_of
from portal.read.telemetry.find_header import SPACES
from portal.read.telemetry.pieces import CellReader, LeftOut, Piece
from portal.read.telemetry.samples import Indices
from portal.read.telemetry.values import number_type

_USUAL_BLANKS = [" [N/A]", "[N/A]", " N/A", "N/A"]
_USUALLY_WHOLE = ("t", "gpu_temp_c", "mem_temp_c")  # integers are parsed faster
_BADLY_QUOTED_LINE = re.compile(
    rb'(?m)^(?!(?:[^"\n]*+(?<![^,;|\t\n])(?:"[^"\n]*+")++(?![^,;|\t\r\n]))*+[^"\n]*+$).+',
)


class _CellTypes(NamedTuple):
    schema: dict[str, pl.DataType]
    blanks: list[str] | None
    """Looking for them in each cell takes time."""


@dataclass(frozen=True)
class TextLog:
    reader: CellReader
    separator: str

    @property
    def layout(self) -> Layout:
        return self.reader.layout

    def piece(self, lines: bytes) -> Piece:
        """Nearly every piece has a sample on each line and a plain number in each cell, and is parsed in one go."""
        if (cells := self._plain_cells(lines)) is not None:
            piece = self.reader.piece(cells)
            if piece.sample_rows is None:
                return piece
        texts = self._texts(lines)
        piece = self.reader.piece(self._cells_of(texts))
        if piece.sample_rows is not None:
            other_rows = np.setdiff1d(np.arange(texts.height), piece.sample_rows, assume_unique=True)
            self._count_other_lines(piece, texts, other_rows)
        return piece

    def cells(self, lines: bytes) -> pl.DataFrame:
        return self._cells_of(self._texts(lines))

    def _plain_cells(self, lines: bytes) -> pl.DataFrame | None:
        """The cells with numbers as numbers; None unless every line is plain."""
        point_may_be_thousands = self.separator == ";" or self.reader.options.decimal == ","
        if self.separator == SPACES or point_may_be_thousands:
            return None
        width = len(self.layout.headers)
        places = sorted(column.place for column in self.layout.columns)
        has_quotes = b'"' in lines
        for cell_types in self._cell_types(lines):
            with contextlib.suppress(pl.exceptions.PolarsError):
                cells = pl.read_csv(
                    lines,
                    has_header=False,
                    schema=cell_types.schema,
                    columns=places if len(places) < width else None,
                    separator=self.separator,
                    quote_char='"' if has_quotes else None,
                    null_values=cell_types.blanks,
                )
                break
        else:
            return None
        # Polars does not count the cells of a line whose columns it skips, nor the lines that a stray quote swallows.
        if len(places) < width and _count(lines, self.separator) != (width - 1) * cells.height:
            return None
        if has_quotes and _count(lines, "\n") != cells.height:
            return None
        return cells

    def _cell_types(self, lines: bytes) -> list[_CellTypes]:
        """What to try: first the fastest types that the first lines allow, then those that fit any plain line."""
        schema = _all_text(len(self.layout.headers))
        first_line = dict(enumerate(lines[: lines.find(b"\n")].split(self.separator.encode())))
        whole: dict[str, pl.DataType] = {}
        for column in self.layout.columns:
            schema[column.key] = number_type(column.name) or pl.String()
            if column.name in _USUALLY_WHOLE and first_line.get(column.place, b"").strip().isdigit():
                whole[column.key] = pl.Int32()
        blanks = _USUAL_BLANKS if b"N/A" in lines[:1024] else None
        return [_CellTypes(schema | whole, blanks), _CellTypes(schema, _USUAL_BLANKS)]

    def _texts(self, lines: bytes) -> pl.DataFrame:
        """A column for each header, and one more that is filled where a line has the wrong number of cells."""
        width = len(self.layout.headers)
        lines = lines.replace(b"\0", b"")  # a machine that crashed leaves these in its log
        if self.separator == SPACES:
            return _lined_up_texts(lines, width)
        with contextlib.suppress(pl.exceptions.PolarsError):
            texts = _separated_texts(lines, width, self.separator)
            if b'"' not in lines or not self._has_swallowed_lines(texts):
                return texts
        unquoted = _BADLY_QUOTED_LINE.sub(lambda line: line[0].replace(b'"', b""), lines)
        return _separated_texts(unquoted, width, self.separator)

    def _has_swallowed_lines(self, texts: pl.DataFrame) -> bool:
        """A stray quotation mark makes one cell of the lines after it. A remark may have line breaks of its own."""
        cell = pl.all()
        separators = cell.str.count_matches(self.separator, literal=True)
        is_swallowing = cell.str.contains("\n", literal=True) & (separators >= len(self.layout.headers) - 1)
        return any(texts.select(is_swallowing.any()).row(0))

    def _cells_of(self, texts: pl.DataFrame) -> pl.DataFrame:
        fits = pl.last().str.strip_chars().fill_null("") == ""
        return texts.select(pl.when(fits).then(pl.col(column.key)).alias(column.key) for column in self.layout.columns)

    def _count_other_lines(self, piece: Piece, texts: pl.DataFrame, rows: Indices) -> None:
        """Empty lines and repeated headers are usual. Any other line that is not a sample is counted."""
        cells = pl.concat_list(pl.all().str.strip_chars().fill_null(""))
        lines = texts[rows].select(cells=cells, row=pl.Series(rows))
        lines = lines.with_columns(text=pl.col("cells").list.filter(pl.element() != "").list.join(", "))
        has_number = pl.col("cells").list.eval(pl.element().str.contains(r"^[\d.]+$")).list.any()
        in_words = lines.filter(~has_number).unique("text", maintain_order=True)
        headers = [text for cells, _, text in in_words.iter_rows() if self._is_repeated_header(cells, text)]
        lines = lines.filter(~pl.col("text").is_in(["", *headers]))
        if self.separator == SPACES:
            lines = lines.filter(~pl.col("text").str.contains(r"^(#|ID?\b|Id\b)"))  # dmon's rows of units
        if lines.height:
            piece.leave_out(LeftOut.LINE, "", lines.height, lines["row"][0], lines["text"][0][:80])

    def _is_repeated_header(self, cells: list[str], text: str) -> bool:
        """Raises Refused for a header of other columns, which would change what the samples below it mean."""
        other = layout_of(cells, self.reader.role, self.reader.options)
        if not (other.is_header and other.has_readings):
            return False
        if _places(other) != _places(self.layout):
            message = f"Further down the log has another header: {text[:80]}. Split the file there."
            raise Refused(LOG_HEADER_CHANGED(message))
        return True


def _places(layout: Layout) -> set[object]:
    return {(column.place, column.name, column.owner) for column in layout.columns}


def _count(lines: bytes, character: str) -> int:
    """Several times as fast as bytes.count."""
    return int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord(character)))


def _all_text(width: int) -> dict[str, pl.DataType]:
    return {str(place): pl.String() for place in range(width)}


def _separated_texts(lines: bytes, width: int, separator: str) -> pl.DataFrame:
    # Polars takes the width from the first line.
    widest_line = separator.encode() * width + b"\n"
    texts = pl.read_csv(
        widest_line + lines,
        has_header=False,
        schema=_all_text(width + 1),
        separator=separator,
        truncate_ragged_lines=True,
    )
    return texts[1:]


def _lined_up_texts(lines: bytes, width: int) -> pl.DataFrame:
    line = pl.col("line").str.replace(r"^\s*GPU +(\d+) ", "${1}  ").str.replace(r"^\s*# +", "#")
    words = line.str.extract_all(r"\S+")
    phrases = line.str.extract_all(r"\S+(?: \S+)*")  # a model's name has single spaces in it
    frame = pl.DataFrame({"line": lines.decode().split("\n")[:-1]})
    frame = frame.select(cells=pl.when(phrases.list.len() == width).then(phrases).otherwise(words))
    cells = pl.col("cells")
    texts = [cells.list.get(place, null_on_oob=True).alias(str(place)) for place in range(width + 1)]
    too_short = pl.when(cells.list.len().is_between(1, width - 1)).then(pl.lit("…"))
    return frame.select(*texts[:-1], texts[-1].fill_null(too_short))
