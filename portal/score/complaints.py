"""How each complaint was answered, and what it cost."""

from __future__ import annotations

import datetime as dt
from typing import Any

import polars as pl

from portal.ledger.state import Complaint
from portal.model import tables
from portal.score.evidence import Evidence

COMPLAINTS: tables.Schema = {
    **dict.fromkeys(("supplier", "number", "subject", "severity", "status", "repeat_of"), pl.String),
    "lots": tables.NAMES,
    **dict.fromkeys(("opened", "response_due", "responded", "closed"), pl.Date),
    "response_days": pl.Int64,
    "days_taken": pl.Int64,  # until the answer, else until the closure or today
    "overdue": pl.Boolean,
    "charged": pl.Boolean,  # it counts in the score and in the costs
    **dict.fromkeys(("steps_met", "steps_due"), pl.Int64),
    **dict.fromkeys(("claimed", "agreed", "recovered"), pl.Float64),
    "currency": pl.String,
}


def complaint_accounts(evidence: Evidence) -> pl.DataFrame:
    return tables.from_rows((_account(c, evidence.as_of) for c in evidence.ledger.complaints), COMPLAINTS)


def is_escape(complaint: Complaint) -> bool:
    return _about(complaint, "burnin:", "field:")


def _about(complaint: Complaint, *kinds: str) -> bool:
    return any(defect.startswith(kinds) for defect in complaint.request.defects)


def _account(complaint: Complaint, as_of: dt.date) -> dict[str, Any]:
    request, responded = complaint.request, complaint.responded
    charged = complaint.outcome == "upheld" or (complaint.outcome is None and _about(complaint, "fail:", "missing:"))
    steps = _steps(complaint, as_of) if charged else []
    return {
        "supplier": complaint.supplier,
        "number": complaint.number,
        "subject": request.subject,
        "severity": request.severity,
        "status": complaint.status,
        "repeat_of": request.repeat_of,
        "lots": list(complaint.lots),
        "opened": complaint.opened,
        "response_due": complaint.response_due,
        "responded": responded,
        "closed": complaint.closed,
        "response_days": max((responded - complaint.opened).days, 0) if responded else None,
        "days_taken": max(((responded or complaint.closed or as_of) - complaint.opened).days, 0),
        "overdue": bool(complaint.overdue(as_of)),
        "charged": charged,
        "steps_met": sum(steps),
        "steps_due": len(steps),
        "claimed": complaint.cost_claimed,
        "agreed": complaint.cost_agreed,
        "recovered": complaint.cost_recovered,
        "currency": complaint.currency,
    }


def _steps(complaint: Complaint, as_of: dt.date) -> list[bool]:
    """Whether each step that is done or overdue was on time. A repeat is a fix that failed."""
    until = complaint.closed or as_of
    owed = (
        (complaint.contained or complaint.responded, complaint.containment_due),
        (complaint.responded, complaint.response_due),
    )
    steps = [done is not None and done <= due for done, due in owed if done or until > due]
    return [*steps, False] if complaint.request.repeat_of else steps
