"""Resistance from steps in power: the slope of temperature over power, in which the offsets of all sensors cancel."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from portal.burnin.measure.levels import Blocks, Level
from portal.burnin.measure.result import DECIMALS
from portal.burnin.measure.steady import SteadyRule
from portal.read.telemetry.samples import Floats, Indices
from portal.read.telemetry.values import POSSIBLE_RESISTANCE

MIN_SPAN_W = 200.0
# Only what lies near a step is used, so that the coolant has little time to drift.
_WINDOW_MS = 600_000
_MAX_STEP_MS = 3_600_000
_OUTLIER_K = 2.0


class Slope(NamedTuple):
    mk_per_w: float
    offset_k: float
    """What is left of `rise` at no power."""
    drift_k: float
    """How far it moved from the first step to the last, for no change in power. 0 if the steps cannot show it."""


class _Point(NamedTuple):
    time_ms: float
    power_w: float
    rise_k: float


def step_slope(blocks: Blocks, levels: list[Level], rise: Floats, rule: SteadyRule) -> Slope | None:
    """`rise` is each block's temperature, minus the inlet if that is to be used. Blocks with NaN are left out."""
    steps = _steps(blocks, levels, rise)
    if not steps or sum(blocks.samples[level.settled].sum() for level in levels) < rule.min_samples:
        return None
    points = np.array(steps)
    _, powers, rises = points.reshape(-1, 3).T
    if np.ptp(powers) < MIN_SPAN_W:
        return None
    waits, power_steps, rise_steps = (points[:, 1] - points[:, 0]).T
    if power_steps.max() >= MIN_SPAN_W / 2 and power_steps.min() <= -MIN_SPAN_W / 2:
        # A steady drift adds to a step up and reduces a step down, so with both it can be separated from the slope.
        k_per_w, k_per_ms = np.linalg.lstsq(np.column_stack((power_steps, waits)), rise_steps)[0]
    else:
        k_per_w = power_steps @ rise_steps / (power_steps @ power_steps)
        k_per_ms = 0.0
    lowest, highest = POSSIBLE_RESISTANCE
    if not lowest <= 1000 * k_per_w <= highest:
        return None
    offset_k = float((rises - k_per_w * powers).mean())
    return Slope(round(float(1000 * k_per_w), DECIMALS), round(offset_k, DECIMALS), float(k_per_ms * waits.sum()))


def _steps(blocks: Blocks, levels: list[Level], rise: Floats) -> list[tuple[_Point, _Point]]:
    """The point before and the point after each change from one settled level to the next."""
    settled = [level.settled[np.isfinite(rise[level.settled])] for level in levels]
    steps = []
    for earlier, later in itertools.pairwise(rows for rows in settled if len(rows)):
        end_ms = blocks.time[earlier[-1]]
        start_ms = blocks.time[later[0]]
        if start_ms - end_ms <= _MAX_STEP_MS:
            before = _point(blocks, rise, earlier[blocks.time[earlier] >= end_ms - _WINDOW_MS])
            after = _point(blocks, rise, later[blocks.time[later] <= start_ms + _WINDOW_MS])
            steps.append((before, after))
    return steps


def _point(blocks: Blocks, rise: Floats, rows: Indices) -> _Point:
    """Means, since a median of whole degrees would move in whole degrees."""
    rises = rise[rows]
    rows = rows[np.abs(rises - np.sort(rises)[len(rises) // 2]) <= _OUTLIER_K]
    weights = blocks.samples[rows] / blocks.samples[rows].sum()
    return _Point(*(float(weights @ values[rows]) for values in (blocks.time, blocks.power, rise)))
