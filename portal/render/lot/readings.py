"""A lot's readings, and how its scorecard prints one. Each table of the scorecard builds on this."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import polars as pl
from polars import col

from portal.model.config.spec import Characteristic
from portal.model.rows import rows_of
from portal.model.statuses import Per, RecordSource, Status, WhyIncomplete
from portal.model.text.numbers import figure, listed, quantity
from portal.model.text.verdict_words import StatedResult
from portal.model.units import pretty
from portal.render.kit.digits import Digits
from portal.render.lot.view import LotView

WORST_FIRST = col("status").replace_strict(
    [Status.FAIL, Status.INCOMPLETE, Status.PASS], [0, 1, 2], return_dtype=pl.Int8
)
_BOUND_SIGNS: dict[str | None, str] = {"<": "<", ">": ">", "<=": "≤", ">=": "≥"}
_READINGS_FOR_DIGITS = 500


class ReadingValue(TypedDict):
    """What `Readings.text` needs of a check or an attempt."""

    serial: str | None
    characteristic: str
    value: float | None
    word: str | None
    bound: str | None
    status: str
    min: float | None
    max: float | None


class Reading(ReadingValue):
    """What `Readings.described` needs of a check or an attempt."""

    location: str | None
    source: str
    text: str | None
    stated_unit: str | None
    result: str | None


class _FileOfReadings(TypedDict):
    """A file that holds readings of the lot."""

    file: str | None
    source: str
    superseded: bool
    readings: int


TEXT_COLUMNS = tuple(ReadingValue.__annotations__)


@dataclass(frozen=True)
class Readings:
    view: LotView

    @cached_property
    def characteristics(self) -> dict[str, Characteristic]:
        if self.view.spec:
            return self.view.spec.characteristics
        return {}

    @cached_property
    def deciding(self) -> pl.DataFrame:
        """The attempts that count, with whether their unit was shipped."""
        kept_back = self.view.units.filter(~col("shipped"))["serial"].implode()
        per_lot = [name for name, characteristic in self.characteristics.items() if characteristic.per == Per.LOT]
        shipped = col("characteristic").is_in(per_lot) | ~col("serial").is_in(kept_back).fill_null(False)
        # Readings that contradict each other have no one value to show.
        has_value = col("why").ne_missing(WhyIncomplete.CONFLICTING)
        attempts = self.view.attempts.drop_nulls("counts_as")
        return attempts.with_columns(
            pl.when(has_value).then(col("value", "word", "bound")), status="counts_as", shipped=shipped
        )

    @cached_property
    def judged(self) -> pl.DataFrame:
        """The deciding attempts of shipped units that pass or fail."""
        return self.deciding.filter("shipped", col("status") != Status.INCOMPLETE)

    @cached_property
    def by_location(self) -> pl.DataFrame:
        """The judged numbers of each characteristic and location. The table of locations and the curves show it."""
        located = self.judged.drop_nulls(["location", "value"])
        return located.group_by("characteristic", "location").agg(
            col("min", "max").first(),
            readings=pl.len(),
            failed=(col("status") == Status.FAIL).sum(),
            lowest=col("value").min(),
            median=col("value").median(),
            highest=col("value").max(),
        )

    @cached_property
    def digits(self) -> dict[str, Digits]:
        attempts = self.view.attempts.select("characteristic", "text", "value", "bound")
        exact = attempts.filter(col("bound").is_null()).drop_nulls("value")
        digits = dict.fromkeys(self.characteristics, Digits(0))
        for (name,), readings in exact.partition_by("characteristic", as_dict=True).items():
            digits[name] = Digits.of(readings.head(_READINGS_FOR_DIGITS))
        return digits

    @cached_property
    def files(self) -> list[_FileOfReadings]:
        files = self.view.attempts.group_by("file").agg(col("source", "superseded").first(), readings=pl.len())
        files = files.sort("superseded", col("source") != RecordSource.FACTORY, "file")
        return rows_of(files, _FileOfReadings)

    def text(self, row: ReadingValue, *, with_unit: bool = False) -> str | None:
        """A reading in the spec's unit, or its word."""
        if row["value"] is None and row["status"] == Status.INCOMPLETE:
            return None
        if row["value"] is None:
            return row["word"]
        name = row["characteristic"]
        limits = (row["min"], row["max"])
        if sign := _BOUND_SIGNS.get(row["bound"]):
            text = sign + figure(row["value"], 3, limits)
        else:
            text = self.digits[name].text(row["value"], limits)
        if with_unit:
            return f"{text} {pretty(self.characteristics[name].unit)}".strip()
        return text

    def described(self, row: Reading) -> dict[str, object]:
        """A check or an attempt, with the words that the macros of lot/readings.html.j2 print."""
        characteristic = self.characteristics[row["characteristic"]]
        scaled_to = []
        written = None
        if row["value"] is not None and row["status"] != Status.INCOMPLETE:
            conditions = characteristic.conditions.values()
            scaled_to = [quantity(each.scaled_to, each.unit) for each in conditions if each.scaled_to]
            if scaled_to or pretty(row["stated_unit"]) not in ("", pretty(characteristic.unit)):
                written = _as_written(row)
        is_factorys_failure = row["status"] == Status.FAIL and row["source"] == RecordSource.FACTORY
        return {
            **row,
            "label": self.view.label(row["characteristic"]),
            "measured": self.text(row, with_unit=True),
            "required": characteristic.requirement(row["location"]),
            "written": written,
            "among": None,  # only a check stands for several locations
            "scaled_to": listed(scaled_to),
            "outcome": "marginal" if row["status"] == Status.PASS else row["status"],
            "contradicted": is_factorys_failure and row["result"] == StatedResult.PASS,
            "origin": self.view.origin(row),
        }


def _as_written(row: Reading) -> str:
    """The cell's text. Its unit is added unless the cell has one."""
    text = row["text"] or ""
    if text[-1:].isdigit():
        return f"{text} {pretty(row['stated_unit'])}"
    return text
