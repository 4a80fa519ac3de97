"""Failures that were recorded in the ledger, and that an edit of a spec or record has since removed."""

from __future__ import annotations

import datetime as dt
import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.ledger.concessions import is_between
from portal.ledger.entries import FailedReading, LotChange, LotSnapshot, VerdictLog
from portal.ledger.snapshots import lot_snapshots
from portal.ledger.state import Ledger
from portal.material.inputs import MaterialInputs
from portal.model.config.spec import Spec
from portal.model.reasons import ReasonCode
from portal.model.rows import AttemptRow, CheckRow, LotKey, OfUnit, only_lots, rows_by_lot
from portal.model.statuses import Per, Status
from portal.model.tables import LOT

Check = tuple[str | None, str]  # serial and characteristic


@dataclass(frozen=True)
class Change:
    """One edit that removed failures from the evidence of one or more lots."""

    id: str
    what: str
    """A clause, such as "records/acme/L7.csv was overwritten or deleted"."""
    of_spec: bool
    file: str | None


@dataclass(frozen=True)
class Freed:
    """A recorded failure that a Change has removed."""

    reading: FailedReading | None
    """None for a sampling plan that had failed."""
    change: Change


class FailingCheck(OfUnit):
    """The columns of CHECKS that the ledger stores as a FailedReading."""

    characteristic: str
    location: str | None
    source: str
    tested_at: dt.datetime | None
    text: str | None
    stated_unit: str | None
    value: float | None
    bound: str | None
    word: str | None
    min: float | None
    max: float | None
    critical: bool
    file: str | None
    sheet: str | None
    row: int | None
    column: str | None


def last_records(ledger: Ledger) -> dict[LotKey, LotChange]:
    logs = (entry for entry in ledger.entries if isinstance(entry, VerdictLog))
    return {(change.supplier, change.now.lot): change for log in logs for change in log.lots}


def failing_checks(checks: pl.DataFrame) -> pl.DataFrame:
    """Without sampled pieces that have no serial: for those, the sampling plan decides."""
    of_a_unit_or_lot = col("serial").is_not_null() | (col("per") == Per.LOT) | col("critical")
    return checks.filter("shipped", of_a_unit_or_lot, status=Status.FAIL)


def failed_reading(check: FailingCheck) -> FailedReading:
    return FailedReading.model_validate({name: value for name, value in check.items() if name not in LOT})


def freed_failures(inputs: MaterialInputs) -> dict[LotKey, list[Freed]]:
    """Recorded failures that are gone, although no later test and no move to superseded/ cleared them."""
    records = {key: last for key, last in last_records(inputs.ledger).items() if last.failures or last.sample_failed}
    if not records:
        return {}
    lots = only_lots(inputs.lots, records)
    now = lot_snapshots(lots, inputs.workspace.specs)
    failing = rows_by_lot(failing_checks(only_lots(inputs.checks, records)), CheckRow)
    gone: dict[LotKey, list[FailedReading]] = {}
    for key, snapshot in now.items():
        still_failing = {(check["serial"], check["characteristic"]) for check in failing[key]}
        readings = [each for each in records[key].failures if (each.serial, each.characteristic) not in still_failing]
        if readings or (records[key].sample_failed and ReasonCode.SAMPLE_FAILED not in snapshot.reasons):
            gone[key] = readings
    attempts = rows_by_lot(only_lots(inputs.attempts, gone), AttemptRow)
    found = {}
    for key, readings in gone.items():
        spec = inputs.workspace.specs.get((now[key].part or "", now[key].revision or ""))
        found[key] = list(_freed_in_lot(key, records[key], now[key], spec, readings, attempts[key]))
    return found


def _freed_in_lot(
    key: LotKey,
    record: LotChange,
    now: LotSnapshot,
    spec: Spec | None,
    readings: Sequence[FailedReading],
    attempts: Sequence[AttemptRow],
) -> Iterator[Freed]:
    by_check: dict[Check, list[AttemptRow]] = defaultdict(list)
    for attempt in attempts:
        by_check[attempt["serial"], attempt["characteristic"]].append(attempt)
        if attempt["serial"] is not None:  # a test of the whole lot may name the piece that it was made on
            by_check[None, attempt["characteristic"]].append(attempt)
    for reading in readings:
        tests = by_check[reading.serial, reading.characteristic]
        same = [test for test in tests if _is_the_reading(test, reading)]
        if spec is None or reading.characteristic not in spec.characteristics:
            yield Freed(reading, _spec_change(now))
        elif not same:
            yield Freed(reading, _record_change(key, reading.file))
        elif not _was_cleared(reading, same, tests):
            still_fails = any(test["status"] == Status.FAIL and test["max"] == reading.max for test in same)
            yield Freed(reading, _record_change(key, reading.file) if still_fails else _spec_change(now))
    if record.sample_failed and ReasonCode.SAMPLE_FAILED not in now.reasons:
        was_freed_before = ReasonCode.SAMPLE_FAILED not in record.now.reasons
        has_failed_test = any(test["status"] == Status.FAIL for test in attempts)
        if now.spec_digest != record.now.spec_digest:
            yield Freed(None, _spec_change(now))
        elif was_freed_before or not has_failed_test:
            yield Freed(None, _record_change(key, None))


def _is_the_reading(attempt: AttemptRow, reading: FailedReading) -> bool:
    """It may be in another file today, be written differently, or be in another unit."""
    if (attempt["source"], attempt["location"]) != (reading.source, reading.location):
        return False
    if attempt["text"] == reading.text:
        return True
    return attempt["value"] is not None and reading.value is not None and math.isclose(attempt["value"], reading.value)


def _was_cleared(reading: FailedReading, same: Sequence[AttemptRow], tests: Sequence[AttemptRow]) -> bool:
    """It was moved to superseded/, or replaced by later tests that pass even the limits of that time."""
    if all(test["superseded"] for test in same):
        return True
    if any(test["deciding"] for test in same):
        return False
    place = (reading.source, reading.location)
    later = [test for test in tests if test["deciding"] and (test["source"], test["location"]) == place]
    return bool(later) and all(test["status"] == Status.PASS and _within(test["value"], reading) for test in later)


def _within(value: float | None, reading: FailedReading) -> bool:
    return value is None or is_between(value, reading.min, reading.max)


def _spec_change(now: LotSnapshot) -> Change:
    what = f"the spec of {now.part} revision {now.revision}, or the way that it is applied, has changed"
    return Change(_change_id(now.part, now.revision, now.spec_digest), what, of_spec=True, file=None)


def _record_change(key: LotKey, file: str | None) -> Change:
    if file is None:
        return Change(_change_id(*key), "the evidence of its sample has changed", of_spec=False, file=None)
    return Change(_change_id(file), f"{file} was overwritten or deleted, or is not read", of_spec=False, file=file)


def _change_id(*identity: str | None) -> str:
    return "V-" + hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
