"""Explains a TOML syntax error, including causes that cannot be seen in an editor."""

from __future__ import annotations

import re

from portal.model.codes import TOML_UNREADABLE
from portal.model.problems import Problem

# What a word processor, a web page or a Chinese keyboard puts in place of a plain character.
_LOOKALIKES = (
    ("\u00a0\u202f\u2007", "a no-break space", "Replace every no-break space with an ordinary space."),
    ("\u2002\u2003\u2009\u200a\u3000", "a typographic or full-width space", "Replace it with an ordinary space."),
    (
        "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad",
        "an invisible character",
        "Delete it, or type the line again.",
    ),
    ("“”„‘’", "a curly quotation mark", 'Use straight ones: ".'),
    ("−–—", "a typographic minus or dash", "Use the keyboard's -."),
    ("＝，［］｛｝＂．", "a full-width sign", "Use the ordinary sign."),
    ("±", "±", "Write `nominal` and `tolerance` as two keys."),
)
_STRINGS_AND_COMMENTS = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|#.*""")


def toml_problem(text: str, error: Exception, file: str) -> Problem:
    # Before Python 3.14, tomllib gives the place in its message only.
    place = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")
    row = len(lines)
    if place:
        row = int(place[1])
    syntax = _STRINGS_AND_COMMENTS.sub(lambda match: " " * len(match[0]), lines[row - 1])
    for characters, name, fix in _LOOKALIKES:
        if found := re.search(f"[{characters}]", syntax):
            cause = f"line {row} has {name} (U+{ord(found[0]):04X}) at position {found.start() + 1}"
            return TOML_UNREADABLE(f"Not valid TOML: {cause}, as pasted text often does. {fix}", file=file)
    if re.search(r"=\s*[+-]?\d+,\d+\s*$", syntax):
        return TOML_UNREADABLE(f"Not valid TOML: line {row} has a decimal comma. Write a point.", file=file)
    return TOML_UNREADABLE(f"Not valid TOML: {error}. Fix that line.", file=file)
