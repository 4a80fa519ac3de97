"""Shows the progress of a long task."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from portal.cli.printing.terminal import CONTROLS, say
from portal.model.progress import Progress


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on a terminal's standard error; elsewhere a line every few seconds."""
    if not sys.stderr.isatty():
        yield _lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn
    from rich.progress import Progress as Bars

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task.translate(CONTROLS))
            bars.update(tasks[task], completed=done, total=total)

        yield report


def _lines(every_s: float = 3) -> Progress:
    last = time.monotonic()

    def report(task: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= every_s:
            last = time.monotonic()
            say(f"{task}: {done:,} of {total:,}", err=True)

    return report
