"""Everything that the portal worked out about a workspace."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from portal.actions.lists import pull_list, quarantine_list, return_list
from portal.actions.lookup import by_lot, hosts_by_finding
from portal.actions.plan import findings_with_next_action, lots_with_next_action
from portal.complaints.cases import most_urgent_first
from portal.complaints.owed import Owed, owed_by
from portal.complaints.results import Case
from portal.complaints.stage import Complaints
from portal.complaints.units import complaint_units
from portal.conform.checks import with_counts_as
from portal.conform.judge import Conformance
from portal.document import action_rows, burnin_document, lot_rows, rows, unit_rows
from portal.in_service.results import Filter
from portal.ledger.lot_decisions import lot_decisions
from portal.ledger.marks import finding_marks, marks
from portal.ledger.results import LotDecisions
from portal.ledger.state import Ledger
from portal.material.inputs import MaterialInputs
from portal.material.lookup import units_of_actions
from portal.material.stock import Stock, with_material
from portal.material.verdict_log import verdict_history
from portal.model import tables
from portal.model.fleet import FleetFigures, fleet_figures
from portal.model.problems import Problem
from portal.model.rows import LotKey, VerdictChange
from portal.process.records import JudgedRecords
from portal.score.check_counts import check_counts
from portal.verdict.lots import Verdicts
from portal.workspace.contents import Workspace

if TYPE_CHECKING:  # only pages and JSON need these, and `portal assess` starts faster without them
    from portal.in_service.summary import InService
    from portal.process.study import ProcessStudy
    from portal.score.history import ScoreHistory


@dataclass(frozen=True, repr=False, eq=False)
class JudgedEvidence:
    """The results that no ledger entry can change. The workbench keeps them from one decision to the next."""

    workspace: Workspace
    conformance: Conformance
    statistics_of: Callable[[], pl.DataFrame]
    questions_of: Callable[[], pl.DataFrame]
    gpus: pl.DataFrame
    findings: pl.DataFrame
    problems: list[Problem]


@dataclass(frozen=True, repr=False)
class Assessment:
    """Public are `to_json()` and these frames: `lots`, `units`, `material`, `actions`, `gpus`, `findings`, `suppliers`
    and `problems`.

    What only pages need is worked out when it is first asked for, and from these fields alone. So an assessment that
    was cut down to one supplier gives that supplier's results and no others.
    """

    workspace: Workspace
    as_of: dt.date
    problem_list: list[Problem]
    attempts: pl.DataFrame
    checks: pl.DataFrame
    units: pl.DataFrame
    samples: pl.DataFrame
    statistics_of: Callable[[], pl.DataFrame]
    """`statistics` and `scores` decide nothing, so they are worked out when they are first asked for."""
    questions: pl.DataFrame
    gpus: pl.DataFrame
    findings: pl.DataFrame
    lots: pl.DataFrame
    ledger: Ledger
    complaints: Complaints
    scores_of: Callable[[], ScoreHistory]
    reasons: pl.DataFrame
    came_back: pl.DataFrame
    material: pl.DataFrame
    actions: pl.DataFrame
    filters: tuple[Filter, ...]

    @property
    def material_inputs(self) -> MaterialInputs:
        """What `material` was worked out from, for asking what a decision would change."""
        frames = {name: getattr(self, name) for name in ("lots", "reasons", "units", "checks", "attempts", "findings")}
        failures = self.complaints.field_failures
        return MaterialInputs(self.workspace, self.ledger, field_failures=failures, came_back=self.came_back, **frames)

    @cached_property
    def statistics(self) -> pl.DataFrame:
        return self.statistics_of()

    @cached_property
    def scores(self) -> ScoreHistory:
        return self.scores_of()

    @property
    def errors(self) -> list[Problem]:
        """The problems for which an input was refused."""
        return [problem for problem in self.problem_list if problem.is_error]

    @cached_property
    def fleet(self) -> FleetFigures:
        return fleet_figures(self.gpus)

    @cached_property
    def suppliers(self) -> pl.DataFrame:
        return self.scores.suppliers()

    @cached_property
    def supplier_ids(self) -> dict[str, str]:
        """Each supplier's id, under that id and under its other names."""
        profiles = self.workspace.profiles
        known = {*self.lots["supplier"].drop_nulls(), *profiles, *(c.supplier for c in self.ledger.complaints)}
        aliases = {alias: key for key, profile in profiles.items() for alias in (profile.name, *profile.ids) if alias}
        return aliases | {key: key for key in sorted(known)}

    @cached_property
    def problems(self) -> pl.DataFrame:
        return tables.from_rows(map(vars, self.problem_list), tables.PROBLEMS)

    @cached_property
    def process(self) -> ProcessStudy:
        from portal.process.study import ProcessStudy

        return ProcessStudy(
            JudgedRecords(self.workspace, self.attempts, self.units), self.checks, self.statistics, self.lots
        )

    @cached_property
    def in_service(self) -> InService:
        from portal.in_service.summary import InService

        return InService(self.workspace, self.units, self.checks, self.gpus, self.findings)

    def reuse_studies(self, earlier: Assessment) -> None:
        """`earlier` is of the same evidence and another ledger. Takes over what it has worked out from that alone."""
        still_valid = ["attempts_with_counts_as"]
        if set(self.lots.select(tables.LOT).rows()) == set(earlier.lots.select(tables.LOT).rows()):
            still_valid.append("process")
        if self.findings["id"].equals(earlier.findings["id"]):
            still_valid.append("in_service")
        # A cached property is kept in the instance's __dict__, from when it is first asked for.
        for name in still_valid:
            if name in earlier.__dict__:
                self.__dict__[name] = earlier.__dict__[name]

    @cached_property
    def attempts_with_counts_as(self) -> pl.DataFrame:
        return with_counts_as(self.attempts)

    @cached_property
    def check_counts(self) -> pl.DataFrame:
        return check_counts(self.checks)

    @cached_property
    def logged_failures(self) -> pl.DataFrame:
        from portal.process.defects import logged_failures

        return logged_failures(self.workspace, self.checks)

    @cached_property
    def lot_decisions(self) -> dict[LotKey, LotDecisions]:
        return lot_decisions(self.ledger, self.lots, self.marks)

    @cached_property
    def marks(self) -> pl.DataFrame:
        return marks(self.ledger, self.lots, self.checks)

    @cached_property
    def finding_marks(self) -> dict[tuple[str, str], str]:
        return finding_marks(self.ledger)

    @cached_property
    def finding_hosts(self) -> pl.DataFrame:
        return hosts_by_finding(self.findings)

    @cached_property
    def verdict_changes(self) -> list[VerdictChange]:
        return verdict_history(self.ledger)

    @cached_property
    def lot_actions(self) -> pl.DataFrame:
        return by_lot(self.actions)

    @cached_property
    def action_units(self) -> pl.DataFrame:
        """Each unit that an action names, with that action's `order`."""
        return units_of_actions(self.actions.with_row_index("order"), self.material)

    @cached_property
    def pull_list(self) -> pl.DataFrame:
        return pull_list(self.actions, self.material)

    @cached_property
    def quarantine_list(self) -> pl.DataFrame:
        return quarantine_list(self.material, self.lots)

    @cached_property
    def return_list(self) -> pl.DataFrame:
        return return_list(self.material, self.lots, self.workspace.receipts, self.ledger)

    @cached_property
    def complaint_units(self) -> pl.DataFrame:
        return complaint_units(self.ledger)

    @cached_property
    def complaints_by_urgency(self) -> list[Case]:
        """The most urgent first, then the newest."""
        return most_urgent_first(reversed(self.complaints.cases))

    def owed_by(self, supplier: str) -> Owed:
        return owed_by(supplier, self.complaints, self.lots, self.as_of)

    def document(self) -> dict[str, Any]:
        return burnin_document(self.gpus, self.fleet, self.findings, self.problem_list) | {
            "lots": lot_rows(self.lots, self.checks, self.statistics, self.samples),
            "units": unit_rows(self.units, self.checks, self.material),
            "actions": action_rows(self.actions),
            "verdict_changes": [{**row, "on": str(row["on"])} for row in self.verdict_changes],
            "questions": rows(self.questions),
            "suppliers": rows(self.suppliers),
            "complaints": [case.document() for case in self.complaints.cases],
        }

    def to_json(self) -> str:
        """The document that `portal assess --json` prints."""
        return json.dumps(self.document(), allow_nan=False, default=str)


def assemble(
    evidence: JudgedEvidence,
    verdicts: Verdicts,
    complaints: Complaints,
    inputs: MaterialInputs,
    stock: Stock,
    filters: tuple[Filter, ...],
    actions: pl.DataFrame,
    problems: list[Problem],
    as_of: dt.date,
) -> Assessment:
    """Puts the results of the stages together. Each lot and finding gets its next action."""
    workspace = evidence.workspace
    conformance = evidence.conformance
    ledger = inputs.ledger
    results = {
        "lots": lots_with_next_action(with_material(verdicts.lots, stock.material), actions),
        "samples": verdicts.samples,
        "gpus": evidence.gpus,
        "findings": findings_with_next_action(inputs.findings, actions),
        "material": stock.material,
    }

    @cache
    def scores_of() -> ScoreHistory:
        from portal.material.rejections import rejections
        from portal.score.stage import score_suppliers

        rejected = rejections(inputs, stock)
        return score_suppliers(workspace, conformance, ledger, complaints, as_of, rejections=rejected, **results)

    return Assessment(
        workspace=workspace,
        as_of=as_of,
        problem_list=problems,
        attempts=conformance.attempts,
        checks=conformance.checks,
        units=conformance.units,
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
