"""Months, quarters, years and ranges of dates."""

from __future__ import annotations

import calendar
import datetime as dt
import re
from dataclasses import dataclass

import polars as pl

from portal.model.problems import Refused
from portal.model.text.capitals import sentence
from portal.score.codes import PERIOD_INVALID

FORMS = "2026-07, 2026-Q3, 2026, 2026-07-01..2026-08-15 or all"


@dataclass(frozen=True)
class Period:
    name: str
    start: dt.date
    end: dt.date
    """Its last day."""

    def holds(self, column: str) -> pl.Expr:
        """Whether a row's date is in the period. A row with no date is only in ALL."""
        if self == ALL:
            return pl.lit(True)
        return pl.col(column).is_between(self.start, self.end)

    @property
    def title(self) -> str:
        return sentence(self.phrase)

    @property
    def phrase(self) -> str:
        return "all history" if self == ALL else name_in_words(self.name)


ALL = Period("all", dt.date.min, dt.date.max)


def name_in_words(name: str) -> str:
    return name.replace("..", " to ")


def parse_period(text: str) -> Period:
    """A range may join any two of the other forms, as in 2026-Q1..2026-Q2."""
    if text.strip().casefold() == ALL.name:
        return ALL
    try:
        first, *rest = (_single(part.strip().upper()) for part in re.split(r"\.\.|:| to ", text, maxsplit=1))
    except ValueError as error:
        raise Refused(PERIOD_INVALID(f"{text!r} is not a period. Write one like {FORMS}.")) from error
    if not rest:
        return first
    if rest[0].end < first.start:
        raise Refused(PERIOD_INVALID(f"The period {text!r} ends before it starts. Put the earlier date first."))
    return Period(f"{first.start}..{rest[0].end}", first.start, rest[0].end)


def _single(text: str) -> Period:
    text = re.sub(r"^(Q\d)[- /]?(\d{4})$", r"\2-\1", text)
    if match := re.fullmatch(r"(\d{4})(?:[- ]?Q([1-4])|-(\d\d?))?", text):
        year, quarter, month = match.groups()
        if quarter:
            return containing(dt.date(int(year), 3 * int(quarter), 1), 3)
        if month:
            return containing(dt.date(int(year), int(month), 1), 1)
        return containing(dt.date(int(year), 1, 1), 12)
    day = dt.datetime.strptime(text, "%Y-%m-%d").date()
    return Period(day.isoformat(), day, day)


def containing(day: dt.date, months: int) -> Period:
    """The month (1), quarter (3) or year (12) that contains `day`."""
    index = (day.month - 1) // months
    last = (index + 1) * months
    name = {1: f"{day.year}-{last:02}", 3: f"{day.year}-Q{index + 1}", 12: str(day.year)}[months]
    end = dt.date(day.year, last, calendar.monthrange(day.year, last)[1])
    return Period(name, dt.date(day.year, last - months + 1, 1), end)
