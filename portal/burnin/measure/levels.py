"""The power levels at which a run held a GPU, and the part of each in which its temperature had settled."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from portal.burnin.measure.steady import HOLE_MS, SteadyRule
from portal.burnin.measure.track import Track
from portal.read.telemetry.samples import Floats, Indices

_BLOCK_MS = 30_000
_MIN_BLOCKS_PER_TRACK = 40
_SAME_POWER_W = 25.0
_SAME_POWER_SHARE = 0.08
_MIN_HOLD_MS = 120_000
_MIN_SETTLED_SAMPLES = 3
_MAX_SETTLING_MS = 1_800_000
_SENSOR_NOISE_K = 1.0


@dataclass(frozen=True)
class Blocks:
    """The means of a track's samples over half a minute each, which evens out the noise of a load."""

    time: Floats
    power: Floats
    temp: Floats
    inlet: Floats
    """NaN where a sample of the block has none."""
    samples: Indices


class Level(NamedTuple):
    """A stretch of blocks at one power."""

    began_ms: float
    power_w: float
    settled: Indices
    """Its blocks after settling; none if it was too short."""


def blocks_of(track: Track, inlet: Floats | None) -> Blocks:
    """`inlet` has a reading for each sample of the track."""
    power = track.samples["power_w"]
    temp = track.samples["gpu_temp_c"]
    is_usable = np.isfinite(power + temp)
    if track.is_live is not None:
        is_usable &= track.is_live
    rows = np.flatnonzero(is_usable)
    clock = track.clock[rows]
    block_ms = max(min(_BLOCK_MS, (clock[-1] - clock[0]) / _MIN_BLOCKS_PER_TRACK), 1)
    numbers = ((clock - clock[0]) / block_ms).astype(np.int64)
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    samples = np.diff(firsts, append=len(rows))

    def means(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values[rows], firsts, dtype=np.float64) / samples)

    inlets = np.full(len(firsts), np.nan) if inlet is None else means(inlet)
    return Blocks(means(track.clock), means(power), means(temp), inlets, samples)


def levels_of(blocks: Blocks, rule: SteadyRule) -> list[Level]:
    rise = blocks.temp if np.isnan(blocks.inlet).any() else blocks.temp - blocks.inlet
    levels = []
    for stretch in _stretches(blocks):
        began_ms = float(blocks.time[max(stretch[0] - 1, 0) : stretch[0] + 1].mean())
        if blocks.time[stretch[0]] - began_ms > HOLE_MS / 2:
            began_ms = float(blocks.time[stretch[0]])
        power_w = float(blocks.power[stretch].mean())
        levels.append(Level(began_ms, power_w, _settled(blocks, rise, stretch, began_ms, rule)))
    return levels


def _stretches(blocks: Blocks) -> list[Indices]:
    """Runs of three or more blocks at similar power. A single odd block, such as a dip between kernels, is skipped."""
    powers = blocks.power.tolist()
    gaps = np.diff(blocks.time, prepend=blocks.time[0])
    after_hole = (gaps > max(HOLE_MS, 5 * float(np.median(gaps)))).tolist()
    stretches: list[list[int]] = [[0]]
    total = powers[0]
    for block in range(1, len(powers)):
        current = stretches[-1]
        mean = total / len(current)
        tolerance = max(_SAME_POWER_W, _SAME_POWER_SHARE * mean)
        if abs(powers[block] - mean) <= tolerance and not after_hole[block]:
            current.append(block)
            total += powers[block]
            continue
        comes_back = block + 1 < len(powers) and abs(powers[block + 1] - mean) <= tolerance
        if after_hole[block] or not comes_back:
            stretches.append([block])
            total = powers[block]
    return [np.array(stretch) for stretch in stretches if len(stretch) >= 3]


def _settled(blocks: Blocks, rise: Floats, stretch: Indices, began_ms: float, rule: SteadyRule) -> Indices:
    elapsed = blocks.time[stretch] - began_ms
    settle_ms = rule.settle_s * 1000
    if elapsed[-1] < min(_MIN_HOLD_MS, settle_ms):
        return stretch[:0]
    wait_ms = 2 * _time_to_nine_tenths(elapsed, rise[stretch], rise[max(stretch[0] - 1, 0)])
    # A GPU that is idle when the log starts has already settled. At any other level it may still be warming up.
    opens_at_idle = stretch[0] == 0 and blocks.power[0] < rule.min_power_w
    if not opens_at_idle:
        wait_ms = max(wait_ms, min(settle_ms, elapsed[-1] / 2))
    settled = stretch[elapsed >= wait_ms]
    if blocks.samples[settled].sum() < _MIN_SETTLED_SAMPLES:
        return stretch[:0]
    return settled


def _time_to_nine_tenths(elapsed: Floats, rise: Floats, before: float) -> float:
    """How long the temperature took for 90% of its change. After twice that time, 1% is left."""
    early = rise[: max(elapsed.searchsorted(_MAX_SETTLING_MS), 3)]
    final = sorted(early[-3:].tolist())[1]
    change = abs(final - before)
    if change <= 2 * _SENSOR_NOISE_K:
        return 0.0
    is_near = np.abs(early - final) <= max(change / 10, _SENSOR_NOISE_K / 2)
    return float(elapsed[is_near.argmax()])
