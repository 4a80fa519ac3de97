"""An assessment cut down to one supplier. A pack's pages are made from this, and can reach nothing else.

The cut is built field by field, and never copied from the whole. A field that is added to `Workspace` or `Assessment`
is therefore left out until it is named here, and a test fails until it is.
"""

from __future__ import annotations

from dataclasses import replace

import polars as pl
from polars import col

from portal.actions.plan import findings_with_next_action, lots_with_next_action
from portal.assessment import Assessment
from portal.complaints.stage import follow_complaints
from portal.model import tables
from portal.model.config.policy import Costs
from portal.model.config.settings import Settings
from portal.model.problems import Problem
from portal.model.reasons import ReasonCode
from portal.model.statuses import RecordSource
from portal.redact.evidence import OwnEvidence
from portal.redact.frames import Cutter
from portal.redact.ledger import cut_ledger
from portal.redact.material import shared_actions, shared_material
from portal.redact.redactor import Redactor
from portal.redact.scores import suppliers_scores
from portal.workspace.codes import LOT_LOOKALIKE
from portal.workspace.contents import Workspace

# The fields of `Workspace` of which a supplier gets nothing.
LEFT_BEHIND = (
    "runs",
    "filter_log",
    "cache",
    "dialects",
    "failure_counts",
    "early_lots",
    "misfiled",
    "unconfirmed_lots",
)
_FACTORY_STATIONS = pl.when(source=RecordSource.FACTORY).then("station")


def cut_down(assessment: Assessment, redactor: Redactor, evidence: OwnEvidence) -> Assessment:
    cutter = Cutter(redactor, evidence)
    workspace = _workspace(assessment, cutter, evidence)
    ledger = cut_ledger(assessment.ledger, redactor)
    actions = cutter.frame(shared_actions(assessment))
    findings = findings_with_next_action(cutter.findings(assessment.findings), actions)
    lots = lots_with_next_action(cutter.frame(assessment.lots), actions)
    checks = cutter.frame(assessment.checks)
    is_released = col("id").is_in(list(assessment.ledger.released_questions))
    statistics = cutter.frame(assessment.statistics)
    scores = suppliers_scores(assessment.scores, redactor.supplier, cutter.frame)
    return Assessment(
        workspace=workspace,
        as_of=assessment.as_of,
        problem_list=workspace.problems,
        attempts=cutter.frame(assessment.attempts.with_columns(_FACTORY_STATIONS)),
        checks=checks,
        units=cutter.frame(assessment.units),
        samples=cutter.frame(assessment.samples),
        statistics_of=lambda: statistics,
        questions=cutter.frame(assessment.questions.filter(is_released)),
        gpus=cutter.frame(assessment.gpus, "the buyer's burn-in log"),
        findings=findings,
        lots=lots,
        reasons=cutter.frame(assessment.reasons.filter(code=ReasonCode.CPK_LOW)),
        came_back=cutter.frame(assessment.came_back),
        material=cutter.frame(shared_material(assessment)),
        actions=actions,
        filters=(),
        ledger=ledger,
        complaints=follow_complaints(workspace, ledger, lots, checks, findings, assessment.as_of),
        scores_of=lambda: scores,
    )


def _workspace(assessment: Assessment, cutter: Cutter, evidence: OwnEvidence) -> Workspace:
    whole = assessment.workspace
    redactor = cutter.redactor
    records = redactor.own(whole.records)
    return Workspace(
        root=whole.root,
        settings=_settings(whole.settings),
        specs=evidence.specs,
        spec_files=evidence.spec_files,
        profiles={key: profile for key, profile in whole.profiles.items() if key == redactor.supplier},
        files=cutter.frame(whole.files.filter(col("file").is_in(list(evidence.renamed)))),
        unclear=cutter.frame(whole.unclear),
        receipts=cutter.frame(whole.receipts),
        delivered=cutter.frame(whole.delivered),
        records=cutter.frame(records.with_columns(_FACTORY_STATIONS)),
        readings=cutter.own_rows(_readings(whole.readings, records, cutter, evidence)),
        inventory=cutter.frame(whole.inventory, "the buyer's inventory"),
        field_failures=cutter.frame(_field_failures(assessment), "the buyer's field reports"),
        defects=cutter.frame(whole.defects),
        problems=_problems(assessment.problem_list, cutter, evidence),
    )


def _readings(readings: pl.DataFrame, records: pl.DataFrame, cutter: Cutter, evidence: OwnEvidence) -> pl.DataFrame:
    """Those that the pack's files hold."""
    own = readings.join(records, on=["file", "record"], how="semi", maintain_order="left")
    is_in_whole_file = col("file").is_in(list(evidence.renamed))
    rewritten = own.join(cutter.moves.drop_nulls("column"), on=list(tables.CELL), how="semi", nulls_equal=True)
    return pl.concat([own.filter(is_in_whole_file), rewritten]).sort("file", "record", maintain_order=True)


def _field_failures(assessment: Assessment) -> pl.DataFrame:
    """Those that count against the supplier, or that it has disputed."""
    failures = assessment.complaints.field_failures.filter(col("charged") | col("mark").is_not_null())
    return failures.select(assessment.workspace.field_failures.columns).with_columns(note=pl.lit(None, pl.String))


def _settings(settings: Settings) -> Settings:
    shared = ("buyer", "logo", "notice", "timezone", "records_since", "scoring", "complaints")
    return Settings(**{name: getattr(settings, name) for name in shared}, costs=Costs(currency=settings.costs.currency))


def _problems(problems: list[Problem], cutter: Cutter, evidence: OwnEvidence) -> list[Problem]:
    """The problems of the files that go into the pack unchanged."""
    return [
        replace(problem, file=evidence.renamed[problem.file], message=cutter.text(problem.message))
        for problem in problems
        if problem.file in evidence.renamed and problem.code != LOT_LOOKALIKE.name
    ]
