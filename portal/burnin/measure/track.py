"""One GPU's samples, from any number of files and series, in order of time and each once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from portal.read.telemetry.samples import CLOCKS, Floats, Indices, Samples, concatenate, sample_count, select

_DAY_MS = 86_400_000
_SERIES_REACH_MS = 60_000
_SAME_MOMENT_MS = 400
_MIN_CLASHING_SHARE = 0.2


@dataclass(slots=True)
class Track:
    samples: Samples
    clock: Floats
    """Milliseconds since 1970 if the track `is_dated`, else since some start."""
    is_dated: bool
    is_several_gpus: bool
    """Samples of one moment differ too often."""
    longest_gap_ms: float
    is_live: NDArray[np.bool_] | None = None
    """Where some samples come from a stalled logger: false for those."""

    def only(self, rows: NDArray[np.bool_]) -> Track:
        clock = self.clock[rows]
        return Track(select(self.samples, rows), clock, self.is_dated, self.is_several_gpus, _longest_gap(clock))


def track_of(parts: list[Samples], interval_s: float | None, started_ms: float | None) -> Track:
    with_temperature = [part for part in parts if "gpu_temp_c" in part]
    samples = concatenate(with_temperature or parts)
    clock_name = next((name for name in CLOCKS if is_complete(samples, name)), None)
    clock = _clock(samples, clock_name, interval_s)
    gaps = clock[1:] - clock[:-1]
    is_several_gpus = False
    if gaps.min(initial=np.inf) <= _SAME_MOMENT_MS:
        order, is_several_gpus = _order_of_time(clock, samples)
        samples = select(samples, order)
        clock = clock[order]
        gaps = np.diff(clock)
    if clock_name and 0 < len(with_temperature) < len(parts):
        others = [part for part in parts if "gpu_temp_c" not in part and clock_name in part]
        samples = samples | _nearest_of_series(others, clock_name, clock)
    if started_ms and clock_name != "timestamp":
        clock = clock + started_ms
    is_dated = clock_name == "timestamp" or started_ms is not None
    return Track(samples, clock, is_dated, is_several_gpus, float(gaps.max(initial=0)))


def is_complete(samples: Samples, name: str) -> bool:
    return name in samples and not np.isnan(samples[name].min())


def _longest_gap(clock: Floats) -> float:
    return float(np.diff(clock).max(initial=0))


def _clock(samples: Samples, clock_name: str | None, interval_s: float | None) -> Floats:
    if clock_name is None:
        return np.arange(sample_count(samples), dtype=np.float64) * (interval_s or 1) * 1000
    if clock_name == "time_of_day":
        across_midnight: Floats = np.unwrap(samples[clock_name], period=_DAY_MS)
        return across_midnight - across_midnight.item(0)
    return samples[clock_name]


def _order_of_time(clock: Floats, samples: Samples) -> tuple[Indices, bool]:
    """The order of time, without samples that were logged twice, and whether several GPUs seem to be mixed in it."""
    order = clock.argsort(kind="stable")
    gaps = np.diff(clock[order])
    differs = np.zeros(len(gaps), bool)
    for name in samples.keys() & {"gpu_temp_c", "power_w"}:
        readings = np.nan_to_num(samples[name][order])
        differs |= readings[1:] != readings[:-1]
    # nvidia-smi asks its GPUs one after another, so those of one tick are milliseconds apart.
    tick = float(np.quantile(gaps, 0.95, method="higher"))
    same_moment = gaps <= min(_SAME_MOMENT_MS, tick / 4)
    # Logs that were appended to each other step back in time once each, and interleave when they are sorted.
    if np.count_nonzero(clock[1:] < clock[:-1]) <= len(clock) / 20:
        same_moment |= np.abs(np.diff(order)) > 1
    is_new = (gaps > 0) | differs
    clashes = np.count_nonzero(same_moment & differs)
    is_several_gpus = bool(is_new.any() and clashes >= _MIN_CLASHING_SHARE * is_new.sum())
    return order[np.concatenate(([True], is_new))], is_several_gpus


def _nearest_of_series(series: list[Samples], clock_name: str, clock: Floats) -> Samples:
    """Prometheus and dashboards keep each quantity apart. Each temperature takes the others' nearest readings."""
    found = {}
    for name in {name for part in series for name in part} - {*CLOCKS, "inlet_c"}:
        joined = concatenate([part for part in series if name in part])
        rows = np.flatnonzero(np.isfinite(joined[name]))
        rows = rows[joined[clock_name][rows].argsort(kind="stable")]
        found[name] = nearest(joined[clock_name][rows], joined[name][rows], clock, _SERIES_REACH_MS)
    return found


def nearest(times: Floats, values: Floats, wanted: Floats, within: float) -> Floats:
    """For each wanted time the value nearest to it, NaN where none is within reach. Both arrays of times are sorted."""
    if not len(times):
        return np.full(len(wanted), np.nan, values.dtype)
    # Each reading serves the wanted times up to halfway to the next.
    bounds = np.empty(len(times) + 1, np.intp)
    bounds[0] = 0
    bounds[1:-1] = wanted.searchsorted((times[1:] + times[:-1]) / 2, "right")
    bounds[-1] = len(wanted)
    served = bounds[1:] - bounds[:-1]
    found: Floats = values.repeat(served)
    found[np.abs(times.repeat(served) - wanted) > within] = np.nan
    return found
