"""A supplier's own rows of a file that is withheld, as a plain table that reads back the same."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.model import tables
from portal.model.evidence import NOT_RUN
from portal.model.text.name_keys import header_key

# Where a row or cell of the workspace is in the pack. `column` is null for a row.
MOVES: tables.Schema = {**tables.CELL, **{f"new_{name}": kind for name, kind in tables.CELL.items()}}

_FIRST_ROW = 2
_RECORD_FIELDS = (
    *("lot", "serial", "tested_at", "stated_attempt", "location", "point", "shipped", "result", "part", "revision"),
    *tables.GENEALOGY,
)


@dataclass(frozen=True)
class Rewritten:
    sheet: str
    rows: pl.DataFrame
    moved: pl.DataFrame
    """The CELL that each row or cell came from, with its `new_row` and, for a cell, its `new_column`."""

    def moves(self, path: str) -> pl.DataFrame:
        moved = self.moved.with_columns(new_file=pl.lit(path), new_sheet=pl.lit(self.sheet))
        return tables.shaped(moved, MOVES, blank=("column", "new_column"))


def plain_rows(sheet: str, rows: pl.DataFrame) -> Rewritten:
    return Rewritten(sheet, rows.drop(list(tables.ROW)), rows.with_row_index("new_row", _FIRST_ROW))


def record_rows(
    sheet: str, records: pl.DataFrame, readings: pl.DataFrame, headers: Collection[str], decimal: str, timezone: str
) -> Rewritten:
    """Only the columns that the specs read, by their `headers`: any other may hold remarks and names."""
    records = records.filter(col("unnamed").ne_missing(True)).with_row_index("new_row", _FIRST_ROW)
    cells = readings.join(records.select("file", "record", "new_row"), on=["file", "record"], maintain_order="left")
    judged = [header for header in cells["characteristic"].unique() if header_key(header) in headers]
    cells = _as_written(cells.filter(col("characteristic").is_in(judged), col("flaw").ne_missing(NOT_RUN)), decimal)

    fields = [name for name in _RECORD_FIELDS if records[name].count() or name == "serial"]
    table = records.with_columns(
        col("serial").fill_null("ALL"), col("tested_at").dt.convert_time_zone(timezone).dt.to_string("%F %T%.f%:z")
    )
    table = table.select("new_row", *fields).rename({"stated_attempt": "attempt"}, strict=False)
    for (header,), own in cells.partition_by("new_column", as_dict=True).items():
        source = "value" if own["is_plain_number"].all() else "cell"
        column = own.select("new_row", col(source).alias(str(header))).unique("new_row", keep="last")
        table = table.join(column, on="new_row", how="left", maintain_order="left")
    moved = pl.concat([records.select(*tables.ROW, "new_row"), cells], how="diagonal")
    return Rewritten(sheet, table.drop("new_row"), moved)


def _as_written(cells: pl.DataFrame, decimal: str) -> pl.DataFrame:
    """Adds `new_column` and `cell`. The unit is in the header, unless a column has several."""
    is_readable = col("flaw").is_null()
    is_number = col("value").is_not_null() & is_readable
    units = col("unit").filter(is_number)
    has_one_unit = (units.n_unique() <= 1).over("characteristic")
    header_unit = pl.when(has_one_unit).then(pl.format("({})", units.first().over("characteristic")))
    digits = col("value").cast(pl.String).str.replace(".", decimal, literal=True)
    number = pl.concat_str("bound", digits, pl.when(~has_one_unit).then("unit"), separator=" ", ignore_nulls=True)
    return cells.with_columns(
        new_column=pl.concat_str("characteristic", header_unit, separator=" ", ignore_nulls=True),
        cell=pl.when(is_number).then(number).when(is_readable).then("text").otherwise(pl.lit("unreadable")),
        is_plain_number=is_number & has_one_unit & col("bound").is_null(),
    )
