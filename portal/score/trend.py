"""Which months, quarters or years a trend has a point for."""

from __future__ import annotations

import datetime as dt
from dataclasses import replace

import polars as pl

from portal.score.period import Period, containing

MAX_POINTS = 12


def trend_steps(deliveries: pl.DataFrame, period: Period, as_of: dt.date) -> list[Period]:
    """From the first of the deliveries to the period's end or today, which may cut the last step short."""
    days = deliveries["day"].drop_nulls()
    last = min(period.end, as_of)
    if days.is_empty() or days[0] > last:
        return []
    return [replace(step, end=min(step.end, last)) for step in steps(days[0], last, period)]


def steps(first: dt.date, last: dt.date, within: Period) -> list[Period]:
    """The points of a trend up to `last`: months for a month or a short history, else quarters, or years."""
    span = (last.year - first.year) * 12 + last.month - first.month + 1
    days = (within.end - within.start).days + 1
    if days <= 31 or span <= 6:
        months = 1
    elif days <= 92 or span <= 3 * MAX_POINTS:
        months = 3
    else:
        months = 12
    found = [containing(last, months)]
    while found[-1].start > first and len(found) < MAX_POINTS:
        found.append(containing(found[-1].start - dt.timedelta(days=1), months))
    return found[::-1]
