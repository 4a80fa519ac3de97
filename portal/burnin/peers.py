"""Compares each GPU's resistance with its peers: z, flags, and which run is the latest for a plate."""

from __future__ import annotations

import numpy as np
import polars as pl
from polars import col

from portal.burnin.baselines import MIN_PEERS, MIN_RUN, Floats, Results, baselines
from portal.model.gpu_summary import GPU_FIGURE
from portal.model.tables import GPU_IS_MEASURED

USUAL_POWER_W = 700
# R depends on power, so results further apart than this share are not compared.
MAX_POWER_DIFFERENCE = 0.15

_R = col("r_mk_per_w")
# With no inlet log, the slope is compared with the spec's limit instead.
OVER_THE_LIMIT_BY = GPU_FIGURE - col("max_mk_per_w")
# A throttled GPU has a result, though it may have no resistance.
HAS_RESULT = GPU_IS_MEASURED | col("throttled").fill_null(False)


def identities() -> dict[str, pl.Expr]:
    """`position` is a GPU in its place. `plate` is a plate; one with no serial is identified by its place and lot."""
    placeless = col("slot").is_null() | col("host").is_null()
    position = _key("host", "slot", pl.when(placeless).then(pl.coalesce("gpu", "plate_serial", "file")))
    no_serial = pl.when(col("plate_serial").is_null())
    plate = _key("supplier", "plate_serial", no_serial.then(position), no_serial.then("plate_lot"))
    return {"position": position, "plate": plate}


def compared_with_peers(gpus: pl.DataFrame, usual_part: str | None) -> pl.DataFrame:
    """Adds `peers`, their median and sigma, `z`, `flagged` and `latest`. The rows are in order of their runs."""
    # A GPU is of the model that any of its runs names.
    model = col("gpu_model").fill_null(col("gpu_model").max().over(_key(identities()["position"], "gpu")))
    part = pl.coalesce("part", pl.lit(usual_part, pl.String))
    gpus = gpus.with_columns(model).with_columns(
        peers=pl.concat_str(part, "gpu_model", separator=", ", ignore_nulls=True)
    )
    figures = with_cohorts(gpus).select(
        "cohort", "run_order", "position", "plate", "mounting", "power_w", _R, HAS_RESULT.alias("result")
    )
    centre, sigma = peer_baselines(figures, _R)
    rank = col("result").cast(pl.Int64) * gpus.height + col("run_order")
    gpus = gpus.with_columns(
        figures.select(peer_power=col("power_w").median().over("cohort"), latest=rank == rank.max().over("plate"))
    ).with_columns(peer_median=centre, peer_sigma=sigma)
    gpus = gpus.with_columns(z=(_R - col("peer_median")) / col("peer_sigma"))
    unlike = col("z").is_not_null() & ((col("power_w") / col("peer_power") - 1).abs() > MAX_POWER_DIFFERENCE)
    watts = (col(name).round().cast(pl.Int64) for name in ("power_w", "peer_power"))
    remark = pl.when(unlike).then(pl.format("It ran at {} W and its peers at {} W; R depends on power.", *watts))
    return gpus.with_columns(
        flagged=is_flagged(col("z")), note=pl.coalesce(pl.concat_str("note", remark, separator=" "), "note", remark)
    )


def is_flagged(z: pl.Expr) -> pl.Expr:
    return ((z > col("z_limit")) | (OVER_THE_LIMIT_BY > 0) | col("throttled")).fill_null(False)


def with_cohorts(gpus: pl.DataFrame) -> pl.DataFrame:
    """Adds the keys `position`, `plate` and `mounting`, and the number of each row's `cohort`.

    A cohort is all runs of one part, GPU model and similar power. Results at another power that are too few for a
    cohort join the largest, with `like_power` false.
    """
    of_run = col("power_w").median().over("peers", "run_order")
    of_host = col("power_w").median().over("peers", "run_order", "host")
    apart = ((of_host / of_run - 1).abs() > MAX_POWER_DIFFERENCE) & ~col("throttled").any().over("run_order", "host")
    # A few hosts that draw less than their run do so for a reason, such as heat. Many had another power limit.
    other_limit = apart & (apart.sum().over("peers", "run_order") > MIN_PEERS)
    powers = gpus.select("peers", power=pl.when(other_limit).then(of_host).otherwise(of_run)).with_row_index("row")
    cohort = np.zeros(gpus.height, np.intp)
    like_power = np.ones(gpus.height, bool)
    for peers in powers.partition_by("peers"):
        rows = peers["row"].to_numpy()
        level = _power_levels(peers["power"].cast(pl.Float64).to_numpy())
        too_few = (level > 0) & (np.bincount(level)[level] < MIN_RUN)
        like_power[rows] = ~too_few
        cohort[rows] = cohort.max() + 1 + np.where(too_few, 0, level)
    gpus = gpus.with_columns(**identities(), cohort=pl.Series(cohort), like_power=pl.Series(like_power))
    return gpus.with_columns(mounting=_key("position", "plate", "installed_at"))


def _power_levels(powers: Floats) -> np.typing.NDArray[np.intp]:
    """Numbers the groups of similar power from the largest. Where the power is not known, the usual one is assumed."""
    levels = np.zeros(len(powers), np.intp)
    left = powers > 0
    level = 0
    while left.any():
        ordered = np.sort(powers[left])
        upper = np.searchsorted(ordered, ordered * (1 + MAX_POWER_DIFFERENCE / 3), "right")
        lower = np.searchsorted(ordered, ordered * (1 - MAX_POWER_DIFFERENCE / 3))
        commonest = ordered[(upper - lower).argmax()]
        alike = left & (np.abs(powers / commonest - 1) <= MAX_POWER_DIFFERENCE)
        levels[alike] = level
        left &= ~alike
        level += 1
    return levels


def peer_baselines(gpus: pl.DataFrame, value: pl.Expr) -> tuple[pl.Series, pl.Series]:
    """The centre and sigma that each row's `value` is compared with. `gpus` is in run order, and has its cohorts."""
    centre = np.full(gpus.height, np.nan)
    sigma = np.full(gpus.height, np.nan)
    keys = ("run_order", "position", "mounting")
    measured = (
        gpus.select("cohort", "power_w", *keys, value=value).with_row_index("row").filter(col("value").is_finite())
    )
    for cohort in measured.partition_by("cohort"):
        run, position, mounting = (np.unique(cohort[key].to_numpy(), return_inverse=True)[1] for key in keys)
        results = Results(cohort["value"].to_numpy(), run, position, mounting, 1000 / usual_power(cohort))
        rows = cohort["row"].to_numpy()
        centre[rows], sigma[rows] = baselines(results)
    return pl.Series(centre, nan_to_null=True), pl.Series(sigma, nan_to_null=True)


def usual_power(gpus: pl.DataFrame) -> float:
    power = gpus["power_w"].median()
    return power if isinstance(power, float) and power > 0 else USUAL_POWER_W


def _key(*parts: pl.Expr | str) -> pl.Expr:
    fields = [(col(part) if isinstance(part, str) else part).alias(str(place)) for place, part in enumerate(parts)]
    return pl.struct(fields).hash()
