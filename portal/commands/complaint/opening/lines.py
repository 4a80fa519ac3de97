"""The lines and findings of a new complaint, with all their text redacted for the supplier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from portal.commands.lookup import limited_to
from portal.ledger.entries import FrozenFinding, HotPlate, Line
from portal.ledger.marks import chargeable_checks, marks
from portal.model import tables
from portal.model.complaints import LineStatus, Mark
from portal.model.config.spec import Spec
from portal.model.failures import is_leak
from portal.model.findings import Owner
from portal.model.rows import CheckRow, FindingRow, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.text.numbers import quantity
from portal.redact.redactor import Kind, Redactor

_NOT_TRACED = "These plates run hot. The buyer's analysis has not traced the heat to the plates themselves."


class _Check(CheckRow):
    stated_unit: str | None
    file: str | None
    sheet: str | None
    row: int | None
    column: str | None


def reading_lines(
    redactor: Redactor, specs: Mapping[str, Spec], characteristics: Sequence[str], serials: Sequence[str]
) -> list[Line]:
    """The checks that count against the supplier. `specs` has the lots. An empty list sets no limit."""
    assessment = redactor.assessment
    checks = assessment.checks.filter(pl.col("lot").is_in(list(specs)), supplier=redactor.supplier)
    checks = limited_to(checks, characteristic=characteristics, serial=serials)
    chargeable = chargeable_checks(assessment.ledger, assessment.lots, checks)
    marked = marks(assessment.ledger, assessment.lots, assessment.checks)
    concessions = marked.filter(supplier=redactor.supplier, mark=Mark.CONCEDED)
    conceded = set(concessions.select("lot", "serial", "characteristic").iter_rows())
    lines = []
    for check in rows_of(chargeable.sort("status", "lot", "serial", "characteristic"), _Check):
        # A row of the buyer's re-tests may be of another supplier's plate.
        if redactor.optional(check["serial"]) == check["serial"]:
            is_conceded = (check["lot"], check["serial"], check["characteristic"]) in conceded
            lines.append(_reading_line(check, specs[check["lot"]], redactor, conceded=is_conceded))
    return lines


def _reading_line(check: _Check, spec: Spec, redactor: Redactor, *, conceded: bool) -> Line:
    characteristic = spec.characteristics[check["characteristic"]]
    place = [check["file"], check["sheet"], check["column"]]
    # The place of a buyer's re-test stays exact. It is internal, and `Ledger.for_supplier` removes it.
    if check["source"] != RecordSource.BUYER:
        place = [redactor.optional(part) for part in place]
    file, sheet, column = place
    return Line(
        lot=check["lot"],
        serial=check["serial"],
        characteristic=check["characteristic"],
        label=spec.label(check["characteristic"]),
        location=redactor.optional(check["location"]),
        status=LineStatus(check["status"]),
        critical=characteristic.critical,
        conceded=conceded,
        measured=_measured(check, characteristic.unit, redactor),
        required=characteristic.requirement(check["location"]),
        clause=redactor.optional(characteristic.clause),
        value=None if check["bound"] else check["value"],
        unit=characteristic.unit,
        written=redactor.optional(_as_written(check)),
        source=check["source"],
        file=file,
        sheet=sheet,
        row=check["row"],
        column=column,
    )


def _measured(check: _Check, unit: str | None, redactor: Redactor) -> str:
    if check["status"] == Status.INCOMPLETE:
        return redactor.text(check["detail"] or check["why"] or "")
    if check["value"] is None or not unit:
        return redactor.text(check["word"] or check["text"] or "")
    number = quantity(check["value"], unit, apart_from=(check["min"], check["max"]))
    return f"{check['bound'] or ''} {number}".strip()


def _as_written(check: _Check) -> str | None:
    """The cell's text, with the unit from its header if the cell has none."""
    text = check["text"]
    if text and check["stated_unit"] and check["stated_unit"] not in text:
        return f"{text} {check['stated_unit']}"
    return text


def seen_lines(redactor: Redactor, lot: str, serials: Sequence[str], defect: str) -> list[Line]:
    """For a defect that has no reading."""
    name = " ".join(redactor.text(defect).split())
    return [
        _line_with_no_reading(lot, serial, LineStatus.SEEN, name, "seen on inspection") for serial in serials or (None,)
    ]


def field_failure_lines(redactor: Redactor, lot: str, serials: Sequence[str]) -> list[Line]:
    assessment = redactor.assessment
    failures = assessment.complaints.field_failures.filter("charged", supplier=redactor.supplier, lot=lot)
    failures = limited_to(failures, serial=serials).sort("found", "serial")
    lines = []
    for serial, failure, found in failures.select("serial", "failure", "found").iter_rows():
        if found is None or found <= assessment.as_of:
            when = f"failed in service on {found or 'a day not stated'}"
            line = _line_with_no_reading(lot, serial, LineStatus.FIELD, redactor.text(failure or "failure"), when)
            lines.append(line.model_copy(update={"found": found, "critical": is_leak(failure)}))
    return lines


def _line_with_no_reading(lot: str, serial: str | None, status: LineStatus, defect: str, measured: str) -> Line:
    return Line(
        lot=lot,
        serial=serial,
        status=status,
        characteristic=defect.casefold(),
        label=defect,
        measured=measured,
        required="none",
    )


def frozen_finding(redactor: Redactor, lots: Sequence[str], finding: FindingRow) -> FrozenFinding:
    # The summary of another owner's finding names the buyer's hosts and other suppliers' lots.
    summary = _NOT_TRACED
    ruled_out: tuple[str, ...] = ()
    if finding["owner"] == Owner.SUPPLIER:
        summary = redactor.text(finding["summary"])
        ruled_out = tuple(map(redactor.text, finding["ruled_out"] or ()))
    return FrozenFinding(
        id=finding["id"],
        cause=finding["cause"],
        owner=finding["owner"],
        run=redactor.optional(finding["run"]),
        summary=summary,
        effect_mk_per_w=finding["effect_mk_per_w"],
        effect_low_mk_per_w=finding["effect_low_mk_per_w"],
        effect_high_mk_per_w=finding["effect_high_mk_per_w"],
        effect_k=finding["effect_k"],
        ruled_out=ruled_out,
        plates=_hot_plates(redactor, lots, finding),
    )


def _hot_plates(redactor: Redactor, lots: Sequence[str], finding: FindingRow) -> tuple[HotPlate, ...]:
    concerned = tables.from_rows(finding["gpus"] or (), tables.FINDING_GPU).rename({"measured_in": "run"})
    gpus = (
        redactor.assessment.gpus.filter(pl.col("plate_lot").is_in(lots), supplier=redactor.supplier)
        .join(concerned, on=["run", "host", "slot", "gpu"], how="semi", nulls_equal=True)
        .sort("r_mk_per_w", "r_step_mk_per_w", "plate_serial", descending=[True, True, False], nulls_last=True)
        .rename({"plate_lot": "lot", "plate_serial": "serial"})
    )
    plates = []
    for row in gpus.select(list(HotPlate.model_fields)).iter_rows(named=True):
        plate = HotPlate(**row)
        plates.append(plate.model_copy(update={"host": plate.host and redactor.pseudonym(Kind.HOST, plate.host)}))
    return tuple(plates)
