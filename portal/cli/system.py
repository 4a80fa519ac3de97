"""What differs between shells and systems: the expansion of arguments, the output's encoding, and being stopped."""

from __future__ import annotations

import codecs
import contextlib
import glob
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_ASCII_SIGNS = {
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "−": "-",
    "–": "-",
    "→": "->",
    "…": "...",
    "×": "x",
    "±": "+/-",
    "·": "*",
    "µ": "u",
    "μ": "u",
    "°": "deg",
    "Δ": "d",
    "σ": "sigma",
    "\ufffd": "?",
}


def shell_expands_arguments() -> bool:
    return os.name != "nt"


def expand_file_arguments(command: Any) -> None:
    """Makes the command and those under it expand `*` and `~` in paths, where the shell has not."""
    if shell_expands_arguments():
        return
    for parameter in command.params:
        if "Path" in str(parameter.type_descriptor.annotation):
            _expand_before_use(parameter)
    for subcommand in getattr(command, "commands", {}).values():
        expand_file_arguments(subcommand)


def _expand_before_use(parameter: Any) -> None:
    process = parameter.process_value

    def process_expanded(ctx: Any, value: Any) -> Any:
        if isinstance(value, list | tuple):
            value = [path for typed in value for path in _expanded(typed)]
        elif isinstance(value, str):
            paths = _expanded(value)
            if len(paths) > 1:
                ctx.fail(f"{value} matches {len(paths)} files. Name one of them.")
            value = paths[0]
        return process(ctx, value)

    parameter.process_value = process_expanded


def _expanded(typed: str) -> list[str]:
    """As a Unix shell would, except that a file with just that name, such as ~$L1[2].xlsx, is itself."""
    if os.path.lexists(typed):
        return [typed]
    path = os.path.expandvars(os.path.expanduser(typed))  # noqa: PTH111 (Path raises for an unknown user)
    return sorted(glob.glob(path, recursive=True)) or [path]  # noqa: PTH207 (the pattern may be absolute)


def never_fail_to_encode() -> None:
    """Redirected output on Windows has a code page such as cp1252, which lacks ≤ and all Chinese."""
    codecs.register_error("portal-ascii", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="portal-ascii")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    characters = error.object[error.start : error.end]
    return "".join(_ASCII_SIGNS.get(c) or ascii(c)[1:-1] for c in characters), error.end


@contextlib.contextmanager
def cleaning_up_when_terminated() -> Iterator[None]:
    """A scheduler's SIGTERM unwinds as Ctrl-C does, so that temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
