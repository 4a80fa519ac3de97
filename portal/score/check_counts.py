"""How the shipped units of each lot did in each characteristic."""

from __future__ import annotations

import polars as pl

from portal.model.statuses import Status
from portal.model.tables import LOT


def check_counts(checks: pl.DataFrame) -> pl.DataFrame:
    """By lot and characteristic, the number of checks that are `passed`, `marginal`, `failed` and `incomplete`."""
    status = pl.col("status")
    shipped = checks.filter("shipped")
    return shipped.group_by(*LOT, "characteristic").agg(
        passed=(status == Status.PASS).sum(),
        marginal=pl.col("marginal").sum(),
        failed=(status == Status.FAIL).sum(),
        incomplete=(status == Status.INCOMPLETE).sum(),
    )
