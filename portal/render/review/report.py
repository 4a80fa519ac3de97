"""The contract review: what its workbook and its PDF show."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from portal.model import tables
from portal.model.problems import Problem
from portal.model.rows import OfLot, whole_rows_of
from portal.model.statuses import Verdict
from portal.model.tables import LOT, ROW, UNIT
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.pdf import Attachment, to_pdf
from portal.render.supplier import charts as supplier_charts
from portal.render.supplier import words as supplier_words
from portal.render.supplier.rows import backing_rows, cost_rows, spend_rows
from portal.score.period import Period
from portal.score.results.comparison import Comparison, Outlook
from portal.score.results.figures import Rating
from portal.score.results.statement import Adjustment, Policy, Statement, TrendPoint
from portal.score.tables import ScoreTables

if TYPE_CHECKING:
    from portal.assessment import Assessment

_MAX_TREND_COLUMNS = 8


@dataclass(frozen=True)
class ReviewView:
    page: Page
    period: Period
    as_of: dt.date
    closed_on: dt.date | None
    by_earlier_rules: bool
    policy: Policy
    names: dict[str, str]
    statements: tuple[Statement, ...]
    """By part, the best first; those that are not rated last."""
    ranks: dict[str, int]
    comparisons: tuple[Comparison, ...]
    outlooks: tuple[Outlook, ...]
    trends: dict[str, tuple[TrendPoint, ...]]
    adjustments: tuple[Adjustment, ...]
    rows: dict[str, pl.DataFrame]
    refused: tuple[Problem, ...]

    @property
    def status(self) -> str:
        if self.closed_on:
            return f"Closed on {self.closed_on}. Its figures and policy are frozen; rows are as of {self.as_of}."
        if self.as_of < self.period.end < dt.date.max:
            return f"As of {self.as_of}, with the period still running. Not closed."
        return f"As of {self.as_of}. Not closed."

    @property
    def target_names(self) -> list[str]:
        return list(dict.fromkeys(target.name for statement in self.statements for target in statement.targets))

    @property
    def rated(self) -> list[Statement]:
        return [statement for statement in self.statements if statement.figures.rating.score is not None]

    @property
    def trend_periods(self) -> list[str]:
        """The latest ones, as many as fit the page. Every supplier's trend has the same periods."""
        trend = next(iter(self.trends.values()), ())
        return [point.period for point in trend[-_MAX_TREND_COLUMNS:]]

    @property
    def trend_headers(self) -> list[str]:
        return ["Supplier", *(f">{period}" for period in self.trend_periods)]

    def latest_ratings(self, supplier: str) -> list[Rating]:
        """One for each of `trend_periods`."""
        return [point.figures.rating for point in self.trends[supplier][-_MAX_TREND_COLUMNS:]]

    @property
    def stopped_lots(self) -> list[OfLot]:
        """The rejected lots, then the held ones."""
        lots = self.rows["lots"]
        stopped = pl.concat([lots.filter(verdict=Verdict.REJECT), lots.filter(verdict=Verdict.HOLD)])
        return whole_rows_of(stopped, OfLot)


def review_view(assessment: Assessment, period: Period) -> ReviewView:
    workspace = assessment.workspace
    scores = assessment.scores.during(period)

    def best_first(statement: Statement) -> tuple[bool, str, tuple[bool, int, float], str]:
        rating = statement.figures.rating
        return rating.score is None, statement.part or "", rating.sort_key(scores.policy.scoring), statement.supplier

    statements = tuple(sorted(scores.statements.values(), key=best_first))
    return ReviewView(
        page=Page(Masthead.of(workspace), "review.html", f"Contract review, {scores.period.phrase}"),
        period=scores.period,
        as_of=assessment.as_of,
        closed_on=scores.closed_on,
        by_earlier_rules=scores.by_earlier_rules,
        policy=scores.policy,
        names={s.supplier: workspace.supplier_name(s.supplier) for s in statements},
        statements=statements,
        ranks=scores.ranks,
        comparisons=scores.comparisons,
        outlooks=scores.outlooks,
        trends={s.supplier: scores.trends[s.supplier] for s in statements},
        adjustments=assessment.scores.adjustments(period),
        rows=backing_rows(scores.rows) | _more_rows(assessment, scores.rows),
        refused=tuple(problem for problem in assessment.problem_list if problem.is_error),
    )


def _more_rows(assessment: Assessment, scored: ScoreTables) -> dict[str, pl.DataFrame]:
    lots = scored.lots.select(*LOT, "part", "revision")
    units = lots.select(LOT).join(assessment.units, on=LOT, maintain_order="left_right")
    return {
        "characteristics": _characteristics(assessment, lots),
        "spend": spend_rows(scored),
        "cost_lines": cost_rows(scored),
        "units": units.select(*UNIT, "shipped", "status", "failed", "lacking", "first_pass", *ROW),
    }


def _characteristics(assessment: Assessment, lots: pl.DataFrame) -> pl.DataFrame:
    """Each characteristic of each lot: what was required, how the shipped units did, and the capability."""
    key = [*LOT, "characteristic"]
    schema = dict.fromkeys(("part", "revision", "characteristic", "required", "unit"), pl.String)
    wanted = (
        dict(zip(schema, (*revision, name, characteristic.requirement(), characteristic.unit), strict=True))
        for revision, spec in assessment.workspace.specs.items()
        for name, characteristic in spec.characteristics.items()
    )
    rounded = assessment.statistics.with_columns(pl.col("mean", "sd", "sigma_within").round_sig_figs(5))
    statistics = rounded.select(
        *(*key, "scale", "n", "mean", "sd", "sigma_within", "cp", "cpk", "cpk_bound", "pp", "ppk", "ppk_bound"),
        note=pl.coalesce("reason", "warning"),
    )
    return (
        lots.join(tables.from_rows(wanted, schema), on=["part", "revision"], maintain_order="left_right")
        .join(assessment.check_counts, on=key, how="left", maintain_order="left")
        .join(statistics, on=key, how="left", maintain_order="left")
    )


def review_html(view: ReviewView, *, pdf: bool = False) -> str:
    return render("review/report.html.j2", view=view, pdf=pdf, words=supplier_words, draw=supplier_charts)


def review_pdf(view: ReviewView, workbook: Attachment) -> bytes:
    return to_pdf(review_html(view, pdf=True), [workbook])
