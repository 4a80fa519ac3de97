"""What a good GPU reads in each run, and how far good GPUs scatter around that.

The GPUs of a large run are compared with each other. Those of a small run are not, since one bad lot can fill a rack or
a host. They are compared with all first results, allowing only for an ordinary offset of the run. In a re-run, each GPU
keeps the baseline that it had before.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAD_TO_SIGMA = 1.4826
SENSOR_STEP_K = 0.5  # sensors give whole degrees, so the scatter is never assumed to be less than this
MIN_PEERS = 8
# A run of fewer GPUs never gets its own baseline, unless it is the whole fleet.
MIN_RUN = 30
_LARGE_RUN = 200
# A first run with this share of the fleet gets its own baseline. A re-run needs more: it may be the hot GPUs.
_SHARE_OF_FIRST_RUN = 0.25
_SHARE_OF_RERUN = 0.75
# The assumed spread of runs. It is averaged with the measured one, and counts as much as this many runs.
_RUN_SPREAD_K = 0.4
_RUN_SPREAD_WEIGHT = 2
_FEW_RUNS = 4
# A run's offset is ordinary up to this many of the runs' spreads.
_MAX_ORDINARY_SPREADS = 2.5


@dataclass(frozen=True)
class Results:
    """Comparable results in order of their runs. Runs, positions and mountings are numbered from 0 with no gaps."""

    values: Floats
    run: Indices
    position: Indices
    mounting: Indices
    kelvin: float
    """One kelvin in mK/W."""


def baselines(results: Results) -> tuple[Floats, Floats]:
    """The centre and the sigma for each result; NaN where there are too few peers."""
    values = results.values
    run = results.run
    first_row = np.unique(results.position, return_index=True)[1]
    positions = len(first_row)
    if positions < MIN_PEERS:
        return np.full(len(values), np.nan), np.full(len(values), np.nan)
    is_first = first_row[results.position] == np.arange(len(values))
    sizes = np.bincount(run)
    is_rerun = 2 * np.bincount(run, is_first) < sizes
    large = np.where(
        is_rerun,
        sizes > _SHARE_OF_RERUN * positions,
        (sizes > _SHARE_OF_FIRST_RUN * positions) | (sizes >= _LARGE_RUN),
    )
    has_own_baseline = (large & (sizes >= MIN_RUN)) | (sizes >= positions)

    level, offsets, scatter = _pooled(values[is_first], run[is_first], len(sizes), results.kelvin)
    centre = level + offsets[run]
    sigma = np.full(len(values), scatter)
    in_large_run = has_own_baseline[run]
    medians = _medians(values, run, len(sizes))
    spreads = MAD_TO_SIGMA * _medians(np.abs(values - medians[run]), run, len(sizes))
    centre[in_large_run] = medians[run[in_large_run]]
    sigma[in_large_run] = spreads[run[in_large_run]]

    repeated = ~in_large_run & ~is_first
    if repeated.any():
        centre[repeated] = centre[first_row[results.position[repeated]]]
        offset = _rerun_offsets(results, repeated, centre, positions)
        known = repeated & np.isfinite(offset)
        centre[known] += offset[known]
        centre = centre[_last_row_with(~repeated | known, results.position)]
        sigma = sigma[_last_row_with(~repeated, results.position)]
    return centre, np.maximum(sigma, SENSOR_STEP_K * results.kelvin)


def _pooled(values: Floats, run: Indices, runs: int, kelvin: float) -> tuple[float, Floats, float]:
    """The level of all first results, the ordinary part of each run's offset, and the scatter within runs."""
    level = float(np.median(values))
    scatter = _spread(values - level)
    sizes = np.bincount(run, minlength=runs)
    has_others = sizes[run] > 1
    if has_others.mean() < 0.5:
        return level, np.zeros(runs), scatter
    medians = np.nan_to_num(_medians(values, run, runs), nan=level)
    clipped = np.clip(values - medians[run], -2 * scatter, 2 * scatter)
    means = medians + np.bincount(run, clipped, runs) / np.maximum(sizes, 1)
    counts = sizes[run[has_others]]
    within = _spread((values - means[run])[has_others] * np.sqrt(counts / (counts - 1)))

    seen = sizes > 0
    between = max(_spread(means[seen] - level) ** 2 - within**2 / np.median(sizes[seen]), 0)
    # A median of deviations holds about a third of the evidence of a variance. With few runs, an outlier sets it.
    weight = max(seen.sum() - _FEW_RUNS, 0) / 3
    between = (weight * between + _RUN_SPREAD_WEIGHT * (_RUN_SPREAD_K * kelvin) ** 2) / (weight + _RUN_SPREAD_WEIGHT)
    shrinkage = sizes * between / np.maximum(sizes * between + within**2, 1e-9)
    max_offset = _MAX_ORDINARY_SPREADS * np.sqrt(between)
    return level, np.clip(shrinkage * (means - level), -max_offset, max_offset), within


def _rerun_offsets(results: Results, repeated: NDArray[np.bool_], first_centre: Floats, positions: int) -> Floats:
    """How far each result's re-run lies from the first runs; NaN where too few GPUs show it.

    Hot GPUs raise a re-run's median, and cured ones lower its change on the same mounts. So only what both agree on is
    used as the run's offset. Small re-runs are pooled if together they cover most of the fleet.
    """
    values = results.values
    sizes = np.bincount(results.run)
    small = sizes[results.run] < MIN_RUN
    batch = np.where(small, len(sizes) + _times_seen(results.position), results.run)
    count = int(batch.max()) + 1
    first_on_mounting = np.unique(results.mounting, return_index=True)[1][results.mounting]
    paired = repeated & (first_on_mounting < np.arange(len(values)))
    excess = _medians((values - first_centre)[repeated], batch[repeated], count)
    change = _medians((values - values[first_on_mounting])[paired], batch[paired], count)
    offsets = np.clip(0, np.minimum(excess, change), np.maximum(excess, change))
    needed = np.where(np.arange(count) < len(sizes), MIN_PEERS, max(positions / 2, MIN_RUN))
    offsets[np.bincount(batch[paired], minlength=count) < needed] = np.nan
    return np.asarray(offsets[batch])


def _times_seen(position: Indices) -> Indices:
    """How many earlier results each row's position has."""
    order = np.argsort(position, kind="stable")
    seen = np.empty_like(position)
    seen[order] = np.arange(len(position)) - np.searchsorted(position[order], position[order])
    return seen


def _last_row_with(wanted: NDArray[np.bool_], position: Indices) -> Indices:
    """For each row, the latest row of its position up to it that is `wanted`. A position's first row always is."""
    order = np.argsort(position, kind="stable")
    rows = np.empty_like(position)
    rows[order] = order[np.maximum.accumulate(np.where(wanted[order], np.arange(len(order)), 0))]
    return rows


def _medians(values: Floats, group: Indices, count: int) -> Floats:
    """NaN for a group with no value."""
    ordered = values[np.lexsort((values, group))]
    sizes = np.bincount(group, minlength=count)
    seen = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[seen]
    medians = np.full(count, np.nan)
    medians[seen] = (ordered[starts + (sizes[seen] - 1) // 2] + ordered[starts + sizes[seen] // 2]) / 2
    return medians


def _spread(deviations: Floats) -> float:
    return MAD_TO_SIGMA * float(np.median(np.abs(deviations)))
