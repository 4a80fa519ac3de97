"""Limits as a drawing gives them: a nominal size and a tolerance."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, StrictFloat

_SHARE = re.compile(r"\s*(?:±|\+/-)?\s*([+-]?\d+(?:\.\d+)?)\s*%\s*")
_ALLOWED_FORMS = 'write a number such as 0.05, a share such as "10%", or a pair such as [-0.1, 0.2]'


def _is_deviation(given: object) -> bool:
    if isinstance(given, str):
        return _SHARE.fullmatch(given) is not None
    return isinstance(given, int | float) and not isinstance(given, bool) and math.isfinite(given)


def _check_tolerance(tolerance: object) -> object:
    is_pair = isinstance(tolerance, list | tuple) and len(tolerance) == 2 and all(map(_is_deviation, tolerance))
    if not is_pair and not _is_deviation(tolerance):
        raise ValueError(_ALLOWED_FORMS)
    return tolerance


Deviation = StrictFloat | str
Tolerance = Annotated[Deviation | tuple[Deviation, Deviation], BeforeValidator(_check_tolerance)]


def limits_of(nominal: float, tolerance: Tolerance) -> tuple[float, float]:
    """The lower and upper limit. Raises ValueError.

    Decimal arithmetic is used, so that 12.5 - 0.05 is exactly the 12.45 that a gauge shows.
    """
    size = Decimal(repr(nominal))
    if isinstance(tolerance, tuple):
        # Drawings put the upper deviation first, and tables the lower.
        below, above = sorted(_deviation_amount(deviation, size) for deviation in tolerance)
        if below == above:
            raise ValueError("the two ends of `tolerance` are the same; give the lower its sign, as in [-0.1, 0.1]")
    else:
        above = _deviation_amount(tolerance, size)
        below = -above
        if above < 0:
            raise ValueError("`tolerance` is below zero; for one side only, write a pair such as [-0.1, 0]")
    return float(size + below), float(size + above)


def _deviation_amount(deviation: Deviation, nominal: Decimal) -> Decimal:
    share = _SHARE.fullmatch(str(deviation))
    if share is None:
        return Decimal(repr(deviation))
    if not nominal:
        raise ValueError("a share of a `nominal` of zero is zero; write `tolerance` as a number")
    return abs(nominal) * Decimal(share[1]) / 100
