"""Summary figures for the GPUs of a lot, a run or the fleet. Every output takes them from here."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from portal.model.findings import Measure
from portal.model.tables import GPU_IS_MEASURED


def measure_name(is_slope: pl.Expr) -> pl.Expr:
    """The value of a `measure` column."""
    return pl.when(is_slope).then(pl.lit(Measure.SLOPE.value)).otherwise(pl.lit(Measure.RESISTANCE.value))


_R = pl.col(Measure.RESISTANCE.value)
_SLOPE = pl.col(Measure.SLOPE.value)
# R and the slope differ by the sensors' offsets, so a median must not mix them. R is used unless most GPUs lack it.
_BY_SLOPE = 2 * _R.count() < GPU_IS_MEASURED.sum()

MEASURED = GPU_IS_MEASURED.sum()
MEDIAN = pl.when(_BY_SLOPE).then(_SLOPE.median()).otherwise(_R.median())
MEASURE = measure_name(_BY_SLOPE)

# Where one figure stands for a GPU, it is R if the GPU has one. Whoever shows it must show the measure too.
GPU_FIGURE = pl.coalesce(_R, _SLOPE)
GPU_MEASURE = measure_name(_R.is_null())


class Summary(NamedTuple):
    measured: int
    median_mk_per_w: float | None
    measure: Measure
    """Whether the median is of R or of the slope."""


def summary(gpus: pl.DataFrame) -> Summary:
    measured, median, measure = gpus.select(measured=MEASURED, median=MEDIAN, measure=MEASURE).row(0)
    return Summary(measured, median, Measure(measure))


def median_in_words(median: float | None, measure: str | None) -> str | None:
    """Formats a median for a table. A slope is marked, so that nobody takes it for R."""
    if median is None:
        return None
    if measure == Measure.SLOPE:
        return f"{median:.1f} (slope)"
    return f"{median:.1f}"
