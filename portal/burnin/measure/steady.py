"""Which of a GPU's samples are steady: under load, and long enough into it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from portal.burnin.measure.track import Track, is_complete
from portal.model.text.numbers import counted
from portal.read.telemetry.samples import Indices

PAUSE_MS = 60_000
HOLE_MS = 300_000


class SteadyRule(NamedTuple):
    settle_s: float
    min_power_w: float
    min_samples: int


class Steady(NamedTuple):
    rows: Indices | slice
    restarts: int = 0
    """How often the load stopped and settling began again."""


def steady_samples(track: Track, rule: SteadyRule) -> Steady:
    """The samples under load, from `settle_s` after it began or came back, that have a temperature."""
    samples = track.samples
    power = samples["power_w"]
    settle_ms = rule.settle_s * 1000
    since_load = samples["t"] if is_complete(samples, "t") else None
    always_loaded = power.min() >= rule.min_power_w and track.longest_gap_ms <= PAUSE_MS
    if always_loaded and is_complete(samples, "gpu_temp_c"):
        # A slice avoids a copy of every column.
        if since_load is None:
            return Steady(slice(track.clock.searchsorted(track.clock[0] + settle_ms), None))
        if since_load is track.clock:
            return Steady(slice(since_load.searchsorted(settle_ms), None))
    loaded = np.flatnonzero(power >= rule.min_power_w)
    if not len(loaded):
        return Steady(loaded)
    times = track.clock[loaded]
    elapsed = times - times[0] if since_load is None else since_load[loaded]
    is_settled = elapsed >= settle_ms
    restarts = _restarts(track, loaded, rule)
    if len(restarts):
        began = np.full(len(loaded), -np.inf)
        began[restarts] = times[restarts]
        is_settled &= times >= np.maximum.accumulate(began) + settle_ms
    return Steady(loaded[is_settled & np.isfinite(samples["gpu_temp_c"][loaded])], len(restarts))


def _restarts(track: Track, loaded: Indices, rule: SteadyRule) -> Indices:
    """Which of the loaded samples come after a pause, or after a hole in the log that is long enough to hide one."""
    waits = np.diff(track.clock[loaded])
    long_waits = np.flatnonzero(waits > PAUSE_MS)
    if not len(long_waits):
        return long_waits
    tick = float(np.median(np.diff(track.clock)))
    idle_so_far = np.cumsum(track.samples["power_w"] < rule.min_power_w)
    idle_between: Indices = idle_so_far[loaded[long_waits + 1]] - idle_so_far[loaded[long_waits]]
    is_pause = (idle_between >= 2) & (waits[long_waits] - tick >= PAUSE_MS)
    is_hole = waits[long_waits] > max(HOLE_MS, 5 * tick)
    return long_waits[is_pause | is_hole] + 1


def why_too_few(track: Track, rule: SteadyRule, steady_count: int) -> str:
    power = track.samples["power_w"]
    for name, readings in (("power", power), ("temperature", track.samples["gpu_temp_c"])):
        if np.isnan(readings).all():
            return f"Every {name} reading is missing or impossible. Check the GPU and its sensor."
    times = track.clock[power >= rule.min_power_w]
    if not len(times):
        return (
            f"Its power reached {np.nanmax(power):.0f} W, under the {rule.min_power_w:g} W that count as load. "
            "Load it, or lower --min-power."
        )
    too_few = f"It has {steady_count:,} of the {counted(rule.min_samples, 'steady sample')} needed"
    lasted_s = (times[-1] - times[0]) / 1000
    if lasted_s < rule.settle_s:
        advice = "Run longer, or lower --settle."
        return f"{too_few}: the load lasted {lasted_s:.0f} s, and settling takes {rule.settle_s:g} s. {advice}"
    return f"{too_few} after {rule.settle_s:g} s of settling. Run longer without a pause, or lower --min-samples."
