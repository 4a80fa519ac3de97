"""Suppliers side by side on one part. Units of a lot share their faults, so each lot is one observation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import polars as pl

from portal.model.tables import LOT
from portal.score.deliveries import scored
from portal.score.money import cost_of
from portal.score.results.comparison import Comparison, Difference, Entrant
from portal.score.results.money import Cost
from portal.score.suppliers import figures
from portal.score.tables import ScoreTables

SHUFFLES = 10_000
Lots = npt.NDArray[np.float64]  # one row per lot: its count and its total


def comparisons(rows: ScoreTables) -> tuple[Comparison, ...]:
    parts = sorted(set(rows.lots.filter("specified")["part"]))
    return tuple(_comparison(part, rows.of_part(part)) for part in parts)


def _comparison(part: str, rows: ScoreTables) -> Comparison:
    own = [rows.of_supplier(supplier) for supplier in rows.suppliers]
    costs = [cost_of(one) for one in own]
    totals = [round(amount, 6) for cost in costs for amount, _ in cost.total_per_good.amounts]
    comparable = len(totals) > 1 and len({code for cost in costs for code in cost.currencies}) == 1

    def price_rank(cost: Cost) -> int | None:
        if not comparable or not cost.total_per_good.amounts:
            return None
        ((mine, _),) = cost.total_per_good.amounts
        return 1 + sum(other < round(mine, 6) for other in totals)

    entrants = [
        Entrant(figures(one), cost, one.lots.height, price_rank(cost)) for one, cost in zip(own, costs, strict=True)
    ]
    entrants.sort(key=lambda entrant: entrant.figures.rating.sort_key(rows.scoring))
    bad = pl.min_horizontal(pl.col("nonconforming") + pl.col("lacking_evidence"), "new")
    quality = rows.lots.filter(pl.col("new") > 0).select("supplier", count=bad, of="new")
    differences = (
        *_differences("Nonconforming or lacking evidence", quality, more_is_better=False),
        *_differences("Units on time", _punctuality(rows), more_is_better=True),
    )
    return Comparison(part, tuple(entrants), differences)


def _punctuality(rows: ScoreTables) -> pl.DataFrame:
    """An overdue order has no lot yet, and is an observation of its own."""
    order = pl.when(pl.col("lot").is_null()).then("row")
    return (
        scored(rows.due)
        .filter(pl.col("supplier").is_in(rows.suppliers))
        .group_by(*LOT, order, maintain_order=True)
        .agg(count=pl.col("quantity").filter("on_time").sum(), of=pl.col("quantity").sum())
    )


def _differences(measure: str, counts: pl.DataFrame, *, more_is_better: bool) -> Iterator[Difference]:
    """`counts` has a row for each lot, with its supplier, a `count` and the total that it is `of`."""
    lots = {name: own.select("count", "of").cast(pl.Float64).to_numpy() for (name,), own in counts.group_by("supplier")}
    shares = {name: float(own[:, 0].sum() / own[:, 1].sum()) for name, own in sorted(lots.items())}
    pairs = list(itertools.combinations(sorted(shares, key=shares.__getitem__, reverse=more_is_better), 2))
    chances = _holm([chance(lots[better], lots[worse]) for better, worse in pairs])
    for (better, worse), p in zip(pairs, chances, strict=True):
        lot_counts = len(lots[better]), len(lots[worse])
        yield Difference(measure, better, worse, (shares[better], shares[worse]), lot_counts, p)


def chance(first: Lots, second: Lots) -> float:
    """A permutation test: how often the rates would differ this much if lots were given to suppliers at random."""
    lots = np.concatenate([first, second])
    size = min(len(first), len(second))
    whole = lots.sum(axis=0)

    def rate_gap(totals: Lots) -> Lots:
        rest = whole - totals
        gap: Lots = totals[..., 0] / totals[..., 1] - rest[..., 0] / rest[..., 1]
        return np.abs(gap)

    exact = math.comb(len(lots), size) <= SHUFFLES
    if exact:
        draws = lots[np.array(list(itertools.combinations(range(len(lots)), size)))].sum(axis=1)
    else:
        # Equal lots are drawn together, which keeps this quick for a thousand lots.
        kinds, counts = np.unique(lots, axis=0, return_counts=True)
        draws = np.random.default_rng(0).multivariate_hypergeometric(counts, size, SHUFFLES, method="count") @ kinds
    as_extreme = int((rate_gap(draws) >= rate_gap(first.sum(axis=0)) - 1e-12).sum())
    if exact:
        return as_extreme / len(draws)
    return (as_extreme + 1) / (len(draws) + 1)


def _holm(chances: list[float]) -> list[float]:
    """Holm's correction of p-values for the number of tests."""
    adjusted = [1.0] * len(chances)
    highest = 0.0
    for place, index in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        highest = min(max(highest, chances[index] * (len(chances) - place)), 1.0)
        adjusted[index] = highest
    return adjusted
