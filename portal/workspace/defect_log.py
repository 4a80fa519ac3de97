"""Loads the suppliers' defect logs, from defects/."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.read.known_columns import Column
from portal.read.records.supplier import SUPPLIER_HEADERS
from portal.workspace.intake import Intake, Source

DEFECT_COLUMNS = (
    Column("lot", "id", needed=True),
    Column("serial", "id"),
    Column("defect", "text", ("defect type", "type"), True),
    Column("location", "id", ("reference designator", "refdes")),
    Column("step", "text", ("process step",)),
    Column("count", "integer", ("quantity", "qty")),
    Column("stated_supplier", "id", SUPPLIER_HEADERS),
)


def load_defects(
    intake: Intake, sources: Sequence[Source], dialect_of: Callable[[Source], Dialect], timezone: str
) -> pl.DataFrame:
    frames = []
    for source in sources:
        rows = intake.table([source], DEFECT_COLUMNS, dialect_of(source), timezone)
        rows = tables.shaped(rows, tables.DEFECTS, blank=["supplier"])
        rows = rows.with_columns(col("count").fill_null(1), supplier=pl.lit(source.supplier))
        frames.append(rows.drop_nulls(["lot", "defect"]))
    return tables.stacked(frames, tables.DEFECTS)
