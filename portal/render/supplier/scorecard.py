"""A supplier's scorecard for a period, as the buyer sees it or as the supplier does."""

from __future__ import annotations

import datetime as dt
import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from portal.model.config.policy import Costs, Scoring
from portal.model.problems import Severity
from portal.model.rows import OfLot, whole_rows_of
from portal.model.text.csv_text import csv_bytes
from portal.process.results import PartProcess
from portal.render.kit.audience import BUYER, Audience, Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.names import Names
from portal.render.kit.pdf import Attachment, to_pdf
from portal.render.kit.workbook import Book
from portal.render.process import charts as process_charts
from portal.render.supplier import charts as supplier_charts
from portal.render.supplier import sheets
from portal.render.supplier import words as supplier_words
from portal.render.supplier.rows import backing_rows, cost_rows, spend_rows
from portal.score.period import ALL, Period
from portal.score.results.comparison import Comparison
from portal.score.results.statement import Adjustment, Statement, TrendPoint
from portal.score.tables import ScoreTables

if TYPE_CHECKING:
    from portal.assessment import Assessment


@dataclass(frozen=True)
class Closed:
    period: Period
    on: dt.date | None
    by_earlier_rules: bool
    statement: Statement


@dataclass(frozen=True)
class BuyerOnly:
    """What a supplier's own copy lacks."""

    costs: Costs
    spend: pl.DataFrame
    cost_lines: pl.DataFrame
    rank: tuple[int, int] | None
    """Its place among those ranked on its part, and how many they are."""
    comparisons: tuple[Comparison, ...]
    supplier_names: dict[str, str]
    supplier_pages: dict[str, str]
    closed: tuple[Closed, ...]
    adjustments: tuple[Adjustment, ...]
    refused: int
    """Refused files that may bear on this supplier."""


@dataclass(frozen=True)
class SupplierView:
    page: Page
    name: str
    period: Period
    as_of: dt.date
    closed_on: dt.date | None
    by_earlier_rules: bool
    scoring: Scoring
    statement: Statement
    trend: tuple[TrendPoint, ...]
    rows: dict[str, pl.DataFrame]
    processes: tuple[PartProcess, ...]
    lot_pages: dict[str, str]
    complaint_pages: dict[str, str]
    pdf: str | None
    buyer: BuyerOnly | None
    labels: dict[tuple[str, str], str]
    """The spec's label of each failed characteristic, by lot and name."""

    def label(self, lot: str, characteristic: str) -> str:
        return self.labels.get((lot, characteristic)) or characteristic.replace("_", " ")

    def deliveries(self, *, on_time: bool) -> list[OfLot]:
        return whole_rows_of(self.rows["deliveries"].filter(on_time=on_time), OfLot)


def supplier_views(assessment: Assessment, audience: Audience = BUYER, period: Period = ALL) -> dict[str, SupplierView]:
    """By supplier. For a supplier as the audience, `assessment` is the one that was cut down to it."""
    names = Names.of(assessment)
    scores = assessment.scores.during(period)
    masthead = Masthead.of(assessment.workspace, audience)
    views = {}
    for supplier, statement in sorted(scores.statements.items()):
        if audience.supplier not in (None, supplier):
            continue
        name = assessment.workspace.supplier_name(supplier)
        own = scores.rows.of_supplier(supplier)
        mentioned = {*own.lots["lot"], *own.escapes["lot"], *own.deliveries["lot"], *own.due["lot"]} - {None}
        views[supplier] = SupplierView(
            page=Page(masthead, names.supplier(supplier), f"{name}: supplier scorecard, {scores.period.phrase}"),
            name=name,
            period=scores.period,
            as_of=assessment.as_of,
            closed_on=scores.closed_on,
            by_earlier_rules=scores.by_earlier_rules,
            scoring=scores.policy.scoring,
            statement=statement,
            trend=scores.own_trends[supplier],
            rows=backing_rows(own, internal=audience.internal),
            processes=assessment.process.by_part(supplier, own.lots["lot"].to_list()),
            lot_pages={lot: names.lot(supplier, lot) for lot in sorted(mentioned) if names.has_lot(supplier, lot)},
            complaint_pages={number: names.complaint(number) for number in own.complaints["number"]},
            pdf=names.supplier(supplier, ".pdf") if audience.pdfs else None,
            buyer=_buyer_only(assessment, period, supplier, names) if audience.internal else None,
            labels=_labels(assessment, own),
        )
    return views


def _labels(assessment: Assessment, rows: ScoreTables) -> dict[tuple[str, str], str]:
    failed = rows.defects.select("lot", "characteristic").unique().sort("lot", "characteristic")
    failed = failed.join(rows.lots.select("lot", "part", "revision"), on="lot", maintain_order="left")
    labels = {}
    for lot, name, part, revision in failed.iter_rows():
        spec = assessment.workspace.specs.get((part, revision))
        if spec and name in spec.characteristics:
            labels[lot, name] = spec.label(name)
    return labels


def _buyer_only(assessment: Assessment, period: Period, supplier: str, names: Names) -> BuyerOnly:
    scores = assessment.scores.during(period)
    rank = None
    if supplier in scores.ranks:
        part = scores.statements[supplier].part
        rank = scores.ranks[supplier], scores.ranked_by_part[part]
    comparisons = tuple(c for c in scores.comparisons if supplier in c.suppliers and len(c.suppliers) > 1)
    refused = assessment.problems.filter(pl.col("supplier").fill_null(supplier) == supplier, severity=Severity.ERROR)
    own = scores.rows.of_supplier(supplier)
    compared = [other for comparison in comparisons for other in comparison.suppliers]
    return BuyerOnly(
        costs=scores.policy.costs,
        spend=spend_rows(own),
        cost_lines=cost_rows(own),
        rank=rank,
        comparisons=comparisons,
        supplier_names={other: assessment.workspace.supplier_name(other) for other in compared},
        supplier_pages={other: names.supplier(other) for other in compared},
        closed=tuple(
            Closed(closed.period, closed.closed_on, closed.by_earlier_rules, closed.statements[supplier])
            for closed in assessment.scores.closed
            if closed.period.end <= scores.period.end and supplier in closed.statements
        ),
        adjustments=tuple(a for a in assessment.scores.adjustments(scores.period) if a.supplier == supplier),
        refused=refused["file"].n_unique(),
    )


def without_site(view: SupplierView) -> SupplierView:
    """The same scorecard for a folder of its own, with no site to link to."""
    path = view.page.path.rpartition("/")[2]
    page = replace(view.page, path=path, masthead=replace(view.page.masthead, internal=False))
    pdf = view.pdf and view.pdf.rpartition("/")[2]
    buyer = view.buyer and replace(view.buyer, supplier_pages={})
    return replace(view, page=page, lot_pages={}, complaint_pages={}, pdf=pdf, buyer=buyer)


def supplier_html(view: SupplierView, *, pdf: bool = False) -> str:
    helpers = {"words": supplier_words, "draw": supplier_charts, "process_charts": process_charts}
    return render("supplier/scorecard.html.j2", view=view, pdf=pdf, **helpers)


def supplier_pdf(view: SupplierView) -> bytes:
    """With the figures, the policy and the rows behind them attached."""
    about = {"format": 1, "period": view.period.name, "as_of": str(view.as_of)}
    figures = {**about, **view.statement.row(), "scoring": view.scoring.model_dump(mode="json")}
    files = [Attachment("figures.json", json.dumps(figures, indent=1).encode(), "The figures and the scoring policy")]
    files += [Attachment(f"{name}.csv", csv_bytes(rows), f"All {name}") for name, rows in view.rows.items()]
    return to_pdf(supplier_html(view, pdf=True), files)


def supplier_workbook(view: SupplierView) -> bytes:
    statement = view.statement
    book = Book(view.page.title)
    about = {"Period": view.period.title, "As of": view.as_of, "Notice": view.page.masthead.notice}
    remarks = " ".join(supplier_words.remarks(statement, view.scoring, view.by_earlier_rules))
    about |= {"Grade": supplier_words.grade(statement.figures.rating), "Remarks": remarks}
    sections = (about, supplier_words.scoring_terms(view.scoring), supplier_words.DEFINITIONS)
    facts = [fact for section in sections for fact in (*section.items(), ()) if all(fact)]
    book.facts("Summary", view.page.title, facts)
    tables = {
        "figures": sheets.figures_table([statement]),
        "points": sheets.points_table([statement], view.by_earlier_rules),
        "targets": sheets.targets_table([statement]),
        "trend": sheets.trend_table({statement.supplier: view.trend}),
        "costs": sheets.costs_table([statement], internal=view.buyer is not None),
    }
    for name, frame in (tables | view.rows).items():
        sheets.add_table(book, name.title(), frame)
    return book.save()
