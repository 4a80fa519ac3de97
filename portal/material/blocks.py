"""The blocks of each lot. A block is one thing that keeps units in quarantine until a decision lifts it."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl
from polars import col

from portal.ledger.entries import Decision, FailedReading
from portal.ledger.marks import marks, reading_of, result_text
from portal.ledger.strikes import struck_findings
from portal.material.changes import Change, Freed, freed_failures
from portal.material.inputs import MaterialInputs
from portal.model import tables
from portal.model.complaints import Mark
from portal.model.config.spec import Spec
from portal.model.decisions import DecisionAction
from portal.model.evidence import Doubt
from portal.model.failures import FailureOwner
from portal.model.material import MaterialReason
from portal.model.reasons import ReasonCode
from portal.model.rows import CheckRow, LotKey, LotRow, OfUnit, ReasonRow, lot_key, rows_by_lot, rows_of
from portal.model.statuses import Per, Status, Verdict, WhyIncomplete
from portal.verdict.reasons import UNCLEAR_CHECKS

BlockKey = tuple[str, str | None, str]
# By a check's serial, characteristic and status: the number of the decision behind each of its marks.
MarksByCheck = Mapping[tuple[str | None, str, str], Mapping[str, str]]

_FAILURES = (MaterialReason.FAILED, MaterialReason.LOT_FAILED, MaterialReason.STRUCK, MaterialReason.VERDICT_CHANGED)
# These reasons for a verdict are taken from the checks, one by one, because a concession covers single checks.
_FROM_CHECKS = (
    ReasonCode.CRITICAL_FAILURE,
    ReasonCode.UNITS_FAILED,
    ReasonCode.UNITS_INCOMPLETE,
    ReasonCode.LOT_TEST_FAILED,
    ReasonCode.LOT_TEST_INCOMPLETE,
)
_OF_ONE_READING = (Doubt.NO_READING, Doubt.ORDER_UNKNOWN)
_NO_RECORD = (ReasonCode.NO_RECORDS, ReasonCode.RECORDS_MISSING, ReasonCode.NO_RECEIPT)


class FieldFailure(OfUnit):
    """A row of FIELD_FAILURES, with what was decided about it."""

    found: dt.date | None
    failure: str | None
    owner: str
    charged: bool


@dataclass(frozen=True)
class Block:
    reason: MaterialReason
    code: str
    """The code of the verdict's reason behind it, or empty if there is none."""
    serial: str | None = None
    """None: all units of the lot, or with `unrecorded_only` all that have no record."""
    subject: str = ""
    """What it is about. A release lifts only the blocks that existed at the time, and recognises them by this."""
    unrecorded_only: bool = False
    characteristic: str | None = None
    missing: tuple[str, ...] | None = None
    """The characteristics that a certificate must cover to lift it. None if no certificate can."""
    conceded_by: str | None = None
    finding: str | None = None
    change: Change | None = None
    found: dt.date | None = None
    failure: str | None = None
    """The day of a failure in service, and what its ticket calls it."""

    @property
    def key(self) -> BlockKey:
        """A reading that was struck and released stays released if its file is then overwritten."""
        reason = MaterialReason.FAILED if self.reason in _FAILURES else self.reason
        return reason.value, self.serial, self.subject

    @property
    def releasable(self) -> bool:
        return self.reason not in (MaterialReason.FAILED, MaterialReason.LOT_FAILED, MaterialReason.FIRST_ARTICLE)


def blocks_by_lot(inputs: MaterialInputs) -> dict[LotKey, list[Block]]:
    open_checks = inputs.checks.filter("shipped", col("status") != Status.PASS)
    checks = rows_by_lot(open_checks, CheckRow)
    reasons = rows_by_lot(inputs.reasons, ReasonRow)
    failures = rows_by_lot(inputs.field_failures.drop_nulls("serial"), FieldFailure)
    freed = freed_failures(inputs)
    marks_by_lot = _marks_by_lot(inputs, open_checks)
    earlier_marks = _marks_by_lot(inputs, _with_freed(open_checks, freed)) if freed else marks_by_lot
    struck = struck_findings(inputs.ledger)
    approved = _approved(inputs.ledger.decisions)
    found = {}
    for lot in rows_of(inputs.lots, LotRow):
        key = lot_key(lot)
        spec = inputs.workspace.specs.get((lot["part"], lot["revision"]))
        blocks = [*_check_blocks(checks[key], marks_by_lot[key]), *field_failure_blocks(failures[key])]
        for reason in reasons[key]:
            if (lot["supplier"], reason["finding"]) not in struck:
                blocks += _reason_blocks(reason, spec, checks[key], marks_by_lot[key])
        blocks += [_freed_block(each, earlier_marks[key]) for each in freed.get(key, ())]
        # Loose files have no ledger, so nobody could approve them.
        needs_approval = spec and spec.first_article and inputs.workspace.root
        if needs_approval and (lot["supplier"], lot["part"], lot["revision"]) not in approved:
            blocks.append(Block(MaterialReason.FIRST_ARTICLE, ""))
        if inputs.ledger.is_refused:  # any unit may have been returned or scrapped
            blocks.append(Block(MaterialReason.LEDGER_UNREAD, ""))
        found[key] = blocks
    return found


def _approved(decisions: Sequence[Decision]) -> set[tuple[str, str | None, str | None]]:
    """The supplier, part and revision of each first article."""
    return {
        (decision.supplier, decision.basis.part, decision.basis.revision)
        for decision in decisions
        if decision.action == DecisionAction.APPROVE and decision.basis
    }


def _marks_by_lot(inputs: MaterialInputs, checks: pl.DataFrame) -> dict[LotKey, MarksByCheck]:
    found: dict[LotKey, dict[tuple[str | None, str, str], dict[str, str]]] = defaultdict(dict)
    marked = marks(inputs.ledger, inputs.lots, checks)
    columns = (*tables.UNIT, "characteristic", "status", "mark", "decision")
    for supplier, lot, serial, characteristic, status, mark, decision in marked.select(columns).iter_rows():
        found[supplier, lot].setdefault((serial, characteristic, status), {})[mark] = decision
    return defaultdict(dict, found)


def _with_freed(checks: pl.DataFrame, freed: Mapping[LotKey, Sequence[Freed]]) -> pl.DataFrame:
    """Adds the checks that failed before the change. A concession that covered one of them still covers it."""
    rows = [
        _as_check(each.reading) | {"supplier": supplier, "lot": lot}
        for (supplier, lot), of_lot in freed.items()
        for each in of_lot
        if each.reading
    ]
    return pl.concat([checks, tables.from_rows(rows, tables.CHECKS)])


def _as_check(reading: FailedReading) -> dict[str, object]:
    return dict.fromkeys(tables.CHECKS) | reading.model_dump() | {"status": Status.FAIL, "shipped": True}


def _result(check: CheckRow) -> str:
    _, characteristic, result = reading_of(check)
    return f"{characteristic}={result}"


def _check_blocks(checks: Sequence[CheckRow], marks_by_check: MarksByCheck) -> Iterator[Block]:
    for check in checks:
        serial = check["serial"]
        name = check["characteristic"]
        marks = marks_by_check.get((serial, name, check["status"]), {})
        if serial is None and check["per"] == Per.SAMPLE and not (check["critical"] and check["status"] == Status.FAIL):
            continue  # the plan decides
        if check["why"] in UNCLEAR_CHECKS:
            block = Block(MaterialReason.UNCLEAR, ReasonCode.EVIDENCE_UNCLEAR, serial, f"{name}={check['why']}")
        elif check["status"] == Status.INCOMPLETE:
            code = ReasonCode.UNITS_INCOMPLETE if serial else ReasonCode.LOT_TEST_INCOMPLETE
            missing = (name,) if check["why"] == WhyIncomplete.MISSING and not check["failed_once"] else None
            block = Block(MaterialReason.INCOMPLETE, code, serial, f"{name}={check['why']}", missing=missing)
        elif serial is None:
            block = Block(MaterialReason.LOT_FAILED, ReasonCode.LOT_TEST_FAILED, None, _result(check))
        else:
            code = ReasonCode.CRITICAL_FAILURE if check["critical"] else ReasonCode.UNITS_FAILED
            block = Block(MaterialReason.FAILED, code, serial, _result(check))
        if check["status"] == Status.FAIL and Mark.STRUCK in marks:
            block = replace(block, reason=MaterialReason.STRUCK)
        yield replace(block, characteristic=name, conceded_by=marks.get(Mark.CONCEDED))


def _reason_blocks(
    reason: ReasonRow, spec: Spec | None, checks: Sequence[CheckRow], marks_by_check: MarksByCheck
) -> list[Block]:
    code = reason["code"]
    if code in _FROM_CHECKS or (reason["verdict"] == Verdict.ACCEPT and not reason["serials"]):
        return []
    wanted = spec.characteristics if spec else {}
    block = Block(MaterialReason.LOT_HELD, code, subject=reason["subject"] or code)
    if code in _NO_RECORD:
        per_unit = tuple(name for name, characteristic in wanted.items() if characteristic.per == Per.UNIT)
        return [Block(MaterialReason.NO_RECORD, code, unrecorded_only=True, missing=per_unit)]
    if code == ReasonCode.SAMPLE_SHORT:  # the subject of a sample's reason is its characteristic
        block = replace(block, reason=MaterialReason.INCOMPLETE, characteristic=block.subject, missing=(block.subject,))
    elif code == ReasonCode.SAMPLE_FAILED:
        conceded_by = _sample_concession(block.subject, checks, marks_by_check)
        block = replace(
            block, reason=MaterialReason.SAMPLE_FAILED, characteristic=block.subject, conceded_by=conceded_by
        )
    elif code == ReasonCode.EVIDENCE_UNCLEAR:
        block = replace(block, reason=MaterialReason.UNCLEAR)
    elif reason["finding"]:
        block = replace(block, reason=MaterialReason.FINDING, finding=reason["finding"])
    serials: Sequence[str | None] = reason["serials"]
    if reason["whole_lot"] or not serials:
        serials = [None]
    conceded = {}
    if reason["doubt"] in _OF_ONE_READING:
        conceded = _unclear_concessions(checks, marks_by_check)
    return [replace(block, serial=serial, conceded_by=block.conceded_by or conceded.get(serial)) for serial in serials]


def _unclear_concessions(checks: Sequence[CheckRow], marks_by_check: MarksByCheck) -> dict[str | None, str | None]:
    """By serial. Each unclear check also has its own block, so a concession frees no more than that check."""
    found: dict[str | None, str | None] = {}
    for check in checks:
        marks = marks_by_check.get((check["serial"], check["characteristic"], check["status"]), {})
        if check["why"] in UNCLEAR_CHECKS and Mark.CONCEDED in marks:
            found[check["serial"]] = marks[Mark.CONCEDED]
    return found


def _sample_concession(name: str, checks: Sequence[CheckRow], marks_by_check: MarksByCheck) -> str | None:
    """A concession on failed pieces with no serial covers the whole lot. One on named pieces covers only those."""
    failed = [check["serial"] for check in checks if (check["characteristic"], check["status"]) == (name, Status.FAIL)]
    if None not in failed:
        return None
    return marks_by_check.get((None, name, Status.FAIL), {}).get(Mark.CONCEDED)


def _freed_block(freed: Freed, marks_by_check: MarksByCheck) -> Block:
    reading = freed.reading
    if reading is None:
        return Block(MaterialReason.VERDICT_CHANGED, "", subject="sample", change=freed.change)
    conceded_by = marks_by_check.get((reading.serial, reading.characteristic, Status.FAIL), {}).get(Mark.CONCEDED)
    return Block(
        MaterialReason.VERDICT_CHANGED,
        "",
        reading.serial,
        f"{reading.characteristic}={result_text(reading.word, reading.bound, reading.value)}",
        characteristic=reading.characteristic,
        conceded_by=conceded_by,
        change=freed.change,
    )


def field_failure_blocks(failures: Sequence[FieldFailure]) -> Iterator[Block]:
    """A plate that failed may not be built again, whoever is at fault, unless no fault was found in it."""
    for failure in failures:
        if failure["owner"] != FailureOwner.NONE or failure["charged"]:
            found = failure["found"]
            yield Block(
                MaterialReason.FIELD_FAILURE, "", failure["serial"], str(found), found=found, failure=failure["failure"]
            )
