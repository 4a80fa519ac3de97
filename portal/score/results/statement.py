"""All that a review says of one supplier, and the policy that it was scored under."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import polars as pl

from portal.model import tables
from portal.model.config.base import Model
from portal.model.config.policy import Costs, Scoring, Targets
from portal.model.statuses import TargetOutcome
from portal.score.period import name_in_words
from portal.score.results.figures import Figures, Value
from portal.score.results.money import Cost

# The columns of `suppliers` in the JSON document.
SUPPLIERS: tables.Schema = {
    "supplier": pl.String,
    **dict.fromkeys(("units_received", "units_nonconforming"), pl.Int64),
    **dict.fromkeys(("nonconforming_ppm", "nonconforming_ppm_upper_95"), pl.Float64),
    **dict.fromkeys(("units_judged", "units_defective", "units_rejected", "units_without_evidence"), pl.Int64),
    **dict.fromkeys(("ppm", "ppm_upper_95", "lot_acceptance"), pl.Float64),
    **dict.fromkeys(("lots_accepted", "lots_rejected", "lots_held"), pl.Int64),
    **dict.fromkeys(("first_pass_yield", "record_completeness", "on_time", "on_time_units"), pl.Float64),
    **dict.fromkeys(("burnin_escapes", "field_escapes", "complaints", "repeats"), pl.Int64),
    **dict.fromkeys(("response_days", "score"), pl.Float64),
    "grade": pl.String,
    **dict.fromkeys(("capped", "provisional"), pl.Boolean),
    **dict.fromkeys(("share_of_volume", "price_per_good_part", "total_cost_per_good_part"), pl.Float64),
    **dict.fromkeys(("cost_of_poor_quality", "cost_unclaimed"), pl.Float64),
    "currency": pl.String,
}


class Policy(Model):
    scoring: Scoring
    costs: Costs
    targets: dict[str, Targets]


@dataclass(frozen=True)
class Target:
    name: str
    kind: Literal["ppm", "share", "days"]
    """The limit of PPM and days is a maximum, and that of a share a minimum."""
    limit: float
    actual: float | None
    outcome: TargetOutcome
    why: str


@dataclass(frozen=True)
class Statement:
    """All that a review says of one supplier."""

    figures: Figures
    cost: Cost
    targets: tuple[Target, ...]
    part: str | None
    """The part that it delivered most of, and is ranked on."""
    share_of_volume: float | None = None
    """Of all new units of that part."""

    @property
    def supplier(self) -> str:
        return self.figures.supplier

    @property
    def ranked(self) -> bool:
        return self.figures.rating.score is not None and not self.figures.rating.provisional

    def row(self) -> dict[str, Value]:
        """A row of SUPPLIERS."""
        return self.figures.row() | {"share_of_volume": self.share_of_volume} | self.cost.row()


@dataclass(frozen=True)
class Adjustment:
    """A figure of a closed period that today's rows would change."""

    period: str
    supplier: str
    figure: str
    closed: Value
    today: Value
    lots: str
    """The supplier's lots that have changed since."""

    @property
    def period_phrase(self) -> str:
        return name_in_words(self.period)


@dataclass(frozen=True)
class TrendPoint:
    period: str
    figures: Figures

    @property
    def eventful(self) -> bool:
        own = self.figures
        return any((own.received, own.scored_on_time.of, own.escapes, own.complaints))
