"""The one way in which a form changes anything: once, and only on the evidence that it was shown with."""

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
from portal.workbench.desk import Done, desk, snapshot
from portal.workbench.forms import digest, form
from portal.workspace.disk.outputs import write_failure

Show = Callable[[Sequence[Problem]], str]
"""Makes a form's page, with these errors and with what was typed."""

_CHANGED = REQUEST_INVALID(
    "Nothing was recorded: the files or the ledger have changed since this page was shown. It now shows how things "
    "stand, with what you typed. Check it, and send it again."
)


def submit(act: Callable[[], Done], show: Show) -> Response:
    """`act` raises Refused only if it has changed nothing."""
    sent = form()
    desk().report("Recording")
    with desk().writing:
        done = desk().done.get(sent.identity)
        if done is None:
            if sent.text("evidence") != snapshot(renew=True).version:
                return Response(show([_CHANGED]), 409, mimetype="text/html")
            try:
                done = desk().done[sent.identity] = act()
            except Refused as refusal:
                return Response(show(refusal.problems), 422, mimetype="text/html")
            except OSError as error:
                return Response(show([write_failure(error.filename or "", error)]), 422, mimetype="text/html")
    desk().uploads.discard(sent.upload_keys())
    joint = "&" if "?" in done.next else "?"
    return redirect(done.next + joint + urlencode({"done": sent.identity}), 303)


def require_seen(what: object) -> None:
    """A form with a preview records only what that preview showed."""
    if form().text("seen") != digest(what):
        invalid("Nothing was recorded yet, as the form was changed after its preview. Check the new one, and confirm.")


def assessment_with_ledger() -> Assessment:
    """An assessment goes on without a ledger that it cannot read. What adds to the ledger must not."""
    assessment = snapshot().assessment
    if assessment.ledger.is_refused:
        read_ledger(desk().root)
    return assessment


def change_files(change: FileChange) -> str:
    """Says what was done. Verdicts are recorded before and after, so that no failure is freed unnoticed."""
    _record_verdicts()
    apply_change(desk().root, change)
    snapshot(renew=True)
    _record_verdicts()
    said = [f"Moved {name} to {new_name}." for name, new_name in change.moves.items()]
    if change.texts:
        said.insert(0, f"Saved {listed(list(change.texts))}.")
    if filed := [*change.new, *change.made]:
        said.insert(0, f"Filed {listed(filed, 2)}.")
    return " ".join(said) or "Nothing was changed."


def _record_verdicts() -> None:
    if isinstance(result := snapshot().result, Assessment):
        record_verdicts(result)
