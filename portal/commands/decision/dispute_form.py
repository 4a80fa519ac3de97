"""Records the disputes in a form that a supplier has filled in."""

from __future__ import annotations

import datetime as dt
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from portal.assessment import Assessment
from portal.commands.attachments import read_attachment
from portal.commands.decision.decisions import Proposal, checked_decision, decide
from portal.commands.lookup import find_supplier, invalid
from portal.complaints.codes import DISPUTE_ROW_SKIPPED
from portal.ledger.codes import FORM_REFUSED
from portal.ledger.entries import Decision
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile
from portal.model.decisions import DecisionAction
from portal.model.forms import DISPUTE_REASON, DisputeItem
from portal.model.problems import Problem, Refused
from portal.model.rows import rows_of
from portal.model.text.name_keys import header_key
from portal.read.cells.times import parse_times
from portal.read.known_columns import Column, read_table

_COLUMNS = (
    *(Column(name, "id") for name in ("supplier", "lot", "serial", "characteristic", "finding", "order")),
    Column("item", "text"),
    Column("day", "text"),  # read row by row, so that one unclear day does not refuse the file
    Column("reason", "text", (DISPUTE_REASON,)),
)


class _FilledRow(TypedDict):
    supplier: str | None
    lot: str | None
    serial: str | None
    characteristic: str | None
    finding: str | None
    order: str | None
    item: str | None
    typed_day: str | None
    day: dt.date | None
    reason: str
    sheet: str | None
    row: int


def record_dispute_form(assessment: Assessment, path: Path, asked: Proposal) -> tuple[list[Decision], list[Problem]]:
    """A dispute for each row that gives a reason and is not recorded yet. A bad row only gets a warning.

    Raises Refused where no row is left to record.
    """
    if asked != Proposal(DecisionAction.DISPUTE, asked.supplier, asked.lot, by=asked.by, note=asked.note):
        invalid("The form says what is disputed and why. With --form give only the supplier, --by and --note.")
    asked = replace(asked, supplier=find_supplier(assessment, asked.supplier))
    rows, unreadable = _filled_rows(assessment, path, asked.supplier)
    rows = [row for row in rows if asked.lot in (None, row["lot"])]
    history = assessment.ledger.decision_history
    recorded = {_identity(decision) for decision in history if decision.action == DecisionAction.DISPUTE}
    proposals = []
    skipped = []
    for row in rows:
        try:
            if cell_problem := unreadable.get((row["sheet"], row["row"])):
                raise Refused(cell_problem)
            proposal = _proposal(assessment, row, asked)
            identity = _identity(checked_decision(assessment, proposal))
        except Refused as refusal:
            message = f"This row was not recorded. {refusal.problems[0].message}"
            skipped.append(DISPUTE_ROW_SKIPPED(message, file=str(path), sheet=row["sheet"], row=row["row"]))
            continue
        if identity not in recorded:
            recorded.add(identity)
            proposals.append(proposal)
    if proposals:
        return decide(assessment, *proposals), skipped
    if skipped:
        raise Refused(*(FORM_REFUSED(each.message, file=each.file, sheet=each.sheet, row=each.row) for each in skipped))
    cause = "Every dispute in this form is recorded already" if rows else f"No row has `{DISPUTE_REASON}` filled in"
    raise Refused(FORM_REFUSED(f"{cause}. Check that this is the file that was sent back.", file=str(path)))


def _filled_rows(
    assessment: Assessment, path: Path, supplier: str
) -> tuple[list[_FilledRow], dict[tuple[str | None, int | None], Problem]]:
    """The rows with a reason, and by sheet and row each cell that cannot be read."""
    read_attachment(path)
    profile = assessment.workspace.profiles.get(supplier, Profile())
    dialect = Dialect(encoding=profile.encoding)
    rows, problems = read_table(path, str(path), _COLUMNS, dialect)
    errors = {(problem.sheet, problem.row): problem for problem in problems if problem.is_error}
    if whole_file := [problem for problem in errors.values() if problem.row is None]:
        raise Refused(*whole_file)
    rows = rows.with_columns(typed_day="day", day=parse_times(rows["day"], profile.date_order, "UTC")["day"])
    filled = [row for row in rows_of(rows, _FilledRow) if row["reason"] or (row["sheet"], row["row"]) in errors]
    return filled, errors


def _proposal(assessment: Assessment, row: _FilledRow, asked: Proposal) -> Proposal:
    if row["supplier"] and find_supplier(assessment, row["supplier"]) != asked.supplier:
        invalid(f"This dispute is from {row['supplier']}, not {asked.supplier}. Check the supplier or the file.")
    if row["typed_day"] and not row["day"]:
        invalid(f"The day {row['typed_day']!r} is unclear. Write it like 2026-10-31.")
    item = header_key(row["item"] or "")
    proposal = replace(
        asked,
        lot=None if row["finding"] else row["lot"],
        why=row["reason"],
        serials=(row["serial"],) if row["serial"] else (),
        characteristics=(row["characteristic"],) if row["characteristic"] else (),
        finding=row["finding"],
    )
    if item == header_key(DisputeItem.FAILURE):
        return replace(proposal, in_service=True, found=row["day"])
    # In a row that the supplier added, a day with no serial or characteristic is that of a delivery.
    has_only_a_day = row["day"] and not (item or row["serial"] or row["characteristic"])
    if item != header_key(DisputeItem.DELIVERY) and not has_only_a_day:
        return proposal
    if not row["day"]:
        invalid("The day of the delivery is missing.")
    return replace(proposal, delivery=row["day"], order=row["order"])


def _identity(decision: Decision) -> tuple[object, ...]:
    about = (decision.finding or decision.lot, decision.serials, decision.characteristics)
    return decision.supplier, *about, decision.failures, decision.deliveries, decision.why
