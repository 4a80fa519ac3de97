"""Reduces one log to a result for each GPU. This is the work that is cached, and that threads and workers share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from portal.burnin import codes
from portal.burnin.identity import IdentityKey, LoggedGpu, identity_keys, join_gpus, unnamed_lines
from portal.burnin.inlet import Sensor, Span
from portal.burnin.measure.resistance import measure
from portal.burnin.measure.result import Fault, Result, ready_result
from portal.burnin.measure.track import Track, track_of
from portal.burnin.run_context import Place, RunContext
from portal.model.problems import Problem
from portal.model.text.numbers import counted
from portal.read.codes import COLUMN_MISSING
from portal.read.telemetry.codes import LOG_LINES_SKIPPED
from portal.read.telemetry.headers import Role
from portal.read.telemetry.samples import Names, Series, concatenate, sample_count
from portal.read.telemetry.series import TaskRunner, read_series, run_in_turn

_NEEDED_SERIES = {"gpu_temp_c": "temperature (DCGM_FI_DEV_GPU_TEMP)", "power_w": "power (DCGM_FI_DEV_POWER_USAGE)"}


class File(NamedTuple):
    path: Path
    name: str


# One log, or those that share a GPU.
Job = tuple[File, ...]


@dataclass(slots=True)
class MeasuredGpu:
    names: Names
    file: str
    file_host: str | None
    span: Span | None
    place: Place
    result: Result
    is_ready_result: bool = False
    """The team's own pipeline calculated it."""
    missing_series: str | None = None
    """Temperature or power, if this file lacks it."""
    inlet_file: str | None = None
    has_zone: bool = False
    top_power_w: float | None = None
    """Only for a GPU that has nothing but an index. It helps to decide whether several logs are of one host."""


@dataclass
class Reduced:
    gpus: list[MeasuredGpu] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def is_incomplete(self) -> bool:
        """No GPU has both temperature and power."""
        return bool(self.gpus) and all(gpu.missing_series for gpu in self.gpus)


def reduce_job(job: Job, context: RunContext, run_tasks: TaskRunner = run_in_turn) -> Reduced:
    """A table that is written host by host is measured as it is read, so it need not fit into memory."""
    if len(job) == 1:
        with contextlib.suppress(_NeedsWholeFile):
            return _reduce(job, context, run_tasks, _Streaming(job[0].name, context))
    return _reduce(job, context, run_tasks, None)


class _NeedsWholeFile(Exception):
    """The result could differ from that of the file as a whole, so it is read again and kept in memory."""


@dataclass
class _Streaming:
    """Measures each GPU as soon as a file has moved on from it, and frees its samples."""

    file: str
    context: RunContext
    gpus: list[MeasuredGpu] = field(default_factory=list)
    _all_keys: set[IdentityKey] = field(default_factory=set)
    _surest_keys: set[IdentityKey] = field(default_factory=set)

    def take_finished(self, finished: list[Series]) -> None:
        if not finished:
            return
        gpus = join_gpus(_logged_gpus(finished, self.file, self.context.host_of(self.file)))
        for keys in self._keys_of_new(gpus):
            self._all_keys.update(keys)
            self._surest_keys.add(keys[0])
        self.gpus += [_measured(gpu, self.context) for gpu in gpus]

    def check_rest(self, gpus: list[LoggedGpu]) -> None:
        if self.gpus:
            self._keys_of_new(gpus)

    def _keys_of_new(self, gpus: list[LoggedGpu]) -> list[list[IdentityKey]]:
        """Raises unless each has a name, and is certainly not one that was measured already."""
        found = [list(identity_keys(gpu.names, gpu.names.host)) for gpu in gpus]
        for keys in found:
            if not keys or keys[0] in self._all_keys or not self._surest_keys.isdisjoint(keys):
                raise _NeedsWholeFile
        return found


def _logged_gpus(found: list[Series], file: str, file_host: str | None) -> list[LoggedGpu]:
    return [LoggedGpu(series.names, series.parts, file, file_host, series.has_zone) for series in found]


def _reduce(job: Job, context: RunContext, run_tasks: TaskRunner, streaming: _Streaming | None) -> Reduced:
    reduced = Reduced()
    with_samples: list[LoggedGpu] = []
    with_results: list[LoggedGpu] = []
    take_finished = streaming.take_finished if streaming else None
    for path, name in job:
        found = read_series(path, name, Role.LOG, context.options, run_tasks, take_finished)
        reduced.problems += found.problems
        gpus = _logged_gpus(found.series, name, None if found.is_results else context.host_of(name))
        if streaming and not found.refused:
            streaming.check_rest(gpus)
            reduced.gpus += streaming.gpus
        for unnamed in unnamed_lines(gpus, is_results=found.is_results):
            gpus.remove(unnamed)
            lines = counted(sum(map(sample_count, unnamed.parts)), "line")
            reduced.problems.append(LOG_LINES_SKIPPED(f"Left out {lines} with no GPU's name.", file=name))
        if found.is_results:
            with_results += gpus
        else:
            with_samples += gpus
    reduced.gpus += [_measured(gpu, context) for gpu in join_gpus(with_samples)]
    reduced.gpus += [_with_ready_result(gpu, context) for gpu in join_gpus(with_results)]
    reduced.problems += _missing_series(reduced)
    return reduced


def _measured(gpu: LoggedGpu, context: RunContext) -> MeasuredGpu:
    track = track_of(gpu.parts, context.options.interval, context.started_ms)
    span = (float(track.clock[0]), float(track.clock[-1])) if track.is_dated else None
    place = context.place(gpu.names, gpu.file_host, span)
    inlet = context.inlet_of(place)
    missing = next((name for name in _NEEDED_SERIES if name not in track.samples), None)
    if missing:
        message = f"It has no series of {_NEEDED_SERIES[missing]}. Export that."
        result = Result(samples=0, fault=Fault(codes.GPU_UNMEASURED, message))
    else:
        result = measure(track, place.rule, inlet, prefer_own_inlet=not context.inlet_given)
        if fault := _mixed_samples_fault(gpu.names, track, place):
            result = Result(samples=0, throttled=result.throttled, fault=fault)
    measured = MeasuredGpu(gpu.names, gpu.file, gpu.file_host, span, place, result, missing_series=missing)
    measured.has_zone = gpu.has_zone if "timestamp" in track.samples else context.started_has_zone
    if not (missing or gpu.file_host or gpu.names.host or gpu.names.gpu_uuid or gpu.names.gpu_serial):
        measured.top_power_w = float(np.quantile(np.nan_to_num(track.samples["power_w"]), 0.9))
    if isinstance(inlet, Sensor):
        measured.inlet_file = inlet.file
    return measured


def _mixed_samples_fault(names: Names, track: Track, place: Place) -> Fault | None:
    has_unique_name = names.gpu_uuid or (names.host and names.gpu_index)
    if track.is_several_gpus and not (has_unique_name and "timestamp" in track.samples):
        message = (
            f"Several GPUs, or several runs, share this {_kind_of_name(names)}: samples of one moment differ, and "
            "nothing tells them apart. Log uuid too, and keep each run in a folder of its own."
        )
        return Fault(codes.GPU_AMBIGUOUS, message)
    if place.remounted:
        message = "Its plate was remounted while it was logged. Split the log into two runs."
        return Fault(codes.PLATE_UNCLEAR, message)
    return None


def _kind_of_name(names: Names) -> str:
    if names.gpu_serial:
        return "serial"
    return "index" if names.gpu_index else "name"


def _with_ready_result(gpu: LoggedGpu, context: RunContext) -> MeasuredGpu:
    rows = concatenate(gpu.parts)
    span = None
    if "timestamp" in rows and np.isfinite(latest := float(np.fmax.reduce(rows["timestamp"]))):
        span = (latest, latest)
    place = context.place(gpu.names, None, span)
    return MeasuredGpu(gpu.names, gpu.file, None, span, place, ready_result(rows), is_ready_result=True)


def _missing_series(reduced: Reduced) -> Iterator[Problem]:
    if reduced.is_incomplete and (missing := reduced.gpus[0].missing_series):
        message = (
            f"There is no {_NEEDED_SERIES[missing]} for {counted(len(reduced.gpus), 'GPU')}. "
            "Query it over the same range, into this file or another of the run."
        )
        yield COLUMN_MISSING(message, file=reduced.gpus[0].file, column=missing)
