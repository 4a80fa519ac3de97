"""Sums of money, and what one supplier has cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from portal.model.config.policy import Costs
from portal.score.results.figures import Value


@dataclass(frozen=True)
class Money:
    amounts: tuple[tuple[float, str | None], ...] = ()
    """One per currency, since currencies with no exchange rate are never added. Empty means that nothing is known."""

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

    def wholly_in(self, currency: str | None) -> float | None:
        """The sum as one number, if all of it is in this currency."""
        if self.currencies != [currency]:
            return None
        return round(self.amounts[0][0], 2)

    @property
    def currencies(self) -> list[str | None]:
        return [code for _, code in self.amounts]

    def __add__(self, other: Money) -> Money:
        currencies = sorted({*self.currencies, *other.currencies}, key=str)
        return Money(tuple(((self.within(code) or 0) + (other.within(code) or 0), code) for code in currencies))

    def per(self, count: int) -> Money:
        """A sum in two currencies gives no price."""
        if not count or len(self.amounts) != 1:
            return Money()
        ((amount, code),) = self.amounts
        return Money(((amount / count, code),))


@dataclass(frozen=True)
class Cost:
    spend: Money
    claimed: Money
    """Without `pending`."""
    agreed: Money
    recovered: Money
    pending: Money
    """Claimed in complaints that are not about a breach of the spec and are not yet upheld."""
    unclaimed: Money
    """The part of `poor_quality` that no complaint covers. A withdrawn one covers nothing."""
    good_parts: int
    """Of the lots with a price."""
    price_per_good: Money
    poor_quality: Money = Money()
    total_per_good: Money = Money()
    open: Money = Money()
    """Claimed, and neither paid nor given up."""

    @property
    def claimed_in_all(self) -> Money:
        """What pages call "Claimed": the sum of all complaints that were not withdrawn."""
        return self.claimed + self.pending

    @property
    def currencies(self) -> set[str | None]:
        sums = (self.spend, self.claimed, self.agreed, self.recovered, self.pending, self.unclaimed, self.poor_quality)
        return {code for money in sums for code in money.currencies}

    def row(self) -> dict[str, Value]:
        currency = next(iter(self.spend.currencies + self.poor_quality.currencies), None)
        return {
            "price_per_good_part": self.price_per_good.wholly_in(currency),
            "total_cost_per_good_part": self.total_per_good.wholly_in(currency),
            "cost_of_poor_quality": self.poor_quality.wholly_in(currency),
            "cost_unclaimed": self.unclaimed.wholly_in(currency),
            "currency": currency,
        }
