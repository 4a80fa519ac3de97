"""A form for one delivery, for users who have no ERP export."""

from __future__ import annotations

from flask import Blueprint, url_for
from werkzeug.wrappers import Response

from portal.commands.files.filing import FileChange, free_name, known_suppliers, supplier_id
from portal.commands.files.typed import Cell, workbook_of
from portal.commands.lookup import invalid
from portal.model.config.dialect import Dialect
from portal.model.file_kinds import FileKind
from portal.model.rows import LotRow, rows_of
from portal.workbench.changes import with_preview
from portal.workbench.forms import form
from portal.workbench.state import server_state, snapshot

blueprint = Blueprint("deliveries", __name__)


@blueprint.route("/work/delivery", methods=["GET", "POST"])
def typed() -> str | Response:
    """The form is prefilled with a lot that has records but no receipt yet."""
    assessment = snapshot().assessment
    sent_ahead = rows_of(assessment.lots.filter("sent_ahead").head(1), LotRow)
    return with_preview(
        "delivery",
        "Type a delivery",
        _change,
        url_for(".typed"),
        ahead=sent_ahead[0] if sent_ahead else {},
        spec_files=assessment.workspace.spec_files,
        suppliers=known_suppliers(assessment.workspace),
        today=assessment.as_of,
    )


def _change() -> FileChange:
    sent = form()
    workspace = snapshot().assessment.workspace
    by_file = {name: key for key, name in workspace.spec_files.items()}
    part, revision = by_file[sent.choice("spec", by_file, "Part")]
    row: dict[str, Cell] = {
        "supplier": supplier_id(workspace, sent.required("supplier")),
        "lot": sent.required("lot"),
        "part": part,
        "revision": revision,
        "quantity": sent.count("quantity") or invalid("Fill in “Quantity”."),
        "received": sent.day("received") or invalid("Fill in “Received on”."),
        "promised": sent.day("promised"),
        "po": sent.text("po"),
        "unit_price": sent.number("unit_price", "Price of one"),
        "currency": sent.text("currency"),
    }
    content = workbook_of([row], workspace.settings.files.get("receipts", Dialect()), server_state().today())
    name = free_name(server_state().root, FileKind.RECEIPTS, f"typed-{row['received']}-{row['lot']}.xlsx")
    return FileChange(made={name: content})
