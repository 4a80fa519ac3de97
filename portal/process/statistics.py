"""The mean, spread and capability of each series, or the reason why there are no capability indices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from portal.model import tables
from portal.model.text.numbers import counted
from portal.process.series import MIN_VALUES, SeriesRow, series_of, with_arrays
from portal.stats.capability import Capability, capability
from portal.stats.control import sigma_within
from portal.stats.normality import anderson_darling, unrounded
from portal.stats.results import Values
from portal.workspace.contents import Specs

MIN_DISTINCT_VALUES = 4
NORMALITY_P = 0.05
NO_LIMIT = "The spec sets no limit."

_INDEX_COLUMNS = [name for name in tables.STATISTICS if name.startswith(("cp", "pp"))]


@dataclass(frozen=True)
class Figures:
    """On the log scale the mean is geometric, and the sigmas are in decades."""

    n: int
    mean: float | None = None
    sd: float | None = None
    sigma_within: float | None = None
    capability: Capability | None = None
    reason: str | None = None
    """Why there is no `capability`."""
    warning: str | None = None
    """Why the `capability` may mislead."""

    @property
    def cpk(self) -> float | None:
        if self.capability is None:
            return None
        return self.capability.cpk.value


def lot_statistics(checks: pl.DataFrame, delivered: pl.DataFrame, specs: Specs) -> pl.DataFrame:
    rows = []
    for series, (values,) in with_arrays(series_of(checks, delivered, specs), SeriesRow, "value"):
        rows.append(_statistics_row(series, series_figures(values, series)))
    return tables.from_rows(rows, tables.STATISTICS, blank=_INDEX_COLUMNS)


def _statistics_row(series: SeriesRow, figures: Figures) -> dict[str, object]:
    row: dict[str, object] = {
        "supplier": series["supplier"],
        "lot": series["lot"],
        "characteristic": series["characteristic"],
        "scale": series["scale"],
        "bounds": series["bounds"],
        "n": figures.n,
        "mean": figures.mean,
        "sd": figures.sd,
        "sigma_within": figures.sigma_within,
        "reason": figures.reason,
        "warning": figures.warning,
    }
    if figures.capability is None:
        return row
    for name, index in vars(figures.capability).items():
        if index is not None:
            row[name] = index.value
            row[f"{name}_low"] = index.low
            row[f"{name}_high"] = index.high
            row[f"{name}_bound"] = index.bound
    return row


def series_figures(values: Values, series: SeriesRow) -> Figures:
    if series["scale"] != "log":
        return _figures(values, series, series["min"], series["max"])
    if not_positive := int((values <= 0).sum()):
        reason = f"{counted(not_positive, 'value')} of zero or less cannot be put on the log scale."
        return Figures(len(values), reason=reason)
    figures = _figures(np.log10(values), series, _log_limit(series["min"]), _log_limit(series["max"]))
    if figures.mean is None:
        return figures
    return replace(figures, mean=10**figures.mean)


def _log_limit(limit: float | None) -> float | None:
    if limit is None or limit <= 0:
        return None
    return float(np.log10(limit))


def _figures(values: Values, series: SeriesRow, low: float | None, high: float | None) -> Figures:
    """The values and limits are already on the series' scale."""
    figures = _mean_and_spread(values)
    if reason := _why_no_index(values, series):
        return replace(figures, reason=reason)
    if low is None and high is None:
        return replace(figures, reason=NO_LIMIT)
    warning = " ".join(_warnings(values, series))
    return replace(figures, capability=capability(values, low, high), warning=warning or None)


def _mean_and_spread(values: Values) -> Figures:
    n = len(values)
    if n == 0:
        return Figures(n)
    mean = float(values.mean())
    if n == 1:
        return Figures(n, mean)
    if _is_constant(values):
        return Figures(n, mean, sd=0.0, sigma_within=0.0)
    return Figures(n, mean, sd=float(values.std(ddof=1)), sigma_within=sigma_within(values))


def _is_constant(values: Values) -> bool:
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _why_no_index(values: Values, series: SeriesRow) -> str | None:
    n = len(values)
    bounds = series["bounds"]
    if bounds > n:
        return f"Mostly bounds: {bounds:,} of {n + bounds:,} readings give only a limit of the gauge."
    if n < MIN_VALUES:
        return f"Fewer than {MIN_VALUES} values."
    if _is_constant(values):
        return "Constant data: every value is the same."
    if series["unit"] == "count" and len(np.unique(values)) < MIN_DISTINCT_VALUES:
        return "Small counts are far from normal: see the yields."
    if not series["same_limits"]:
        return "The limits differ by location."
    return None


def _warnings(values: Values, series: SeriesRow) -> Iterator[str]:
    distinct = len(np.unique(values))
    if distinct < MIN_DISTINCT_VALUES:
        yield f"Only {distinct} distinct values: the gauge is too coarse for these indices."
    else:
        _, p = anderson_darling(unrounded(values))
        if p < NORMALITY_P:
            shown = "< 0.005" if p < 0.005 else f"= {p:.3f}"
            shape = "log-normal" if series["scale"] == "log" else "normal"
            yield f"Not {shape} (Anderson-Darling p {shown}): the indices may misstate the tails."
    if series["bounds"]:
        yield f"{counted(series['bounds'], 'bound')} left out, so the spread is understated."
    if series["several_locations"]:
        yield "Each unit's worst location only."
