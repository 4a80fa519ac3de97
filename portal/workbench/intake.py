"""Intake: drop a file, see how it is read, say what its columns are, see what would follow, and file it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

import polars as pl
from flask import Blueprint, redirect, url_for
from werkzeug.wrappers import Response

from portal.assessment import Assessment
from portal.commands.files import intake
from portal.commands.files.file_view import encoding_samples, file_view, likely_kind
from portal.commands.files.filing import FileChange, known_suppliers, supplier_id
from portal.commands.files.intake import Batch
from portal.commands.files.mapping import NO_EVIDENCE, MappingChoices
from portal.commands.files.trial import Trial
from portal.commands.lookup import invalid
from portal.model.config.dialect import Dialect
from portal.model.evidence import Doubt
from portal.model.file_kinds import FileKind
from portal.model.problems import Problem, Refused, any_refused
from portal.model.rows import ActionRow, whole_rows_of
from portal.model.tables import GPU_IS_MEASURED, LOT
from portal.model.text.numbers import listed
from portal.model.text.shell import command
from portal.read.codes import DATE_AMBIGUOUS, DECIMAL_AMBIGUOUS, ENCODING_WRONG
from portal.workbench.changes import lot_links, preview_context, trial_of
from portal.workbench.column_words import column_choices
from portal.workbench.forms import Form, form
from portal.workbench.layout import page
from portal.workbench.recording import change_files, require_previewed, submit
from portal.workbench.state import FormResult, server_state, snapshot
from portal.workspace.codes import LOT_ABSENT

blueprint = Blueprint("intake", __name__)

_TEXT_OPTIONS = ("encoding", "decimal", "date_order", "timezone")
_RUN_NUMBERS = ("inlet_c", "settle", "min_power", "interval")


@blueprint.route("/work/intake", methods=["GET", "POST"])
def drop() -> str | Response:
    sent = form()
    if not sent.is_sent:
        return _show_drop()
    try:
        _batch(sent)
    except Refused as refusal:
        return _show_drop(refusal.problems)
    carried = {name: sent.texts(name) for name in ("kind", "supplier", "run", "kept-file")}
    return redirect(url_for(".review", **carried), 303)  # type: ignore[arg-type]


def _show_drop(errors: Sequence[Problem] = ()) -> str:
    assessment = snapshot().assessment
    workspace = assessment.workspace
    unclear = assessment.actions.filter(pl.col("file").is_not_null()).unique("file", maintain_order=True)
    return page(
        "intake",
        "Intake",
        errors,
        suppliers=known_suppliers(workspace),
        runs=[run.name for run in workspace.runs],
        today=assessment.as_of,
        to_settle=whole_rows_of(unclear, ActionRow),
        filed=list(intake.filed_files(workspace)),
    )


@blueprint.route("/work/file", methods=["GET", "POST"])
def review() -> str | Response:
    sent = form()
    name = sent.text("path") or ""
    if not sent.is_sent and name.endswith(".toml"):
        return redirect(url_for("setup.text", name=name), 303)
    if not sent.is_sent and name and name not in intake.filed_files(snapshot().assessment.workspace):
        return redirect(url_for(".drop", _anchor="settle"), 303)
    return submit(_record, _show) if sent.is_confirmed else _show()


def _batch(sent: Form) -> Batch:
    workspace = snapshot().assessment.workspace
    if name := sent.text("path"):
        return intake.filed_batch(server_state().root, workspace, name)
    paths = sent.files("file") or invalid("Choose a file, or drop it on the page.")
    kind = sent.choice("kind", FileKind, "What is it?")
    supplier = supplier_id(workspace, sent.required("supplier")) if kind.is_by_supplier else None
    return intake.new_batch(server_state().root, kind, paths, supplier, sent.text("run"))


def _fields_with_prefix(sent: Form, prefix: str) -> dict[str, str]:
    """The filled fields, by the rest of their names. That rest is still URL-quoted."""
    named = (name for name in sent.values if name.startswith(prefix))
    return {name.removeprefix(prefix): text for name in named if (text := sent.text(name))}


def _by_header(sent: Form, prefix: str) -> dict[str, str]:
    return {unquote(header): text for header, text in _fields_with_prefix(sent, prefix).items()}


def _mapping_choices(sent: Form, kind: FileKind) -> MappingChoices:
    meanings = _by_header(sent, "meaning:")
    if sent.text("other-header"):
        meanings[sent.required("other-header")] = sent.required("other-meaning", "That header is")
    options: dict[str, object] = {key: sent.text(key) for key in _TEXT_OPTIONS}
    if kind is FileKind.BURNIN:
        options |= {key: sent.number(key) for key in _RUN_NUMBERS}
        options |= {"min_samples": sent.count("min_samples"), "fields": sent.text("fields")}
    else:
        options["retests"] = sent.text("retests")
    parts = {}
    for key, part in _fields_with_prefix(sent, "part:").items():
        supplier, _, number = key.partition(":")
        parts[unquote(supplier), unquote(number)] = part
    return MappingChoices(
        meanings=meanings,
        units=_by_header(sent, "unit:"),
        options={key: value for key, value in options.items() if value is not None},
        ignored=sent.texts("ignore"),
        inlets=sent.texts("inlet"),
        suppliers=_by_header(sent, "vendor:"),
        parts=parts,
        lot=sent.text("lot"),
        superseded=sent.texts("supersede"),
    )


def _record() -> FormResult:
    workspace = snapshot().assessment.workspace
    batch = _batch(form())
    change = intake.change_for(workspace, batch, _mapping_choices(form(), batch.kind), server_state().today())
    require_previewed(change)
    intake.refuse_copies(workspace, batch)
    if not change:
        invalid("Nothing would change. Say what a column is, or tick what is no evidence.")
    trial = trial_of(change, batch.files)
    message = change_files(change)
    next_page = url_for(".drop", kind=batch.kind, supplier=batch.supplier)
    return FormResult(message, next_page, [command("assess")], links=lot_links(trial))


def _show(errors: Sequence[Problem] = ()) -> str:
    sent = form()
    batch = _batch(sent)
    assessment = snapshot().assessment
    workspace = assessment.workspace
    change = FileChange()
    mapping = MappingChoices()
    trial = None
    try:
        mapping = _mapping_choices(sent, batch.kind)
        change = intake.change_for(workspace, batch, mapping, server_state().today())
        intake.refuse_copies(workspace, batch)
        trial = trial_of(change, batch.files)
    except Refused as refusal:
        errors = list(dict.fromkeys([*errors, *refusal.problems]))
    after = trial.after if trial else assessment
    dialect = batch.settings.dialect(server_state().root, change.texts)
    return page(
        "file",
        listed([path.name for path in batch.files.values()], 3),
        errors,
        batch=batch,
        mapping=mapping,
        dialect=dialect,
        choices=column_choices(batch.kind, workspace),
        no_evidence=NO_EVIDENCE,
        replaceable=intake.replaceable_files(workspace, batch),
        files_with_same_name=intake.files_with_same_name(workspace, batch),
        suppliers=known_suppliers(workspace),
        parts=sorted({part for part, _ in workspace.specs}),
        commands=_reading_commands(batch),
        **preview_context(change, trial),
        **_reading_context(batch, dialect, mapping, after, trial),
    )


def _reading_context(
    batch: Batch, dialect: Dialect, mapping: MappingChoices, after: Assessment, trial: Trial | None
) -> dict[str, object]:
    """How the files are read, and what to ask about them. A question that was answered stays, to be corrected."""
    workspace = after.workspace
    views = [
        file_view(path, name, batch.kind, dialect, workspace, after.problem_list) for name, path in batch.first_files
    ]
    problems = trial.problems if trial else []
    own_problems = [problem for problem in problems if problem.file in batch.files]
    codes = {problem.code for problem in own_problems}
    holds = intake.holds_of(workspace, batch)
    vendors = [*mapping.suppliers, *(name for view in views for name in view.unknown_suppliers)]
    parts = [*mapping.parts, *(pair for view in views for pair in view.unknown_parts)]
    parts += intake.other_part_numbers(workspace, batch)
    is_open = {
        "encoding": ENCODING_WRONG.name in codes,
        "decimal": DECIMAL_AMBIGUOUS.name in codes,
        "date_order": DATE_AMBIGUOUS.name in codes,
        "retests": Doubt.ORDER_UNKNOWN in holds["kind"],
        "lot": LOT_ABSENT.name in codes,
    }
    questions = {name for name in is_open if is_open[name] or form().text(name)}
    garbled = [batch.files[problem.file or ""] for problem in own_problems if problem.code == ENCODING_WRONG.name]
    first = next(iter(batch.files.values()))
    gpus = after.gpus.filter(run=PurePosixPath(batch.folder).name)
    return {
        "views": views,
        "has_errors": any_refused(problems),  # a setting may harm other files
        "likely_kind": None if batch.is_filed else likely_kind(first, batch.kind, workspace),
        "questions": questions,
        "encodings": encoding_samples(next(iter(garbled), first)) if "encoding" in questions else {},
        "ignorable": list(dict.fromkeys([*mapping.ignored, *intake.ignorable_places(batch, holds)])),
        "held": holds.select(LOT).drop_nulls().unique(maintain_order=True).rows() if batch.is_filed else [],
        "unused": list(dict.fromkeys(header for view in views for header in view.unused)),
        "unknown_suppliers": list(dict.fromkeys(vendors)),
        "unknown_parts": list(dict.fromkeys(parts)),
        "gpus": gpus,
        "measured": gpus.filter(GPU_IS_MEASURED).height,
    }


def _reading_commands(batch: Batch) -> list[str]:
    has_profile = batch.kind is FileKind.RECORDS and (batch.root / batch.settings.file).exists()
    profile = ["--profile", batch.settings.file] if has_profile else []
    names = [name for name, _ in batch.first_files if batch.kind in (FileKind.RECORDS, FileKind.INCOMING)]
    return [*(command("read", name, *profile) for name in names), command("assess")]
