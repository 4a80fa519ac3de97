"""Finds the readings that a corrected file changed."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath

import polars as pl

from portal.model.questions import CORRECTED_FILE, Question
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import CELL, IS_CURRENT_FACTORY_RECORD, LOT, UNIT
from portal.model.text.numbers import counted, quantity
from portal.process.records import FILE_ORDER, JudgedRecords

MAX_EXAMPLES = 5
_TEST = [*UNIT, "characteristic", "location"]
_READING = ["text", "value", "bound", "status"]


class _Change(Origin):
    """A reading of a superseded file, beside the reading that decides now."""

    serial: str | None
    characteristic: str
    location: str | None
    text: str | None
    value: float | None
    bound: str | None
    status: str
    text_now: str | None
    value_now: float | None
    bound_now: str | None
    status_now: str | None


def corrected_files(records: JudgedRecords) -> Iterator[Question]:
    if not records.attempts["superseded"].any():
        return
    failures_first = _changed_readings(records.attempts).sort(pl.col("status") != Status.FAIL, maintain_order=True)
    for (*_, file), rows in failures_first.group_by(*LOT, "file"):
        changes = rows_of(rows, _Change)
        what = counted(len(changes), "reading")
        if now_passing := sum(map(_now_passes, changes)):
            what += f", {now_passing:,} of them to a pass"
        examples = "; ".join(_example(records, change) for change in changes[:MAX_EXAMPLES])
        if len(changes) > MAX_EXAMPLES:
            examples += f"; and {len(changes) - MAX_EXAMPLES:,} more"
        message = (
            f"The correction of {PurePosixPath(file).name} changed {what}: {examples}. "
            "What was the reason, and were the units measured again?"
        )
        yield CORRECTED_FILE(changes[0], message, [change["serial"] for change in changes], subject=file)


def _changed_readings(attempts: pl.DataFrame) -> pl.DataFrame:
    """Each reading of a superseded factory file that today's files do not have."""
    old = attempts.filter("superseded", source=RecordSource.FACTORY).select(*_TEST, *_READING, *CELL, "record")
    in_old_lots = pl.col("lot").is_in(old["lot"].unique().implode(), nulls_equal=True)
    current = attempts.filter(IS_CURRENT_FACTORY_RECORD, in_old_lots)
    # A file that is sent again in another unit or number format has changed nothing.
    word = pl.when(pl.col("value").is_null()).then(pl.col("text").str.strip_chars().str.to_lowercase())
    same_reading: list[str | pl.Expr] = [*_TEST, "bound", "status", pl.col("value").round_sig_figs(6), word]
    deciding = current.filter("deciding").select(*_TEST, pl.col(_READING).name.suffix("_now"))
    return (
        old.join(current, on=same_reading, how="anti", nulls_equal=True)
        .join(deciding.unique(_TEST, keep="last", maintain_order=True), on=_TEST, how="left", nulls_equal=True)
        .sort(FILE_ORDER, maintain_order=True)
    )


def _now_passes(change: _Change) -> bool:
    return change["status"] != Status.PASS and change["status_now"] == Status.PASS


def _example(records: JudgedRecords, change: _Change) -> str:
    characteristic = records.characteristic(change)
    unit = characteristic.unit if characteristic else None
    before = _reading_text(change["text"], change["value"], change["bound"], change["status"], unit)
    after = _reading_text(change["text_now"], change["value_now"], change["bound_now"], change["status_now"], unit)
    label = records.label(change, change["characteristic"], change["location"])
    return f"{change['serial'] or 'lot'} {label} from {before} to {after}"


def _reading_text(
    text: str | None, value: float | None, bound: str | None, status: str | None, unit: str | None
) -> str:
    if status is None:
        return "no reading"
    if value is None:
        return f"{text} ({status})"
    return f"{bound or ''}{quantity(value, unit, 6)} ({status})"
