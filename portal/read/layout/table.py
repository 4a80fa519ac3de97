"""One table of a sheet: its headings and its data cells."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from portal.model.evidence import FilePart
from portal.model.problems import Problem
from portal.read.formats.grid import Sheet
from portal.read.layout.headings import Heading
from portal.read.layout.labels import Label
from portal.read.layout.rows import Numbers, run_starts

Mask = NDArray[np.bool_]


@dataclass
class Table:
    """The data cells under one header. Many methods work on whole columns at once, as NumPy arrays."""

    sheet: Sheet
    line: int
    """The line of the header."""
    headings: dict[int, Heading]
    cells: pl.DataFrame
    """GRID."""
    labels: list[Label] = field(default_factory=list)
    """The labels of its whole sheet."""
    problems: list[Problem] = field(default_factory=list)
    upright: bool = True
    parts: list[FilePart] = field(default_factory=list)
    """The rows and columns that give no reading."""
    unnamed: list[int] = field(default_factory=list)
    """The rows that may be limits, or plates whose serial is missing."""
    further_columns: set[int] = field(default_factory=set)
    """The columns that hold further readings of a characteristic that another column has too."""
    stated_units: list[list[str]] = field(default_factory=list)
    """The units that are stated around the table, the nearest statements first."""
    outside: bool = False
    """It was made from values above or below a table."""

    def __post_init__(self) -> None:
        self.index()

    def index(self) -> None:
        row_of_cell = self.cells["row"].to_numpy()
        self.starts_row = run_starts(row_of_cell)  # for each cell, whether it is the first of its row
        self.rows: Numbers = row_of_cell[self.starts_row]
        self.row_index = np.cumsum(self.starts_row) - 1  # for each cell, the index of its row in `rows`
        self.cols: Numbers = self.cells["col"].to_numpy()

    def __len__(self) -> int:
        return len(self.rows)

    def cell_indexes(self, column: int) -> NDArray[np.int64]:
        """For each row, the index in `cells` of its cell in that column, or -1."""
        indexes = np.full(len(self), -1)
        in_column = np.flatnonzero(self.cols == column)
        indexes[self.row_index[in_column]] = in_column
        return indexes

    def take(self, indexes: NDArray[np.int64], what: str = "text") -> pl.Series:
        """The GRID column `what` of the cells at these indexes. -1 gives null."""
        column = self.cells.get_column(what)
        if (indexes >= 0).all():
            return column[indexes]
        return pl.concat([column, column.clear(1)])[np.where(indexes < 0, len(column), indexes)]

    def texts(self, column: int) -> pl.Series:
        """Each row's text in that column. An empty cell gives null."""
        return self.take(self.cell_indexes(column))

    def rows_with(self, cells: Mask) -> Mask:
        """For each row, whether it has one of the marked cells."""
        return np.bincount(self.row_index, cells) > 0

    def keep(self, cells: Mask) -> None:
        if not cells.all():
            self.cells = self.cells.filter(cells)
            self.index()

    def ranked(self, name: str) -> list[tuple[int, int]]:
        """The rank and column of each heading for that field, the best first."""
        return sorted((heading.rank, c) for c, heading in self.headings.items() if heading.field == name)

    def column_of(self, name: str) -> int | None:
        ranked = self.ranked(name)
        if not ranked:
            return None
        return ranked[0][1]

    def has(self, name: str) -> bool:
        return self.column_of(name) is not None

    def add_column(self, heading: Heading, cells: pl.DataFrame, which: NDArray[np.int64]) -> None:
        """Adds a column. For each row, `which` is the index of its value in `cells`, or -1 for none."""
        column = max(0, *self.headings, int(self.cols.max())) + 1
        self.headings[column] = heading
        added = cells[which[which >= 0]].with_columns(
            row=pl.Series(self.rows[which >= 0]), col=pl.lit(column, pl.Int32)
        )
        self.cells = pl.concat([self.cells, added]).sort("row", "col")
        self.index()
