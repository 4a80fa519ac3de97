"""Finds the name that was meant, if a name has only a typing error.

A name that is merely similar is not suggested: roughness is not flatness, and `min_ppk` is not `min_cpk`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

_MIN_LETTERS = 3
_MAX_LETTERS = 100


def misspelling_of(name: str, known: Iterable[str]) -> str | None:
    """The known name that differs from `name` by one typing error. None unless there is exactly one."""
    found = {other for other in known if _is_typo(name, other)}
    if len(found) == 1:
        return found.pop()
    return None


def _is_typo(name: str, other: str) -> bool:
    """One letter too many or too few, or two swapped. A changed letter is not a typo: height is not weight."""
    short, long = sorted((_letters(name), _letters(other)), key=len)
    if short == long:
        return bool(short)
    if len(short) < _MIN_LETTERS or len(long) > _MAX_LETTERS or _qualifiers(name) != _qualifiers(other):
        return False
    positions = range(len(long))
    if len(short) == len(long):
        return any(short == long[:at] + long[at : at + 2][::-1] + long[at + 2 :] for at in positions)
    return any(short == long[:at] + long[at + 1 :] for at in positions)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _qualifiers(name: str) -> list[str]:
    """The numbers and very short words in a name. They must match: 4 µm is not 14 µm, and port A is not port AB."""
    return re.findall(r"\d+|(?<![^\W\d_])[^\W\d_]{1,2}(?![^\W\d_])", name.casefold())
