"""The rows of the dispute form that a supplier is given."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from portal.assessment import Assessment
from portal.complaints.disputes import late_deliveries
from portal.ledger.marks import chargeable_checks
from portal.ledger.strikes import struck_findings
from portal.model import tables
from portal.model.findings import Owner
from portal.model.forms import DISPUTE_ROWS, DisputeItem
from portal.model.rows import CheckRow, FindingRow, lot_key, rows_of
from portal.model.statuses import Status, Verdict
from portal.model.tables import LOT, UNIT
from portal.model.text.numbers import counted
from portal.verdict.wording import describe_check


@dataclass(frozen=True)
class _Item:
    """A row of DISPUTE_ROWS."""

    supplier: str
    lot: str | None
    item: DisputeItem
    what: str
    serial: str | None = None
    characteristic: str | None = None
    finding: str | None = None
    order: str | None = None
    day: dt.date | None = None


class _Check(CheckRow):
    part: str
    revision: str


def disputable(cut: Assessment) -> pl.DataFrame:
    """DISPUTE_ROWS: all that counts against the supplier today, lot by lot. `cut` has only this supplier's rows."""
    items = (*_verdicts(cut), *_readings(cut), *_findings(cut), *_failures(cut), *_deliveries(cut))
    return tables.from_rows(map(vars, items), DISPUTE_ROWS).sort("lot", nulls_last=True, maintain_order=True)


def _verdicts(cut: Assessment) -> Iterator[_Item]:
    lots = cut.lots.filter(pl.col("verdict") != Verdict.ACCEPT)
    for supplier, lot, verdict in lots.select(*LOT, "verdict").iter_rows():
        yield _Item(supplier, lot, DisputeItem.VERDICT, f"The verdict: {verdict}")


def _readings(cut: Assessment) -> Iterator[_Item]:
    checks = chargeable_checks(cut.ledger, cut.lots, cut.checks).join(cut.lots.select(*LOT, "part", "revision"), on=LOT)
    for check in rows_of(checks.sort(*LOT, "serial", "characteristic"), _Check):
        what = f"Not judged: {check['detail']}"
        if check["status"] == Status.FAIL:
            spec = cut.workspace.specs[check["part"], check["revision"]]
            what = f"Fails: {describe_check(check, spec)}"
        yield _Item(*lot_key(check), DisputeItem.READING, what, check["serial"], check["characteristic"])


def _findings(cut: Assessment) -> Iterator[_Item]:
    struck = struck_findings(cut.ledger)
    for finding in rows_of(cut.findings.filter("current", owner=Owner.SUPPLIER), FindingRow):
        first = finding["lots"][0]
        if (first["supplier"], finding["id"]) not in struck:
            lot = first["lot"] if len(finding["lots"]) == 1 else None
            yield _Item(first["supplier"], lot, DisputeItem.FINDING, finding["summary"], finding=finding["id"])


def _failures(cut: Assessment) -> Iterator[_Item]:
    failures = cut.complaints.field_failures.filter("charged").drop_nulls("lot").sort("found", "serial")
    for supplier, lot, serial, failure, found in failures.select(*UNIT, "failure", "found").iter_rows():
        what = f"Failed in service: {failure or 'no cause given'}"
        yield _Item(supplier, lot, DisputeItem.FAILURE, what, serial, day=found)


def _deliveries(cut: Assessment) -> Iterator[_Item]:
    late = late_deliveries(cut.complaints.deliveries, cut.as_of, cut.workspace.settings.scoring.grace_days)
    rows = late.filter(~pl.col("excused")).select(*LOT, "po", "quantity", "received", "promised", "days_late", "day")
    for supplier, lot, order, quantity, received, promised, days_late, day in rows.iter_rows():
        units = counted(quantity, "unit") if quantity else "The order"
        delay = f"{counted(days_late, 'day')} late: promised for {promised}"
        if received:
            yield _Item(supplier, lot, DisputeItem.DELIVERY, f"{units} came {delay}", order=order, day=day)
        else:  # its lot has no page and no records yet, so only its order names it
            yield _Item(supplier, None, DisputeItem.DELIVERY, f"{units} not delivered, {delay}", order=order, day=day)
