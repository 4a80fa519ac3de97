"""One GPU's resistances: R = (temperature - inlet) / power when steady, and the slope over power."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from portal.burnin import codes
from portal.burnin.inlet import DEAD_INLET, NO_INLET, Sensor
from portal.burnin.measure.levels import blocks_of, levels_of
from portal.burnin.measure.result import DECIMALS, Fault, Result
from portal.burnin.measure.stalls import find_stall
from portal.burnin.measure.steady import SteadyRule, steady_samples, why_too_few
from portal.burnin.measure.step_slope import MIN_SPAN_W, step_slope
from portal.burnin.measure.track import Track
from portal.burnin.measure.zone_check import could_be_hours_off, weigh_shifts
from portal.model.text.numbers import counted
from portal.read.telemetry.samples import THROTTLE_COUNTER, THROTTLE_FLAG, Floats, Indices, Samples, select

CLIMB_K = 1.0
DRIFT_K = 2.0
# The slope has the samples at idle too, so it needs fewer under load. The load must still last beyond settling.
_MIN_STEADY_FOR_SLOPE = 10

_UNDATED = Fault(
    codes.INLET_UNMATCHED,
    "The log has no times of day to look the inlet up by. "
    "Give its start with --started or `started` in run.toml, or give --inlet-c.",
)
_NOT_WARMER = Fault(codes.GPU_UNMEASURED, "The GPU reads no warmer than its inlet. Check both sensors and units.")


class _Inlet(NamedTuple):
    """The inlet temperature at each sample of a track, or why there is none."""

    celsius: Floats | None = None
    sensor: Sensor | None = None
    """None where the log has the inlet in a column of its own."""
    fault: Fault | None = None


def measure(track: Track, rule: SteadyRule, source: Sensor | Fault, *, prefer_own_inlet: bool) -> Result:
    """`source` is the run's inlet sensor for this GPU, or why there is none."""
    result = Result()
    _note_throttling(track.samples, result)
    steady = steady_samples(track, rule)
    if stall := find_stall(track):
        stood_still = f"Its readings did not change in the last digit for {stall.minutes:.0f} minutes"
        if stall.decides(steady.rows, rule.min_samples):
            track = track.only(stall.is_live)
            steady = steady_samples(track, rule)
            result.notes.append(f"{stood_still}, which are left out.")
        else:
            track = replace(track, is_live=stall.is_live)
            result.notes.append(f"{stood_still}, as if its logger had stalled.")
    if steady.restarts:
        result.notes.append(f"The load stopped {counted(steady.restarts, 'time')}, and settling began again.")
    inlet = _inlet(track, source, prefer_own_inlet)
    samples = _steady_columns(track, steady.rows, inlet)
    count = len(samples["power_w"])
    result.fault = inlet.fault
    if count >= rule.min_samples and inlet.celsius is not None and np.isnan(samples["inlet_c"].min()):
        samples = _with_inlet_only(result, samples, track, steady.rows, inlet, rule)
    _add_medians(result, samples)
    if count >= rule.min_samples and not result.fault:
        _add_resistance(result, samples, rule)
    if count >= min(_MIN_STEADY_FOR_SLOPE, rule.min_samples):
        _add_slope_and_zone(result, track, steady.rows, inlet, rule)
    if count < rule.min_samples:
        _set_too_few_fault(result, why_too_few(track, rule, count), stalled=stall is not None)
    return result


def _set_too_few_fault(result: Result, why: str, *, stalled: bool) -> None:
    """A fault of the inlet is named first, as a longer run would not cure it. A missing inlet may not matter."""
    if stalled:
        advice = "The exporter or its engine had stalled. Restart it, and run again."
        result.fault = Fault(codes.LOG_STALLED, f"It has too few live samples. {advice}")
    elif result.fault is None or (result.fault == NO_INLET and result.r_step_mk_per_w is None):
        result.fault = Fault(codes.GPU_UNMEASURED, why)


def _inlet(track: Track, source: Sensor | Fault, prefer_own_inlet: bool) -> _Inlet:
    own = track.samples.get("inlet_c")
    if prefer_own_inlet and own is not None:
        if not np.isnan(np.fmax.reduce(own)):
            return _Inlet(own)
        if isinstance(source, Fault):
            return _Inlet(fault=DEAD_INLET)
    if isinstance(source, Fault):
        return _Inlet(fault=source)
    if source.fault:
        return _Inlet(fault=source.fault)
    if source.times is not None and not track.is_dated:
        return _Inlet(fault=_UNDATED)
    return _Inlet(source.at(track.clock), source)


def _steady_columns(track: Track, rows: Indices | slice, inlet: _Inlet) -> Samples:
    columns = {name: track.samples[name] for name in track.samples.keys() & {"gpu_temp_c", "power_w", "mem_temp_c"}}
    if inlet.celsius is not None:
        columns["inlet_c"] = inlet.celsius
    return select(columns, rows)


def _with_inlet_only(
    result: Result, samples: Samples, track: Track, rows: Indices | slice, inlet: _Inlet, rule: SteadyRule
) -> Samples:
    """The steady samples that have an inlet reading. If too few have one, returns all and sets the result's fault."""
    has_inlet = np.isfinite(samples["inlet_c"])
    count = int(has_inlet.sum())
    span = (float(track.clock[0]), float(track.clock[-1]))
    if inlet.sensor and (count < rule.min_samples or inlet.sensor.hours_ahead(span)):
        result.fault = inlet.sensor.why_unmatched(track.clock[rows], span)
        return samples
    if count < rule.min_samples:
        message = f"Only {counted(count, 'steady sample')} with an inlet reading. Check its sensor."
        result.fault = Fault(codes.INLET_UNMATCHED, message)
        return samples
    result.notes.append(f"Left out {counted(len(has_inlet) - count, 'sample')} with no inlet reading.")
    return select(samples, has_inlet)


def _add_medians(result: Result, samples: Samples) -> None:
    result.samples = len(samples["power_w"])
    result.temp_c = _median(samples["gpu_temp_c"])
    result.power_w = _median(samples["power_w"])
    if (memory := samples.get("mem_temp_c")) is not None:
        result.mem_temp_c = _median(memory[np.isfinite(memory)])


def _add_resistance(result: Result, samples: Samples, rule: SteadyRule) -> None:
    inlet = samples["inlet_c"]
    power = samples["power_w"]
    k_per_w = (samples["gpu_temp_c"] - inlet) / power
    result.inlet_c = _median(inlet)
    result.r_mk_per_w = _resistance(k_per_w)
    if result.r_mk_per_w is None:
        result.fault = _NOT_WARMER
        return
    if kelvin := _climb_k(k_per_w, result.power_w or 0):
        result.notes.append(f"The temperature was still climbing, by {kelvin:.1f} K, so R may be higher.")
    if (memory := samples.get("mem_temp_c")) is not None:
        of_memory = ((memory - inlet) / power)[np.isfinite(memory)]
        if len(of_memory) >= rule.min_samples:
            result.r_mem_mk_per_w = _resistance(of_memory)


def _resistance(k_per_w: Floats) -> float | None:
    median = _median(k_per_w, scale=1000)
    return median if median and median > 0 else None


def _climb_k(k_per_w: Floats, power_w: float) -> float | None:
    """How much warmer the last third of the samples is than the first, if that is beyond their noise."""
    third = len(k_per_w) // 3
    if third < 3:
        return None
    early = k_per_w[:third]
    late = k_per_w[-third:]
    climb = float(late.sum() - early.sum()) / third
    if climb * power_w > CLIMB_K and climb > 4 * np.sqrt((early.var() + late.var()) / third):
        return climb * power_w
    return None


def _add_slope_and_zone(result: Result, track: Track, rows: Indices | slice, inlet: _Inlet, rule: SteadyRule) -> None:
    """Both work on the run's power levels. Most runs at one power need neither."""
    power = track.samples["power_w"]
    has_step = np.fmax.reduce(power) - np.fmin.reduce(power) >= MIN_SPAN_W
    sensor = inlet.sensor if not result.fault else None
    may_be_off = sensor is not None and could_be_hours_off(sensor, track.clock)
    if not (has_step or may_be_off):
        return
    blocks = blocks_of(track, None if result.fault else inlet.celsius)
    levels = levels_of(blocks, rule)
    if sensor and may_be_off:
        result.zone_evidence, result.zone_hours = weigh_shifts(sensor, blocks, levels, track.clock[rows])
    slope = None if result.fault else step_slope(blocks, levels, blocks.temp - blocks.inlet, rule)
    if slope:
        result.r_step_mk_per_w = slope.mk_per_w
        result.offset_k = slope.offset_k
    if slope and not result.zone_evidence:
        return
    if alone := step_slope(blocks, levels, blocks.temp, rule):
        result.r_step_without_inlet = alone.mk_per_w
    if alone and not slope:
        result.r_step_mk_per_w = alone.mk_per_w
        if abs(alone.drift_k) > DRIFT_K:
            result.notes.append(
                f"The coolant drifted by {alone.drift_k:+.1f} K over the run, so the slope is less certain."
            )


def _note_throttling(samples: Samples, result: Result) -> None:
    throttled = 0
    for name, values in samples.items():
        if name.startswith(THROTTLE_FLAG):
            throttled = max(throttled, int(np.nansum(values)))
        elif name.startswith(THROTTLE_COUNTER):
            throttled = max(throttled, int(np.count_nonzero(np.diff(values[np.isfinite(values)]) > 0)))
    if throttled:
        result.throttled = True
        result.notes.append(f"It throttled for heat in {counted(throttled, 'sample')}.")


def _median(values: Floats, scale: float = 1) -> float | None:
    """Several times as fast as np.median on a few thousand values."""
    count = len(values)
    if not count:
        return None
    in_order = np.sort(values)
    lower = in_order.item((count - 1) // 2)
    upper = in_order.item(count // 2)
    return round((lower + upper) / 2 * scale, DECIMALS)
