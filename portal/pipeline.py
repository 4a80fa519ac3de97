"""The stages in order."""

from __future__ import annotations

import datetime as dt
import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from portal.actions.plan import findings_with_next_action, lots_with_next_action, plan_actions
from portal.assessment import Assessment, JudgedEvidence
from portal.blame.ids import with_ledger_ids
from portal.blame.stage import explain_burnin
from portal.complaints.stage import follow_complaints
from portal.conform.judge import judge
from portal.in_service.filters import coolant_filters
from portal.ledger.dispositions import departures, released_lots
from portal.ledger.outdated import ledger_problems
from portal.ledger.state import ledger_or_problems
from portal.material.inputs import MaterialInputs
from portal.material.stock import stock_problems, take_stock, with_material
from portal.model.progress import Progress, silent
from portal.process.statistics import lot_statistics
from portal.questions.ask import start_asking
from portal.verdict.lots import judge_lots
from portal.workspace.contents import Workspace
from portal.workspace.load import load_workspace

if TYPE_CHECKING:
    from portal.score.history import ScoreHistory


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
    statistics_of = functools.cache(
        functools.partial(lot_statistics, conformance.checks, workspace.delivered, workspace.specs)
    )
    # No later stage needs the questions, so they are sought meanwhile.
    questions_of = start_asking(workspace, conformance.attempts, conformance.units)
    burnin = explain_burnin(workspace, progress)
    problems = [*workspace.problems, *conformance.problems, *burnin.problems]
    conformance = replace(conformance, unclear=pl.concat([conformance.unclear, burnin.unclear]))
    return JudgedEvidence(workspace, conformance, statistics_of, questions_of, burnin.gpus, burnin.findings, problems)


def with_ledger(evidence: JudgedEvidence, as_of: dt.date, *, tightened: bool = False) -> Assessment:
    """The second half: what follows from the files and from what people decided."""
    workspace = evidence.workspace
    conformance = evidence.conformance
    attempts = conformance.attempts
    checks = conformance.checks
    units = conformance.units
    gpus = evidence.gpus
    ledger, why_refused = ledger_or_problems(workspace.root)
    problems = [*evidence.problems, *why_refused]
    findings = with_ledger_ids(evidence.findings, gpus, ledger.finding_ids)
    verdicts = judge_lots(
        workspace, conformance, gpus, findings, departures(ledger), released=released_lots(ledger), tightened=tightened
    )
    lots = verdicts.lots
    problems += ledger_problems(ledger, workspace, lots)
    complaints = follow_complaints(workspace, ledger, lots, checks, findings, as_of)
    problems += complaints.problems
    failures = complaints.field_failures
    inputs = MaterialInputs(
        workspace, ledger, lots, verdicts.reasons, units, checks, attempts, findings, failures, verdicts.came_back
    )
    stock = take_stock(inputs)
    problems += stock_problems(stock)
    filters = coolant_filters(workspace.filter_log, workspace.inventory)
    actions = plan_actions(inputs, stock, gpus, filters, complaints.cases, problems, as_of)
    lots = lots_with_next_action(with_material(lots, stock.material), actions)
    findings = findings_with_next_action(findings, actions)
    results = {
        "lots": lots,
        "samples": verdicts.samples,
        "gpus": gpus,
        "findings": findings,
        "material": stock.material,
    }

    @functools.cache
    def scores_of() -> ScoreHistory:
        from portal.material.rejections import rejections
        from portal.score.stage import score_suppliers

        rejected = rejections(inputs, stock)
        return score_suppliers(workspace, conformance, ledger, complaints, as_of, rejections=rejected, **results)

    return Assessment(
        workspace=workspace,
        as_of=as_of,
        problem_list=problems,
        attempts=attempts,
        checks=checks,
        units=units,
        reasons=verdicts.reasons,
        came_back=verdicts.came_back,
        actions=actions,
        statistics_of=evidence.statistics_of,
        questions=evidence.questions_of(),
        ledger=ledger,
        complaints=complaints,
        scores_of=scores_of,
        filters=filters,
        **results,
    )
