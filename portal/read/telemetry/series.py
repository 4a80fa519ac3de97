"""Reads one file of telemetry as a series for each GPU or sensor, and the problems that say what was left out."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from portal.model.config.run import RunOptions
from portal.model.problems import Problem, Refused
from portal.model.text.numbers import counted
from portal.read.limits import unreadable
from portal.read.telemetry import codes
from portal.read.telemetry.columns import Layout
from portal.read.telemetry.files import Log, PieceTask, open_log
from portal.read.telemetry.headers import Role
from portal.read.telemetry.pieces import Count, Counts, LeftOut, Piece
from portal.read.telemetry.samples import Names, Series, sample_count
from portal.read.telemetry.times import settle_repeated_hour
from portal.read.telemetry.values import POSSIBLE

# Runs the tasks, perhaps in parallel, and gives their pieces in order.
TaskRunner = Callable[[Iterable[PieceTask]], Iterable[Piece]]

_WHAT_TO_CHECK = {
    "inlet_c": "the inlet sensor; for °F call the column inlet_f",
    **dict.fromkeys(("r_mk_per_w", "r_step_mk_per_w"), "that the unit is mK/W"),
}


@dataclass
class FileSeries:
    series: list[Series] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    is_results: bool = False
    refused: bool = False


def run_in_turn(tasks: Iterable[PieceTask]) -> Iterator[Piece]:
    return (task() for task in tasks)


def read_series(
    path: Path,
    name: str,
    role: Role,
    options: RunOptions,
    run_tasks: TaskRunner = run_in_turn,
    take_finished: Callable[[list[Series]], None] | None = None,
) -> FileSeries:
    """`take_finished` is given the series that a table of samples has moved on from. Those are not in the result."""
    problems: list[Problem] = []
    try:
        found = _read(open_log(path, role, options, problems), run_tasks, take_finished)
        found.problems[:0] = problems
    except OSError as error:
        refusal = unreadable(f"Cannot open the file: {error.strerror or error}. Check its name and permissions.")
        found = FileSeries(problems=refusal.problems, refused=True)
    except Refused as refusal:
        warnings = [problem for problem in problems if problem.code == codes.LOG_QUERY_WARNING.name]
        found = FileSeries(problems=[*warnings, *refusal.problems], refused=True)
    found.problems = [replace(problem, file=name, row=problem.row or None) for problem in found.problems]
    return found


def _read(log: Log, run_tasks: TaskRunner, take_finished: Callable[[list[Series]], None] | None) -> FileSeries:
    is_results = log.layout is not None and log.layout.is_results
    model = log.layout.model if log.layout else None
    open_series: dict[Names, Series] = {}
    left_out: Counts = {}
    lines_above = log.lines_above
    memory_samples = 0
    for piece in run_tasks(log.tasks):
        in_this_piece = set()
        for names, samples in piece.series:
            if names not in open_series:
                named = names._replace(gpu_model=model) if model and not names.gpu_model else names
                open_series[names] = Series(named, has_zone=piece.has_zone)
            open_series[names].parts.append(samples)
            in_this_piece.add(names)
            if "mem_temp_c" in samples:
                memory_samples += sample_count(samples)
        if take_finished and in_this_piece and log.layout and not is_results:
            take_finished(_completed(_pop_finished(open_series, in_this_piece)))
        for reason, count in piece.left_out.items():
            total = left_out.setdefault(reason, Count(0, lines_above + count.row + 1, count.example))
            total.count += count.count
        lines_above += piece.lines
    if not open_series:
        raise _no_samples(left_out.get((LeftOut.LINE, "")))
    blank_memory = left_out.get((LeftOut.BLANK, "mem_temp_c"))
    if blank_memory and blank_memory.count >= memory_samples:  # these GPUs have no such sensor
        del left_out[LeftOut.BLANK, "mem_temp_c"]
    problems = [_problem(reason, name, left_out[reason, name], log.layout) for reason, name in sorted(left_out)]
    return FileSeries(_completed(list(open_series.values())), problems, is_results)


def _pop_finished(open_series: dict[Names, Series], in_this_piece: set[Names]) -> list[Series]:
    """Only from the front, so that GPUs keep the order in which the file first names them."""
    finished = list(itertools.takewhile(lambda names: names not in in_this_piece, open_series))
    return [open_series.pop(names) for names in finished]


def _completed(found: list[Series]) -> list[Series]:
    for series in found:
        series.parts = settle_repeated_hour(series.parts)
    return found


def _no_samples(skipped: Count | None) -> Refused:
    if not skipped:
        return Refused(codes.LOG_EMPTY("No row can be read. Check the file."))
    message = f"No row can be read. The first is not a sample with a time: {skipped.example}. Check the file."
    return Refused(codes.LOG_EMPTY(message, row=skipped.row))


def _problem(reason: LeftOut, name: str, first: Count, layout: Layout | None) -> Problem:
    row = first.row if layout else None
    if reason is LeftOut.LINE:
        message = f"Left out {counted(first.count, 'line')} that cannot be read as samples. The first: {first.example}"
        return codes.LOG_LINES_SKIPPED(message, row=row)
    column = layout.header(name) if layout else name
    readings = counted(first.count, f"{reason} reading")
    if reason is LeftOut.BLANK:
        return codes.LOG_VALUES_BLANK(f"Left out {readings} of {name}.", row=row, column=column)
    low, high = POSSIBLE[name]
    message = (
        f"Left out {readings} of {name}, such as {first.example}; {low:g} to {high:g} is possible. "
        f"Check {_WHAT_TO_CHECK.get(name, 'the sensor and the unit')}."
    )
    return codes.LOG_VALUES_IMPOSSIBLE(message, row=row, column=column)
