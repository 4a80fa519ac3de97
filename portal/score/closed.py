"""Closed periods: the figures and the policy that the ledger holds, and how today's rows differ from them."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl
from pydantic import ValidationError

from portal.ledger.codes import LEDGER_NEWER
from portal.ledger.entries import ClosedPeriod
from portal.ledger.state import Ledger
from portal.model.config.base import Model
from portal.model.problems import Problem
from portal.model.text.numbers import listed
from portal.score.period import Period
from portal.score.results.comparison import Comparison
from portal.score.results.figures import Value
from portal.score.results.statement import Adjustment, Policy, Statement

LotValues = dict[str, dict[str, tuple[Value, ...]]]

# These show which lots have changed. They are stored by position.
# Format 1 stored the first five, and one more that is no longer calculated.
_LOT_FIGURES = (
    "verdict",
    "quantity",
    "judged",
    "defective",
    "without_full_record",
    "nonconforming",
    "lacking_evidence",
)
_SHARED_LOT_FIGURES = {1: 5, 2: len(_LOT_FIGURES)}
# These mean today what they meant in format 1.
_SAME_IN_FORMAT_1 = (
    *("units_received", "units_judged", "units_defective", "units_without_evidence", "on_time", "burnin_escapes"),
    *("field_escapes", "complaints", "repeats", "response_days", "spend", "agreed", "recovered"),
)


class StoredFigures(Model):
    format: Literal[1, 2]
    """1 scored lots and deliveries, 2 scores units."""
    statements: dict[str, Statement]
    comparisons: tuple[Comparison, ...]
    lots: LotValues
    """By supplier and lot, its _LOT_FIGURES."""


@dataclass(frozen=True)
class Closed:
    period: Period
    on: dt.date
    policy: Policy
    stored: StoredFigures

    @classmethod
    def of(cls, entry: ClosedPeriod) -> Closed:
        period = Period(entry.period, entry.start, entry.end)
        return cls(period, entry.on, Policy.model_validate(entry.policy), StoredFigures.model_validate(entry.figures))

    def has_terms_of(self, policy: Policy) -> bool:
        return (self.policy.scoring, self.policy.costs) == (policy.scoring, policy.costs)


def read_closed_periods(ledger: Ledger) -> tuple[list[Closed], list[Problem]]:
    closed = []
    problems = []
    for entry in sorted(ledger.closed_periods, key=lambda entry: (entry.end, entry.start)):
        try:
            closed.append(Closed.of(entry))
        except ValidationError:
            message = f"{entry.period} was closed in a form that this portal cannot read. Upgrade the portal."
            problems.append(LEDGER_NEWER(message, file="ledger.sqlite"))
    return closed, problems


def lot_values(lots: pl.DataFrame) -> LotValues:
    found: LotValues = {}
    for supplier, lot, *values in lots.select("supplier", "lot", *_LOT_FIGURES).iter_rows():
        found.setdefault(supplier, {})[lot] = tuple(values)
    return found


def adjustments(
    closed: Closed, as_closed: Mapping[str, Statement], today: Mapping[str, Statement], lots: pl.DataFrame
) -> Iterator[Adjustment]:
    lots_today = lot_values(lots)
    shared = _SHARED_LOT_FIGURES[closed.stored.format]
    for supplier, statement in as_closed.items():
        before = closed.stored.lots.get(supplier, {})
        after = lots_today.get(supplier, {})
        changed_lots = [lot for lot in before | after if before.get(lot, ())[:shared] != after.get(lot, ())[:shared]]
        then = dict(_comparable(statement))
        now = dict(_comparable(today[supplier]))
        for figure in then | now:
            name, currency = figure
            if closed.stored.format == 1 and name not in _SAME_IN_FORMAT_1:
                continue  # a change of the portal's rules is not an adjustment
            if not _same(then.get(figure), now.get(figure)):
                label = f"{name} {currency or ''}".strip()
                lots_in_words = listed(changed_lots, 8)
                yield Adjustment(closed.period.name, supplier, label, then.get(figure), now.get(figure), lots_in_words)


def _comparable(statement: Statement) -> Iterator[tuple[tuple[str, str | None], Value]]:
    """Each figure's name and currency, with its value."""
    for name, value in statement.figures.row().items():
        yield (name, None), value
    yield ("charged_escapes", None), statement.figures.charged_escapes.count
    for target in statement.targets:
        yield (f"target: {target.name}", None), target.outcome.value
    cost = statement.cost
    sums = {
        "spend": cost.spend,
        "claimed": cost.claimed_in_all,
        "agreed": cost.agreed,
        "recovered": cost.recovered,
        "cost_of_poor_quality": cost.poor_quality,
        "price_per_good_part": cost.price_per_good,
        "total_cost_per_good_part": cost.total_per_good,
    }
    for name, money in sums.items():
        for amount, currency in money.amounts:
            yield (name, currency), amount


def _same(then: Value, now: Value) -> bool:
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now)
    return then == now
