"""Closed periods: figures and policy frozen in the ledger, with later changes as adjustments."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import polars as pl
from pydantic import ValidationError

from portal.ledger.codes import LEDGER_NEWER
from portal.ledger.entries import ClosedPeriod
from portal.ledger.facts import invalid
from portal.ledger.state import close_period
from portal.model.base import Model
from portal.model.numbers import listed
from portal.model.policy import Costs, Scoring, Targets
from portal.model.problems import Refused
from portal.score.books import Books
from portal.score.codes import PERIOD_NOT_OVER
from portal.score.evidence import Evidence
from portal.score.period import ALL, Period
from portal.score.statement import Statement, statements

Value = str | float | None
_LOT_FIGURES = ("verdict", "quantity", "judged", "defective", "unproven", "credit")


class Policy(Model):
    scoring: Scoring
    costs: Costs
    targets: dict[str, Targets]


class Frozen(Model):
    format: Literal[1] = 1
    statements: dict[str, Statement]
    lots: dict[str, dict[str, tuple[Value, ...]]]
    """By supplier and lot, its _LOT_FIGURES: what tells which lots moved."""


@dataclass(frozen=True)
class Adjustment:
    period: str
    supplier: str
    figure: str
    closed: Value
    today: Value
    lots: str
    """The supplier's lots that have changed since."""


@dataclass(frozen=True, eq=False)
class Reckoning:
    """A period under its policy: today's, or the one that it was closed with."""

    period: Period
    policy: Policy
    books: Books
    """Today's rows."""
    closed_on: dt.date | None = None
    frozen: Frozen | None = None

    @cached_property
    def today(self) -> dict[str, Statement]:
        return statements(self.books, self.policy.targets)

    @property
    def statements(self) -> dict[str, Statement]:
        """Those that stand. A supplier that came after the close has an empty one."""
        if self.frozen is None:
            return self.today
        return self._blank | self.frozen.statements

    @cached_property
    def _blank(self) -> dict[str, Statement]:
        return statements(self.books.during(Period("", dt.date.max, dt.date.min)), {})

    @cached_property
    def adjustments(self) -> tuple[Adjustment, ...]:
        if self.frozen is None:
            return ()
        lots, found = _lot_figures(self.books.lots), []
        for supplier, closed in self.statements.items():
            before, after = self.frozen.lots.get(supplier, {}), lots.get(supplier, {})
            moved = listed([lot for lot in before | after if before.get(lot) != after.get(lot)], 8)
            then, now = dict(_flat(closed)), dict(_flat(self.today[supplier]))
            found += [
                Adjustment(self.period.name, supplier, name, then.get(name), now.get(name), moved)
                for name in then | now
                if not _same(then.get(name), now.get(name))
            ]
        return tuple(found)


class Accounts:
    """The books of all history, from which any period is reckoned."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        settings, profiles = evidence.workspace.settings, evidence.workspace.profiles
        targets = {name: profile.targets for name, profile in profiles.items()}
        self.policy = Policy(scoring=settings.scoring, costs=settings.costs, targets=targets)
        self._books: dict[str, Books] = {}

    def books(self, policy: Policy) -> Books:
        key = policy.model_dump_json(exclude={"targets"})
        if key not in self._books:
            workspace = self.evidence.workspace
            settings = workspace.settings.model_copy(update={"scoring": policy.scoring, "costs": policy.costs})
            self._books[key] = Books.of(replace(self.evidence, workspace=replace(workspace, settings=settings)))
        return self._books[key]

    def reckon(self, period: Period) -> Reckoning:
        for closed in self.evidence.ledger.closed_periods:
            if (closed.start, closed.end) == (period.start, period.end):
                return self._reopened(closed)
        return Reckoning(period, self.policy, self.books(self.policy).during(period))

    @cached_property
    def closed(self) -> tuple[Reckoning, ...]:
        entries = sorted(self.evidence.ledger.closed_periods, key=lambda closed: (closed.end, closed.start))
        return tuple(map(self._reopened, entries))

    def _reopened(self, closed: ClosedPeriod) -> Reckoning:
        try:
            policy, frozen = Policy.model_validate(closed.policy), Frozen.model_validate(closed.figures)
        except ValidationError as error:
            message = f"{closed.period} was closed in a form that this portal cannot read. Upgrade the portal."
            raise Refused(LEDGER_NEWER(message, file="ledger.sqlite")) from error
        period = Period(closed.period, closed.start, closed.end)
        books = self.books(policy).during(period)
        books = replace(books, suppliers=tuple(sorted({*books.suppliers, *frozen.statements})))
        return Reckoning(period, policy, books, closed.on, frozen)

    def closing(self, period: Period) -> Reckoning:
        """The period as it will stand once `record` has put it in the ledger."""
        as_of, reckoning = self.evidence.as_of, self.reckon(period)
        if reckoning.closed_on:
            invalid(f"{period.title} was closed on {reckoning.closed_on}. Leave out --close to see its adjustments.")
        if period.end > as_of:
            runs = "has no end" if period == ALL else f"runs until {period.end}"
            raise Refused(PERIOD_NOT_OVER(f"{period.title} {runs}. Close a period that is over, or leave out --close."))
        frozen = Frozen(statements=reckoning.today, lots=_lot_figures(reckoning.books.lots))
        return replace(reckoning, closed_on=as_of, frozen=frozen)

    def record(self, closing: Reckoning, by: str | None) -> None:
        root, period = self.evidence.workspace.root, closing.period
        assert root and closing.frozen and closing.closed_on
        close_period(
            root,
            period=period.name,
            start=period.start,
            end=period.end,
            figures=closing.frozen.model_dump(mode="json"),
            policy=closing.policy.model_dump(mode="json"),
            on=closing.closed_on,
            by=by,
        )


def _lot_figures(lots: pl.DataFrame) -> dict[str, dict[str, tuple[Value, ...]]]:
    found: dict[str, dict[str, tuple[Value, ...]]] = {}
    for supplier, lot, *counts in lots.select("supplier", "lot", *_LOT_FIGURES).iter_rows():
        found.setdefault(supplier, {})[lot] = tuple(counts)
    return found


def _flat(statement: Statement) -> Iterator[tuple[str, Value]]:
    yield from statement.figures.row().items()
    yield "charged_escapes", statement.figures.charged_escapes.count
    for name in ("spend", "claimed", "agreed", "recovered"):
        for amount, currency in getattr(statement.cost, name).amounts:
            yield f"{name} {currency or ''}".strip(), amount


def _same(then: Value, now: Value) -> bool:
    return math.isclose(then, now) if isinstance(then, float) and isinstance(now, float) else then == now
