"""The stages in order."""

from __future__ import annotations

import datetime as dt
import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from portal.actions.plan import plan_actions
from portal.assessment import Assessment, JudgedEvidence, assemble
from portal.blame.ids import with_ledger_ids
from portal.blame.stage import explain_burnin
from portal.complaints.stage import follow_complaints
from portal.conform.judge import judge
from portal.in_service.filters import coolant_filters
from portal.ledger.dispositions import departures, released_lots
from portal.ledger.outdated import ledger_problems
from portal.ledger.state import ledger_or_problems
from portal.material.inputs import material_inputs
from portal.material.stock import stock_problems, take_stock
from portal.model.progress import Progress, silent
from portal.process.statistics import lot_statistics
from portal.questions.ask import start_asking
from portal.verdict.lots import judge_lots
from portal.workspace.contents import Workspace
from portal.workspace.load import load_workspace


def assess(
    path: str | os.PathLike[str] = ".",
    *,
    as_of: dt.date | None = None,
    progress: Progress = silent,
    cache: bool = True,
    workers: int = 1,
) -> Assessment:
    """Judges the workspace at `path` as of a day, by default today.

    A refused file is a row of `problems`. Raises `portal.Refused` if `path` is no workspace or portal.toml is wrong.
    More `workers` read many record files sooner. They are processes, so a script then needs a `__main__` guard.
    """
    as_of = as_of or dt.date.today()
    workspace = load_workspace(Path(path), progress, cache=cache, as_of=as_of, workers=workers)
    return assess_workspace(workspace, as_of, progress)


def assess_workspace(
    workspace: Workspace, as_of: dt.date, progress: Progress = silent, *, tightened: bool = False
) -> Assessment:
    return with_ledger(judge_evidence(workspace, progress), as_of, tightened=tightened)


def judge_evidence(workspace: Workspace, progress: Progress = silent) -> JudgedEvidence:
    """The first half: what the files say."""
    conformance = judge(workspace)
    statistics_of = cache(partial(lot_statistics, conformance.checks, workspace.delivered, workspace.specs))
    # No later stage needs the questions, so they are sought meanwhile.
    questions_of = start_asking(workspace, conformance.attempts, conformance.units)
    burnin = explain_burnin(workspace, progress)
    problems = [*workspace.problems, *conformance.problems, *burnin.problems]
    conformance = replace(conformance, unclear=pl.concat([conformance.unclear, burnin.unclear]))
    return JudgedEvidence(workspace, conformance, statistics_of, questions_of, burnin.gpus, burnin.findings, problems)


def with_ledger(evidence: JudgedEvidence, as_of: dt.date, *, tightened: bool = False) -> Assessment:
    """The second half: what follows from the files and from what people decided. Scores follow when asked for."""
    workspace = evidence.workspace
    conformance = evidence.conformance
    gpus = evidence.gpus
    ledger, why_refused = ledger_or_problems(workspace.root)
    findings = with_ledger_ids(evidence.findings, gpus, ledger.finding_ids)
    verdicts = judge_lots(
        workspace, conformance, gpus, findings, departures(ledger), released=released_lots(ledger), tightened=tightened
    )
    outdated = ledger_problems(ledger, workspace, verdicts.lots)
    complaints = follow_complaints(workspace, ledger, verdicts.lots, conformance.checks, findings, as_of)
    inputs = material_inputs(workspace, ledger, conformance, verdicts, findings, complaints.field_failures)
    stock = take_stock(inputs)
    filters = coolant_filters(workspace.filter_log, workspace.inventory)
    problems = [*evidence.problems, *why_refused, *outdated, *complaints.problems, *stock_problems(stock)]
    actions = plan_actions(inputs, stock, gpus, filters, complaints.cases, problems, as_of)
    return assemble(evidence, verdicts, complaints, inputs, stock, filters, actions, problems, as_of)
