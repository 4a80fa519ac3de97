"""Setting up: from an empty folder to the first scorecard, and the specs, profiles and settings after that."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from zoneinfo import available_timezones

from flask import Blueprint, url_for
from werkzeug.wrappers import Response

from portal.assessment import Assessment
from portal.commands.files.edits import Edit, changed_texts, edited_texts, text_of
from portal.commands.files.filing import FileChange, free_name, known_suppliers, profile_name, supplier_id
from portal.commands.lookup import invalid, pick
from portal.model.config.spec import Spec
from portal.model.problems import Problem, Refused
from portal.model.text.shell import command
from portal.workbench.changes import with_preview
from portal.workbench.equivalents import value_text
from portal.workbench.forms import Form, form
from portal.workbench.layout import page
from portal.workbench.pages import site_names
from portal.workbench.recording import change_files, submit
from portal.workbench.state import FormResult, server_state, snapshot
from portal.workspace.disk.folders import entries
from portal.workspace.disk.stamps import is_workspace
from portal.workspace.starter import start_workspace, starter_spec

blueprint = Blueprint("setup", __name__)


@blueprint.route("/work/setup", methods=["GET", "POST"])
def overview() -> str | Response:
    if not form().is_sent:
        return _show()
    steps = {"start": _start, "buyer": _save_buyer, "supplier": _save_supplier}
    return submit(steps[form().choice("step", steps)], _show)


def _show(errors: Sequence[Problem] = ()) -> str:
    result = snapshot().result
    assessment = result if isinstance(result, Assessment) else None
    is_started = is_workspace(server_state().root)
    return page(
        "setup",
        "Set up",
        [*errors, *(result.problems if isinstance(result, Refused) and is_started else ())],
        is_started=is_started,
        folder=server_state().root,
        assessment=assessment,
        paths=site_names() if assessment else None,
        suppliers=known_suppliers(assessment.workspace) if assessment else [],
        zones=sorted(available_timezones()),
        toml_files=_toml_files(),
    )


def _start() -> FormResult:
    start_workspace(server_state().root)
    return FormResult("The workspace is started, with a starter spec.", url_for(".overview"), [command("init")])


def _saved(edits: Sequence[Edit]) -> FormResult:
    return FormResult(change_files(FileChange(texts=edited_texts(server_state().root, edits))), url_for(".overview"))


def _save_buyer() -> FormResult:
    edits = [Edit("portal.toml", (key,), form().text(key)) for key in ("buyer", "timezone")]
    return _saved(edits)


def _save_supplier() -> FormResult:
    sent = form()
    name = profile_name(supplier_id(snapshot().assessment.workspace, sent.required("supplier", "Short name")))
    edits = [Edit(name, (key,), sent.text(key)) for key in ("name", "email") if sent.text(key)]
    if sent.text("id"):
        edits.append(Edit(name, ("ids",), sent.text("id"), append=True))
    if not edits:
        invalid("Give the supplier's full name, its address or its vendor number.")
    return _saved(edits)


def _toml_files() -> list[str]:
    """The only files that can be edited as text."""
    root = server_state().root
    folders = [root / "specs", root / "suppliers", root / "burnin", *entries(root / "burnin")]
    paths = [path for folder in folders for path in entries(folder) if path.suffix.lower() == ".toml"]
    return ["portal.toml", *(path.relative_to(root).as_posix() for path in paths)]


@blueprint.route("/work/text", methods=["GET", "POST"])
def text() -> str | Response:
    """A TOML file as it is, for the keys that have no field. With no name, a new spec."""
    root = server_state().root
    sent = form()
    is_new = not sent.text("name")
    name = "" if is_new else pick(sent.required("name"), _toml_files(), "a file of settings")

    def make_change() -> FileChange:
        target = name
        if is_new:
            stem = sent.required("file-name", "File name").removesuffix(".toml")
            target = free_name(root, "specs", f"{stem}.toml")
        return FileChange(texts=changed_texts(root, {target: sent.required("text") + "\n"}))

    present = starter_spec("cold-plate") if is_new else text_of(root, name)
    return with_preview("text", name or "A new spec", make_change, url_for(".overview"), name=name, present=present)


@blueprint.route("/work/spec", methods=["GET", "POST"])
def spec() -> str | Response:
    workspace = snapshot().assessment.workspace
    by_file = {name: workspace.specs[key] for key, name in workspace.spec_files.items()}
    name = pick(form().required("name"), by_file, "a spec that the portal can read")
    written = tomllib.loads(text_of(server_state().root, name))["characteristics"]
    make_change = partial(_spec_change, name, by_file[name], written)
    context = {"name": name, "spec": by_file[name], "written": written, "value_text": value_text}
    return with_preview("spec", name, make_change, url_for(".overview"), **context)


def _spec_change(name: str, present: Spec, written: dict[str, Any]) -> FileChange:
    sent = form()
    edits = [
        Edit(name, (key,), sent.required(key))
        for key in ("part", "revision")
        if sent.text(key) != getattr(present, key)
    ]
    edits.append(Edit(name, ("title",), sent.text("title")))
    if sent.is_ticked("illustrative") != present.illustrative:
        edits.append(Edit(name, ("illustrative",), sent.is_ticked("illustrative") or None))
    for characteristic, keys in written.items():
        if not sent.is_ticked("keep", characteristic):
            edits.append(Edit(name, ("characteristics", characteristic), None))
            continue
        for condition in keys.get("conditions", ()):
            if not sent.is_ticked(f"condition:{characteristic}", condition):
                edits.append(Edit(name, ("characteristics", characteristic, "conditions", condition), None))
        if f"unit:{characteristic}" in sent.values:
            edits += _limits(sent, name, characteristic, characteristic, keys)
    if added := sent.text("added"):
        if added in written:
            invalid(f"The spec has {added} already. Change its row.")
        edits += _limits(sent, name, added, "", {})
    return FileChange(texts=edited_texts(server_state().root, edits))


def _limits(sent: Form, name: str, characteristic: str, row: str, present: dict[str, Any]) -> Iterator[Edit]:
    """A key that keeps its value keeps its spelling too, such as 1e-6."""
    new_values: dict[str, object] = {"unit": sent.required(f"unit:{row}", f"Unit of {characteristic}")}
    for key in ("min", "max"):
        limit = sent.number(f"{key}:{row}", f"{key} of {characteristic}")
        new_values[key] = int(limit) if limit is not None and limit.is_integer() and abs(limit) < 1e9 else limit
    if sent.is_ticked(f"critical:{row}") != present.get("critical", False):
        new_values["critical"] = sent.is_ticked(f"critical:{row}") or None
    for key, value in new_values.items():
        if value != present.get(key):
            yield Edit(name, ("characteristics", characteristic, key), value)
