"""Commands that the portal suggests, quoted so that they can be pasted."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterable

_NEEDS_NO_QUOTES = re.compile(r"[\w./:=+-]+")
# These characters are special even between double quotes, in at least one of sh, cmd and PowerShell.
_SPECIAL_IN_QUOTES = re.compile(r'["“”„$`\\!%\n]')


def command(*words: object) -> str:
    """`command("decide", "Müller & Söhne", "L 7")` is `portal decide "Müller & Söhne" "L 7"`."""
    return " ".join(["portal", *(quoted(str(word)) for word in words)])


def quoted(word: str) -> str:
    """Quotes one argument.

    Double quotes are used where every shell reads them the same way, because a page may be read on another system.
    Otherwise the quoting is that of this system's shell.
    """
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    if not _SPECIAL_IN_QUOTES.search(word):
        return f'"{word}"'
    if os.name != "nt":
        return shlex.quote(word)
    # list2cmdline adds quotes only if there is white space, so add a space and then remove it.
    return '"' + subprocess.list2cmdline([" " + word])[2:]


def repeated_option(option: str, values: Iterable[str]) -> list[str]:
    """Such as `--serial A --serial B`."""
    return [word for value in values for word in (option, value)]
