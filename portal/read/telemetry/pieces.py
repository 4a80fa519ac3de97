"""Turns the cells of one piece of a file into checked samples, grouped by GPU or sensor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from portal.model.config.run import RunOptions
from portal.read.telemetry.columns import LABELS, Column, Layout
from portal.read.telemetry.headers import GPU_NAMES, RESISTANCES, Role
from portal.read.telemetry.names import Labels, names_of
from portal.read.telemetry.row_groups import ALL_ROWS, RowGroups, row_groups
from portal.read.telemetry.samples import CLOCKS, THROTTLE_FLAG, Floats, Indices, Names, Samples, sample_count, select
from portal.read.telemetry.times import TimeRules, Times, log_times, one_stamp_per_day, stamps_of
from portal.read.telemetry.values import (
    POSSIBLE,
    NumberRules,
    column_values,
    is_reading,
    one_cell_per_shape,
    unusable_rows,
)


class LeftOut(StrEnum):
    BLANK = "blank"
    IMPOSSIBLE = "impossible"
    LINE = "line"


@dataclass
class Count:
    """How many lines or cells were left out for one reason, and the first of them."""

    count: int
    row: int
    example: str


# By reason, and by the portal's name of the column; that is "" for whole lines.
Counts = dict[tuple[LeftOut, str], Count]


@dataclass
class Piece:
    """What consecutive lines of a file hold. Rows count from 0 within the piece."""

    lines: int
    series: list[tuple[Names, Samples]] = field(default_factory=list)
    sample_rows: Indices | None = None
    """None where every line is a sample."""
    has_zone: bool = False
    left_out: Counts = field(default_factory=dict)

    def leave_out(self, reason: LeftOut, name: str, count: int, row: int, example: str) -> None:
        counted = self.left_out.setdefault((reason, name), Count(0, row, example))
        counted.count += count

    def row_of(self, sample: int) -> int:
        return sample if self.sample_rows is None else int(self.sample_rows[sample])


@dataclass(frozen=True)
class CellReader:
    """Reads the pieces of one file. A frame of cells has each column of the layout under its `key`."""

    layout: Layout
    role: Role
    options: RunOptions
    separator: str | None = None
    whole_file: Callable[[], Iterable[pl.DataFrame]] = tuple
    """Reads all cells once more, for what one piece cannot show: the order of day and month, or the decimal mark."""
    _examples: dict[int, pl.Series] = field(default_factory=dict)

    def piece(self, cells: pl.DataFrame) -> Piece:
        piece = Piece(cells.height)
        if cells.is_empty():
            return piece
        by_name = self.layout.by_name
        values = {name: self._values(cells, columns) for name, columns in by_name.items() if is_reading(name)}
        if "timestamp" in by_name:
            times, piece.has_zone = self._times(cells)
            values |= times
        is_sample = self._is_sample(cells, values)
        if not is_sample.all():
            piece.sample_rows = np.flatnonzero(is_sample)
            cells = cells[piece.sample_rows]
            values = select(values, piece.sample_rows)
        if cells.is_empty():
            return piece
        values = {name: _checked(column, name, piece) for name, column in values.items()}
        if self.layout.wide_columns:
            self._add_wide_series(piece, cells, values)
        else:
            self._add_series(piece, cells, values)
        return piece

    def _values(self, cells: pl.DataFrame, columns: list[Column]) -> Floats:
        rules = NumberRules(self.options.decimal, self.separator, self._other_numbers)
        values = column_values(cells[columns[0].key], columns[0], rules)
        for column in columns[1:]:
            if column.name.startswith(THROTTLE_FLAG):
                values = np.maximum(values, column_values(cells[column.key], column, rules))
            elif len(blank := unusable_rows(values, column.name)[0]):
                values = values.copy()
                values[blank] = column_values(cells[column.key], column, rules)[blank]
        return values

    def _times(self, cells: pl.DataFrame) -> Times:
        column = self.layout.by_name["timestamp"][0]
        zone = self.options.timezone
        if self.role is Role.INLET:
            zone = self.options.inlet_timezone or zone
        says_utc = (column.unit or "").upper() == "UTC"
        if says_utc or not zone:
            zone = "UTC"
        all_days = partial(self._from_whole_file, column, self._days)
        rules = TimeRules(zone, self.options.date_order, column.header)
        times = log_times(*self._times_and_dates(cells), rules, all_days)
        return Times(times.columns, times.has_zone or says_utc)

    def _times_and_dates(self, cells: pl.DataFrame) -> tuple[pl.Series, pl.Series | None]:
        times = cells[self.layout.by_name["timestamp"][0].key]
        if self.layout.has("date"):
            return times, cells[self.layout.by_name["date"][0].key]
        return times, None

    def _days(self, cells: pl.DataFrame) -> pl.Series:
        return one_stamp_per_day(stamps_of(*self._times_and_dates(cells)))

    def _other_numbers(self, column: Column) -> pl.Series:
        return self._from_whole_file(column, lambda cells: one_cell_per_shape(cells[column.key]))

    def _from_whole_file(self, column: Column, examples_of: Callable[[pl.DataFrame], pl.Series]) -> pl.Series:
        if column.place not in self._examples:
            found = map(examples_of, self.whole_file())
            self._examples[column.place] = pl.concat([pl.Series(dtype=pl.String), *found])
        return self._examples[column.place]

    def _is_sample(self, cells: pl.DataFrame, values: Samples) -> NDArray[np.bool_]:
        """A sample has a time. In a log without times and among results, it has a number or at least a GPU's name."""
        clock = next((name for name in CLOCKS if name in values), None)
        if clock == "time_of_day" and self.role is Role.INLET:
            return np.zeros(cells.height, bool)
        if clock and not self.layout.is_results:
            return ~np.isnan(values[clock])
        numbers = [name for name in (*RESISTANCES, *POSSIBLE) if name in values]
        has_number = ~np.isnan([values[name] for name in numbers]).all(axis=0)
        if has_number.all():
            return np.asarray(has_number)
        # A GPU whose readings are all missing keeps its tick in a log without times, and its row among results.
        main_cell = pl.col(self.layout.by_name[numbers[0]][0].key).cast(pl.String)
        name_cells = [pl.col(column.key).cast(pl.String) for column in self.layout.columns if column.name in GPU_NAMES]
        names_gpu = pl.any_horizontal(False, *(cell.str.contains(r"^\s*\S*\d\S*\s*$") for cell in name_cells))
        is_blank = ~main_cell.str.contains("[0-9]").fill_null(False)
        blank_of_gpu = cells.select((names_gpu & is_blank).fill_null(False)).to_series().to_numpy()
        return np.asarray(has_number | blank_of_gpu)

    def _add_series(self, piece: Piece, cells: pl.DataFrame, values: Samples) -> None:
        groups, labels_of_groups = self._groups(cells)
        for labels, first_row, samples in zip(labels_of_groups, groups.first_rows, groups.split(values), strict=True):
            if names := names_of(labels):
                piece.series.append((names, samples))
            else:
                count = sample_count(samples)
                piece.leave_out(LeftOut.LINE, "", count, piece.row_of(first_row), "a row of totals or averages")

    def _add_wide_series(self, piece: Piece, cells: pl.DataFrame, shared: Samples) -> None:
        """Each column is a series of its own, as it was in the database that the dashboard shows."""
        groups, labels_of_groups = self._groups(cells)
        for column in self.layout.wide_columns:
            values = shared | {column.name: _checked(self._values(cells, [column]), column.name, piece)}
            for labels, samples in zip(labels_of_groups, groups.split(values), strict=True):
                if names := names_of(column.owner + labels):
                    piece.series.append((names, samples))

    def _groups(self, cells: pl.DataFrame) -> tuple[RowGroups, list[Labels]]:
        """The rows that have the same labels, and those labels."""
        columns = [column for column in self.layout.columns if column.name in LABELS]
        if not columns:
            return ALL_ROWS, [()]
        labels = pl.DataFrame([cells[column.key] for column in columns])
        groups = row_groups(labels)
        texts = labels[groups.first_rows]
        if any(kind != pl.String for kind in texts.dtypes):
            texts = texts.cast(pl.String)
        names = [column.name for column in columns]
        return groups, [tuple(zip(names, row, strict=True)) for row in texts.rows()]


def _checked(values: Floats, name: str, piece: Piece) -> Floats:
    """Counts what is blank or impossible, and makes it NaN."""
    for reason, rows in zip((LeftOut.BLANK, LeftOut.IMPOSSIBLE), unusable_rows(values, name), strict=True):
        if len(rows):
            piece.leave_out(reason, name, len(rows), piece.row_of(int(rows[0])), f"{values[rows[0]]:.6g}")
            values = values.copy()
            values[rows] = np.nan
    return values


def piece_of_frame(frame: pl.DataFrame, role: Role, options: RunOptions, unit: str | None = None) -> Piece:
    """For a source that is not a table. `frame` has the portal's names, and `unit` is that of its readings."""
    columns = tuple(_named_columns(frame.columns, unit))
    cells = frame.rename({column.name: column.key for column in columns})
    piece = CellReader(Layout(tuple(frame.columns), columns), role, options).piece(cells)
    if piece.sample_rows is not None:
        piece.leave_out(LeftOut.LINE, "", frame.height - len(piece.sample_rows), -1, "a reading with no time")
    return piece


def _named_columns(names: list[str], unit: str | None) -> Iterator[Column]:
    for place, name in enumerate(names):
        yield Column(place, name, name, unit if is_reading(name) else None)
