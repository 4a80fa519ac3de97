"""Numbers and counts in running text."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from portal.model.units import pretty


def figure(value: float, digits: int = 4, apart_from: Sequence[float | None] = ()) -> str:
    """Formats `value` with `digits` significant digits.

    More digits are used if rounding would move the value onto or across one of the limits in `apart_from`.
    """
    limits = [limit for limit in apart_from if limit is not None and abs(value - limit) > 1e-9 * abs(limit)]
    for count in range(digits, 18):
        shown = float(f"{value:.{count}g}")
        if all((shown - limit) * (value - limit) > 0 for limit in limits):
            break
    if shown == 0 or 1e-3 <= abs(shown) < 1e7:
        return f"{shown:.15g}"
    scientific = f"{shown:.{count - 1}e}"
    return re.sub(r"\.?0*e\+?(-?)0*", r"e\1", scientific)  # 1.500e-06 becomes 1.5e-6


def quantity(value: float, unit: str | None, digits: int = 4, apart_from: Sequence[float | None] = ()) -> str:
    """A `figure` with its unit, such as "12.5 kPa"."""
    return f"{figure(value, digits, apart_from)} {pretty(unit)}".strip()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun, such as "1 unit" or "1,200 units"."""
    if count != 1:
        noun = plural or noun + "s"
    return f"{count:,} {noun}"


def worst_of(locations: int | None, failed: int | None, *, on_curve: bool = False) -> str | None:
    """Words such as "the worst of 4 locations". None if the reading has only one location."""
    if not locations or locations < 2:
        return None
    noun = "test points" if on_curve else "locations"
    words = f"the worst of {locations:,} {noun}"
    if failed and failed > 1:
        words += f", of which {failed:,} fail"
    return words


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names as a list in a sentence: "a, b and c", or "a, b and 7 more" if there are more than `most`."""
    shown = list(names[:most])
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    all_but_last = ", ".join(shown[:-1])
    return " and ".join(filter(None, (all_but_last, *shown[-1:])))


def digits_to_show(size: float, spread: float) -> int:
    """How many significant digits a number of this size needs to show a tenth of the spread."""
    if not size or not spread:
        return 4
    digits = 2 + math.floor(math.log10(abs(size))) - math.floor(math.log10(spread))
    return min(max(3, digits), 12)
