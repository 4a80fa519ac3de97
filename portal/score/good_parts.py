"""How many good units the buyer got for each lot that it paid for."""

from __future__ import annotations

from collections import defaultdict

import polars as pl

from portal.ledger.dispositions import SENDS_AWAY
from portal.ledger.state import Ledger
from portal.model.statuses import Verdict
from portal.model.tables import LOT
from portal.score.counting import with_counts


def with_good_parts(lots: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """Adds `good` and `replaced_by_good`. A free replacement counts for the lot whose bad unit it replaces."""
    returns = [
        (decision.supplier, decision.lot)
        for decision in ledger.decisions
        if decision.action in SENDS_AWAY and not decision.serials
    ]
    lots = with_counts(lots, pl.DataFrame(returns, dict.fromkeys(LOT, pl.String), orient="row"), returns=pl.len())
    bad = pl.sum_horizontal("nonconforming", "lacking_evidence", "warm")
    # A rejected lot that went back whole took its good units with it.
    gone = pl.when((pl.col("returns") > 0) & (pl.col("outcome") == Verdict.REJECT)).then("new").otherwise(0)
    lost = pl.max_horizontal(bad, gone, "delivered_again")
    on_hand = pl.when(pl.col("lot_failures_today") > 0).then(0).otherwise((pl.col("quantity") - lost).clip(0))
    lots = lots.with_columns(
        good=pl.min_horizontal(on_hand, "new"),
        spare=(on_hand - pl.col("new")).clip(0),
        good_at_first=(pl.col("new") - pl.max_horizontal(bad, gone)).clip(0),
    ).sort("received", *LOT)
    good = pl.col("good") + pl.Series(_from_other_lots(lots), dtype=pl.Int64)
    return lots.with_columns(good=good, replaced_by_good=(good - pl.col("good_at_first")).clip(0))


def _from_other_lots(lots: pl.DataFrame) -> list[int]:
    """For each lot, the good replacements that came for it under another lot number. They go to the latest bad lot."""
    taken = [0] * lots.height
    short: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    replacements_last = lots.with_row_index("index").sort("received", pl.col("spare") > 0, maintain_order=True)
    rows = replacements_last.select("index", "supplier", "part", "new", "good", "lacking_evidence", "spare")
    for index, supplier, part, new, good, lacking_evidence, spare in rows.iter_rows():
        waiting = short[supplier, part]
        for earlier, lacking in reversed(waiting):
            given = min(spare, lacking - taken[earlier])
            taken[earlier] += given
            spare -= given
        if new > good + lacking_evidence:
            waiting.append((index, new - good - lacking_evidence))
    return taken
