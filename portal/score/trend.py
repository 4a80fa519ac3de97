"""A supplier's figures month by month, from today's rows and under one policy."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, replace

from portal.score.books import Books
from portal.score.period import Period, steps
from portal.score.suppliers import Figures, figures


@dataclass(frozen=True)
class Point:
    period: str
    figures: Figures

    @property
    def eventful(self) -> bool:
        own = self.figures
        return any((own.received, own.on_time.of, own.escapes, own.complaints))


def trend_steps(history: Books, last: dt.date) -> list[Period]:
    """From the first delivery in `history` up to `last`, which cuts the last step short."""
    days = history.deliveries["day"].drop_nulls()
    if days.is_empty() or days[0] > last:
        return []
    return [replace(step, end=min(step.end, last)) for step in steps(days[0], last)]


def trend(history: Books, periods: list[Period]) -> tuple[Point, ...]:
    """`history` is of one supplier."""
    return tuple(Point(period.name, figures(history.during(period))) for period in periods)
