"""The scorecard's exceptions: readings that did not pass or only just passed, and failures that the factory caught."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from polars import col

from portal.model.rows import whole_rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import ROW
from portal.model.text.numbers import worst_of
from portal.render.kit.formats import LoggedDefect, describe_defect
from portal.render.lot.readings import WORST_FIRST, Reading, Readings


class _Check(Reading):
    step: str | None
    locations: int | None
    locations_failed: int | None


@dataclass(frozen=True)
class ExceptionTable:
    readings: Readings

    @property
    def count(self) -> int:
        return self.readings.view.checks.height

    @property
    def lot_fails(self) -> bool:
        """A reading of the whole lot fails, which the count of failed units does not show."""
        return not self.readings.view.checks.filter(col("serial").is_null(), status=Status.FAIL).is_empty()

    def rows(self, limit: int | None = None, *, grouped: bool = False) -> list[dict[str, object]]:
        """Failures first, by serial or `grouped`. Where not all fit, each characteristic gives its worst in turn."""
        view = self.readings.view
        checks = view.checks.sort(WORST_FIRST, ~col("critical"), "margin_share", "serial", "characteristic")
        turn = pl.int_range(pl.len()).over("characteristic", "status")
        chosen = checks.sort((col("status") == Status.PASS), turn, maintain_order=True).head(limit or checks.height)
        # A reading that is missing has no cell, so its unit's row is named.
        chosen = chosen.join(view.units.select("serial", *ROW), on="serial", how="left", suffix="_of_unit")
        chosen = chosen.with_columns(
            pl.when(col("file").is_null()).then(f"{name}_of_unit").otherwise(name).alias(name) for name in ROW
        )
        order = ["serial", "characteristic"]
        if grouped:
            order = ["characteristic", "min", "max", "serial"]
        marks = defaultdict(list)
        for mark in view.marks:
            marks[mark["serial"], mark["characteristic"]].append(f"{mark['mark']}, {mark['decision']}")
        rows = []
        for check in whole_rows_of(chosen.sort(WORST_FIRST, *order), _Check):
            row = self.readings.described(check) | self._where_found(check)
            on_curve = bool(self.readings.characteristics[check["characteristic"]].curve)
            row["among"] = worst_of(check["locations"], check["locations_failed"], on_curve=on_curve)
            row["marks"] = marks[check["serial"], check["characteristic"]]
            rows.append(row)
        return rows

    @cached_property
    def kept_back(self) -> list[str]:
        return self.readings.view.units.filter(~col("shipped"))["serial"].to_list()

    @cached_property
    def tested_again(self) -> list[str]:
        return self._caught.filter("shipped")["serial"].unique(maintain_order=True).to_list()

    def caught(self, limit: int) -> list[dict[str, object]]:
        return [self.readings.described(row) for row in whole_rows_of(self._caught.head(limit), Reading)]

    @cached_property
    def _caught(self) -> pl.DataFrame:
        """Failed attempts of units that were kept back, or tested again."""
        view = self.readings.view
        failed = view.attempts.filter(~col("superseded"), status=Status.FAIL)
        failed = failed.join(view.units.select("serial", "shipped"), on="serial", maintain_order="left")
        return failed.filter(~col("shipped") | ~col("deciding")).sort("serial", maintain_order=True)

    @cached_property
    def _defect_log(self) -> dict[str | None, list[LoggedDefect]]:
        """By serial."""
        by_serial: dict[str | None, list[LoggedDefect]] = defaultdict(list)
        for entry in self.readings.view.logged_failures:
            by_serial[entry["serial"]].append(entry)
        return by_serial

    def _where_found(self, check: _Check) -> dict[str, object]:
        """The step that found a failure, and its unit's rows of the defect log. The log's step overrides the spec's."""
        if check["status"] != Status.FAIL:
            return {"found_at": None, "logged": []}
        entries = self._defect_log.get(check["serial"], [])
        matching = [entry for entry in entries if entry["characteristic"] == check["characteristic"]]
        others = [entry for entry in entries if entry["characteristic"] is None]
        steps: list[str | None] = [entry["step"] for entry in matching if entry["step"]]
        if check["source"] == RecordSource.FACTORY:
            steps.append(check["step"])
        logged = [f"Defect log: {describe_defect(entry)}" for entry in matching]
        logged += [f"Also logged: {describe_defect(entry)}" for entry in others]
        return {"found_at": next(iter(steps), None), "logged": logged}
