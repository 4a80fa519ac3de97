"""Whether an inlet log that overlaps a run is hours off, as one from another time zone is.

Two things connect the logs: a GPU's temperature follows its coolant, and the coolant warms when the load begins.
"""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from portal.burnin.inlet import HOUR_MS, REACH_MS, Sensor
from portal.burnin.measure.levels import Blocks, Level
from portal.burnin.measure.result import ZoneEvidence
from portal.burnin.measure.step_slope import MIN_SPAN_W
from portal.read.telemetry.samples import Floats

Flags = NDArray[np.bool_]

# No shift first. The half hours are those of India and central Australia.
_SHIFTS_H = np.array([0, *sorted([*range(-14, 0), *range(1, 15), -10.5, -9.5, -5.5, 5.5, 9.5, 10.5], key=abs)])
MIN_EFFECT_K = 0.35  # 0.5 mK/W at 700 W
_MIN_COVERAGE = 0.9
# A GPU's sensor gives whole degrees, so even the right inlet leaves up to this much unexplained.
_ROUNDING_K = 0.3
_CLEAR_MISFIT_K = 0.5
_MIN_RESPONSE_K = 0.5
_TIMES_THE_USUAL_CHANGE = 8
_STILL_COLD_K = 5.0
_BEFORE_A_STEP_MS = 60_000
_MINUTES_BEFORE = np.arange(-4, 0)
_MINUTES_AFTER = np.arange(1, 6)


def could_be_hours_off(sensor: Sensor, clock: Floats) -> bool:
    """The quick test, which most runs pass: their inlet is steady, or was logged only while they ran."""
    if sensor.times is None or sensor.range_k < MIN_EFFECT_K:
        return False
    return not sensor.spans((float(clock[0]), float(clock[-1])), hours_ahead=0)


def weigh_shifts(
    sensor: Sensor, blocks: Blocks, levels: list[Level], steady_times: Floats
) -> tuple[ZoneEvidence | None, float | None]:
    """What the samples say, and the likeliest other shift. Nothing where no shift that fits the log would change R."""
    is_steady, is_settled = _blocks_to_compare(blocks, levels, steady_times)
    inlets = _shifted(sensor, blocks.time[is_settled])
    is_steady = is_steady[is_settled]
    coverage = np.isfinite(inlets[:, is_steady]).mean(axis=1)
    is_possible = (coverage > 0) & (coverage >= _MIN_COVERAGE * coverage[0])
    changes_r = is_possible & (_changes_result(inlets[:, is_steady]) | _changes_result(inlets[:, ~is_steady]))
    if not (is_possible[0] and changes_r.any()):
        return None, None

    misfit = np.full(len(_SHIFTS_H), np.inf)
    misfit[is_possible] = _misfit(blocks.temp[is_settled] - inlets[is_possible], blocks.power[is_settled])
    is_followed = misfit <= max(2 * misfit.min(), _ROUNDING_K)
    fits = _responding_to_load(sensor, _load_steps(blocks, levels), is_followed)
    alternatives = np.flatnonzero(fits & changes_r)
    if not len(alternatives):
        return ZoneEvidence.AGREES, None
    hours = float(_SHIFTS_H[alternatives[misfit[alternatives].round(2).argmin()]])
    is_ruled_out = not fits[0] and (is_followed[0] or misfit[0] > _CLEAR_MISFIT_K)
    if is_ruled_out:
        return ZoneEvidence.DISAGREES, hours
    return ZoneEvidence.OPEN, hours


def _blocks_to_compare(blocks: Blocks, levels: list[Level], steady_times: Floats) -> tuple[Flags, Flags]:
    """Which blocks are steady, and which are steady or settled at another power."""
    is_steady = np.zeros(len(blocks.time), bool)
    is_steady[((blocks.time[1:] + blocks.time[:-1]) / 2).searchsorted(steady_times)] = True
    is_settled = is_steady.copy()
    for level in levels:
        is_settled[level.settled] = True
    # Just before a step, or the end of the log, the nearest inlet reading may lie on its other side.
    is_clear = np.ones(len(blocks.time), bool)
    for end_ms in [*(level.began_ms for level in levels), blocks.time[-1]]:
        is_clear &= (blocks.time < end_ms - _BEFORE_A_STEP_MS) | (blocks.time > end_ms)
    if (is_steady & is_clear).any():
        is_settled &= is_clear
    return is_steady, is_settled


def _shifted(sensor: Sensor, times: Floats) -> Floats:
    """The inlet at these times, with a row for each shift. NaN where the log has no reading near."""
    assert sensor.times is not None
    wanted = times + _SHIFTS_H[:, None] * HOUR_MS
    after = sensor.times.searchsorted(wanted).clip(max=len(sensor.times) - 1)
    before = (after - 1).clip(min=0)
    rows = np.where(wanted - sensor.times[before] <= sensor.times[after] - wanted, before, after)
    return np.where(np.abs(sensor.times[rows] - wanted) <= REACH_MS, sensor.celsius[rows], np.nan)


def _row_means(values: Floats) -> Floats:
    """As np.nanmean, with no warning for a row that is all NaN."""
    counts = np.isfinite(values).sum(axis=1)
    return np.where(counts > 0, np.nansum(values, axis=1) / counts.clip(min=1), np.nan)


def _changes_result(inlets: Floats) -> Flags:
    return np.asarray(np.abs(_row_means(inlets - inlets[0])) > MIN_EFFECT_K)


def _misfit(rises: Floats, power: Floats) -> Floats:
    """For each row of temperatures minus inlet, the root mean square of the residuals of a line over power."""
    powers = np.where(np.isfinite(rises), power, np.nan)
    powers -= _row_means(powers)[:, None]
    rises = rises - _row_means(rises)[:, None]
    if np.ptp(power) >= MIN_SPAN_W / 4:
        slopes = _row_means(rises * powers) / _row_means(powers**2).clip(min=1)
        rises -= slopes[:, None] * powers
    return np.sqrt(_row_means(rises**2))


def _load_steps(blocks: Blocks, levels: list[Level]) -> list[tuple[float, float]]:
    """When the load rose (+1) or fell (-1). A log that starts with the GPU still cold starts with a rise."""
    steps = [
        (later.began_ms, float(np.sign(later.power_w - earlier.power_w)))
        for earlier, later in itertools.pairwise(levels)
        if abs(later.power_w - earlier.power_w) >= MIN_SPAN_W
    ]
    if levels and len(levels[0].settled) and blocks.temp[0] < blocks.temp[levels[0].settled[0]] - _STILL_COLD_K:
        steps.append((levels[0].began_ms, 1.0))
    if len(steps) == 1:
        # One step could match a change of the set point by chance. So a second is assumed at an end of the log.
        direction = steps[0][1]
        steps.append((float(blocks.time[-1 if direction > 0 else 0]), -direction))
    return steps


def _responding_to_load(sensor: Sensor, steps: list[tuple[float, float]], candidates: Flags) -> Flags:
    """The shifts under which the inlet responds to every step of the load. If there are none, all candidates."""
    responses = []
    for time_ms, direction in steps:
        before = _row_means(_shifted(sensor, time_ms + 60_000.0 * _MINUTES_BEFORE))
        after = _row_means(_shifted(sensor, time_ms + 60_000.0 * _MINUTES_AFTER))
        responses.append(direction * (after - before))
    if not responses:
        return candidates
    response = np.fmin.reduce(responses)
    best = np.fmax.reduce(response[candidates])
    if not best >= max(_MIN_RESPONSE_K, _TIMES_THE_USUAL_CHANGE * sensor.usual_change_k):
        return candidates
    return np.asarray(candidates & ~(response < best / 2))
