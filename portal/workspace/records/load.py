"""Loads the factory's records and the buyer's re-tests."""

from __future__ import annotations

import contextlib
import datetime as dt
import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.spec import Spec
from portal.model.evidence import FilePart
from portal.model.file_kinds import FileKind
from portal.model.frames import with_looked_up
from portal.model.progress import Progress
from portal.model.statuses import RecordSource
from portal.model.text.numbers import counted
from portal.model.text.verdict_words import StatedResult
from portal.read.layout.names import spec_hints
from portal.read.records.file import RecordReader, interpret_records
from portal.read.records.many_files import ManyFiles, read_many
from portal.workspace import codes
from portal.workspace.intake import Intake, Source
from portal.workspace.records.cache import read_folder
from portal.workspace.records.time_order import rest_of_day
from portal.workspace.records.workers import RecordWorkers

_MAX_CLOCK_LEAD = dt.timedelta(days=1)  # the factory's time zone may be ahead of the buyer's
_FILE_FACTS = {
    **dict.fromkeys(("file", "supplier", "source", "timezone"), pl.String),
    **dict.fromkeys(("superseded", "in_order"), pl.Boolean),
}


def load_records(
    intake: Intake,
    sources: Sequence[Source],
    dialect_of: Callable[[Source], Dialect],
    specs: Iterable[Spec],
    timezone: str,
    progress: Progress,
    workers: int = 1,
) -> tuple[pl.DataFrame, pl.DataFrame, list[FilePart]]:
    """Returns the RECORDS and FILE_READINGS of all files, and the other parts of them that may hold a lot."""
    known, conditions = spec_hints(list(specs))
    readers = RecordWorkers(workers)
    done = 0

    def advance(files: int) -> None:
        nonlocal done
        done += files
        progress("Reading records", done, len(sources))

    def read(dialect: Dialect, stale: list[Source]) -> ManyFiles:
        reader_of = partial(RecordReader, dialect=dialect, timezone=timezone, known=known, conditions=conditions)
        return read_many({source.name: source.path for source in stale}, reader_of, advance, readers.read_each)

    records = []
    readings = []
    parts = []
    with contextlib.closing(readers):
        for _, grouped in itertools.groupby(sources, lambda source: (source.kind, source.supplier)):
            by_name = {source.name: source for source in grouped}
            dialect = dialect_of(next(iter(by_name.values())))
            before = done
            inputs = (dialect, known, conditions, timezone)
            folder = read_folder(intake.cache, list(by_name.values()), inputs, partial(read, dialect))
            records.append(folder.records)
            readings.append(folder.readings)
            parts += [part for part in folder.parts if not by_name[part.file or ""].superseded]
            for problem in folder.problems:
                intake.report(by_name[problem.file or ""], [problem])
            advance(before + len(by_name) - done)  # count the files that came from the cache
    origins = tables.from_rows((_file_facts(source, dialect_of(source), timezone) for source in sources), _FILE_FACTS)
    joined = with_looked_up(tables.stacked(records, tables.FILE_RECORDS).rechunk(), origins, ["file"])
    timezones = filter(_is_timezone, set(origins["timezone"]))
    joined = joined.with_columns(rest_of_day=rest_of_day(timezones), in_future=False)
    joined = tables.shaped(joined, tables.RECORDS)
    # In several chunks, the readings would be copied by every later filter.
    all_readings = tables.stacked(readings, tables.FILE_READINGS).rechunk()
    all_records, all_readings, _ = interpret_records(joined, all_readings, known)
    return all_records, all_readings, parts


def _file_facts(source: Source, dialect: Dialect, timezone: str) -> dict[str, object]:
    return {
        "file": source.name,
        "supplier": source.supplier,
        "source": RecordSource.BUYER if source.kind == FileKind.INCOMING else RecordSource.FACTORY,
        "timezone": dialect.timezone or timezone,
        "superseded": source.superseded,
        "in_order": dialect.retests == "in-order",
    }


def _is_timezone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):  # the files that need it were refused
        return False
    return True


def with_future_dates(records: pl.DataFrame, receipts: pl.DataFrame, as_of: dt.date) -> pl.DataFrame:
    """Sets `in_future`. It depends on the day of the assessment, so it is not in the cache.

    The day of receipt is no limit, because a plate may be reworked and tested again after it.
    """
    day = (col("tested_at") - _MAX_CLOCK_LEAD).dt.date()
    if not records.select((day > as_of).any()).item():
        return records
    # An assessment as of an earlier day also judges the lots that came after that day.
    last_receipts = receipts.group_by(tables.LOT).agg(last_receipt=col("received").max())
    records = records.join(last_receipts, on=tables.LOT, how="left", maintain_order="left")
    in_future = day > pl.max_horizontal(pl.lit(as_of), "last_receipt")
    return records.with_columns(in_future=in_future.fill_null(False)).drop("last_receipt")


def lots_from_serials(records: pl.DataFrame) -> pl.DataFrame:
    """Fills in missing lots. A test station's file often has only serials, and another file shows their lot."""
    if not records["lot"].has_nulls():
        return records
    plate = ["supplier", "serial"]
    lot_by_serial = (
        records.filter(~col("superseded"))
        .drop_nulls(["lot", "serial"])
        .group_by(plate)
        .agg(known_lot=pl.when(col("lot").n_unique() == 1).then(col("lot").first()))
    )
    filled = records.join(lot_by_serial, on=plate, how="left", nulls_equal=True, maintain_order="left")
    filled = filled.with_columns(lot=pl.coalesce("lot", "known_lot")).drop("known_lot")
    # A row that is not a plate belongs to the lot of the rows around it.
    unnamed = col("unnamed").fill_null(False)
    nearest = col("lot").forward_fill().backward_fill().over("file", "sheet")
    return filled.with_columns(lot=pl.when(unnamed).then(nearest).otherwise("lot"))


def drop_records_without_lot(intake: Intake, records: pl.DataFrame) -> pl.DataFrame:
    """Reports them, except for rows with no serial whose test was skipped or went wrong."""
    is_idle = col("unnamed").fill_null(False) & col("result").is_in(
        [StatedResult.ERROR.value, StatedResult.SKIPPED.value]
    )
    without_lot = records.filter(col("lot").is_null(), ~col("superseded"), ~is_idle.fill_null(False))
    by_file = without_lot.group_by("file", maintain_order=True).agg(col("sheet", "row", "supplier").first(), pl.len())
    for file, sheet, row, supplier, count in by_file.iter_rows():
        message = (
            f"No lot is given for {counted(count, 'record')}, from this row on. Fill in the `lot` column, or "
            f'if it has another header, add lot = "<header>" under [columns] in suppliers/{supplier}.toml.'
        )
        intake.problems.append(
            codes.LOT_ABSENT(message, file=file, sheet=sheet, row=row, column="lot", supplier=supplier)
        )
    return records.drop_nulls("lot")


def without_lots(
    records: pl.DataFrame, readings: pl.DataFrame, lots: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    if lots.is_empty():
        return records, readings
    records = records.join(lots, on=tables.LOT, how="anti", maintain_order="left")
    return records, readings.join(records, on=["file", "record"], how="semi", maintain_order="left")
