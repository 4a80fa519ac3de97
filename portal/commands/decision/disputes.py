"""What a dispute, a strike or an upholding is about: readings, a finding, failures in service, or deliveries."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass

import polars as pl

from portal.assessment import Assessment
from portal.commands.lookup import find_finding, invalid, lots_of_finding, named_by, open_checks
from portal.complaints.disputes import late_deliveries
from portal.ledger.entries import Decision, NamedDelivery, NamedFailure
from portal.ledger.marks import reading_of
from portal.model.decisions import DecisionAction
from portal.model.findings import Owner
from portal.model.rows import CheckRow, rows_of
from portal.model.text.numbers import listed


@dataclass(frozen=True)
class Disputed:
    """The options that name a delivery or a failure in service."""

    delivery: dt.date | None = None
    """The day that it came. For an order that is still open, the day that it was promised for."""
    order: str | None = None
    in_service: bool = False
    found: dt.date | None = None


def with_disputed_items(assessment: Assessment, draft: Decision, named: Disputed) -> Decision:
    """The draft with each thing that it is about, so that it is recognised even in other files. Raises Refused."""
    in_service = named.in_service or named.found is not None
    about_readings = bool(draft.characteristics or (draft.serials and not in_service))
    if sum((bool(draft.finding), named.delivery is not None, in_service, about_readings)) > 1:
        invalid("Decide on readings, a finding, failures in service and a delivery one at a time.")
    if named.order and not named.delivery:
        invalid("--order picks one of a day's deliveries. Give the day with --delivery.")
    if draft.finding:
        return _finding(assessment, draft, draft.finding)
    if named.delivery:
        return _deliveries(assessment, draft, named.delivery, named.order)
    if not draft.lot:
        invalid("Name the lot, a --finding or a --delivery.")
    if in_service:
        return _failures(assessment, draft, named.found)
    if about_readings:
        return _readings(assessment, draft)
    # With nothing named, it is the verdict that is disputed. That can be upheld, but never struck.
    if draft.action == DecisionAction.STRIKE:
        invalid("Name what to strike: --serial, --characteristic, --finding, --in-service or --delivery.")
    return draft


def _finding(assessment: Assessment, draft: Decision, name: str) -> Decision:
    finding = find_finding(assessment, draft.supplier, name)
    lots = lots_of_finding(finding, draft.supplier)
    if finding["owner"] != Owner.SUPPLIER or (draft.lot and draft.lot not in lots):
        invalid(f"Finding {finding['id']} does not count against {draft.supplier} {draft.lot or ''}".strip() + ".")
    only = lots[0] if len(lots) == 1 else None
    return draft.model_copy(update={"finding": finding["id"], "lot": only})


def _readings(assessment: Assessment, draft: Decision) -> Decision:
    """If a named serial has no failed or missing reading, its failure in service is meant."""
    checks = open_checks(assessment, draft)
    checks = pl.concat([checks, _earlier_rejections(assessment, draft, checks)], how="diagonal")
    checks = checks.sort("serial", "characteristic")
    others = sorted(set(draft.serials) - set(checks["serial"]))
    failed = _failures_of(assessment, draft).filter(pl.col("serial").is_in(others))
    if draft.characteristics:
        failed = failed.clear()
    without_fault = sorted(set(others) - set(failed["serial"]))
    if without_fault or (checks.is_empty() and failed.is_empty()):
        what = f"{listed(draft.characteristics) or 'anything'} on {listed(without_fault) or f'lot {draft.lot}'}"
        invalid(f"No reading of {what} counts against {draft.supplier}.")
    changes = {
        "readings": tuple(map(reading_of, rows_of(checks, CheckRow))),
        "serials": tuple(checks["serial"].drop_nulls().unique(maintain_order=True)),
        "characteristics": tuple(checks["characteristic"].unique(maintain_order=True)),
        "failures": _named_failures(failed),
    }
    return draft.model_copy(update=changes)


def _earlier_rejections(assessment: Assessment, draft: Decision, today: pl.DataFrame) -> pl.DataFrame:
    """A delivered defect still counts against the supplier after the unit passes, so it can still be struck."""
    defects = named_by(draft, assessment.scores.rows.defects)
    earlier = defects.join(today, on=["serial", "characteristic"], how="anti", nulls_equal=True)
    return earlier.select("serial", "characteristic", word="text")


def _failures(assessment: Assessment, draft: Decision, day: dt.date | None) -> Decision:
    failed = _failures_of(assessment, draft)
    if draft.serials:
        failed = failed.filter(pl.col("serial").is_in(draft.serials))
    if day:
        failed = failed.filter(found=day)
    without_fault = sorted(set(draft.serials) - set(failed["serial"]))
    if without_fault or failed.is_empty():
        when = f" on {day}" if day else ""
        invalid(f"No failure in service of {listed(without_fault) or f'lot {draft.lot}'} is reported{when}.")
    return draft.model_copy(update={"serials": (), "failures": _named_failures(failed)})


def _failures_of(assessment: Assessment, draft: Decision) -> pl.DataFrame:
    return assessment.complaints.field_failures.filter(supplier=draft.supplier, lot=draft.lot)


def _named_failures(rows: pl.DataFrame) -> tuple[NamedFailure, ...]:
    distinct = rows.select(*NamedFailure.model_fields).unique().sort("serial", "found")
    return tuple(NamedFailure(**row) for row in distinct.iter_rows(named=True))


def _deliveries(assessment: Assessment, draft: Decision, day: dt.date, order: str | None) -> Decision:
    late = late_deliveries(assessment.complaints.deliveries, assessment.as_of).filter(supplier=draft.supplier)
    what = draft.supplier
    if draft.lot:
        late = late.filter(lot=draft.lot)
        what += f" lot {draft.lot}"
    if order:
        late = late.filter(po=order)
        what += f" order {order}"
    named = late.filter(day=day).select(*NamedDelivery.model_fields).unique(maintain_order=True)
    if named.is_empty():
        days = [str(other) for other in late["day"].unique().sort(descending=True)]
        hint = f"The days of the late ones are {listed(days, 8)}." if days else "None was late."
        invalid(f"There is no late delivery of {what} on {day}. {hint}")
    lots = set(named["lot"])
    deliveries = tuple(NamedDelivery(**row) for row in named.iter_rows(named=True))
    return draft.model_copy(update={"deliveries": deliveries, "lot": lots.pop() if len(lots) == 1 else None})
