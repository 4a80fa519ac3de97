"""The cover of a supplier's pack."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from portal.assessment import Assessment
from portal.ledger.results import LotDecisions
from portal.ledger.wording import describe, money
from portal.model.decisions import DecisionAction
from portal.model.rows import OfLot, lot_key, rows_of, whole_rows_of
from portal.render.complaint.money import STATEMENT
from portal.render.kit.audience import Audience, Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.names import FRONT, Names
from portal.score.period import ALL, Period
from portal.score.results.figures import Rating, Value
from portal.verdict.results import PlanInForce

DISPUTE_FORM = "dispute-form.xlsx"


class _Question(OfLot):
    message: str


@dataclass(frozen=True)
class PeriodGrade:
    """The headline of the pack's scorecard."""

    period: Period
    closed_on: dt.date | None
    rating: Rating
    figures: Mapping[str, Value]
    """Empty for a supplier with no scorecard."""


def period_grade(cut: Assessment, supplier: str, period: Period) -> PeriodGrade:
    scores = cut.scores.during(period)
    statement = scores.statements.get(supplier)
    if statement is None:
        return PeriodGrade(period, None, Rating(), {})
    return PeriodGrade(scores.period, scores.closed_on, statement.figures.rating, statement.row())


def cover_html(
    cut: Assessment,
    audience: Audience,
    grade: PeriodGrade,
    issue: int,
    last_issued: dt.date | None,
    changes: Sequence[str],
    files: Collection[str],
    unchecked: Sequence[str],
    plans: Sequence[PlanInForce],
) -> str:
    """`files` are the paths in the pack; the cover links to no other."""
    name = cut.workspace.supplier_name(audience.supplier)
    lots = whole_rows_of(cut.lots.drop_nulls("lot"), OfLot)
    return render(
        "pack/cover.html.j2",
        page=Page(Masthead.of(cut.workspace, audience), FRONT, f"{name}: quality pack {issue}"),
        name=name,
        supplier=audience.supplier,
        contact=cut.workspace.settings.complaints.contact,
        issue=issue,
        as_of=cut.as_of,
        last_issued=last_issued,
        changes=changes,
        grade=grade,
        whole_history=grade.period == ALL,
        owed=cut.owed_by(audience.supplier or ""),
        lots=[(lot, cut.lot_decisions.get(lot_key(lot), LotDecisions())) for lot in lots],
        cases=cut.complaints.cases,
        statements=list(cut.complaints.statements.values()),
        statement_pdf=STATEMENT,
        money=money,
        in_advance=[d for d in cut.ledger.decisions if d.lot is None and d.action != DecisionAction.ASK],
        questions=rows_of(cut.questions, _Question),
        paths=Names.of(cut),
        files=files,
        unchecked=unchecked,
        plans=plans,
        dispute_form=DISPUTE_FORM,
        describe=describe,
    )
