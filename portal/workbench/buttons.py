"""Where the button of each action leads."""

from __future__ import annotations

from flask import url_for

from portal.model.actions import ActionKind
from portal.model.file_kinds import FileKind
from portal.model.rows import ActionRow, whole_rows_of
from portal.workbench.forms import digest
from portal.workbench.state import snapshot

_REMOUNTS = {ActionKind.PULL: "Record the swaps", ActionKind.RESEAT: "Record the reseats"}
_FILES = {
    ActionKind.MEASURE: ("File a burn-in log", FileKind.BURNIN),
    ActionKind.SEND_EVIDENCE: ("File their records", FileKind.RECORDS),
    ActionKind.REPLACE: ("File the receipt", FileKind.RECEIPTS),
}


def button_for(action: ActionRow) -> tuple[str, str]:
    """The button's text and URL."""
    kind = ActionKind(action["kind"])
    supplier = action["supplier"]
    if kind in _REMOUNTS:
        return _REMOUNTS[kind], url_for("remounts.typed", key=action_key(action))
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
        return kind.capitalize(), url_for("disposition.of_action", key=action_key(action))
    if supplier and action["serials"]:
        return "Type the re-tests", url_for("dock.scan", todo=action_key(action))
    if action["finding"]:
        return "File a burn-in log", url_for("intake.drop", kind=FileKind.BURNIN)
    return "File the filter log", url_for("intake.drop", kind=FileKind.LOOP)


def action_key(action: ActionRow) -> str:
    """A short key for URLs, as an action may name more serials than a URL can hold."""
    # These two leave out the message, which counts the plates: a form must stay valid while a colleague does some.
    if action["kind"] == ActionKind.PULL:
        return digest([action["kind"], action["supplier"], action["lots"], action["why"]])
    if action["kind"] == ActionKind.RESEAT:
        return digest([action["kind"], action["finding"]])
    return digest([action["kind"], action["supplier"], action["lots"], action["message"]])


def find_action(key: str | None) -> ActionRow | None:
    """None once the action has been done."""
    if not key:
        return None
    return snapshot().cached("actions", _actions_by_key).get(key)


def _actions_by_key() -> dict[str, ActionRow]:
    return {action_key(action): action for action in whole_rows_of(snapshot().assessment.actions, ActionRow)}
