"""The scores of any period, from the rows of all history. Each result is calculated when it is first needed."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from portal.model import tables
from portal.model.problems import Problem, Refused
from portal.score.closed import Closed, StoredFigures, adjustments, lot_values
from portal.score.compare import comparisons
from portal.score.outlook import outlooks
from portal.score.period import ALL, Period
from portal.score.results.comparison import Comparison, Outlook
from portal.score.results.statement import SUPPLIERS, Adjustment, Policy, Statement, TrendPoint
from portal.score.suppliers import figures, ranks, statements
from portal.score.tables import ScoreTables
from portal.score.trend import trend_steps

_NO_DAYS = Period("", dt.date.max, dt.date.min)


@dataclass(frozen=True, repr=False, eq=False)
class PeriodScores:
    """The scores of one period, under today's policy or the one that the period was closed with."""

    period: Period
    as_of: dt.date
    policy: Policy
    history: ScoreTables
    """Today's rows of all time."""
    closed: Closed | None = None
    _trend_points: dict[tuple[str, Period], TrendPoint] = field(default_factory=dict, init=False)

    @property
    def closed_on(self) -> dt.date | None:
        return self.closed.on if self.closed else None

    @property
    def by_earlier_rules(self) -> bool:
        return self.closed is not None and self.closed.stored.format == 1

    @cached_property
    def rows(self) -> ScoreTables:
        """Today's rows of this period."""
        stored = self.closed.stored.statements if self.closed else ()
        return replace(self.history.during(self.period), suppliers=tuple(sorted({*self.history.suppliers, *stored})))

    @cached_property
    def today(self) -> dict[str, Statement]:
        return statements(self.rows, self.policy.targets)

    @cached_property
    def statements(self) -> dict[str, Statement]:
        """The stored ones if the period is closed, else today's. A supplier that was added later has an empty one."""
        if self.closed is None:
            return self.today
        return statements(self.rows.during(_NO_DAYS), {}) | self.closed.stored.statements

    @cached_property
    def comparisons(self) -> tuple[Comparison, ...]:
        return self.closed.stored.comparisons if self.closed else comparisons(self.rows)

    @cached_property
    def ranks(self) -> dict[str, int]:
        return ranks(self.statements.values(), self.policy.scoring)

    @cached_property
    def ranked_by_part(self) -> Counter[str | None]:
        """How many suppliers have a rank on each part."""
        return Counter(self.statements[supplier].part for supplier in self.ranks)

    @cached_property
    def outlooks(self) -> tuple[Outlook, ...]:
        return outlooks(self.rows)

    @cached_property
    def adjustments(self) -> tuple[Adjustment, ...]:
        if self.closed is None:
            return ()
        return tuple(adjustments(self.closed, self.statements, self.today, self.rows.lots))

    @cached_property
    def trends(self) -> dict[str, tuple[TrendPoint, ...]]:
        """By supplier. All have the same steps, so that they can be compared."""
        steps = trend_steps(self.history.deliveries, self.period, self.as_of)
        return {supplier: self._trend(supplier, steps) for supplier in self.statements}

    @cached_property
    def own_trends(self) -> dict[str, tuple[TrendPoint, ...]]:
        """By supplier. Each starts at that supplier's first delivery, so it tells nothing of the others."""
        trends = {}
        for supplier in self.statements:
            deliveries = self.history.deliveries.filter(supplier=supplier)
            steps = trend_steps(deliveries, self.period, self.as_of)
            trends[supplier] = self._trend(supplier, steps)
        return trends

    def _trend(self, supplier: str, steps: list[Period]) -> tuple[TrendPoint, ...]:
        """A point that `trends` and `own_trends` share is calculated once."""
        own = self.history.of_supplier(supplier)
        for step in steps:
            if (supplier, step) not in self._trend_points:
                self._trend_points[supplier, step] = TrendPoint(step.name, figures(own.during(step)))
        return tuple(self._trend_points[supplier, step] for step in steps)

    def to_store(self) -> StoredFigures:
        lots = lot_values(self.rows.lots)
        return StoredFigures(format=2, statements=self.today, comparisons=self.comparisons, lots=lots)


@dataclass(frozen=True, repr=False, eq=False)
class ScoreHistory:
    as_of: dt.date
    policy: Policy
    rows: ScoreTables
    closed_periods: tuple[tuple[Closed, ScoreTables], ...] = ()
    """Each with today's rows under the policy that it was closed with."""
    unreadable: tuple[Problem, ...] = ()
    """One for each period that a newer portal closed."""
    _open_periods: dict[Period, PeriodScores] = field(default_factory=dict, init=False)

    def during(self, period: Period) -> PeriodScores:
        """Raises Refused for a dated period while a closed one cannot be read."""
        if self.unreadable and period != ALL:
            raise Refused(*self.unreadable)
        for scores in self.closed:
            if (scores.period.start, scores.period.end) == (period.start, period.end):
                return scores
        return self._open_periods.setdefault(period, PeriodScores(period, self.as_of, self.policy, self.rows))

    @cached_property
    def closed(self) -> tuple[PeriodScores, ...]:
        return tuple(
            PeriodScores(closed.period, self.as_of, closed.policy, rows, closed) for closed, rows in self.closed_periods
        )

    def adjustments(self, period: Period) -> tuple[Adjustment, ...]:
        """The adjustments to every closed period that ends no later than this one."""
        earlier = (scores for scores in self.closed if scores.period.end <= period.end)
        return tuple(adjustment for scores in earlier for adjustment in scores.adjustments)

    def with_closed(self, closed: Closed) -> ScoreHistory:
        """After a period was closed under today's policy."""
        both = sorted([*self.closed_periods, (closed, self.rows)], key=lambda pair: pair[0].period.end)
        return replace(self, closed_periods=tuple(both))

    def suppliers(self, period: Period = ALL) -> pl.DataFrame:
        """SUPPLIERS."""
        found = self.during(period).statements
        return tables.from_rows((found[name].row() for name in sorted(found)), SUPPLIERS)
