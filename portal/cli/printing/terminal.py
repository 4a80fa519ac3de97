"""Prints text, tables and JSON. Users' text cannot drive the terminal."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Literal

import typer

from portal.cli.printing.problems import problem_lines
from portal.model.problems import Problem

# The terminal leaves out the middle of longer text. --json has all of it.
MAX_CELL_CHARACTERS = 500
MAX_MESSAGE_CHARACTERS = 1000
MAX_LINE_CHARACTERS = 2000

_COLOURS = {
    **dict.fromkeys(("accept", "pass"), "green"),
    **dict.fromkeys(("hold", "incomplete", "warning"), "yellow"),
    **dict.fromkeys(("reject", "fail", "error", "flagged"), "red"),
}
# Control characters in users' text must not drive the terminal.
CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if code != 10} | {9: " "}


def say(text: str = "", *, err: bool = False, style: str | None = None) -> None:
    """Replaces control characters. `style` is a status word, such as "reject", and picks the colour."""
    lines = (shortened(line) for line in text.split("\n"))
    typer.secho("\n".join(lines).translate(CONTROLS), err=err, fg=_COLOURS.get(style or ""))


def shortened(text: str, limit: int = MAX_LINE_CHARACTERS) -> str:
    """Keeps the end too, where a message says what to do."""
    if len(text) <= limit:
        return text
    kept = limit // 2 - 20
    return f"{text[:kept]} [{len(text) - 2 * kept:,} more characters] {text[-kept:]}"


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False, default=str))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A header that starts with ">" is aligned right. A cell that is a status word gets its colour."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def text(cell: object) -> Text:
        shown = "–" if cell is None else shortened(str(cell), MAX_CELL_CHARACTERS)
        return Text(shown.translate(CONTROLS), style=_COLOURS.get(shown, ""))

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        justify: Literal["left", "right"] = "right" if header.startswith(">") else "left"
        table.add_column(text(header.removeprefix(">")), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    if title:
        say(title)
    Console(width=None if sys.stdout.isatty() else 160).print(table)
    say()


def with_decimals(values: Iterable[float | None], decimals: int) -> list[str | None]:
    """A column of numbers for `print_table`."""
    return [None if value is None else f"{value:z.{decimals}f}" for value in values]


def print_problems(problems: Sequence[Problem]) -> None:
    for severity, line in problem_lines(problems, lambda text: shortened(text, MAX_MESSAGE_CHARACTERS)):
        say(line, err=True, style=severity)
