"""What a supplier was paid, what its faults cost, and the total cost of one good unit."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from portal.complaints.pricing import PLATE_COSTS
from portal.model.complaints import ComplaintStatus
from portal.model.config.policy import Costs
from portal.model.tables import LOT
from portal.score.counting import total
from portal.score.results.money import Cost, Money
from portal.score.tables import ScoreTables


def cost_of(rows: ScoreTables) -> Cost:
    """Of one supplier."""
    rates = rows.costs
    not_withdrawn = rows.complaints.filter(pl.col("status") != ComplaintStatus.WITHDRAWN)
    priced = priced_purchases(rows)
    good = total(rows.lots.join(priced, on=LOT, how="semi"), "good")
    spend = summed(priced, "amount", rates)
    # With prices and no fault, the cost of poor quality is known to be zero.
    nothing = [(0.0, currency) for currency in spend.currencies[:1]]
    unclaimed = rows.cost_lines.filter(pl.col("complaint").is_null())
    total_cost = Money.of([*spend.amounts, *_beyond_the_spend(rows).amounts], rates)
    cost = Cost(
        spend=summed(rows.purchases, "amount", rates),
        claimed=summed(not_withdrawn.filter("charged"), "claimed", rates),
        agreed=summed(not_withdrawn, "agreed", rates),
        recovered=summed(not_withdrawn, "recovered", rates),
        pending=summed(not_withdrawn.filter(~pl.col("charged")), "claimed", rates),
        poor_quality=Money.of(summed(rows.cost_lines, "amount", rates).amounts or nothing, rates),
        unclaimed=Money.of(summed(unclaimed, "amount", rates).amounts or nothing, rates),
        open=summed(not_withdrawn, "open", rates),
        good_parts=good,
        price_per_good=spend.per(good),
        total_per_good=total_cost.per(good),
    )
    if rows.for_buyer:
        return cost
    return replace(cost, poor_quality=Money(), unclaimed=Money(), total_per_good=Money())


def priced_purchases(rows: ScoreTables) -> pl.DataFrame:
    """The purchases of lots that have a spec, and a price on every delivery."""
    judged = rows.purchases.join(rows.lots.filter("specified"), on=LOT, how="semi")
    return judged.filter(pl.col("amount").is_not_null().all().over(LOT))


def summed(rows: pl.DataFrame, column: str, rates: Costs) -> Money:
    return Money.of(rows.select(column, "currency").iter_rows(), rates)


def _beyond_the_spend(rows: ScoreTables) -> Money:
    """The cost of poor quality minus what was recovered, and minus the bad units' price, which is in the spend."""
    not_in_spend = pl.when(pl.col("kind").is_in(PLATE_COSTS)).then(0.0).otherwise("amount")
    lines = rows.cost_lines.with_columns(net=not_in_spend - pl.col("recovered")).filter(pl.col("net") != 0)
    return summed(lines, "net", rows.costs)
