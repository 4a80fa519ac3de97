"""Loads the pressure drops of the coolant filters, from loop/."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Settings
from portal.read.known_columns import Column
from portal.workspace import codes
from portal.workspace.intake import Intake, Source, report_rows

FILTER_LOG_COLUMNS = (
    Column("timestamp", "time", ("time", "date"), True),
    Column("loop", "id", ("cdu", "rack")),
    Column("filter_dp", "number", ("dp", "pressure drop", "filter pressure drop", "DeltaLiquidPressure"), unit="kPa"),
    Column("changed", "flag", ("filter changed", "filter change")),
)


def load_filter_log(intake: Intake, sources: Sequence[Source], settings: Settings) -> pl.DataFrame:
    rows = intake.table(sources, FILTER_LOG_COLUMNS, settings.files.get("loop", Dialect()), settings.timezone)
    if rows.height:
        rows = rows.drop_nulls("timestamp").with_columns(col("changed").fill_null(False), filter_dp_kpa="filter_dp")
        unread = rows.filter(col("filter_dp").is_null().all().over("file"), ~col("changed"))
        message = "No pressure drop in {}. Call its column `filter_dp (kPa)`."
        report_rows(intake, unread, codes.FILTER_LOG_EMPTY, "filter_dp", "loop", message)
    return tables.shaped(rows, tables.FILTER_LOG)
