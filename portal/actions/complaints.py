"""Complaints to open and to follow up, and disputes that wait for an answer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import polars as pl
from polars import col

from portal.complaints.results import Case
from portal.ledger.marks import latest_disputes
from portal.ledger.state import Ledger
from portal.ledger.wording import describe
from portal.material.stock import LotStock, Stock
from portal.model.actions import Action, ActionKind, lot_names
from portal.model.complaints import LineStatus, NextStep, Party
from portal.model.decisions import DecisionAction
from portal.model.failures import FailureOwner
from portal.model.findings import Owner
from portal.model.material import MaterialReason
from portal.model.rows import FindingRow, OfUnit, rows_by_lot, rows_of
from portal.model.statuses import Verdict
from portal.model.text.numbers import counted, listed
from portal.model.text.shell import command, repeated_option

_OWED = {
    NextStep.CONTAIN: "contains the defect of",
    NextStep.ANSWER: "answers",
    NextStep.PAY: "pays the claim of",
}
# The supplier, lot, serial and characteristic that a complaint names. A failure in service has no characteristic.
Named = tuple[str, str | None, str | None, str | None]


def to_open(stock: Stock, field_failures: pl.DataFrame, ledger: Ledger) -> Iterator[Action]:
    """Faults that no complaint names yet. A withdrawn complaint counts too: somebody chose not to pursue it."""
    named = set(_named_in_complaints(ledger))
    named_tests = {(supplier, lot, characteristic) for supplier, lot, _, characteristic in named}
    charged = rows_by_lot(field_failures.filter("charged"), OfUnit)
    for key, lot in stock.lots.items():
        if None in key or lot.case.lot["verdict"] is None:
            continue
        failed = []
        for serial, name in _rejected_for(lot):
            # A failed test of the whole lot is covered by any complaint about that characteristic of the lot.
            is_named = (*key, serial, name) in named if serial else (*key, name) in named_tests
            if not is_named:
                failed.append(serial)
        in_service = [row["serial"] for row in charged[key] if (*key, row["serial"], None) not in named]
        faults = []
        if None in failed:
            faults.append("the failed test of the lot")
        if serials := set(filter(None, failed)):
            faults.append(counted(len(serials), "failed unit"))
        if in_service:
            faults.append(counted(len(in_service), "failure in service", "failures in service"))
        if faults:
            yield Action(
                ActionKind.COMPLAIN,
                f"Open a complaint about {listed(faults)}.",
                supplier=key[0],
                lots=(key[1],),
                serials=tuple(sorted(set(filter(None, (*failed, *in_service))))),
                command=command("complaint", "open", *key),
            )


def _named_in_complaints(ledger: Ledger) -> Iterator[Named]:
    for complaint in ledger.complaints:
        for line in complaint.request.lines:
            if line.status == LineStatus.FAIL:
                yield complaint.supplier, line.lot, line.serial, line.characteristic
            elif line.status == LineStatus.FIELD:
                yield complaint.supplier, line.lot, line.serial, None


def _rejected_for(lot: LotStock) -> Iterator[tuple[str | None, str | None]]:
    """Failures within the spec's accept number are replaced with no complaint."""
    if lot.case.lot["factory_verdict"] == Verdict.REJECT:
        for block in lot.case.blocks:
            if (
                block.reason in (MaterialReason.FAILED, MaterialReason.LOT_FAILED, MaterialReason.SAMPLE_FAILED)
                and not block.conceded_by
            ):
                yield block.serial, block.characteristic


def to_open_for_findings(
    findings: pl.DataFrame, ledger: Ledger, struck: Mapping[tuple[str, str], str]
) -> Iterator[Action]:
    settled = set(struck)
    for complaint in ledger.complaints:
        settled |= {(complaint.supplier, finding.id) for finding in complaint.request.findings}
    for decision in ledger.decisions:
        if decision.action == DecisionAction.CONCESSION and decision.finding:
            settled.add((decision.supplier, decision.finding))
    for finding in rows_of(findings.filter("current", owner=Owner.SUPPLIER), FindingRow):
        for supplier in dict.fromkeys(lot["supplier"] for lot in finding["lots"] if lot["supplier"]):
            if (supplier, finding["id"]) not in settled:
                yield Action(
                    ActionKind.COMPLAIN,
                    f"Open a complaint about burn-in finding {finding['id']}. {finding['next_action']}",
                    supplier=supplier,
                    lots=tuple(lot["lot"] for lot in finding["lots"] if lot["supplier"] == supplier),
                    serials=tuple(plate["serial"] for plate in finding["plates"] if plate["supplier"] == supplier),
                    command=command("complaint", "open", supplier, "--finding", finding["id"]),
                    finding=finding["id"],
                )


def follow_ups(cases: Sequence[Case]) -> Iterator[Action]:
    for case in cases:
        if case.step is None or not case.is_pending:
            continue
        shared = f"The buyer reviews what was sent for {case.number}."
        if case.step in _OWED:
            shared = f"The supplier {_OWED[case.step]} {case.number}, due on {case.due}."
        yield Action(
            ActionKind.FOLLOW_UP,
            f"{case.number}: {case.message}",
            Party.BUYER if case.needs_buyer else Party.SUPPLIER,
            case.supplier,
            case.complaint.lots,
            tuple(serial for _, serial in case.complaint.request.units),
            due=case.due,
            late=case.late,
            command=case.commands[0],
            finding=next((finding.id for finding in case.complaint.request.findings), None),
            complaint=case.number,
            shared_message=shared,
            shared_who=case.move,
        )


def open_disputes(ledger: Ledger) -> Iterator[Action]:
    for dispute in latest_disputes(ledger):
        if dispute.action == DecisionAction.DISPUTE:
            lots = lot_names(dispute.lot)
            yield Action(
                ActionKind.DECIDE,
                f"{describe(dispute)} Answer {dispute.number}: strike or uphold what it names.",
                supplier=dispute.supplier,
                lots=lots,
                serials=dispute.serials,
                command=command("decide", dispute.supplier, *lots),
                finding=dispute.finding,
                shared_message=f"Answer the supplier's dispute {dispute.number}.",
                needs_ruling=True,
            )


def failures_of_unknown_cause(field_failures: pl.DataFrame) -> Iterator[Action]:
    pending = field_failures.filter(col("mark").is_null(), owner=FailureOwner.PENDING)
    for (supplier, lot), rows in rows_by_lot(pending, OfUnit).items():
        failures = counted(len(rows), "failure in service", "failures in service")
        upholding = ("--action", "uphold", "--in-service", "--why", "REASON")
        serials = sorted({row["serial"] for row in rows if row["serial"]})
        naming = repeated_option("--serial", serials)
        yield Action(
            ActionKind.INSPECT,
            f"Find the cause of {failures}, and write it in the ticket. Until then nobody is charged.",
            supplier=supplier,
            lots=lot_names(lot),
            serials=tuple(serials),
            command=command("decide", supplier, lot, *naming, *upholding) if supplier and lot else None,
            needs_ruling=True,
        )
