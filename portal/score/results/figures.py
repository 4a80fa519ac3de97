"""A supplier's figures for one period, and the points and grade that they earn."""

from __future__ import annotations

from dataclasses import dataclass

from portal.model.config.policy import Scoring
from portal.stats.binomial import upper_bound

MEASURES = {
    "quality": "Quality",
    "acceptance": "Conforming units",
    "records": "Records",
    "escapes": "Escapes",
    "delivery": "Delivery",
    "response": "Complaint response",
}
NOT_RATED = "not rated"

Value = str | float | None


@dataclass(frozen=True)
class Share:
    """`count` out `of` a total."""

    count: int
    of: int

    @property
    def value(self) -> float | None:
        if not self.of:
            return None
        return min(self.count / self.of, 1.0)

    @property
    def ppm(self) -> float | None:
        if self.value is None:
            return None
        return 1e6 * self.value

    @property
    def ppm_upper(self) -> float | None:
        if not self.of:
            return None
        return 1e6 * upper_bound(min(self.count, self.of), self.of)


@dataclass(frozen=True)
class Measure:
    """One of MEASURES, with its points. `working` shows how they were calculated."""

    name: str
    weight: float
    points: float | None
    """Out of 100. None where there is no data: the other weights then make up the whole."""
    working: str


@dataclass(frozen=True)
class Rating:
    measures: tuple[Measure, ...] = ()
    score: float | None = None
    grade: str | None = None
    band: str | None = None
    """The grade that the score alone would give."""
    caps: tuple[str, ...] = ()
    """Why the grade can be no better than the policy's cap."""
    provisional: bool = False

    @property
    def capped(self) -> bool:
        return self.grade != self.band

    @property
    def weight(self) -> float:
        return sum(measure.weight for measure in self.measures if measure.points is not None)

    @property
    def weighted(self) -> float:
        return sum(measure.weight * (measure.points or 0) for measure in self.measures)

    def sort_key(self, policy: Scoring) -> tuple[bool, int, float]:
        """The best first: by grade and then by score, so that no score makes up for a cap. Provisional ones last."""
        return self.provisional or self.score is None, [*policy.grades, None].index(self.grade), -(self.score or 0)


@dataclass(frozen=True)
class Figures:
    """Closed periods store these names. `row` gives the documented name of each."""

    supplier: str
    received: int
    """Without replacements."""
    defective: Share
    """Units that failed a test, of those judged."""
    unproven: int
    """Units with no record, or with an incomplete one."""
    rejected_units: int
    accepted: Share
    held: int
    first_pass: Share
    recorded: Share
    on_time: Share
    """Counts deliveries. `on_time_units` counts units."""
    overdue_orders: int
    burnin_escapes: int
    field_escapes: int
    charged_escapes: Share
    complaints: int
    repeats: int
    response_days: float | None
    """The median over complaints that were answered."""
    disputed: int
    """Lots with a reading, a finding or a failure in dispute."""
    rating: Rating
    nonconforming: Share | None = None
    """None in a period that was closed in format 1, which scored lots and deliveries."""
    on_time_units: Share | None = None
    doubtful: int = 0
    """Further units that the score counts as nonconforming, because their evidence or their lot's is missing."""
    heat_unsettled: int = 0
    """Lots over the burn-in limit whose cause is not known yet."""

    @property
    def escapes(self) -> int:
        return self.burnin_escapes + self.field_escapes

    @property
    def scored_quality(self) -> Share:
        """The share of bad units that this score was made from."""
        return self.nonconforming or self.defective

    @property
    def scored_on_time(self) -> Share:
        return self.on_time_units or self.on_time

    def row(self) -> dict[str, Value]:
        rated = self.rating.score is not None
        nonconforming = self.nonconforming or Share(0, 0)
        on_time_units = self.on_time_units or Share(0, 0)
        return {
            "supplier": self.supplier,
            "units_received": self.received,
            "units_nonconforming": nonconforming.count if self.nonconforming else None,
            "nonconforming_ppm": nonconforming.ppm,
            "nonconforming_ppm_upper_95": nonconforming.ppm_upper,
            "units_judged": self.defective.of,
            "units_defective": self.defective.count,
            "units_rejected": self.rejected_units,
            "units_without_evidence": self.unproven,
            "ppm": self.defective.ppm,
            "ppm_upper_95": self.defective.ppm_upper,
            "lot_acceptance": self.accepted.value,
            "lots_accepted": self.accepted.count,
            "lots_rejected": self.accepted.of - self.accepted.count,
            "lots_held": self.held,
            "first_pass_yield": self.first_pass.value,
            "record_completeness": self.recorded.value,
            "on_time": self.on_time.value,
            "on_time_units": on_time_units.value,
            "burnin_escapes": self.burnin_escapes,
            "field_escapes": self.field_escapes,
            "complaints": self.complaints,
            "repeats": self.repeats,
            "response_days": self.response_days,
            "score": self.rating.score,
            "grade": self.rating.grade,
            "capped": self.rating.capped if rated else None,
            "provisional": self.rating.provisional if rated else None,
        }
