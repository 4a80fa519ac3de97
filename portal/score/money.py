"""Spend and the cost of poor quality. Currencies with no rate between them stay apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from portal.model.policy import Costs
from portal.model.tables import LOT
from portal.score.books import Books


@dataclass(frozen=True)
class Money:
    amounts: tuple[tuple[float, str | None], ...] = ()
    """One for each currency. None at all: nothing is known."""

    @classmethod
    def of(cls, amounts: Iterable[tuple[float | None, str | None]], costs: Costs) -> Money:
        totals: dict[str | None, float] = defaultdict(float)
        for stated, currency in amounts:
            if stated is not None:
                amount, code = costs.converted(stated, currency)
                totals[code] += amount
        return cls(tuple((totals[code], code) for code in sorted(totals, key=str)))

    def within(self, currency: str | None) -> float | None:
        return next((amount for amount, code in self.amounts if code == currency), None)

    @property
    def currencies(self) -> list[str | None]:
        return [code for _, code in self.amounts]

    def per(self, count: int) -> Money:
        """No part of a sum in two currencies is a price."""
        single = self.amounts if count and len(self.amounts) == 1 else ()
        return Money(tuple((amount / count, code) for amount, code in single))


@dataclass(frozen=True)
class Cost:
    spend: Money
    claimed: Money
    agreed: Money
    recovered: Money
    pending: Money
    """Claimed in complaints that rest on no breach of the spec and are not yet upheld."""
    unclaimed: Money
    """The price of defective units, and the sorting of rejected lots, that no complaint covers."""
    good_parts: int
    """Of the lots with a price."""
    price_per_good: Money
    cost_per_good: Money
    """With what was claimed and not recovered."""


def cost_of(books: Books, receipts: pl.DataFrame) -> Cost:
    """Of one supplier. `receipts` are all deliveries, since a lot's later ones belong to the period of its first."""
    costs, charged = books.costs, books.complaints.filter("charged")
    bought = receipts.filter(pl.col("received").is_not_null(), kind="new").join(books.lots, on=LOT, how="semi")
    paid = bought.select(*LOT, amount=pl.col("quantity") * pl.col("unit_price"), currency="currency")
    priced = paid.filter(pl.col("amount").is_not_null().all().over(LOT))
    good = int(books.lots.join(priced, on=LOT, how="semi")["good"].sum())
    outlay = list(priced.select("amount", "currency").iter_rows())
    lost = charged.select((pl.col("claimed") - pl.col("recovered").fill_null(0)).clip(0), "currency").iter_rows()
    undecided = books.complaints.filter(~pl.col("charged"), pl.col("status") != "withdrawn")

    def summed(rows: pl.DataFrame, column: str) -> Money:
        return Money.of(rows.select(column, "currency").iter_rows(), costs)

    return Cost(
        spend=summed(paid, "amount"),
        claimed=summed(charged, "claimed"),
        agreed=summed(books.complaints, "agreed"),
        recovered=summed(books.complaints, "recovered"),
        pending=summed(undecided, "claimed"),
        unclaimed=Money(),
        good_parts=good,
        price_per_good=Money.of(outlay, costs).per(good),
        cost_per_good=Money.of([*outlay, *lost], costs).per(good),
    )
