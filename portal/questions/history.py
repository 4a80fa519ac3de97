"""Questions about the history of a lot and its units: shipments, dates, attempts and declared processes."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

import polars as pl

from portal.conform.order import LOCATION
from portal.model.frames import among, is_repeated
from portal.model.questions import (
    PROCESS_CHANGED,
    RETESTED_UNTIL_PASS,
    SERIAL_IN_TWO_LOTS,
    TESTED_AFTER_RECEIPT,
    Question,
)
from portal.model.rows import Origin, rows_of
from portal.model.statuses import Status
from portal.model.tables import IS_CURRENT_FACTORY_RECORD, LOT, ROW, UNIT
from portal.model.text.numbers import counted, listed
from portal.process.changes import process_changes
from portal.process.records import PRODUCT, JudgedRecords

# One retest after rework is routine. A question is asked if a lot has this many, and they are this share of its units.
MIN_RETESTED_UNITS = 4
MIN_RETESTED_SHARE = 0.1

_FIRST_ROW = pl.col(*ROW).first()


class _ShippedBefore(Origin):
    serial: list[str]
    earlier_lot: list[str]


class _TestedLate(Origin):
    serial: list[str | None]
    received: dt.date
    last_test: dt.date
    still_to_come: int


class _Retested(Origin):
    characteristic: str
    serial: list[str]
    """The units with the most failed attempts come first. A test of the whole lot has None."""
    max_failures: int
    failed_repeatedly: int
    units: int | None


def serials_in_two_lots(records: JudgedRecords) -> Iterator[Question]:
    shipped = records.units.filter("shipped", pl.col("lot").is_not_null()).select(*UNIT, *ROW)
    shipped_before = (
        shipped.filter(is_repeated(shipped.select("supplier", "serial")))
        .join(records.lots, on=LOT, nulls_equal=True)
        .sort("lot_order", "serial")
        .with_columns(earlier_lot=pl.col("lot").shift().over(*PRODUCT, "serial"))
        .filter(pl.col("earlier_lot").is_not_null(), ~pl.col("replacement"))
        .group_by(LOT)
        .agg(_FIRST_ROW, "serial", pl.col("earlier_lot").unique(maintain_order=True))
    )
    for lot in rows_of(shipped_before, _ShippedBefore):
        message = (
            f"The records list {counted(len(lot['serial']), 'serial')} ({listed(lot['serial'], 3)}) as shipped both "
            f"in this lot and in lot {listed(lot['earlier_lot'], 3)}, and this lot was not received as a replacement. "
            "Which lot was each shipped in?"
        )
        yield SERIAL_IN_TWO_LOTS(lot, message, lot["serial"])


def tested_after_receipt(records: JudgedRecords) -> Iterator[Question]:
    """Tests dated after a delivery are fine, as long as those units could have come in a later delivery."""
    workspace = records.workspace
    deliveries = (
        workspace.receipts.filter(pl.col("received").is_not_null())
        .group_by(*LOT, "received")
        .agg(pl.col("quantity").sum())
        .sort("received")
        .with_columns(so_far=pl.col("quantity").cum_sum().over(LOT), total=pl.col("quantity").sum().over(LOT))
    )
    recorded = records.units.filter("shipped").group_by(LOT).len("recorded")
    too_many = (pl.col("serial").count() > pl.col("still_to_come")) | (pl.col("still_to_come") == 0)
    tests = workspace.records.filter(IS_CURRENT_FACTORY_RECORD)
    day = pl.col("tested_at").dt.convert_time_zone(workspace.settings.timezone).dt.date()
    last_tests = tests.group_by(LOT).agg(pl.col("tested_at").max()).select(*LOT, last_test=day)
    deliveries = deliveries.join(last_tests, on=LOT).filter(pl.col("last_test") > pl.col("received"))
    tested_late = (
        among(tests, deliveries, LOT)
        .select(*UNIT, *ROW, day=day)
        .join(records.units.filter(~pl.col("shipped")), on=UNIT, how="anti")
        .join(deliveries, on=LOT)
        .filter(pl.col("day") > pl.col("received"))
        .sort("day", *ROW)
        .unique([*UNIT, "received"], keep="last", maintain_order=True)
        .join(recorded, on=LOT, how="left", maintain_order="left")
        .with_columns(still_to_come=pl.max_horizontal("recorded", "total") - pl.col("so_far"))
        .filter(too_many.over(*LOT, "received"))
        .filter(pl.col("received") == pl.col("received").max().over(LOT))
        .group_by(LOT)
        .agg(
            _FIRST_ROW,
            pl.col("serial").sort(),
            pl.col("received", "still_to_come").first(),
            last_test=pl.col("day").max(),
        )
    )
    for lot in rows_of(tested_late, _TestedLate):
        serials = [serial for serial in lot["serial"] if serial]
        tested = "the lot as a whole"
        if serials:
            tested = _units_text(serials)
        delivery = f"the delivery received on {lot['received']}"
        if lot["still_to_come"]:
            delivery += f", when only {lot['still_to_come']:,} more were still to come"
        message = (
            f"Factory tests of {tested} are dated as late as {lot['last_test']}, after {delivery}. "
            "When were they run, and is the station's clock right?"
        )
        yield TESTED_AFTER_RECEIPT(lot, message, serials)


def retested_until_pass(records: JudgedRecords) -> Iterator[Question]:
    """Asks about all retested units if there are many, or else about those that failed more than once."""
    test = [*UNIT, "characteristic", "location"]
    failed_serials = records.attempts.filter(status=Status.FAIL)["serial"].unique()
    attempts = records.attempts.filter(pl.col("serial").is_in(failed_serials.implode(), nulls_equal=True))
    factory = attempts.lazy().filter(IS_CURRENT_FACTORY_RECORD).with_columns(LOCATION)
    failures = factory.filter(status=Status.FAIL).group_by(test).len("failures")
    passed_later = (
        factory.filter("deciding", status=Status.PASS)
        .join(failures, on=test, nulls_equal=True)
        .sort("failures", "serial", "location", descending=[True, False, False])
        .unique([*UNIT, "characteristic"], keep="first", maintain_order=True)
        .group_by(*LOT, "characteristic")
        .agg(
            _FIRST_ROW,
            "serial",
            max_failures=pl.col("failures").max(),
            failed_repeatedly=(pl.col("failures") > 1).sum(),
        )
        .collect()
        .join(records.units.group_by(LOT).len("units"), on=LOT, how="left", nulls_equal=True)
    )
    for retested in rows_of(passed_later, _Retested):
        serials = retested["serial"]
        if len(serials) < max(MIN_RETESTED_UNITS, MIN_RETESTED_SHARE * (retested["units"] or 0)):
            serials = serials[: retested["failed_repeatedly"]]
        if serials:
            yield _retest_question(records, retested, serials)


def _retest_question(records: JudgedRecords, retested: _Retested, serials: list[str]) -> Question:
    name = retested["characteristic"]
    who = "The lot"
    if serials[0]:
        who = _units_text(serials)
    attempts = counted(retested["max_failures"], "failed attempt")
    if len(serials) > 1 and retested["max_failures"] > 1:
        attempts = f"up to {attempts}"
    message = f"{who} passed {records.label(retested, name)} after {attempts}. What was done between the attempts?"
    return RETESTED_UNTIL_PASS(retested, message, serials, characteristic=name)


def changed_processes(records: JudgedRecords) -> Iterator[Question]:
    for change in process_changes(records):
        name = change["characteristic"]
        message = (
            f"This lot declares {records.label(change, name)} “{change['word']}”, where lot {change['lot_before']} "
            f"declared “{change['word_before']}”. Did the process change, and was the change notified and approved?"
        )
        yield PROCESS_CHANGED(change, message, characteristic=name)


def _units_text(serials: list[str]) -> str:
    return f"{counted(len(serials), 'unit')} ({listed(serials, 3)})"
