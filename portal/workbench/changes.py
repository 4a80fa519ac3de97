"""What a change of the files would do, for the pages that preview one."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Sequence
from typing import Any

import polars as pl
from werkzeug.wrappers import Response

from portal.assessment import Assessment
from portal.commands.files.edits import text_of
from portal.commands.files.filing import FileChange, check_texts
from portal.commands.files.trial import Trial, try_change
from portal.commands.lookup import invalid
from portal.model.evidence import Doubt
from portal.model.problems import Problem, Refused
from portal.model.tables import LOT
from portal.workbench.forms import digest, form
from portal.workbench.layout import Link, page
from portal.workbench.pages import site_names
from portal.workbench.recording import change_files, require_previewed, submit
from portal.workbench.state import FormResult, server_state, snapshot

MAX_LINKS = 12
_REFUSALS = (Doubt.FILE_REFUSED, Doubt.BURNIN_REFUSED)


def trial_of(change: FileChange, files: Collection[str] = ()) -> Trial:
    """Only the latest trial is cached, for the confirmation, because each holds a whole assessment."""
    last: dict[str, Trial] = snapshot().cached(Trial, dict)
    key = digest((change, list(files)))
    trial = last.get(key)
    if trial is None:
        server_state().report_progress("Working out what would follow")
        trial = try_change(snapshot().assessment, change, files, server_state().report_progress)
        last.clear()
        last[key] = trial
    return trial


def lot_links(trial: Trial | None) -> list[Link]:
    """Links to the scorecards of the trial's lots, for the page after the change."""
    if trial is None:
        return []
    lots = trial.lots.drop_nulls("lot").head(MAX_LINKS).select("supplier", "lot", "verdict")
    links = []
    for supplier, lot, verdict in lots.rows():
        owner = f" of {server_state().supplier_name(supplier)}" if lots["supplier"].n_unique() > 1 else ""
        links.append((f"Lot {lot}{owner}: {verdict}", "/" + site_names().lot(supplier, lot)))
    return links


def preview_context(change: FileChange, trial: Trial | None) -> dict[str, object]:
    """The template variables for the macro `of_files`, and the digest that the confirmation sends back."""
    return {
        "change": change,
        "trial": trial,
        "differences": _differences(change),
        "repeated_errors": _repeated_errors(trial),
        "seen": digest(change),
    }


def _repeated_errors(trial: Trial | None) -> set[tuple[str, str, int]]:
    """The supplier, lot and index in its `reasons` of each hold that only repeats one of the trial's errors."""
    if trial is None:
        return set()
    refused_files = [problem.file for problem in trial.problems if problem.is_error]
    # A lot's holds come before the reasons that REASONS leaves out, so a hold has the same index in both.
    reasons = trial.after.reasons.with_columns(index=pl.int_range(pl.len()).over(LOT))
    refusals = reasons.filter(pl.col("doubt").is_in(_REFUSALS), pl.col("file").is_in(refused_files))
    return set(refusals.select(*LOT, "index").iter_rows())


def _differences(change: FileChange) -> dict[str, list[str]]:
    """The lines that each TOML file gains (+) and loses (-)."""
    found = {}
    for name, text in change.texts.items():
        lines = list(difflib.unified_diff(text_of(server_state().root, name).splitlines(), text.splitlines(), n=0))
        found[name] = [f"{line[0]} {line[1:]}" for line in lines[2:] if line[0] != "@" and line[1:].strip()]
    return found


def with_preview(
    template: str, title: str, make_change: Callable[[], FileChange], next_page: str, **context: Any
) -> str | Response:
    """A form that shows what its change would do, and makes it once that is confirmed."""

    def record() -> FormResult:
        change = make_change()
        require_previewed(change)
        trial = _checked_trial(change)
        message = change_files(change)
        return FormResult(message, next_page, links=lot_links(trial))

    def show(errors: Sequence[Problem] = ()) -> str:
        change = FileChange()
        trial = None
        try:
            if form().is_sent:
                proposed = make_change() or invalid("Nothing was changed.")
                trial = _checked_trial(proposed)
                change = proposed
        except Refused as refusal:
            errors = list(dict.fromkeys([*errors, *refusal.problems]))
        return page(template, title, errors, **preview_context(change, trial), **context)

    return submit(record, show) if form().is_confirmed else show()


def _checked_trial(change: FileChange) -> Trial | None:
    """None while portal.toml is wrong, as there is no assessment to compare with."""
    check_texts(change)
    return trial_of(change) if isinstance(snapshot().result, Assessment) else None
