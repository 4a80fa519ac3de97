"""The data of one lot's scorecard. It holds rows and no charts, so that a thousand are cheap to make."""

from __future__ import annotations

import datetime as dt
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

import polars as pl

from portal.ledger.results import AppliedDecision
from portal.model.complaints import ComplaintStatus, Party
from portal.model.config.spec import Spec
from portal.model.decisions import DecisionAction
from portal.model.fleet import Baseline
from portal.model.material import Material, MaterialReason, Scope, explained, headline
from portal.model.problems import Problem, place
from portal.model.rows import ActionRow, AssessedLot, OfLot, OfUnit, VerdictChange, recorded_units, whole_rows_of
from portal.model.statuses import Inspection, Status, Verdict
from portal.model.tables import GENEALOGY
from portal.model.text.capitals import sentence
from portal.process.results import LotProcess
from portal.render.kit import formats
from portal.render.kit.audience import Page
from portal.render.kit.formats import LoggedDefect
from portal.render.kit.links import Known, known_names
from portal.render.lot.in_service import ServiceView

_TAKES_OUT_OF_USE = (DecisionAction.RETURN, DecisionAction.SCRAP, DecisionAction.REWORK, DecisionAction.SORT)


class Receipt(OfLot):
    po: str | None


class Sample(OfLot):
    characteristic: str
    severity: Inspection
    status: Status
    sample_size: int
    accept: int
    tested: int
    failed: int


class Finding(OfLot):
    id: str
    owner: str
    summary: str
    next_action: str


class Question(OfLot):
    id: str
    code: str
    message: str
    serials: list[str]


class FieldFailure(OfUnit):
    found: dt.date | None
    failure: str | None


class CheckMark(OfUnit):
    characteristic: str
    mark: str
    decision: str


class _MaterialGroup(TypedDict):
    material: str
    reason: str
    decision: str | None
    finding: str | None


@dataclass(frozen=True)
class Links:
    """Paths from the root; None where this audience has no such file."""

    workbook: str
    pdf: str | None
    supplier: str | None
    spec: str | None
    fleet: str | None

    @property
    def workbook_name(self) -> str:
        return posixpath.basename(self.workbook)


@dataclass(frozen=True)
class ComplaintNote:
    number: str
    path: str
    subject: str
    status: ComplaintStatus
    is_overdue: bool
    opened: dt.date
    response_due: dt.date
    closed: dt.date | None


@dataclass(frozen=True, eq=False)
class LotView:
    page: Page
    links: Links
    supplier_name: str
    timezone: str
    lot: AssessedLot
    spec: Spec | None
    receipts: list[Receipt]
    units: pl.DataFrame
    material: pl.DataFrame
    actions: list[ActionRow]
    checks: pl.DataFrame
    """Only those that did not pass, or are marginal."""
    attempts: pl.DataFrame
    """With `counts_as` and `margin_share`."""
    samples: dict[str, Sample]
    gpus: pl.DataFrame
    """Every run's, with the `cause` and `owner` of the finding that explains a flag."""
    fleet: Baseline | None
    findings: list[Finding]
    questions: list[Question]
    history: list[VerdictChange]
    """The recorded changes of its verdict."""
    failures: list[FieldFailure]
    """In service."""
    rulings: tuple[AppliedDecision, ...]
    marks: list[CheckMark]
    logged_failures: list[LoggedDefect]
    """The defect log's rows about the units that fail."""
    low_cpk: frozenset[str]
    """The subjects of the reasons by which `min_cpk` holds the lot."""
    complaints: tuple[ComplaintNote, ...]
    problems: list[Problem]
    process: LotProcess
    service: ServiceView | None

    @property
    def internal(self) -> bool:
        return self.page.masthead.internal

    @property
    def recorded(self) -> int:
        return recorded_units(self.lot)

    @property
    def orders(self) -> list[str]:
        return list(dict.fromkeys(receipt["po"] for receipt in self.receipts if receipt["po"]))

    @property
    def headline(self) -> str:
        return headline(self.lot["material"])

    @property
    def next_steps(self) -> list[tuple[str, str]]:
        """Who does what. For a lot with no action, its `next_action`."""
        steps = [(action["who"], action["message"]) for action in self.actions]
        return steps or [(Party.BUYER.value, self.lot["next_action"])]

    @property
    def material_groups(self) -> list[dict[str, object]]:
        """The units that did not simply pass, in groups of one status and reason."""
        rank = {reason.value: place for place, reason in enumerate(MaterialReason)}
        groups = (
            self.material.filter(pl.col("units") > 0, pl.col("reason") != MaterialReason.PASSED)
            .group_by("material", "reason", "decision", "finding", maintain_order=True)
            .agg(pl.col("units").sum(), serials=pl.col("serial").drop_nulls(), mounted=pl.col("host").count())
        )
        rows = whole_rows_of(groups, _MaterialGroup)
        rows.sort(key=lambda row: (row["material"] == Material.USABLE, rank[row["reason"]]))
        return [{**row, "why": explained(row["reason"], row["decision"], row["finding"])} for row in rows]

    @property
    def to_inspect(self) -> pl.DataFrame:
        return self.material.filter("inspect")

    @property
    def tone(self) -> str:
        """An accepted lot with units that may not be built must not look green."""
        if self.lot["verdict"] == Verdict.ACCEPT and self.lot["scope"] != Scope.NONE:
            return formats.tone(Verdict.HOLD)
        return formats.tone(self.lot["verdict"])

    def is_spent(self, ruling: AppliedDecision) -> bool:
        """The decision took units out of use, and no unit is out of use by it any more."""
        affected = self.material.filter(pl.col("material") != Material.USABLE, decision=ruling.decision.number)
        return ruling.decision.action in _TAKES_OUT_OF_USE and affected.is_empty()

    @property
    def last_tested(self) -> dt.date | None:
        """The scorecard's date. With today's date, every page would be written again each night."""
        times = pl.concat([self.attempts["tested_at"], self.gpus["run_started"]])
        latest = times.dt.convert_time_zone(self.timezone).max()
        if isinstance(latest, dt.datetime):
            return latest.date()
        return None

    @cached_property
    def traceable(self) -> Known:
        columns = (
            *self.material.select("serial", "host"),
            *self.units.select(GENEALOGY),
            *self.gpus.select("run", "host", "plate_serial", "^tim_lot$"),  # a pack has no TIM lots
        )
        names = [name for column in columns for name in column.unique()]
        complaints = [complaint.number for complaint in self.complaints]
        if not self.internal:  # a pack has no fleet page
            return known_names(names, complaints=complaints)
        findings = [*(finding["id"] for finding in self.findings), *self.material["finding"].unique()]
        return known_names(names, findings, complaints)

    def origin(self, row: Mapping[str, Any]) -> str:
        """Any row's file, and its sheet, row and column if it has them. The supplier's own folder is left out."""
        file = row["file"] and row["file"].removeprefix(f"records/{self.lot['supplier']}/")
        return place(file, row.get("sheet"), row.get("row"), row.get("column"))

    def label(self, name: str) -> str:
        if self.spec:
            name = self.spec.label(name)
        return sentence(name)
