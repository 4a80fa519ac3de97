"""Reads a file of test records as records and their readings."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars import col

from portal.model import tables
from portal.model.dialect import Dialect
from portal.model.problems import Problem, Refused
from portal.read import codes, words
from portal.read.formats import naming, open_sheets
from portal.read.headings import Vocabulary
from portal.read.names import RECORD_FIELDS, row_kind
from portal.read.numerals import parse_numbers
from portal.read.times import parse_times


@dataclass(frozen=True)
class RecordFile:
    records: pl.DataFrame
    readings: pl.DataFrame
    problems: list[Problem]


def read_records(
    path: Path,
    name: str,
    dialect: Dialect,
    *,
    timezone: str = "UTC",
    known: Mapping[str, str | None] | None = None,
    conditions: Mapping[str, Collection[str]] | None = None,
) -> RecordFile:
    vocabulary = Vocabulary(RECORD_FIELDS, dialect, known)
    records, readings, done = [], [], 0
    with naming(name):
        for sheet in open_sheets(path, dialect):
            top = sheet.cells.filter(col("row") < 30).select("row", "col", "text").rows()
            starts = [r for r, _, t in top if vocabulary(t).field == "serial"] or [
                r for r, _, t in top if vocabulary(t).field == "lot"
            ]
            if not starts:
                continue
            heads = {c: vocabulary(t) for r, c, t in top if r == starts[0]}
            skipped = [r for r, c, t in top if c == 0 and row_kind(t)]
            body = sheet.cells.filter(col("row") > starts[0], ~col("row").is_in(skipped), ~words.is_missing(col("text")))
            body = body.with_columns(file=pl.lit(name), sheet=pl.lit(sheet.name, pl.String), record=col("row") + done)
            rows = body.select("file", "sheet", "row", "record").unique(maintain_order=True)
            for c, head in heads.items():
                if head.field in tables.FILE_RECORDS and head.field not in rows.columns:
                    own = body.filter(col("col") == c).select("row", col("text").alias(head.field))
                    rows = rows.join(own, on="row", how="left", maintain_order="left")
            if "tested_at" in rows.columns:
                rows = rows.with_columns(tested_at=parse_times(rows["tested_at"], dialect.date_order, timezone)["time"])
            if "shipped" in rows.columns:
                rows = rows.with_columns(shipped=words.flag(col("shipped")))
            if "result" in rows.columns:
                rows = rows.with_columns(result=words.result(col("result")))
            described = pl.DataFrame(
                [(c, h.written, h.name, h.unit or vocabulary.profile_unit(h)) for c, h in heads.items() if not h.field],
                schema={"col": pl.Int32, "column": pl.String, "characteristic": pl.String, "unit": pl.String},
                orient="row",
            )
            cells = body.join(described, on="col", maintain_order="left").with_columns(whole=False, numeric=True)
            cells = parse_numbers(cells, dialect, sheet.separator).with_columns(unit=pl.coalesce("own_unit", "unit"))
            records.append(rows)
            readings.append(cells)
            done += int(sheet.cells["row"][-1])
        if not records:
            raise Refused(codes.TABLE_MISSING("No table with a `serial` or `lot` column was found."))
    return RecordFile(tables.stacked(records, tables.FILE_RECORDS), tables.stacked(readings, tables.FILE_READINGS), [])
