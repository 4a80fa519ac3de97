"""Units that a claim still bills although they no longer count against the supplier."""

from __future__ import annotations

from collections import defaultdict

import polars as pl

from portal.complaints.codes import CLAIM_BILLS_STRUCK
from portal.ledger.complaint import Complaint
from portal.ledger.marks import finding_marks
from portal.ledger.state import Ledger
from portal.ledger.strikes import struck_checks
from portal.model.complaints import ComplaintOutcome, CostKind, LineStatus, Mark
from portal.model.problems import Problem
from portal.model.text.numbers import listed
from portal.model.text.shell import command, repeated_option


def struck_but_billed(complaint: Complaint, ledger: Ledger, field_failures: pl.DataFrame) -> Problem | None:
    """A strike does not change a claim. This warning gives the command that does. `field_failures` has `charged`."""
    if complaint.outcome == ComplaintOutcome.WITHDRAWN:
        return None
    struck = _struck_units(complaint, ledger, field_failures)
    # A lot that went back whole stays billed until all of its faults are struck.
    whole_lots = [line.lot for line in complaint.claim if line.kind is CostKind.WHOLE_LOT]
    lots_with_faults = {lot for (lot, _), is_struck in struck.items() if not is_struck}
    cleared = [lot for lot in whole_lots if lot not in lots_with_faults]
    lines = [line for line in complaint.claim if line.lot not in whole_lots]
    serials = sorted({serial for line in lines for serial in line.serials if struck.get((line.lot, serial))})
    if not cleared and not serials:
        return None
    options = repeated_option("--without", serials)
    for number, line in enumerate(complaint.claim, 1):
        if line.lot in cleared:
            options += ["--drop", str(number)]
    what = listed([*(f"lot {lot}" for lot in cleared), *serials])
    return CLAIM_BILLS_STRUCK(
        f"{complaint.number} bills {what}, which no longer counts against the supplier. "
        f"Change the claim with `{command('complaint', 'amend', complaint.number, *options)}`.",
        supplier=complaint.supplier,
    )


def _struck_units(
    complaint: Complaint, ledger: Ledger, field_failures: pl.DataFrame
) -> dict[tuple[str | None, str | None], bool]:
    """By lot and serial: whether all the faults that the complaint lists for that unit have been struck."""
    supplier = complaint.supplier
    checks = struck_checks(ledger)
    in_service = field_failures.filter(supplier=supplier).group_by("lot", "serial").agg(pl.col("charged").any())
    uncharged = {(lot, serial) for lot, serial, charged in in_service.iter_rows() if not charged}
    faults: dict[tuple[str | None, str | None], list[bool]] = defaultdict(list)
    for line in complaint.request.lines:
        unit = (line.lot, line.serial)
        if line.status == LineStatus.FIELD:
            faults[unit].append(unit in uncharged)
        elif line.status == LineStatus.FAIL:
            faults[unit].append((supplier, *unit, line.characteristic) in checks)
    for finding in complaint.request.findings:
        is_struck = finding_marks(ledger).get((supplier, finding.id)) == Mark.STRUCK
        for plate in finding.plates:
            if plate.flagged:
                faults[plate.lot, plate.serial].append(is_struck)
    return {unit: all(gone) for unit, gone in faults.items()}
