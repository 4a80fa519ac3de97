"""A run's GPUs, matched with the plates that were mounted then."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from portal.burnin import codes
from portal.burnin.identity import differ, gpu_label, surest_key
from portal.burnin.inlet import NO_INLET
from portal.burnin.logs.reduction import MeasuredGpu
from portal.burnin.measure.result import Fault, Result
from portal.burnin.mounts import Mount, Mounts
from portal.model.problems import Code, Problem
from portal.model.text.numbers import counted, listed
from portal.read.telemetry.samples import Names

_FAULTS_OF_INLET_FILE = (codes.INLET_DEAD, codes.INLET_MIXED, codes.INLET_TIME_ZONE, codes.INLET_UNMATCHED)
_SEVERAL_FIT = Fault(
    codes.PLATE_UNCLEAR, "Several GPUs fit one row of the inventory. Give gpu_uuid in both log and inventory."
)


@dataclass(slots=True, eq=False)
class RunGpu:
    """One GPU of a run."""

    names: Names
    host: str | None
    result: Result
    mount: Mount | None
    gpu: str | None
    measured: MeasuredGpu | None = None
    """None for a GPU of the inventory that the run has no samples of."""
    plate_fault: Fault | None = None
    """Why it has no plate, where there is an inventory."""

    @property
    def name(self) -> str:
        own = self.gpu or self.names.plate_serial or self.names.slot
        return " ".join(filter(None, (self.host, own))) or "unnamed"

    @property
    def needs_no_inlet(self) -> bool:
        """The run has no inlet at all, and the GPU was measured by its slope."""
        return self.result.fault == NO_INLET and self.result.r_step_mk_per_w is not None

    @property
    def note(self) -> str | None:
        notes = []
        if self.result.fault and not self.needs_no_inlet:
            notes.append(self.result.fault.message)
        if self.plate_fault:
            notes.append(self.plate_fault.message)
        notes += self.result.notes
        if self.mount and self.mount.names.host != self.host:
            notes.append(f"The inventory has it on {self.mount.names.host}.")
        return " ".join(notes) or None


@dataclass
class MatchedRun:
    name: str
    mounts: Mounts
    started_ms: float | None
    ended_ms: float | None
    gpus: list[RunGpu]


class _Match(NamedTuple):
    measured: MeasuredGpu
    gpu: RunGpu


def match_inventory(measured: list[MeasuredGpu], mounts: Mounts) -> tuple[list[RunGpu], list[Problem]]:
    measured = _without_copies(measured)
    serials = Counter((gpu.names.gpu_serial, gpu.is_ready_result) for gpu in measured)
    matches = [
        _Match(gpu, _matched(gpu, mounts, shares_serial=serials[gpu.names.gpu_serial, gpu.is_ready_result] > 1))
        for gpu in measured
    ]
    _name_hosts_by_file(matches)
    overruled = [match for conflicting in _conflicts(matches) for match in _resolve(conflicting, mounts)]
    dropped = {match.gpu for match in overruled}
    matches = [match for match in matches if match.gpu not in dropped]
    problems = list(_problems(matches))
    if overruled:
        which = gpus_in_words([match.gpu for match in overruled])
        message = f"The ready result of {which} is not used, as the run has its samples."
        problems.append(codes.RESULT_OVERRULED(message, file=overruled[0].measured.file))
    return [match.gpu for match in matches], problems


def _without_copies(measured: list[MeasuredGpu]) -> list[MeasuredGpu]:
    """A log that was copied under another name counts once, under the shorter."""
    kept: dict[object, MeasuredGpu] = {}
    for gpu in measured:
        result = gpu.result
        key: object = id(gpu)
        if gpu.names.gpu_serial and result.samples and not gpu.is_ready_result:
            key = (gpu.names, gpu.span, result.samples, result.temp_c, result.power_w)
        if key not in kept or len(gpu.file) < len(kept[key].file):
            kept[key] = gpu
    return list(kept.values())


def _matched(measured: MeasuredGpu, mounts: Mounts, *, shares_serial: bool) -> RunGpu:
    names = measured.names
    mount = measured.place.mount
    label = gpu_label(names, shares_serial=shares_serial)
    gpu = RunGpu(names, measured.place.host, measured.result, None, label, measured)
    log_names_plate = names.plate_lot or names.plate_serial
    if isinstance(mount, Fault):
        if mounts.all and not log_names_plate:
            gpu.plate_fault = mount
    elif log_names_plate and differ(names, mount.names, "plate_lot", "plate_serial"):
        message = f"The log gives its plate as {_plate(names)} and the inventory as {_plate(mount.names)}. Fix one."
        gpu.plate_fault = Fault(codes.PLATE_UNCLEAR, message)
        gpu.names = names._replace(supplier=None, plate_lot=None, plate_serial=None)
    else:
        gpu.mount = mount
    return gpu


def _plate(names: Names) -> str:
    return " ".join(filter(None, (names.plate_lot, names.plate_serial)))


def _name_hosts_by_file(matches: list[_Match]) -> None:
    """Each of several logs has its own GPU 0, so the file's name is used as the host where none is known."""
    by_index_alone = [
        _Match(measured, gpu)
        for measured, gpu in matches
        if not (gpu.host or measured.is_ready_result or gpu.names.gpu_uuid or gpu.names.gpu_serial)
    ]
    stems = {measured.file: PurePosixPath(measured.file).stem for measured, _ in by_index_alone}
    if len(stems) < 2:
        return
    stems_differ = len(set(stems.values())) == len(stems)
    for measured, gpu in by_index_alone:
        gpu.host = stems[measured.file] if stems_differ else measured.file


def _conflicts(matches: list[_Match]) -> list[list[_Match]]:
    """The groups of GPUs that share one mounting or, if they have none, one name."""
    groups: dict[object, list[_Match]] = defaultdict(list)
    for match in matches:
        if match.gpu.mount:
            groups[match.gpu.mount.row].append(match)
        else:
            groups[surest_key(match.measured.names, match.gpu.host or match.measured.file)].append(match)
    return [group for group in groups.values() if len(group) > 1]


def _resolve(conflicting: list[_Match], mounts: Mounts) -> list[_Match]:
    """Gives a mounting to the one GPU that fits it, or to none. Returns the ready results that samples overrule."""
    overruled = []
    if sampled := [match for match in conflicting if not match.measured.is_ready_result]:
        overruled = [match for match in conflicting if match.measured.is_ready_result]
        conflicting = sampled
    mount = conflicting[0].gpu.mount
    if len(conflicting) == 1 or mount is None:
        return overruled
    fitting = [match.gpu for match in conflicting if _fits(match.measured, mount, mounts)]
    for measured, gpu in conflicting:
        if fitting != [gpu]:
            gpu.mount = None
            gpu.plate_fault = _SEVERAL_FIT
            gpu.host = measured.names.host or measured.file_host or gpu.host
    return overruled


def _fits(measured: MeasuredGpu, mount: Mount, mounts: Mounts) -> bool:
    host = measured.names.host or measured.file_host
    if host and mounts.hosts.find_start(host) != mount.names.host:
        return False
    return not differ(measured.names, mount.names, "slot", "gpu_index")


class _Affected(NamedTuple):
    gpu: RunGpu
    why: str
    file: str


def _problems(matches: Sequence[_Match]) -> Iterator[Problem]:
    """One problem for each cause and file, in the words of its first GPU. Each GPU's note has its own."""
    groups: dict[tuple[Code, str, str | None], list[_Affected]] = defaultdict(list)
    for measured, gpu in matches:
        if (fault := gpu.result.fault) and not gpu.needs_no_inlet:
            file = measured.file
            if measured.inlet_file and fault.code in _FAULTS_OF_INLET_FILE:
                file = measured.inlet_file
            lack = "No resistance" if gpu.result.r_step_mk_per_w is None else "Only the slope over power, and no R,"
            # A missing inlet is not the fault of one log.
            grouped_by = None if fault.code is codes.INLET_MISSING else file
            groups[fault.code, lack, grouped_by].append(_Affected(gpu, fault.message, file))
        if fault := gpu.plate_fault:
            groups[fault.code, "No plate", measured.file].append(_Affected(gpu, fault.message, measured.file))
    for (code, lack, _), affected in groups.items():
        first = affected[0]
        whose = f"{first.gpu.name}: " if any(other.why != first.why for other in affected) else ""
        which = gpus_in_words([other.gpu for other in affected])
        yield code(f"{lack} for {which}. {whose}{first.why}", file=first.file)
    if by_slope := [match for match in matches if match.gpu.needs_no_inlet]:
        which = gpus_in_words([match.gpu for match in by_slope])
        message = f"There is no inlet temperature, so the slope of temperature over power replaces R for {which}."
        yield codes.SLOPE_ONLY(message, file=by_slope[0].measured.file)


def gpus_in_words(gpus: Sequence[RunGpu]) -> str:
    return f"{counted(len(gpus), 'GPU')} ({listed([gpu.name for gpu in gpus], 3)})"
