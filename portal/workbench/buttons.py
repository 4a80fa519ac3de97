"""Where the button of each action leads."""

from __future__ import annotations

from flask import url_for

from portal.model.actions import ActionKind
from portal.model.file_kinds import FileKind
from portal.model.rows import ActionRow, whole_rows_of
from portal.workbench.desk import snapshot
from portal.workbench.forms import digest

_REMOUNTS = {ActionKind.PULL: "Record the swaps", ActionKind.RESEAT: "Record the reseats"}
_FILES = {
    ActionKind.MEASURE: ("File a burn-in log", FileKind.BURNIN),
    ActionKind.SEND_EVIDENCE: ("File their records", FileKind.RECORDS),
    ActionKind.REPLACE: ("File the receipt", FileKind.RECEIPTS),
}


def button_for(action: ActionRow) -> tuple[str, str]:
    """Its text and its address."""
    kind = ActionKind(action["kind"])
    supplier = action["supplier"]
    if kind in _REMOUNTS:
        return _REMOUNTS[kind], url_for("remounts.typed", key=key_of(action))
    if kind in _FILES:
        text, files = _FILES[kind]
        return text, url_for("intake.drop", kind=files, supplier=supplier)
    if kind is ActionKind.FIX_FILE and action["file"]:
        return "Settle", url_for("intake.review", path=action["file"])
    if kind is ActionKind.FIX_FILE:
        return "Settle", url_for("intake.drop")
    if kind is ActionKind.FOLLOW_UP:
        return "Work on it", url_for("complaints.work", number=action["complaint"])
    if kind is ActionKind.COMPLAIN:
        lot = None if action["finding"] else action["lot"]
        return "Draft it", url_for("complaints.draft", supplier=supplier, lot=lot, finding=action["finding"])
    if action["needs_ruling"]:
        return "Answer", url_for("quarter.overview", _anchor="queue")
    if kind in (ActionKind.DECIDE, ActionKind.APPROVE):
        return kind.capitalize(), url_for("disposition.of_action", key=key_of(action))
    if supplier and action["serials"]:
        return "Type the re-tests", url_for("dock.scan", todo=key_of(action))
    if action["finding"]:
        return "File a burn-in log", url_for("intake.drop", kind=FileKind.BURNIN)
    return "File the filter log", url_for("intake.drop", kind=FileKind.LOOP)


def key_of(action: ActionRow) -> str:
    """An action may name more serials than an address can hold."""
    # A form that is half filled in must outlast a colleague's work on some of the same slots.
    if action["kind"] == ActionKind.PULL:
        return digest([action["kind"], action["supplier"], action["lots"], action["why"]])
    if action["kind"] == ActionKind.RESEAT:
        return digest([action["kind"], action["finding"]])
    return digest([action["kind"], action["supplier"], action["lots"], action["message"]])


def action_with(key: str | None) -> ActionRow | None:
    """None once it has been done."""
    if not key:
        return None
    return snapshot().once("actions", _actions_by_key).get(key)


def _actions_by_key() -> dict[str, ActionRow]:
    return {key_of(action): action for action in whole_rows_of(snapshot().assessment.actions, ActionRow)}
