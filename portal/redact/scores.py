"""The scores cut down to one supplier: the same figures, with nothing of other suppliers or of the buyer's rates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from portal.model.config.policy import Costs
from portal.score.closed import Closed, StoredFigures
from portal.score.history import PeriodScores, ScoreHistory
from portal.score.results.statement import Policy
from portal.score.tables import ScoreTables

Cut = Callable[[pl.DataFrame], pl.DataFrame]


def suppliers_scores(scores: ScoreHistory, supplier: str, cut: Cut) -> ScoreHistory:
    """`cut` redacts the text of a frame that holds this supplier's rows."""
    closed = []
    for period, rows in scores.closed_periods:
        own_rows = _rows(rows, supplier, cut)
        closed.append((_closed(period, supplier, own_rows, scores), own_rows))
    own = _rows(scores.rows, supplier, cut)
    return ScoreHistory(scores.as_of, _policy(scores.policy, supplier), own, tuple(closed), scores.unreadable)


def _rows(rows: ScoreTables, supplier: str, cut: Cut) -> ScoreTables:
    own = rows.of_supplier(supplier)
    own = replace(own, cost_lines=own.cost_lines.clear()).with_frames(cut)
    return replace(own, costs=_no_rates(rows.costs), for_buyer=False)


def _no_rates(costs: Costs) -> Costs:
    """A supplier sees each sum in the currency that it was stated in."""
    return Costs(currency=costs.currency)


def _policy(policy: Policy, supplier: str) -> Policy:
    targets = {name: own for name, own in policy.targets.items() if name == supplier}
    return Policy(scoring=policy.scoring, costs=_no_rates(policy.costs), targets=targets)


def _closed(closed: Closed, supplier: str, rows: ScoreTables, scores: ScoreHistory) -> Closed:
    """The stored sums were converted at the buyer's rates, so the money is today's."""
    policy = _policy(closed.policy, supplier)
    statements = {}
    if stored := closed.stored.statements.get(supplier):
        today = PeriodScores(closed.period, scores.as_of, policy, rows).today[supplier]
        statements[supplier] = replace(stored, cost=today.cost, share_of_volume=None)
    own = StoredFigures(format=closed.stored.format, statements=statements, comparisons=(), lots={})
    return Closed(closed.period, closed.on, policy, own)
