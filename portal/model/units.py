"""Units as the shop floor spells them, and conversions between them."""

from __future__ import annotations

from functools import cache
from typing import Any


class UnitError(ValueError):
    """A unit that is unknown, or of another dimension than the one wanted."""


_SPELLINGS = {"gpm": "gallon/minute", "°C": "degC", "°F": "degF", "µm": "um", "atm·cc/s": "atm*cm**3/s"}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def is_unit(text: str) -> bool:
    try:
        _registry().Unit(_SPELLINGS.get(text, text))
    except Exception:
        return False
    return True


@cache
def conversion(source: str, target: str) -> tuple[float, float]:
    """(scale, offset) such that a value in `source` times scale plus offset is in `target`."""
    try:
        zero, one = (
            _registry().Quantity(x, _SPELLINGS.get(source, source)).to(_SPELLINGS.get(target, target)).magnitude
            for x in (0.0, 1.0)
        )
    except Exception as error:
        raise UnitError(f"{source} cannot be converted to {target}") from error
    return one - zero, zero


def pretty(unit: str | None) -> str:
    """A unit for print: µm for um, mbar·L/s for mbar*L/s, nothing for a count."""
    return "" if unit in (None, "count") else {"um": "µm", "degC": "°C"}.get(unit or "", unit or "").replace("*", "·")
