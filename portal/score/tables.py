"""The rows behind every supplier figure, calculated once and then filtered by period, supplier and part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import polars as pl

from portal.model.config.policy import Costs, Scoring
from portal.model.tables import LOT
from portal.score.period import Period


@dataclass(frozen=True, repr=False, eq=False)
class ScoreTables:
    scoring: Scoring
    costs: Costs
    suppliers: tuple[str, ...]
    lots: pl.DataFrame
    defects: pl.DataFrame
    deliveries: pl.DataFrame
    """Receipts and overdue open orders, by the day that they came."""
    due: pl.DataFrame
    """The same rows, by the day that they were promised for."""
    escapes: pl.DataFrame
    critical_escapes: pl.DataFrame
    complaints: pl.DataFrame
    cost_lines: pl.DataFrame
    supplied: pl.DataFrame
    """All lots up to the period's end: those that an escape can come from."""
    purchases: pl.DataFrame
    """The deliveries of new units, each with its `amount`. Their spend belongs to the period of their lot."""
    for_buyer: bool = True
    """False in a supplier's copy, which lacks the cost lines and other suppliers that the buyer's figures need."""

    def during(self, period: Period) -> ScoreTables:
        """A whole lot belongs to the period of its first delivery: no record says which delivery a serial was in."""
        lots = self.lots.filter(period.holds("received"))
        return replace(
            self,
            lots=lots,
            defects=_of_lots(self.defects, lots),
            deliveries=self.deliveries.filter(period.holds("day")),
            due=self.due.filter(period.holds("promised")),
            escapes=self.escapes.filter(period.holds("found")),
            critical_escapes=self.critical_escapes.filter(period.holds("critical_on")),
            complaints=self.complaints.filter(period.holds("opened")),
            cost_lines=self.cost_lines.filter(period.holds("day")),
            supplied=self.supplied.filter(pl.col("received") <= period.end),
            purchases=_of_lots(self.purchases, lots),
        )

    def of_supplier(self, supplier: str) -> ScoreTables:
        return replace(self.with_frames(lambda frame: frame.filter(supplier=supplier)), suppliers=(supplier,))

    def of_part(self, part: str) -> ScoreTables:
        lots = self.lots.filter(part=part)
        supplied = self.supplied.filter(part=part)
        complaints = self.complaints.filter(pl.col("parts").list.contains(part))
        with_no_lot = self.cost_lines.filter(
            pl.col("lot").is_null(), pl.col("complaint").is_in(complaints["number"].implode())
        )
        return replace(
            self,
            suppliers=tuple(sorted(set(lots["supplier"]))),
            lots=lots,
            defects=_of_lots(self.defects, supplied),
            deliveries=self.deliveries.filter(part=part),
            due=self.due.filter(part=part),
            escapes=_of_lots(self.escapes, supplied),
            critical_escapes=_of_lots(self.critical_escapes, supplied),
            complaints=complaints,
            cost_lines=pl.concat([_of_lots(self.cost_lines, supplied), with_no_lot]),
            supplied=supplied,
            purchases=_of_lots(self.purchases, lots),
        )

    def with_frames(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> ScoreTables:
        """Applies one change to every frame."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        changed: dict[str, Any] = {
            name: change(value) for name, value in values.items() if isinstance(value, pl.DataFrame)
        }
        return replace(self, **changed)


def _of_lots(rows: pl.DataFrame, lots: pl.DataFrame) -> pl.DataFrame:
    return rows.join(lots, on=LOT, how="semi", maintain_order="left")
