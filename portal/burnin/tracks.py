"""The samples of files, sorted into one track for each GPU or inlet sensor."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from portal.model.numbers import counted, listed
from portal.model.problems import Problem, Refused
from portal.model.run import RunOptions
from portal.read import log_codes, words
from portal.read.limits import unreadable
from portal.read.log_columns import Role
from portal.read.log_files import Log, open_log
from portal.read.log_values import POSSIBLE, Count, Floats, Piece

Samples = dict[str, Floats]


class Names(NamedTuple):
    """What a file says of a GPU or a sensor."""

    host: str | None = None
    rack: str | None = None
    loop: str | None = None
    slot: str | None = None
    gpu_uuid: str | None = None
    gpu_serial: str | None = None
    gpu_index: str | None = None
    gpu_bus: str | None = None
    gpu_model: str | None = None
    supplier: str | None = None
    plate_lot: str | None = None
    plate_serial: str | None = None
    equipment: str | None = None


Sorted = tuple[Piece, list[tuple[Names, Samples]]]
# Does the tasks, perhaps side by side, and gives their results in order.
Runner = Callable[[Iterable[Callable[[], Sorted]]], Iterable[Sorted]]

_UUID = re.compile(r"(?i)(GPU-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NO_NAME = re.compile(r"(?i)\[.*\]|<<<null>>>|#n/a|unknown( error)?|not (supported|found|specified)|err!")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|"(.*)"|'([0-9].*)|([0-9]+)\.0""")
_RUINED = re.compile(r"[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,3}")


@dataclass
class Tracks:
    """One file's samples."""

    parts: dict[Names, list[Samples]] = field(default_factory=lambda: defaultdict(list))
    problems: list[Problem] = field(default_factory=list)
    is_results: bool = False
    refused: bool = False


def in_turn(tasks: Iterable[Callable[[], Sorted]]) -> Iterator[Sorted]:
    return (task() for task in tasks)


def read_tracks(path: Path, name: str, role: Role, options: RunOptions, runner: Runner = in_turn) -> Tracks:
    try:
        tracks = _read(open_log(path, role, options), runner)
    except OSError as error:
        refusal = unreadable(f"Cannot open the file: {error.strerror or error}. Check its name and permissions.")
        tracks = Tracks(problems=refusal.problems, refused=True)
    except Refused as refusal:
        tracks = Tracks(problems=refusal.problems, refused=True)
    tracks.problems = [replace(problem, file=name, row=problem.row or None) for problem in tracks.problems]
    return tracks


def _read(log: Log, runner: Runner) -> Tracks:
    tracks = Tracks(is_results=log.is_results)
    counts: dict[tuple[str, str], Count] = {}
    above, model = log.above, log.layout and log.layout.model
    for piece, found in runner(lambda parse=parse: _sorted(parse()) for parse in log.pieces):  # type: ignore[misc]
        for names, samples in found:
            tracks.parts[names._replace(gpu_model=model) if model and not names.gpu_model else names].append(samples)
        for kind, count in piece.counts.items():
            counts.setdefault(kind, Count(0, above + count.row + 1, count.example)).count += count.count
        above += piece.lines
    if not tracks.parts:
        first = counts.get(("skipped", ""))
        why = f" Its first line is not a sample with a time: {first.example}." if first else ""
        raise Refused(log_codes.LOG_EMPTY(f"No row can be read.{why} Check the file.", row=first and first.row))
    tracks.problems = [*log.problems, *(_left_out(log, *kind, count) for kind, count in sorted(counts.items()))]
    return tracks


def _left_out(log: Log, kind: str, name: str, first: Count) -> Problem:
    row, column = (first.row, name and log.layout.header(name)) if log.layout else (None, name)
    if kind == "skipped":
        message = f"Left out {counted(first.count, 'line')} that cannot be read as samples. The first: {first.example}"
        return log_codes.LOG_LINES_SKIPPED(message, row=row)
    readings = counted(first.count, f"{kind} reading")
    if kind == "blank":
        return log_codes.LOG_VALUES_BLANK(f"Left out {readings} of {name}.", row=row, column=column)
    low, high = POSSIBLE[name]
    advice = {"inlet_c": "the inlet sensor; for °F call the column inlet_f", "r_mk_per_w": "that the unit is mK/W"}
    message = (
        f"Left out {readings} of {name}, such as {first.example}; {low:g} to {high:g} is possible. "
        f"Check {advice.get(name, 'the sensor and the unit')}."
    )
    return log_codes.LOG_VALUES_IMPOSSIBLE(message, row=row, column=column)


def _sorted(piece: Piece) -> Sorted:
    """Each GPU's samples of the piece, in the order of the file."""
    names, values = piece.names, piece.values
    counted_only = replace(piece, names=names.clear(), values={}, rows=None)
    if not (size := len(next(iter(values.values())))):
        return counted_only, []
    if not names.width:
        return counted_only, [(Names(), values)]
    order, starts = _groups(names.hash_rows().to_numpy())
    firsts = order[starts]
    values = {name: column.take(order) for name, column in values.items()}
    columns, ends = tuple(names.columns), [*starts[1:].tolist(), size]
    found = [
        (first, _names(columns, written), {name: column[start:end] for name, column in values.items()})
        for first, written, start, end in zip(firsts.tolist(), names[firsts].rows(), starts.tolist(), ends, strict=True)
    ]
    return counted_only, [(names, samples) for _, names, samples in sorted(found, key=lambda group: group[0])]


def _groups(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that brings equal keys together and keeps their own, and where each key starts in it."""
    # NumPy sorts 16-bit numbers in linear time. They do unless two keys share their low bits.
    for short in (keys.astype(np.uint16), keys):
        order = short.argsort(kind="stable")
        in_order = keys.take(order)
        starts = np.concatenate(([0], np.flatnonzero(in_order[1:] != in_order[:-1]) + 1))
        if len(np.unique(in_order[starts])) == len(starts):
            break
    return order, starts


@lru_cache(maxsize=1 << 15)
def _names(columns: tuple[str, ...], written: tuple[str | None, ...]) -> Names:
    names = {column: _name(text) for column, text in zip(columns, written, strict=True)}
    if gpu := names.pop("gpu", None):
        gpu = gpu.removeprefix("GPU ")
        kind = (
            "gpu_uuid"
            if _UUID.fullmatch(gpu)
            else "gpu_index"
            if re.fullmatch(r"(?i)(gpu)?\d\d?", gpu)
            else "gpu_serial"
        )
        names[kind] = names.get(kind) or gpu
    if not (names.get("gpu_serial") or "").strip("0"):  # a board with no serial
        names["gpu_serial"] = None
    for column in ("gpu_serial", "plate_serial", "plate_lot"):
        if (text := names.get(column)) and _RUINED.fullmatch(text):
            raise Refused(words.ruined_problem(text, None, 0, column))
    return Names(**names)


def _name(text: str | None) -> str | None:
    text = (text or "").strip().strip("\0\u200b\ufeff")
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        text = "".join(filter(None, kept.groups()))
    return None if not text or text.lower() in words.NOTHING or _NO_NAME.fullmatch(text) else text


def joined(parts: list[Samples]) -> Samples:
    """The parts one after another. A column that a part lacks is NaN there."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(size(part), np.nan, np.float32) for part in parts]
        )
        for name in names
    }


def size(samples: Samples) -> int:
    return len(next(iter(samples.values())))


def nearest(times: Floats, values: Floats, wanted: Floats, within: float) -> Floats:
    """For each wanted time the value nearest to it, NaN where none is within reach. Both times rise."""
    turns = np.empty(len(times) + 1, np.intp)
    turns[0], turns[-1] = 0, len(wanted)
    turns[1:-1] = wanted.searchsorted((times[1:] + times[:-1]) / 2, "right")
    served = turns[1:] - turns[:-1]
    found: Floats = values.repeat(served)
    found[np.abs(times.repeat(served) - wanted) > within] = np.nan
    return found


def some(names: Iterable[str | None], most: int = 5) -> str:
    return listed(list(dict.fromkeys(filter(None, names))), most)
