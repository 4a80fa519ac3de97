"""The buyer's real names of hosts and runs behind the pseudonyms in its complaints."""

from __future__ import annotations

from portal.assessment import Assessment
from portal.ledger.complaint import Complaint
from portal.ledger.store import reading
from portal.redact.redactor import Redactor


def real_names(assessment: Assessment) -> dict[str, dict[str, str]]:
    """By complaint, and then by pseudonym. A name that no file of the workspace has any more is left out."""
    workspace = assessment.workspace
    complaints = assessment.ledger.complaints
    if not complaints or workspace.root is None:
        return {}
    with reading(workspace.root) as store:
        secret = store.secret() if store else b""
    frames = (assessment.gpus, workspace.inventory, workspace.field_failures)
    hosts = {host for frame in frames for host in frame["host"].drop_nulls().unique()}
    runs = set(assessment.gpus["run"].drop_nulls().unique())
    by_supplier = {}
    for supplier in {complaint.supplier for complaint in complaints}:
        redactor = Redactor(assessment, supplier, secret)
        by_supplier[supplier] = {redactor.pseudonym("host", host): host for host in sorted(hosts)}
        by_supplier[supplier] |= {redactor.text(run): run for run in sorted(runs) if redactor.text(run) != run}
    return {complaint.number: _named_in(complaint, by_supplier[complaint.supplier]) for complaint in complaints}


def _named_in(complaint: Complaint, names: dict[str, str]) -> dict[str, str]:
    request = complaint.request
    used = {plate.host for finding in request.findings for plate in finding.plates}
    used |= {finding.run for finding in request.findings}
    words = " ".join((*request.statements, request.description or ""))
    return {pseudonym: name for pseudonym, name in names.items() if pseudonym in used or pseudonym in words}
