"""How a command ends: its problems and its exit status."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from portal.cli.printing.terminal import print_json, print_problems, say
from portal.model.problems import Problem, Refused, any_refused
from portal.workspace.codes import OUTPUT_IN_USE, OUTPUT_UNWRITTEN

UNWRITTEN = 1
ATTENTION = 3
REFUSED = 4


def finish(problems: Sequence[Problem], *, attention: bool = False) -> None:
    """Prints the problems and exits with the status that belongs to them."""
    print_problems(problems)
    raise typer.Exit(exit_status(problems, attention=attention))


def exit_status(problems: Sequence[Problem], *, attention: bool = False) -> int:
    if any(problem.code in (OUTPUT_IN_USE.name, OUTPUT_UNWRITTEN.name) for problem in problems):
        return UNWRITTEN
    if any_refused(problems):
        return REFUSED
    return ATTENTION if attention else 0


@contextmanager
def refusals(as_json: bool = False) -> Iterator[None]:
    """Turns a refusal, or a file that cannot be written, into a message and an exit status."""
    try:
        yield
    except Refused as refusal:
        if as_json:
            print_json({"format": 1, "problems": [vars(problem) for problem in refusal.problems]})
        finish(refusal.problems)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"error: {where}{error.strerror or error}", err=True, style="error")
        raise typer.Exit(UNWRITTEN) from error
