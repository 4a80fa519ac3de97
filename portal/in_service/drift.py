"""How resistance changes from run to run while a plate stays in its place."""

from __future__ import annotations

import datetime as dt

import polars as pl
from polars import col

from portal.blame.groups import threshold
from portal.blame.rivals import MIN_HOSTS
from portal.burnin.baselines import MAD_TO_SIGMA
from portal.burnin.peers import identities, usual_power
from portal.in_service.results import Drift, DriftPattern
from portal.model.gpu_summary import measure_name

# A re-run in the same month repeats a measurement. It shows no ageing.
MIN_SPAN = dt.timedelta(days=30)
CREEP_K = 0.5
RISING_K = 1.0
_MIN_PLATES = 8
_RISK = 0.01
_REPEATABILITY_K = 0.35  # at best, from two readings in whole degrees
_MEDIAN_ERROR = 1.25  # the standard error of a median, relative to that of a mean

_RESISTANCE = col("r_mk_per_w")
_SLOPE = col("r_step_mk_per_w")
_CHANGE = col("change_mk_per_w")
_BEYOND_FLEET = col("beyond_fleet_mk_per_w")
_LOT = ("supplier", "plate_lot")


def drift(gpus: pl.DataFrame) -> Drift:
    one_kelvin = 1000 / usual_power(gpus)  # in mK/W
    results = _repeated_results(gpus)
    runs = _fleet_levels(results)
    plates = _changes(results, runs)
    sigma = plates.select(MAD_TO_SIGMA * (_BEYOND_FLEET - _BEYOND_FLEET.median()).abs().median()).item() or 0
    sigma = max(sigma, _REPEATABILITY_K * one_kelvin)
    by_lot = plates.drop_nulls("plate_lot").group_by(_LOT)
    lots = by_lot.agg(_CHANGE.median(), _BEYOND_FLEET.median(), plates=pl.len(), hosts=col("host_key").n_unique())
    # Plates on one host share its inlet sensor, so a lot has as many observations as hosts.
    needed = (threshold(_RISK, lots.height) * _MEDIAN_ERROR * sigma / col("hosts").sqrt()).clip(RISING_K * one_kelvin)
    lots = lots.with_columns(rising=(needed <= _BEYOND_FLEET) & (col("hosts") >= MIN_HOSTS))
    plates = _with_patterns(plates, lots, sigma, one_kelvin)
    repeated = runs.filter(col("plates") >= _MIN_PLATES, col("long_enough")).drop("long_enough")
    median = plates.select(_CHANGE.median()).item()
    creeping = plates.height >= _MIN_PLATES and median >= CREEP_K * one_kelvin
    lots = lots.sort(_BEYOND_FLEET, *_LOT, descending=[True, False, False])
    changes = results.select("host", "slot", "gpu", "plate_serial", "first_run_order", "run_order", _CHANGE)
    return Drift(plates, changes, lots, repeated, median, creeping)


def _repeated_results(gpus: pl.DataFrame) -> pl.DataFrame:
    """The results of each mounting that was measured twice or more, each with the mounting's first result."""
    mounting = pl.struct(*(key.alias(name) for name, key in identities().items()), "installed_at")
    # The two measures are never mixed. The slope serves a mounting that has more results of it, as with no inlet log.
    by_slope = (_SLOPE.count() > _RESISTANCE.count()).over("mounting")
    measure = measure_name(by_slope)
    return (
        gpus.with_columns(mounting=mounting.rank("dense"))
        .with_columns(r_mk_per_w=pl.when(by_slope).then(_SLOPE).otherwise(_RESISTANCE), measure=measure)
        .filter(_RESISTANCE.is_finite())
        .filter(col("run_order").n_unique().over("mounting") > 1)
        .sort("run_order", "mounting")
        .with_columns(
            col("run", "run_order", "run_started", "r_mk_per_w").first().over("mounting").name.prefix("first_")
        )
        .with_columns(
            change_mk_per_w=_RESISTANCE - col("first_r_mk_per_w"),
            long_enough=(col("run_started") - col("first_run_started") >= MIN_SPAN).fill_null(True),
        )
    )


def _fleet_levels(results: pl.DataFrame) -> pl.DataFrame:
    """Each plate is compared with itself, so new hosts do not move the fleet's level. A small run does not either."""
    levels: dict[int, float] = {}
    level = 0.0
    for (order,), run in results.partition_by("run_order", as_dict=True).items():
        again = run.filter(col("first_run_order") < order)
        if again.height >= _MIN_PLATES:
            level = again.select((_CHANGE + _level("first_run_order", levels)).median()).item()
        levels[order] = level
    repeats = col("first_run_order") < col("run_order")
    return (
        results.group_by("run_order", maintain_order=True)
        .agg(col("run", "run_started").first(), plates=pl.len(), long_enough=(col("long_enough") | ~repeats).any())
        .with_columns(change_mk_per_w=_level("run_order", levels))
    )


def _level(order: str, levels: dict[int, float]) -> pl.Expr:
    return col(order).replace_strict(levels, default=0, return_dtype=pl.Float64)


def _changes(results: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    levels = dict(runs.select("run_order", _CHANGE).iter_rows())
    years = (col("run_started") - col("first_run_started")).dt.total_days() / 365.25
    return (
        results.with_columns(runs=pl.len().over("mounting"))
        .filter("latest", "long_enough")
        .select(
            *_LOT,
            "plate_serial",
            "host",
            "slot",
            "gpu",
            "runs",
            "first_run",
            "first_run_order",
            "run",
            "first_r_mk_per_w",
            "measure",
            _RESISTANCE,
            _CHANGE,
            beyond_fleet_mk_per_w=_CHANGE - _level("run_order", levels) + _level("first_run_order", levels),
            mk_per_w_a_year=_CHANGE / years,
            host_key=pl.coalesce("host", col("mounting").cast(pl.String)),
        )
    )


def _with_patterns(plates: pl.DataFrame, lots: pl.DataFrame, sigma: float, one_kelvin: float) -> pl.DataFrame:
    # One sigma is added as a margin, since the noise has heavy tails.
    min_rise = max((threshold(_RISK, plates.height) + 1) * sigma, RISING_K * one_kelvin)
    of_lot = pl.when("rising").then("of_lot").otherwise(0)
    beyond_lot = _BEYOND_FLEET - of_lot
    of_host = pl.when(pl.len() >= 3).then(beyond_lot.median()).otherwise(0).over("host_key")
    pattern = (
        pl.when(beyond_lot - col("of_host").clip(0) >= min_rise)
        .then(pl.lit(DriftPattern.PLATE.value))
        .when(col("of_host") >= min_rise)
        .then(pl.lit(DriftPattern.HOST.value))
        .when("rising")
        .then(pl.lit(DriftPattern.LOT.value))
    )
    return (
        plates.join(lots.select(*_LOT, "rising", of_lot=_BEYOND_FLEET), on=_LOT, how="left", nulls_equal=True)
        .with_columns(of_host=of_host)
        .with_columns(pattern=pattern)
        .drop("host_key", "rising", "of_lot", "of_host")
        .sort(_BEYOND_FLEET, "host", "slot", "gpu", descending=[True, False, False, False])
    )
