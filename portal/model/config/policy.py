"""How suppliers are scored, and what their contracts ask."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictFloat, StrictInt, model_validator

from portal.model.config.base import Model

Amount = Annotated[StrictFloat, Field(ge=0)]
Percent = Annotated[StrictFloat, Field(ge=0, le=100)]
Currency = Annotated[str, AfterValidator(lambda code: code.strip().upper()), Field(min_length=1)]


class Weights(Model):
    """The weight of each measure in the score. Only their proportions matter."""

    quality: Amount = 30
    acceptance: Amount = 20
    records: Amount = 10
    escapes: Amount = 15
    delivery: Amount = 15
    response: Amount = 10

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("give at least one measure a weight above 0")
        return self


class Scoring(Model):
    """`[scoring]` in portal.toml."""

    weights: Weights = Weights()
    bands: dict[str, Percent] = {"A": 90, "B": 80, "C": 70, "D": 0}
    """The lowest score of each grade. One grade starts at 0."""
    critical_cap: str | None = None
    """The best grade left after a critical failure or without critical evidence. Default: the second lowest."""
    concessions: Literal["count", "half", "waive"] = "count"
    """How much a failure that was accepted under a concession counts in the score."""
    zero_points_ppm: Annotated[StrictFloat, Field(gt=0, le=1_000_000)] = 50_000
    """The rate of defects, or of escapes, that earns no points."""
    grace_days: Annotated[StrictInt, Field(ge=0, le=365)] = 0
    """A delivery this many days after its promised day is still on time."""
    min_units: Annotated[StrictInt, Field(ge=0)] = 50
    """With fewer units received, a score is provisional and is not ranked."""

    @model_validator(mode="after")
    def _bands_cover_all_scores(self) -> Self:
        lowest_scores = list(self.bands.values())
        if len(lowest_scores) < 2 or 0 not in lowest_scores or len(set(lowest_scores)) < len(lowest_scores):
            raise ValueError("`bands` needs two or more grades with different lowest scores, one of them 0")
        if self.critical_cap is not None and self.critical_cap not in self.bands:
            raise ValueError(f"`critical_cap` must be one of the `bands`: {', '.join(self.grades)}")
        return self

    @property
    def grades(self) -> list[str]:
        """From best to worst."""
        return sorted(self.bands, key=self.bands.__getitem__, reverse=True)

    @property
    def cap(self) -> str:
        """The best grade that is possible after a critical failure."""
        return self.critical_cap or self.grades[max(1, len(self.bands) - 2)]

    @property
    def concession_relief(self) -> float:
        """The share of a conceded failure that is not counted."""
        return {"count": 0.0, "half": 0.5, "waive": 1.0}[self.concessions]


class Costs(Model):
    """`[costs]` in portal.toml: cost rates and exchange rates."""

    currency: Currency | None = None
    """The currency of these rates, and of prices that state none."""
    reseat: Amount | None = None
    """Cost of reseating or replacing one plate."""
    sorting: Amount | None = None
    """Cost of sorting one unit."""
    gpu_hour: Amount | None = None
    """Cost of one GPU standing idle for an hour."""
    reseat_gpu_hours: Amount = 8
    """GPU hours lost for each plate that is replaced. Default: one hour's work on a server of eight GPUs."""
    exchange_rates: dict[Currency, Annotated[StrictFloat, Field(gt=0)]] = {}
    """What one unit of another currency is worth in `currency`, such as EUR = 1.08."""

    @model_validator(mode="after")
    def _rates_have_a_base(self) -> Self:
        if self.exchange_rates and self.currency is None:
            raise ValueError('`exchange_rates` need the `currency` that they convert to, such as currency = "USD"')
        if self.exchange_rates.get(self.currency or "", 1) != 1:
            raise ValueError(f"{self.currency} is the `currency` itself; remove it from `exchange_rates`")
        return self

    @property
    def downtime(self) -> float | None:
        """The cost of the GPU time that is lost when one mounted plate is replaced."""
        if self.gpu_hour is None:
            return None
        return self.gpu_hour * self.reseat_gpu_hours

    def converted(self, amount: float, currency: str | None) -> tuple[float, str | None]:
        """The amount in the buyer's currency. With no exchange rate, it stays in its own currency."""
        code = (currency or "").strip().upper() or self.currency
        rate = self.exchange_rates.get(code or "")
        if rate is None:
            return amount, code
        return amount * rate, self.currency


class Targets(Model):
    """`[targets]` in a supplier's profile."""

    ppm: Annotated[StrictFloat, Field(ge=0, le=1_000_000)] | None = None
    """The maximum of defective parts per million."""
    escape_ppm: Annotated[StrictFloat, Field(ge=0, le=1_000_000)] | None = None
    """The maximum of escapes per million units received."""
    lot_acceptance: Annotated[StrictFloat, Field(ge=0, le=1)] | None = None
    """The minimum share of lots accepted, such as 0.95."""
    first_pass_yield: Annotated[StrictFloat, Field(ge=0, le=1)] | None = None
    record_completeness: Annotated[StrictFloat, Field(ge=0, le=1)] | None = None
    on_time: Annotated[StrictFloat, Field(ge=0, le=1)] | None = None
    response_days: Amount | None = None
    """The maximum of days from a complaint to its root cause and corrective action."""
