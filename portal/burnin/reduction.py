"""One log to a row for each of its GPUs. This is the work that is cached, and that threads and Dask workers share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from portal.burnin import codes
from portal.burnin.identity import Gpu, gpus_of, host_of_file, stray_lines
from portal.burnin.inlet import Fault, Inlets, Sensor
from portal.burnin.mounts import Limits, Mount, Mounts
from portal.burnin.steady import Result, Rule, Track, measure, ready, track_of
from portal.burnin.tracks import Names, Runner, in_turn, joined, read_tracks, size
from portal.model.numbers import counted
from portal.model.problems import Problem
from portal.model.run import RunOptions
from portal.read.codes import COLUMN_MISSING
from portal.read.log_codes import LOG_LINES_SKIPPED

Row = dict[str, Any]

FIGURES = ("temp_c", "power_w", "inlet_c", "r_mk_per_w", "mem_temp_c", "r_mem_mk_per_w")
ROW = {
    **dict.fromkeys((*Names._fields, "file", "file_host", "note"), pl.String),
    **dict.fromkeys((*FIGURES, "first_ms", "last_ms"), pl.Float64),
    "samples": pl.Int64,
    **dict.fromkeys(("throttled", "ready"), pl.Boolean),
    **dict.fromkeys(("fault", "why", "inlet_file"), pl.String),  # why there is no resistance: a code, and in words
    "lacks": pl.String,  # a column that another file would have to bring
    "asked": pl.String,  # what the inventory, the inlets and the specs had to say, as text
}


class File(NamedTuple):
    path: Path
    name: str


# One log, or those that share a GPU.
Job = tuple[File, ...]


@dataclass
class Reduced:
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Place(NamedTuple):
    """What the run knows of a GPU beyond its log."""

    mount: Mount | Fault
    host: str | None
    rack: str | None
    sensor: tuple[str, str] | None
    rule: Rule
    remounted: bool

    @property
    def asked(self) -> str:
        return repr(self[1:])


@dataclass
class Site:
    """All that the logs of one run are read against."""

    options: RunOptions
    inlets: Inlets
    mounts: Mounts
    limits: Limits
    inlet_given: bool
    """An inlet was named in the options, and so outranks a log's own column."""
    started_ms: float | None
    """As the options state it."""
    dated_ms: float | None
    """The time at which the inventory is looked up for what has none of its own."""

    def place(self, names: Names, file_host: str | None, first_ms: float | None, last_ms: float | None) -> Place:
        mounts, options = self.mounts, self.options
        listed = mounts.hosts.find(names.host) if names.host else mounts.hosts.find_start(file_host)
        mount = mounts.find(names, listed, self.dated_ms if last_ms is None else last_ms)
        tied = mount if isinstance(mount, Mount) else None
        there = tied.names if tied else mounts.beside(listed)
        host = there.host or names.host or self.inlets.host_named(file_host) or file_host
        rack, loop = names.rack or there.rack, names.loop or there.loop
        limits = self.limits.of(tied and tied.part, tied and tied.revision)
        rule = Rule(
            limits.settle_s if options.settle is None else options.settle,
            options.min_power or limits.min_power_w,
            options.min_samples or limits.min_samples,
        )
        remounted = bool(tied and first_ms and tied.since > first_ms) and isinstance(
            mounts.find(names, listed, first_ms), Mount
        )
        return Place(mount, host, rack, self.inlets.serving(host, rack, loop), rule, remounted)

    def place_of(self, row: Row) -> Place:
        return self.place(names_of(row), row["file_host"], row["first_ms"], row["last_ms"])

    @cached_property
    def fixed_inlet(self) -> Sensor | None:
        celsius = self.options.inlet_c
        return None if celsius is None else Sensor("", None, np.array([celsius], np.float32))


def names_of(row: Row) -> Names:
    return Names._make(row[name] for name in Names._fields)


def reduce_job(job: Job, site: Site, runner: Runner = in_turn) -> Reduced:
    reduced = Reduced()
    sampled: list[Gpu] = []
    stated: list[Gpu] = []
    for path, name in job:
        tracks = read_tracks(path, name, "log", site.options, runner)
        host = None if tracks.is_results else host_of_file(name)
        found = [Gpu(names, parts, name, host) for names, parts in tracks.parts.items()]
        for stray in stray_lines(found):
            found = [gpu for gpu in found if gpu is not stray]
            lines = counted(sum(map(size, stray.parts)), "line")
            tracks.problems.append(LOG_LINES_SKIPPED(f"Left out {lines} that name no GPU.", file=name))
        (stated if tracks.is_results else sampled).extend(found)
        reduced.problems += tracks.problems
    reduced.rows = [
        *(_measured(gpu, site) for gpu in gpus_of(sampled)),
        *(_stated(gpu, site) for gpu in gpus_of(stated)),
    ]
    reduced.problems += _lacking(reduced.rows)
    return reduced


def _measured(gpu: Gpu, site: Site) -> Row:
    track = track_of(gpu.parts, site.options.interval, site.started_ms)
    span = (float(track.clock[0]), float(track.clock[-1])) if track.dated else (None, None)
    place = site.place(gpu.names, gpu.file_host, *span)
    sensor = site.fixed_inlet or (site.inlets.sensors[place.sensor] if place.sensor else None)
    lacks = next((name for name in ("gpu_temp_c", "power_w") if name not in track.samples), None)
    if lacks:
        result = Result(samples=0, fault=(codes.GPU_UNMEASURED, f"It has no series of {lacks}. Export that too."))
    else:
        source = sensor or site.inlets.lacking(place.host, place.rack)
        result = measure(track, place.rule, source, own_inlet=not site.inlet_given)
        if fault := _not_one_mounting(gpu, track, place):
            result = Result(samples=0, throttled=result.throttled, fault=fault)
    return _row(gpu, result, place, span) | {"lacks": lacks, "inlet_file": (sensor and sensor.file) or None}


def _not_one_mounting(gpu: Gpu, track: Track, place: Place) -> Fault | None:
    names = gpu.names
    if track.clashing and not (names.gpu_uuid or (names.host and names.gpu_index and "timestamp" in track.samples)):
        known_as = "serial" if names.gpu_serial else "index" if names.gpu_index else "file"
        return codes.GPU_AMBIGUOUS, (
            f"Several GPUs, or several runs, share this {known_as}: samples of one moment differ, and nothing tells "
            "them apart. Log uuid too, and keep each run in a folder of its own."
        )
    if place.remounted:
        return codes.PLATE_UNCLEAR, "Its plate was mounted anew while it was logged. Split the log into two runs."
    return None


def _stated(gpu: Gpu, site: Site) -> Row:
    samples = joined(gpu.parts)
    time = float(np.fmax.reduce(samples["timestamp"])) if "timestamp" in samples else None
    span = (time, time) if time and np.isfinite(time) else (None, None)
    return _row(gpu, ready(samples), site.place(gpu.names, None, *span), span) | {"ready": True}


def _row(gpu: Gpu, result: Result, place: Place, span: tuple[float | None, float | None]) -> Row:
    code, why = result.fault or (None, None)
    return {
        **dict.fromkeys(ROW),
        **gpu.names._asdict(),
        **{name: getattr(result, name) for name in (*FIGURES, "samples", "throttled")},
        "file": gpu.file,
        "file_host": gpu.file_host,
        "note": " ".join(filter(None, (why, *result.notes))) or None,
        "first_ms": span[0],
        "last_ms": span[1],
        "ready": False,
        "fault": code and code.name,
        "why": why,
        "asked": place.asked,
    }


def _lacking(rows: list[Row]) -> Iterator[Problem]:
    """Series that have one of temperature and power for no GPU at all are refused."""
    if rows and all(row["lacks"] for row in rows):
        metric = {"gpu_temp_c": "temperature (DCGM_FI_DEV_GPU_TEMP)", "power_w": "power (DCGM_FI_DEV_POWER_USAGE)"}
        message = (
            f"There is no {metric[rows[0]['lacks']]} for {counted(len(rows), 'GPU')}. "
            "Query it over the same range, into this file or another of the run."
        )
        yield COLUMN_MISSING(message, file=rows[0]["file"], column=rows[0]["lacks"])
