"""A reading beside its requirement, in words."""

from __future__ import annotations

from decimal import Decimal

from portal.model.config.spec import Spec
from portal.model.rows import CheckRow
from portal.model.statuses import RecordSource
from portal.model.text.numbers import quantity, worst_of

_MIN_DIGITS = 4


def describe_check(check: CheckRow, spec: Spec) -> str:
    """Such as "0.12 mm at P3; required ≤ 0.1 mm"."""
    characteristic = spec.characteristics[check["characteristic"]]
    text = _reading(check, characteristic.unit)
    if check["location"]:
        text += f" at {check['location']}"
    if among := worst_of(check["locations"], check["locations_failed"], on_curve=bool(characteristic.curve)):
        text += f" ({among})"
    if check["source"] == RecordSource.BUYER:
        text += " in the buyer's re-test"
    if check["max"] == 0 and check["min"] is None:
        return f"{text}; none is allowed"
    return f"{text}; required {characteristic.requirement(check['location'])}"


def _reading(check: CheckRow, unit: str | None) -> str:
    """A number has at least as many digits as its limits."""
    if check["value"] is None:
        return check["word"] or check["text"] or ""
    limits = [limit for limit in (check["min"], check["max"]) if limit is not None]
    digits = max([_MIN_DIGITS, *map(_significant_digits, limits)])
    return (check["bound"] or "") + quantity(check["value"], unit, digits, limits)


def _significant_digits(number: float) -> int:
    return len(Decimal(repr(number)).normalize().as_tuple().digits)
