"""The buyer's re-tests against the factory's values for the same serials."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from portal.conform.order import LOCATION
from portal.model.rows import Origin
from portal.model.statuses import RecordSource
from portal.model.tables import ROW, UNIT
from portal.model.text.numbers import figure
from portal.model.units import pretty
from portal.process.series import IS_JUDGED_NUMBER, SERIES, NumericCharacteristic, number_scales, with_arrays
from portal.stats.means import Estimate, mean_interval
from portal.stats.results import Values
from portal.workspace.contents import Workspace

MIN_FLOOR_REPEATS = 3  # a lowest value that occurs this often is taken for the detector's floor


class RetestedSeries(NumericCharacteristic, Origin):
    serial: list[str]
    """One for each pair of values."""


@dataclass(frozen=True)
class Pairs:
    """One characteristic of one lot, as the factory and the buyer measured it."""

    series: RetestedSeries
    factory: Values
    buyer: Values

    @property
    def log(self) -> bool:
        return self.series["scale"] == "log"

    def scaled(self, values: Values) -> Values:
        if self.log:
            return np.log10(values)
        return values

    def differences(self) -> Values:
        """Buyer minus factory, averaged per unit, because the locations of one unit are not independent."""
        _, unit_index = np.unique(self.series["serial"], return_inverse=True)
        differences = self.scaled(self.buyer) - self.scaled(self.factory)
        return np.bincount(unit_index, differences) / np.bincount(unit_index)

    def bias(self, confidence: float = 0.95) -> Estimate:
        """The mean difference. On the log scale it is in decades."""
        return mean_interval(self.differences(), confidence)


def retest_pairs(workspace: Workspace, attempts: pl.DataFrame) -> Iterator[Pairs]:
    if not (attempts["source"] == RecordSource.BUYER).any():
        return
    attempts = attempts.with_columns(LOCATION)
    test = [*UNIT, "characteristic", "location"]
    usable = pl.col("deciding") & ~pl.col("superseded") & IS_JUDGED_NUMBER & pl.col("serial").is_not_null()
    buyer = attempts.filter(usable, source=RecordSource.BUYER).select(*test, buyer="value", buyer_bound="bound")
    is_log = pl.col("scale") == "log"
    bounds = pl.col("bound", "buyer_bound")
    # Two detectors cannot be compared below the higher of their floors, so lower values are raised to it.
    floor = pl.max_horizontal(_detector_floor("value", "bound"), _detector_floor("buyer", "buyer_bound"))
    series = (
        attempts.lazy()
        .filter(usable, source=RecordSource.FACTORY)
        .join(buyer.lazy(), on=test, nulls_equal=True)
        .join(number_scales(workspace.delivered, workspace.specs).lazy(), on=SERIES, nulls_equal=True)
        .filter(pl.all_horizontal(bounds.is_null() | (is_log & bounds.str.starts_with("<"))))
        .filter(~is_log | (pl.min_horizontal("value", "buyer") > 0))
        .with_columns(floor=pl.when(is_log).then(floor))
        .sort(test)
        .group_by(SERIES, maintain_order=True)
        .agg(
            "serial",
            pl.max_horizontal("value", "floor"),
            pl.max_horizontal("buyer", "floor"),
            pl.col("scale", "unit", *ROW).first(),
            _common_limit("min"),
            _common_limit("max"),
        )
        .collect()
    )
    for row, (factory_values, buyer_values) in with_arrays(series, RetestedSeries, "value", "buyer"):
        yield Pairs(row, factory_values, buyer_values)


def _common_limit(column: str) -> pl.Expr:
    """The limit, if it is the same at all locations."""
    return pl.when(pl.col(column).n_unique() == 1).then(pl.col(column).first())


def _detector_floor(value_column: str, bound_column: str) -> pl.Expr:
    """The highest "<" bound, or else a lowest value that occurs again and again."""
    values = pl.col(value_column)
    highest_bound = values.filter(pl.col(bound_column).is_not_null()).max()
    repeated_lowest = pl.when((values == values.min()).sum() >= MIN_FLOOR_REPEATS).then(values.min())
    return pl.coalesce(highest_bound, repeated_lowest).over(SERIES)


def shift_text(shift: Estimate, unit: str | None, log: bool) -> tuple[str, str | None]:
    """A difference and its interval in words: "+1.2 kPa" and "+0.8 to +1.6", or on the log scale as a factor."""
    decimals = max(0, 1 - math.floor(math.log10(shift.scale or 1)))

    def shown(value: float) -> str:
        if log:
            return f"×{figure(10**value, 3)}"
        sign = "−" if value < 0 else "+"
        if decimals >= 6:
            return sign + figure(abs(value), 3)
        return f"{sign}{abs(value):.{decimals}f}"

    amount = shown(shift.value)
    if not log:
        amount = f"{amount} {pretty(unit)}".strip()
    if shift.low is None or shift.high is None:
        return amount, None
    return amount, f"{shown(shift.low)} to {shown(shift.high)}"
