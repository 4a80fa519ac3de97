"""Gathers the evidence for a new complaint, and declines if none of it is the supplier's fault."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from portal.assessment import Assessment
from portal.commands.complaint.opening.lines import field_failure_lines, frozen_finding, reading_lines, seen_lines
from portal.commands.lookup import (
    files_of,
    find_characteristics,
    find_finding,
    find_lot,
    find_serials,
    findings_of,
    invalid,
    lots_of_finding,
    specs_of,
)
from portal.ledger.codes import COMPLAINT_DECLINED
from portal.ledger.defects import MISSING_RECORDS, DefectKind
from portal.ledger.entries import FrozenFinding, HotPlate, Line, LotSnapshot, flagged_plates
from portal.ledger.snapshots import lot_snapshots
from portal.ledger.strikes import struck_findings
from portal.model.complaints import ComplaintSeverity, LineStatus
from portal.model.findings import Owner
from portal.model.problems import Refused
from portal.model.rows import FindingRow
from portal.model.text.numbers import listed
from portal.redact.redactor import Redactor


@dataclass(frozen=True)
class ComplaintOptions:
    """What the engineer adds to the evidence. Without one of the first three, a complaint covers all evidence."""

    characteristics: Sequence[str] = ()
    findings: Sequence[str] = ()
    defect: str | None = None
    """A defect that has no reading, such as "crushed boxes"."""
    serials: Sequence[str] = ()
    quantity: int | None = None
    description: str | None = None
    photos: Sequence[Path] = ()
    rma: str | None = None
    severity: ComplaintSeverity | None = None
    cost: float | None = None
    currency: str | None = None
    add: Sequence[tuple[str, float]] = ()
    """Further lines of the claim, such as ("Freight", 120)."""
    part: str | None = None
    """Of a complaint that names no lot."""
    containment_due: dt.date | None = None
    response_due: dt.date | None = None
    why: str | None = None
    """Why to go ahead although the evidence points elsewhere."""
    note: str | None = None

    @property
    def covers_all(self) -> bool:
        return not (self.characteristics or self.findings or self.defect)


@dataclass(frozen=True)
class Evidence:
    lots: tuple[LotSnapshot, ...]
    lines: tuple[Line, ...]
    findings: tuple[FrozenFinding, ...]
    unrecorded: dict[str, int]
    """By lot, the units received that have no record."""
    unread: tuple[str, ...]
    """The supplier's files for these lots that were refused."""
    overridden: bool
    """The evidence does not point at the supplier, and the engineer gave a reason to complain anyway."""
    concern: str | None = None
    """What is wrong where no lot is named, such as an unannounced change of process."""

    def of(self, status: LineStatus) -> list[Line]:
        return [line for line in self.lines if line.status == status]

    @property
    def hot_plates(self) -> list[HotPlate]:
        return flagged_plates(self.findings)

    @property
    def units(self) -> set[tuple[str, str]]:
        items: list[Line | HotPlate] = [*self.lines, *self.hot_plates]
        return {(item.lot, item.serial) for item in items if item.lot and item.serial}

    @property
    def quantity(self) -> int:
        """How many units are complained of. A reading of the whole lot applies to all its units."""
        lots = Counter(lot for lot, _ in self.units) + Counter(self.unrecorded)
        lots.update(plate.lot for plate in self.hot_plates if plate.lot and not plate.serial)
        whole = {
            line.lot
            for line in self.lines
            if line.serial is None and line.status in (LineStatus.FAIL, LineStatus.INCOMPLETE)
        }
        total = 0
        for snapshot in self.lots:
            named = lots[snapshot.lot]
            if not snapshot.quantity:
                total += named
            elif snapshot.lot in whole:
                total += snapshot.quantity
            else:
                total += min(snapshot.quantity, named)
        return total

    @property
    def defects(self) -> tuple[str, ...]:
        kinds = {
            LineStatus.FAIL: DefectKind.FAIL,
            LineStatus.INCOMPLETE: DefectKind.MISSING,
            LineStatus.FIELD: DefectKind.FIELD,
            LineStatus.SEEN: DefectKind.SEEN,
        }
        tags = [kinds[line.status].tag(line.characteristic) for line in self.lines]
        if self.concern:
            tags.append(DefectKind.SEEN.tag(self.concern.casefold()))
        tags += [DefectKind.BURNIN.tag(finding.cause) for finding in self.findings]
        if self.unrecorded:
            tags.append(MISSING_RECORDS)
        return tuple(dict.fromkeys(tags))


def gather_evidence(
    assessment: Assessment, supplier: str, lot: str | None, options: ComplaintOptions, redactor: Redactor
) -> Evidence:
    """Raises Refused if nothing points at the supplier, and no reason is given to complain anyway."""
    findings = [find_finding(assessment, supplier, name) for name in options.findings]
    if lot is None and not findings:
        return _without_lot(options, redactor)
    if lot is None and options.defect:
        invalid("Name the lot that has the defect, or leave out --finding.")
    lots = [name for finding in findings for name in lots_of_finding(finding, supplier)]
    if lot is not None:
        lots.insert(0, find_lot(assessment, supplier, lot))
    lots = list(dict.fromkeys(lots))
    serials = find_serials(assessment, supplier, lots, options.serials)
    specs = specs_of(assessment, supplier, lots)
    known = lot_snapshots(
        assessment.lots.filter(pl.col("lot").is_in(lots), supplier=supplier), assessment.workspace.specs
    )
    snapshots = tuple(known.get((supplier, name)) or LotSnapshot(lot=name) for name in lots)

    lines = []
    if options.defect:
        lines += seen_lines(redactor, lots[0], serials, options.defect)
    if options.covers_all or options.characteristics:
        characteristics = find_characteristics(specs.values(), options.characteristics)
        lines += reading_lines(redactor, specs, characteristics, serials)
    unrecorded: dict[str, int] = {}
    unread: tuple[str, ...] = ()
    if options.covers_all:
        lines += field_failure_lines(redactor, lots[0], serials)
        findings = _current_findings(assessment, supplier, lots[0], serials)
        unread = _refused_files(redactor, lots)
        if not serials:
            unrecorded = {snapshot.lot: snapshot.missing for snapshot in snapshots if snapshot.missing}

    own = [finding for finding in findings if finding["owner"] == Owner.SUPPLIER]
    others = [finding for finding in findings if finding["owner"] != Owner.SUPPLIER]
    overridden = bool(options.findings and others) or not (lines or own or unrecorded)
    if overridden:
        if not (options.why or "").strip():
            raise _declined(assessment, supplier, lots, others)
        own += others
    frozen = tuple(frozen_finding(redactor, lots, finding) for finding in own)
    return Evidence(snapshots, tuple(lines), frozen, unrecorded, unread, overridden)


def _refused_files(redactor: Redactor, lots: Sequence[str]) -> tuple[str, ...]:
    """The names of the supplier's record files for these lots that could not be read."""
    assessment = redactor.assessment
    with_errors = {problem.file for problem in assessment.errors}
    paths = sorted(files_of(assessment, redactor.supplier, lots) & with_errors)
    return tuple(redactor.text(path.rpartition("/")[2]) for path in paths if path.startswith("records/"))


def _without_lot(options: ComplaintOptions, redactor: Redactor) -> Evidence:
    if not options.defect or options.serials or options.characteristics:
        invalid("Name the lot, or a --finding. For a complaint about no lot, say what is wrong with --defect alone.")
    concern = " ".join(redactor.text(options.defect).split())
    return Evidence(lots=(), lines=(), findings=(), unrecorded={}, unread=(), overridden=False, concern=concern)


def _current_findings(assessment: Assessment, supplier: str, lot: str, serials: Sequence[str]) -> list[FindingRow]:
    """The findings about this lot that were not struck, whoever owns them."""
    struck = struck_findings(assessment.ledger)
    found = []
    for finding in findings_of(assessment, supplier):
        if not finding["current"] or (supplier, finding["id"]) in struck:
            continue
        has_serial = any(plate["serial"] in serials for plate in finding["plates"] or ())
        if lot in lots_of_finding(finding, supplier) and (has_serial or not serials):
            found.append(finding)
    return found


def _declined(assessment: Assessment, supplier: str, lots: Sequence[str], others: Sequence[FindingRow]) -> Refused:
    where = f"{supplier} lot {listed(lots)}"
    uncharged = assessment.complaints.field_failures.filter(~pl.col("charged"), pl.col("lot").is_in(lots))
    if others:
        owners: dict[str, str] = {
            Owner.ASSEMBLY: "assembly",
            Owner.FACILITY: "the facility",
            Owner.GPU: "the GPUs",
            Owner.NONE: "the design, which is no fault",
        }
        unknown = "a cause that may be the buyer's"
        at = listed(sorted({owners.get(finding["owner"], unknown) for finding in others}))
        causes = listed([f"{finding['cause']} {finding['value']}" for finding in others], 3)
        first = others[0]["next_action"] or ""
        message = f"The heat in {where} points at {at} ({causes}), not at the supplier. {first} "
    elif not uncharged.filter(supplier=supplier).is_empty():
        message = (
            f"No failure in service counts against {where}: its ticket does not say that the fault is the supplier's, "
            "or it was struck. If it is the supplier's, uphold it with `portal decide --action uphold --in-service`. "
        )
    else:
        message = f"No defect of {where} matches your options. Name a defect with no reading with --defect. "
    return Refused(COMPLAINT_DECLINED(message + "To complain anyway, give your reason with --why."))
