"""A run's coolant inlet temperatures, and which of them a GPU's samples take."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from portal.burnin import codes
from portal.burnin.hosts import Hosts, host_of_file
from portal.burnin.measure.result import Fault
from portal.burnin.measure.track import nearest
from portal.read.telemetry.samples import Floats, Names, Series, concatenate
from portal.read.telemetry.series import FileSeries

REACH_MS = 120_000
HOUR_MS = 3_600_000
ZONE_ADVICE = (
    "Give the zone of times that carry none with --timezone, and the inlet log's own with --inlet-timezone "
    "(`timezone` and `inlet_timezone` in run.toml)."
)
DEAD_INLET = Fault(
    codes.INLET_DEAD,
    "The inlet has no possible reading: a sensor that is dead or absent reads 0.0 throughout, and one in °F "
    "needs the header inlet_f. Fix it, or give another with --inlet or --inlet-c.",
)
NO_INLET = Fault(
    codes.INLET_MISSING,
    "There is no inlet temperature, and no step in power to measure by. Give --inlet FILE, --inlet-c N or "
    "--column inlet_c=HEADER; in a workspace, put inlet.csv into the run's folder. Or log idle, load, idle.",
)
_MIXED_INLET = Fault(
    codes.INLET_MIXED, "Inlet readings of one moment disagree. Name each reading's place in a `host` or `rack` column."
)
_MAX_ZONE_H = 14
_SAME_END_MS = 300_000
_DISAGREE_K = 1.0

Span = tuple[float, float]  # of the first and the last sample, in milliseconds since 1970


class Scope(StrEnum):
    """What a sensor serves."""

    HOST = "host"
    RACK = "rack"
    LOOP = "loop"
    ANY = "any"  # the host, rack or loop that has its name
    RUN = "run"


SensorKey = tuple[Scope, str]
_WHOLE_RUN = (Scope.RUN, "")


@dataclass(frozen=True)
class Sensor:
    file: str
    times: Floats | None
    """Rising, in milliseconds. None for one reading that applies to the whole run."""
    celsius: Floats
    fault: Fault | None = None
    has_zone: bool = False

    @cached_property
    def range_k(self) -> float:
        return float(np.ptp(self.celsius))

    @cached_property
    def usual_change_k(self) -> float:
        """The median change in five minutes."""
        assert self.times is not None
        later = np.interp(self.times + 300_000, self.times, self.celsius)
        return float(np.median(np.abs(later - self.celsius)))

    def at(self, times: Floats) -> Floats:
        if self.times is None:
            return np.full(len(times), self.celsius[0])
        first, last = self.times.searchsorted((times[0], times[-1]))
        near = slice(max(first - 1, 0), last + 1)
        return nearest(self.times[near], self.celsius[near], times, REACH_MS)

    def spans(self, samples: Span, hours_ahead: float) -> bool:
        """Whether this log begins and ends with the samples, if its clock is so far ahead."""
        assert self.times is not None
        ends = (self.times[0] - samples[0], self.times[-1] - samples[1])
        return all(abs(end - hours_ahead * HOUR_MS) <= _SAME_END_MS for end in ends)

    def hours_ahead(self, samples: Span) -> int:
        """By how many whole hours this log both begins and ends later than the samples do; else 0."""
        if self.times is None:
            return 0
        hours: int = round((self.times[0] - samples[0]) / HOUR_MS)
        return hours if abs(hours) <= _MAX_ZONE_H and self.spans(samples, hours) else 0

    def why_unmatched(self, steady_times: Floats, samples: Span) -> Fault:
        assert self.times is not None
        logged = (float(self.times[0]), float(self.times[-1]))
        spans = f"The inlet log runs {_span_in_words(logged)} and the samples {_span_in_words(samples)}"
        middles_h = (sum(logged) - sum(samples)) / 2 / HOUR_MS
        if hours := self.hours_ahead(samples) or self._covering_shift(steady_times, middles_h):
            message = f"{spans}: it is {hours_in_words(hours)}, so the time zone is the likely cause. {ZONE_ADVICE}"
            return Fault(codes.INLET_TIME_ZONE, message)
        message = f"No inlet reading is within 120 s of enough samples. {spans}. Check both clocks."
        return Fault(codes.INLET_UNMATCHED, message)

    def _covering_shift(self, times: Floats, likely_h: float) -> float | None:
        """The whole or half hours by which this log would have to be ahead to cover these times."""
        shifts = [halves / 2 for halves in range(-2 * _MAX_ZONE_H, 2 * _MAX_ZONE_H + 1) if halves]
        shifts.sort(key=lambda hours: abs(hours - likely_h) + (hours % 1) * 0.6)  # whole hours are more usual
        return next((hours for hours in shifts if np.isfinite(self.at(times + hours * HOUR_MS)).mean() >= 0.9), None)


@dataclass
class Inlets:
    sensors: dict[SensorKey, Sensor] = field(default_factory=dict)
    refused: bool = False

    @cached_property
    def _names(self) -> dict[Scope, Hosts]:
        return {scope: Hosts(name for served, name in self.sensors if served is scope) for scope in Scope}

    def host_named(self, start: str | None) -> str | None:
        return self._names[Scope.HOST].find_start(start)

    def serving(self, hosts: Iterable[str | None], rack: str | None, loop: str | None) -> SensorKey | None:
        """`hosts` are the names that a GPU's host goes by."""
        if not self.sensors:
            return None
        places = [*((Scope.HOST, host) for host in hosts), (Scope.RACK, rack), (Scope.LOOP, loop)]
        for own_scope, name in places:
            for scope in (own_scope, Scope.ANY):
                if found := self._names[scope].find(name):
                    return scope, found
        return _WHOLE_RUN if _WHOLE_RUN in self.sensors else None

    def why_none(self, host: str | None, rack: str | None) -> Fault:
        scopes = {scope for scope, _ in self.sensors}
        if not scopes and not self.refused:
            return NO_INLET
        if not scopes:
            message = "The inlet file was refused. Fix the error listed for it."
        elif scopes == {Scope.HOST} and not host:
            message = "The inlet is by host, and the log names none. Call it gpu_<host>.csv."
        elif Scope.HOST not in scopes and not rack:
            message = "The inlet is by rack or loop. Give this GPU's in the inventory."
        else:
            place = f"host {host}" if Scope.HOST in scopes else f"rack {rack}"
            message = f"The inlet log has no reading for {place}. Add it, or check its spelling."
        return Fault(codes.INLET_MISSING, message)


def inlets_of(files: dict[str, FileSeries]) -> Inlets:
    series_of: dict[SensorKey, list[Series]] = defaultdict(list)
    first_file: dict[SensorKey, str] = {}
    for file, found in files.items():
        for series in found.series:
            for key in _served(series.names, file, is_alone=len(found.series) == 1):
                series_of[key].append(series)
                first_file.setdefault(key, file)
    sensors = {key: _sensor(first_file[key], series) for key, series in series_of.items()}
    return Inlets(sensors, refused=any(found.refused for found in files.values()))


def _served(names: Names, file: str, *, is_alone: bool) -> list[SensorKey]:
    for scope, name in ((Scope.HOST, names.host), (Scope.RACK, names.rack), (Scope.LOOP, names.loop)):
        if name:
            return [(scope, name)]
    # inlet_R1.csv, or Redfish's CDU 1, serves the host, rack or loop of that name before any other.
    keys = [(Scope.ANY, name) for name in (names.equipment, host_of_file(file)) if name]
    if is_alone or not names.equipment:
        keys.append(_WHOLE_RUN)
    return keys


def _sensor(file: str, found: list[Series]) -> Sensor:
    samples = concatenate([part for series in found for part in series.parts])
    celsius = samples["inlet_c"]
    times = samples.get("timestamp")
    is_usable = np.isfinite(celsius)
    if times is not None:
        is_usable &= np.isfinite(times)
    if not is_usable.any():
        return Sensor(file, None, celsius[:0], DEAD_INLET)
    celsius = celsius[is_usable]
    if times is None:
        return Sensor(file, None, celsius[:1], _MIXED_INLET if np.ptp(celsius) > _DISAGREE_K else None)
    order = times[is_usable].argsort(kind="stable")
    times = times[is_usable][order]
    celsius = celsius[order]
    fault = _MIXED_INLET if _is_several_sensors(times, celsius) else None
    return Sensor(file, times, celsius, fault, has_zone=all(series.has_zone for series in found))


def _is_several_sensors(times: Floats, celsius: Floats) -> bool:
    """Several sensors in one series show as readings that jump up and down within a moment."""
    jumps = np.abs(celsius[1:] - celsius[:-1]) > _DISAGREE_K
    return bool(jumps.any() and (jumps & (np.diff(times) < 1000)).mean() > 0.1)


def hours_in_words(hours: float) -> str:
    return f"{abs(hours):g} h {'ahead' if hours > 0 else 'behind'}"


def _span_in_words(span: Span) -> str:
    start, end = (dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=time) for time in span)
    end_format = "%H:%M" if start.date() == end.date() else "%Y-%m-%d %H:%M"
    return f"from {start:%Y-%m-%d %H:%M} to {end:{end_format}} UTC"
