"""Reads a table with columns that are known beforehand: receipts, inventory and the like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
from polars import col

from portal.model.dialect import Dialect
from portal.model.problems import Problem, Refused
from portal.model.units import conversion
from portal.read import codes, words
from portal.read.formats import naming, open_sheets
from portal.read.headings import Vocabulary
from portal.read.times import parse_times


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "id", "number", "integer", "date", "time", "flag"]
    aliases: tuple[str, ...] = ()
    needed: bool = False
    unit: str | None = None


def read_table(
    path: Path, name: str, columns: Sequence[Column], dialect: Dialect, *, timezone: str = "UTC"
) -> tuple[pl.DataFrame, list[Problem]]:
    """Every one of `columns`, null where the file lacks it, and `file`, `sheet` and `row`. Raises Refused."""
    vocabulary = Vocabulary({c.name: c.aliases for c in columns}, dialect)
    with naming(name):
        sheet = open_sheets(path, dialect)[0]
        first = sheet.cells["row"][0]
        heads = {c: vocabulary(t) for c, t in sheet.cells.filter(row=first).select("col", "text").rows()}
        places = {head.field: c for c, head in heads.items()}
        body = sheet.cells.filter(col("row") > first)
        rows = body.select(col("row").unique(maintain_order=True))
        found = []
        for column in columns:
            if column.needed and column.name not in places:
                raise Refused(codes.COLUMN_MISSING(f"The column `{column.name}` is needed.", column=column.name))
            own = body.filter(col=places.get(column.name, -1))
            text = rows.join(own, on="row", how="left", maintain_order="left")["text"]
            if column.kind in ("date", "time"):
                text = parse_times(text, dialect.date_order, timezone)["day" if column.kind == "date" else "time"]
            elif column.kind in ("number", "integer"):
                text = text.cast(pl.Float64, strict=False).cast(pl.Int64 if column.kind == "integer" else pl.Float64)
                if column.unit and column.name in places and (unit := heads[places[column.name]].unit):
                    scale, offset = conversion(unit, column.unit)
                    text = text * scale + offset
            elif column.kind == "flag":
                text = pl.select(words.flag(pl.lit(text))).to_series()
            found.append(text.alias(column.name))
    place = {"file": pl.lit(name), "sheet": pl.lit(sheet.name, pl.String), "row": col("row").cast(pl.Int64)}
    return rows.with_columns(*found, **place), []
