"""The Flask application: its guards, blueprints and error pages."""

from __future__ import annotations

from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from portal.ledger.codes import REQUEST_INVALID
from portal.model.problems import Refused
from portal.read.limits import FILE_BYTES
from portal.workbench import complaints, deliveries, disposition, dock, intake, pages, quarter, remounts, setup
from portal.workbench.guards import Guard
from portal.workbench.layout import offer_to_templates, page
from portal.workbench.state import ServerState, server_state

MAX_TYPED_BYTES = 16_000_000
MAX_REQUEST_BYTES = FILE_BYTES.maximum + 1_000_000
MAX_FIELDS = 200_000  # a tick for each plate of a large lot

_EXPLANATIONS = {
    404: "There is no such page. It may have gone with a change of the files.",
    405: "This address takes no such request.",
    413: f"That is more than {FILE_BYTES.maximum // 10**6} MB at once. Send fewer files, or copy a log into burnin/.",
    500: "The portal has a fault here. The window in which `portal serve` runs has the details.",
}


def create_app(state: ServerState, guard: Guard) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, MAX_FORM_MEMORY_SIZE=MAX_TYPED_BYTES, MAX_FORM_PARTS=MAX_FIELDS
    )
    app.extensions["state"] = state
    guard.protect(app)
    offer_to_templates()
    for module in (pages, intake, deliveries, remounts, disposition, dock, complaints, quarter, setup):
        app.register_blueprint(module.blueprint)
    app.register_error_handler(Refused, _refused)
    app.register_error_handler(HTTPException, _failed)
    app.teardown_request(_clear_progress)
    return app


def _refused(refusal: Refused) -> Response:
    return Response(page("refused", "This cannot be shown", refusal.problems), 422, mimetype="text/html")


def _failed(error: HTTPException) -> Response:
    status = error.code or 500
    problem = REQUEST_INVALID(_EXPLANATIONS.get(status, "The request cannot be understood."))
    return Response(page("refused", error.name, [problem]), status, mimetype="text/html")


def _clear_progress(_: BaseException | None) -> None:
    server_state().clear_progress()
