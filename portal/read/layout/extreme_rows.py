"""Finds the Max and Min rows of a table that go beyond its data. Such a row may be all that is left of a failure."""

from __future__ import annotations

import re
from decimal import Decimal

import numpy as np
import polars as pl

from portal.read.layout.fields import Field
from portal.read.layout.table import Mask, Table

_LABEL = re.compile(
    r"(?i)(?:(?P<most>max(?:imum)?|highest|largest|最大[值値]?)|min(?:imum)?|lowest|smallest|最小[值値]?)"
    r"\.?(?: (?:value|measured|reading))?[:：]?"
)
_MEAN = re.compile(r"(?i)(?:average|avg|mean|mittelwert)\b|平均")
_NUMBER = r"^([+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d{1,2})?)(?:$|[^\d.])"


def extremes_beyond_data(table: Table, dropped: Mask, leads: pl.Series) -> list[int]:
    """Which of the `dropped` rows they are. Above the data, Max and Min are limits unless a mean is next to them."""
    if not table.upright or dropped.all() or not table.has(Field.SERIAL):
        return []
    labels = dict(zip(np.flatnonzero(dropped).tolist(), leads.filter(dropped).to_list(), strict=True))
    first_plate = int(np.argmin(dropped))
    columns = [column for column, heading in table.headings.items() if heading.spec_name]
    found = []
    for at, text in labels.items():
        label = _LABEL.fullmatch(text)
        if label is None:
            continue
        if at < first_plate and not any(_MEAN.match(labels.get(near, "")) for near in range(at - 2, at + 3)):
            continue
        sign = 1 if label["most"] else -1
        if any(_is_beyond(table.texts(column), at, dropped, sign) for column in columns):
            found.append(at)
    return found


def _is_beyond(texts: pl.Series, at: int, dropped: Mask, sign: int) -> bool:
    """Whether the number in row `at` is past all data of its column, by more than rounding explains."""
    numbers = texts.str.replace(",", ".", literal=True).str.extract(_NUMBER)
    data = numbers.filter(~dropped).drop_nulls()
    if numbers[at] is None or data.is_empty():
        return False
    stated = Decimal(numbers[at])
    extreme = Decimal(data[int(np.argmax(data.cast(pl.Float64).to_numpy() * sign))])
    last_digit = max(int(number.as_tuple().exponent) for number in (stated, extreme))
    return (stated - extreme) * sign > Decimal(10) ** last_digit / 2
