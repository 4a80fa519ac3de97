"""Gathers what a complaint's page shows: from the assessment, and from the files and names that the ledger keeps."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import polars as pl

from portal.assessment import Assessment
from portal.commands.attachments import frozen_contents
from portal.commands.complaint.hosts import real_names
from portal.complaints.cases import balance_of, payment_due
from portal.complaints.debit_notes import debit_note
from portal.ledger.complaint import Complaint
from portal.ledger.outdated import evidence_changes
from portal.ledger.snapshots import lot_snapshots
from portal.ledger.wording import history
from portal.model.tables import GENEALOGY
from portal.model.text.numbers import listed
from portal.render.complaint.page import ComplaintView, Today, chart_by_slot
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.links import Known, known_names
from portal.render.kit.names import Names


def complaint_view(complaint: Complaint, root: Path | None, masthead: Masthead) -> ComplaintView:
    request = complaint.request
    files = [file for file in request.files if file.kind == "photo"]
    photos = {file.name: content for file, content in frozen_contents(root, files).items()} if root and files else {}
    lots = f"lot {listed(complaint.lots, 3)}" if complaint.lots else None
    footer = " · ".join(filter(None, (complaint.number, request.supplier_name, lots)))
    return ComplaintView(
        page=Page(masthead, Names.complaint(complaint.number), f"{complaint.number}: {request.subject}", footer),
        complaint=complaint,
        balance=balance_of(complaint),
        payment_due=payment_due(complaint),
        debit_note=debit_note(complaint),
        history=history(complaint),
        charts={finding.id: chart for finding in request.findings if (chart := chart_by_slot(finding))},
        photos=photos,
    )


def complaint_views(assessment: Assessment, masthead: Masthead | None = None) -> dict[str, ComplaintView]:
    """By number. For a supplier's masthead, pass an assessment that has been cut down to it."""
    workspace = assessment.workspace
    masthead = masthead or Masthead.of(workspace)
    names = Names.of(assessment)
    now = lot_snapshots(assessment.lots, workspace.specs)
    real = real_names(assessment) if masthead.internal else {}
    views = {}
    for case in assessment.complaints.cases:
        complaint = case.complaint
        supplier = complaint.supplier
        today = Today(
            case=case,
            drift=tuple(problem.message for problem in evidence_changes(complaint, now) if masthead.internal),
            supplier_page=names.supplier(supplier) if supplier in assessment.suppliers["supplier"] else "",
            lot_pages={lot: names.lot(supplier, lot) for lot in complaint.lots if names.has_lot(supplier, lot)},
            real_names=real.get(complaint.number, {}),
            traceable=_traceable(assessment, complaint) if masthead.internal else {},
        )
        views[complaint.number] = replace(complaint_view(complaint, workspace.root, masthead), today=today)
    return views


def _traceable(assessment: Assessment, complaint: Complaint) -> Known:
    units = assessment.units.filter(pl.col("lot").is_in(complaint.lots), supplier=complaint.supplier)
    names = (name for column in units.select("lot", "serial", *GENEALOGY) for name in column.unique())
    return known_names(names, complaints=[complaint.request.repeat_of])
