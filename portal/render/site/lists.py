"""The site's lists: all lots, suppliers, complaints and problems."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from polars import col

from portal.assessment import Assessment
from portal.complaints.results import Balance, Case
from portal.ledger.results import LotDecisions
from portal.model.actions import ActionKind
from portal.model.complaints import Party
from portal.model.problems import Problem, Severity
from portal.model.rows import AssessedLot, rows_of
from portal.model.tables import LOT
from portal.render.kit import names as paths
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.names import Names

PROBLEMS = "problems.html"
MAX_PER_CODE = 200
_LOT_FIGURES = (
    *("lot", "part", "revision", "received", "sent_ahead", "verdict", "quantity", "failed", "incomplete", "missing"),
    *("passed", "usable", "material", "burnin_flagged", "burnin_measured", "burnin_median_mk_per_w"),
    "burnin_measure",
)
R = TypeVar("R")


@dataclass(frozen=True)
class Link:
    text: str
    path: str | None


@dataclass(frozen=True)
class ListView(Generic[R]):
    page: Page
    template: str
    rows: Sequence[R]
    total: int
    """More than the rows where the list is cut short."""


@dataclass(frozen=True)
class LotRow:
    figures: Mapping[str, object]
    """Only what the lists print, so that a page is written again only when that changes."""
    path: str
    supplier: Link
    spec_path: str | None
    decisions: tuple[str, ...]
    stale: str | None
    complaints: tuple[Link, ...]
    undecided: bool


class SupplierFigures(TypedDict):
    """What the list prints of a row of SUPPLIERS."""

    supplier: str
    grade: str | None
    capped: bool | None
    provisional: bool | None
    score: float | None
    units_received: int
    units_nonconforming: int | None
    nonconforming_ppm: float | None
    on_time_units: float | None
    record_completeness: float | None
    lot_acceptance: float | None
    lots_held: int


@dataclass(frozen=True)
class SupplierRow:
    supplier: Link
    parts: tuple[str, ...]
    figures: SupplierFigures
    open_complaints: int


@dataclass(frozen=True)
class ComplaintRow:
    number: Link
    supplier: Link
    lots: tuple[Link, ...]
    subject: str
    severity: str
    status: str
    repeat_of: str | None
    opened: dt.date
    due: dt.date | None
    overdue: tuple[str, ...]
    closed: dt.date | None
    move: Party | None
    balance: Balance


@dataclass(frozen=True)
class ComplaintsView(ListView[ComplaintRow]):
    totals: Sequence[tuple[Link, Balance]]
    """By supplier and currency."""


@dataclass(frozen=True)
class ProblemRow:
    problem: Problem
    lot: Link | None


@dataclass(frozen=True)
class Linker:
    """Links to the pages that exist, and plain text for those that do not."""

    assessment: Assessment
    names: Names

    def supplier(self, supplier: str | None) -> Link:
        name = self.assessment.workspace.supplier_name(supplier)
        if supplier is not None and supplier in self.assessment.suppliers["supplier"]:
            return Link(name, self.names.supplier(supplier))
        return Link(name, None)

    def lot(self, supplier: str | None, lot: str) -> Link:
        if self.names.has_lot(supplier, lot):
            return Link(lot, self.names.lot(supplier, lot))
        return Link(lot, None)


def list_html(view: ListView[Any]) -> str:
    return render(view.template, view=view)


def lot_rows(links: Linker) -> list[LotRow]:
    """Worst first."""
    assessment = links.assessment
    deciding = assessment.lot_actions.filter(col("kind").is_in([ActionKind.DECIDE, ActionKind.APPROVE]))
    undecided = set(deciding.select(LOT).iter_rows())
    suppliers = {supplier: links.supplier(supplier) for supplier in assessment.lots["supplier"].unique()}
    rows = []
    for lot in rows_of(assessment.lots.drop_nulls("lot"), AssessedLot):
        decisions = assessment.lot_decisions.get((lot["supplier"], lot["lot"]), LotDecisions())
        spec = lot["part"], lot["revision"]
        rows.append(
            LotRow(
                figures={name: value for name, value in lot.items() if name in _LOT_FIGURES},
                path=links.names.lot(lot["supplier"], lot["lot"]),
                supplier=suppliers[lot["supplier"]],
                spec_path=Names.spec(*spec) if spec in assessment.workspace.specs else None,
                decisions=tuple(dict.fromkeys(ruling.decision.action for ruling in decisions.dispositions)),
                stale=next((ruling.stale for ruling in decisions.dispositions if ruling.stale), None),
                complaints=tuple(Link(c.number, Names.complaint(c.number)) for c in decisions.complaints),
                undecided=(lot["supplier"], lot["lot"]) in undecided,
            )
        )
    return rows


def complaint_rows(links: Linker) -> list[ComplaintRow]:
    return [_complaint_row(case, links) for case in links.assessment.complaints_by_urgency]


def _complaints_view(links: Linker, masthead: Masthead) -> ComplaintsView:
    rows = complaint_rows(links)
    statements = links.assessment.complaints.statements.values()
    totals = [(links.supplier(each.supplier), total) for each in statements for total in each.totals]
    page = Page(masthead, paths.COMPLAINTS, "Complaints")
    return ComplaintsView(page, "site/complaints.html.j2", rows, len(rows), totals)


def _complaint_row(case: Case, links: Linker) -> ComplaintRow:
    complaint = case.complaint
    return ComplaintRow(
        number=Link(complaint.number, Names.complaint(complaint.number)),
        supplier=links.supplier(complaint.supplier),
        lots=tuple(links.lot(complaint.supplier, lot) for lot in complaint.lots),
        subject=complaint.request.subject,
        severity=complaint.request.severity,
        status=case.state,
        repeat_of=complaint.request.repeat_of,
        opened=complaint.opened,
        due=case.due,
        overdue=case.overdue if case.late else (),
        closed=complaint.closed,
        move=case.move,
        balance=case.balance,
    )


def problem_rows(links: Linker, problems: Sequence[Problem]) -> list[ProblemRow]:
    """Errors first. Past a limit, further ones of the same code are only counted."""
    seen: Counter[str] = Counter()
    rows = []
    for problem in sorted(problems, key=lambda p: list(Severity).index(p.severity)):
        seen[problem.code] += 1
        if seen[problem.code] <= MAX_PER_CODE:
            rows.append(ProblemRow(problem, links.lot(problem.supplier, problem.lot) if problem.lot else None))
    return rows


def _supplier_rows(links: Linker) -> list[SupplierRow]:
    assessment = links.assessment
    parts = dict(assessment.lots.drop_nulls("part").group_by("supplier").agg("part").iter_rows())
    unclosed = Counter(complaint.supplier for complaint in assessment.ledger.complaints if not complaint.closed)
    rows = []
    for figures in rows_of(assessment.suppliers.sort("supplier"), SupplierFigures):
        name = figures["supplier"]
        rows.append(SupplierRow(links.supplier(name), tuple(sorted(set(parts.get(name, ())))), figures, unclosed[name]))
    return rows


def list_views(links: Linker, masthead: Masthead, lots: Sequence[LotRow]) -> list[ListView[Any]]:
    def view(path: str, title: str, rows: Sequence[R], total: int | None = None) -> ListView[R]:
        return ListView(Page(masthead, path, title), f"site/{title.lower()}.html.j2", rows, total or len(rows))

    problems = links.assessment.problem_list
    return [
        view(paths.LOTS, "Lots", lots),
        view(paths.SUPPLIERS, "Suppliers", _supplier_rows(links)),
        _complaints_view(links, masthead),
        view(PROBLEMS, "Problems", problem_rows(links, problems), len(problems)),
    ]
