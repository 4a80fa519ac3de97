"""How suppliers are scored, and what their contracts ask."""

from __future__ import annotations

from portal.model.base import Model


class Scoring(Model):
    """`[scoring]` in portal.toml."""


class Costs(Model):
    """`[costs]` in portal.toml: cost rates and exchange rates."""

    currency: str | None = None
    """The currency of these rates, and of prices that state none."""
    reseat: float | None = None
    """Cost of reseating or replacing one plate."""
    sorting: float | None = None
    """Cost of sorting one unit."""
    gpu_hour: float | None = None
    """Cost of one GPU standing idle for an hour."""


class Targets(Model):
    """`[targets]` in a supplier's profile."""
