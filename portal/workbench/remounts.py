"""A form for the swaps or reseats of one action, for users who have no new inventory file."""

from __future__ import annotations

from functools import partial

from flask import Blueprint, redirect, url_for
from werkzeug.wrappers import Response

from portal.commands.files.filing import FileChange, free_name
from portal.commands.files.remounts import Slot, remount_rows
from portal.commands.files.typed import workbook_of
from portal.commands.lookup import invalid
from portal.model.actions import ActionKind
from portal.model.config.dialect import Dialect
from portal.model.file_kinds import FileKind
from portal.model.rows import ActionPlace
from portal.workbench.buttons import find_action
from portal.workbench.changes import with_preview
from portal.workbench.forms import digest, form
from portal.workbench.state import server_state, snapshot

blueprint = Blueprint("remounts", __name__)


@blueprint.route("/work/remount/<key>", methods=["GET", "POST"])
def typed(key: str) -> str | Response:
    action = find_action(key)
    if action is None:
        return redirect(url_for("pages.done", done=form().submission_key), 303)
    places = {f"plate:{digest(place)}": place for place in action["places"] if place["host"] and place["slot"]}
    is_swap = action["kind"] == ActionKind.PULL
    title = "Plates that were swapped" if is_swap else "Plates that were reseated"
    context = {"action": action, "places": places, "is_swap": is_swap, "now": f"{server_state().now():%Y-%m-%dT%H:%M}"}
    return with_preview("remount", title, partial(_change, places, is_swap), url_for("pages.done"), **context)


def _change(places: dict[str, ActionPlace], is_swap: bool) -> FileChange:
    sent = form()
    assessment = snapshot().assessment
    plates: dict[Slot, str | None] = {}
    for field, place in places.items():
        entered = sent.text(field)
        if entered and place["host"] and place["slot"]:
            plates[place["host"], place["slot"]] = entered if is_swap else None
    if not plates:
        invalid("Scan the new plate of each slot that is done." if is_swap else "Tick each slot that is done.")
    when = sent.date_time("when").replace(tzinfo=server_state().now().tzinfo)
    rows = remount_rows(assessment, plates, when, sent.text("tim_lot"))
    content = workbook_of(rows, assessment.workspace.settings.files.get("inventory", Dialect()), server_state().today())
    return FileChange(made={free_name(server_state().root, FileKind.INVENTORY, f"typed-{when.date()}.xlsx"): content})
