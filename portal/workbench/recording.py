"""Every form records through `submit`, which ignores a second submission and refuses an outdated page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from urllib.parse import urlencode

from flask import redirect
from werkzeug.wrappers import Response

from portal.assessment import Assessment
from portal.commands.files.filing import FileChange, apply_change
from portal.commands.lookup import invalid
from portal.commands.verdicts import record_verdicts
from portal.ledger.codes import REQUEST_INVALID
from portal.ledger.state import read_ledger
from portal.model.problems import Problem, Refused
from portal.model.text.numbers import listed
from portal.workbench.forms import digest, form
from portal.workbench.state import FormResult, server_state, snapshot
from portal.workspace.disk.outputs import write_failure

Show = Callable[[Sequence[Problem]], str]
"""Makes a form's page, with these errors and with what was typed."""

_CHANGED = REQUEST_INVALID(
    "Nothing was recorded: the files or the ledger have changed since this page was shown. It now shows how things "
    "stand, with what you typed. Check it, and send it again."
)


def submit(act: Callable[[], FormResult], show: Show) -> Response:
    """`act` raises Refused only if it has changed nothing."""
    sent = form()
    server_state().report_progress("Recording")
    with server_state().write_lock:
        result = server_state().form_results.get(sent.submission_key)
        if result is None:
            if sent.text("evidence") != snapshot(refresh=True).version:
                return Response(show([_CHANGED]), 409, mimetype="text/html")
            try:
                result = act()
            except Refused as refusal:
                return Response(show(refusal.problems), 422, mimetype="text/html")
            except OSError as error:
                return Response(show([write_failure(error.filename or "", error)]), 422, mimetype="text/html")
            server_state().form_results[sent.submission_key] = result
    server_state().uploads.discard(sent.upload_keys())
    separator = "&" if "?" in result.next_url else "?"
    return redirect(result.next_url + separator + urlencode({"done": sent.submission_key}), 303)


def require_previewed(what: object) -> None:
    """A form with a preview records only what that preview showed."""
    if form().text("seen") != digest(what):
        invalid("Nothing was recorded yet, as the form was changed after its preview. Check the new one, and confirm.")


def assessment_with_ledger() -> Assessment:
    """Raises Refused if the ledger cannot be read. An assessment tolerates that, but a form that records cannot."""
    assessment = snapshot().assessment
    if assessment.ledger.is_refused:
        read_ledger(server_state().root)
    return assessment


def change_files(change: FileChange) -> str:
    """Returns a message for the user. Verdicts are recorded before and after, so that no failure is freed unnoticed."""
    _record_verdicts()
    apply_change(server_state().root, change)
    snapshot(refresh=True)
    _record_verdicts()
    sentences = [f"Moved {name} to {new_name}." for name, new_name in change.moves.items()]
    if change.texts:
        sentences.insert(0, f"Saved {listed(list(change.texts))}.")
    if filed := [*change.new, *change.made]:
        sentences.insert(0, f"Filed {listed(filed, 2)}.")
    return " ".join(sentences) or "Nothing was changed."


def _record_verdicts() -> None:
    if isinstance(result := snapshot().result, Assessment):
        record_verdicts(result)
