"""Readings printed with the digits that their gauge gave."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.render.kit.formats import NOTHING, number

# A cell with more digits was worked out by a spreadsheet, and says nothing about the gauge.
_MAX_GAUGE_DIGITS = 6
_USUAL_DIGITS = 4
_MAX_DIGITS = 15
_MAX_PADDED_LENGTH = 9
_DIGIT_SPACE = "\u2007"
_POINT_SPACE = "\u2008"


@dataclass(frozen=True)
class Digits:
    decimals: int = 1
    """After the point; with `exponent`, those of the mantissa."""
    exponent: bool = False

    @classmethod
    def of(cls, readings: pl.DataFrame) -> Digits:
        """From each reading's `text`, and its `value`, which may be in another unit."""
        written = col("text").str.extract(r"([.,]?[0-9][0-9.,]*)").str.replace_all("[.,]", "")
        count = written.str.strip_chars_start("0").str.len_chars().cast(pl.Int64)
        significant = pl.when(count <= _MAX_GAUGE_DIGITS).then(count.clip(1)).otherwise(_USUAL_DIGITS)
        power = (col("value").abs().log10() + 1e-9).floor()
        # Not the greatest, which one odd cell would set; not the median, since spreadsheets drop trailing zeros.
        mantissa, decimals, size = (
            readings.lazy()
            .filter(col("value") != 0)
            .select(mantissa=significant - 1, decimals=significant - 1 - power, size=power)
            .select(col("mantissa", "decimals").quantile(0.75, "higher"), col("size").median())
            .collect()
            .row(0)
        )
        if size is None:
            return cls(0)
        if -3 <= size < 7:
            return cls(max(int(decimals), 0))
        return cls(min(int(mantissa), 2), exponent=True)

    @property
    def step(self) -> float:
        """The smallest difference that the gauge shows. 0 where that depends on the value."""
        if self.exponent:
            return 0
        return 10.0**-self.decimals

    def text(self, value: float | None, limits: Sequence[float | None] = ()) -> str:
        """With as many more digits as it takes to show on which side of each limit the value lies."""
        if value is None:
            return NOTHING
        apart = [limit for limit in limits if limit is not None and abs(value - limit) > 1e-9 * abs(limit)]
        notation = "e" if self.exponent else "f"
        for decimals in range(self.decimals, self.decimals + _MAX_DIGITS):
            text = f"{value:.{decimals}{notation}}"
            if all((float(text) - limit) * (value - limit) > 0 for limit in apart):
                break
        if not self.exponent:
            return number(value, decimals)
        if value:
            return re.sub(r"e\+?(-?)0?", r"e\1", text)
        return "0"


def paddings(texts: Sequence[str]) -> list[str]:
    """The spaces after each number that line up the decimal points in a right-aligned column. A long one gets none."""
    longest = max(map(_fraction_length, texts), default=0)
    return [_padding(text, longest) for text in texts]


def _fraction_length(text: str) -> int:
    """Of the decimal point and the digits after it."""
    fraction = re.search(r"\.\d+$", text)
    return len(fraction[0]) if fraction else 0


def _padding(text: str, fraction_length: int) -> str:
    missing = fraction_length - _fraction_length(text)
    if "e" in text or not missing or len(text) + missing > _MAX_PADDED_LENGTH:
        return ""
    if missing == fraction_length:
        return _POINT_SPACE + _DIGIT_SPACE * (missing - 1)
    return _DIGIT_SPACE * missing
