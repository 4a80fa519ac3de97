"""Joining runs whose plates fail in service. Their other plates passed, so they stay usable, but need inspection."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl
from polars import col

from portal.material.inputs import MaterialInputs
from portal.material.later_tests import with_test_days
from portal.model.failures import FailureOwner
from portal.model.statuses import RecordSource, Status
from portal.model.tables import UNIT

# One failure may be chance. Two in one joining run suggest a fault in the run.
MIN_FAILURES = 2


@dataclass(frozen=True)
class SuspectRun:
    supplier: str
    name: str
    failed: tuple[tuple[str, str], ...]
    others: tuple[tuple[str, str], ...]
    """The lot and serial of each other plate, except those that have passed a buyer's re-test since."""

    def key(self, serial: str) -> tuple[str, str | None, str]:
        """A release stores this key. It has the count of failures, so after one more the plate is suspect again."""
        return "inspect", serial, f"{self.name}={len(self.failed)}"


def suspect_runs(inputs: MaterialInputs) -> list[SuspectRun]:
    is_pending = (col("owner") == FailureOwner.PENDING) & col("mark").is_null()
    runs = (
        inputs.field_failures.filter(col("charged") | is_pending)
        .drop_nulls([*UNIT, "joining_run"])
        .group_by("supplier", "joining_run")
        .agg(
            failed=col("serial").unique().sort(),
            failed_in=pl.concat_list("lot", "serial"),
            last_found=col("found").max(),
        )
        .filter(col("failed").list.len() >= MIN_FAILURES)
    )
    if runs.is_empty():
        return []
    plates = inputs.units.filter("shipped").select(*UNIT, "joining_run").join(runs, on=["supplier", "joining_run"])
    retests = inputs.attempts.filter("deciding", source=RecordSource.BUYER, status=Status.PASS).join(plates, on=UNIT)
    inspected = with_test_days(retests, inputs.workspace.settings.timezone).filter(col("day") >= col("last_found"))
    others = (
        plates.filter(~col("serial").is_in(col("failed")))
        .join(inspected, on=UNIT, how="anti")
        .sort(UNIT)
        .group_by("supplier", "joining_run")
        .agg(others=pl.concat_list("lot", "serial"))
    )
    rows = runs.join(others, on=["supplier", "joining_run"]).sort("supplier", "joining_run")
    found = []
    for supplier, name, failed, others in rows.select("supplier", "joining_run", "failed_in", "others").iter_rows():
        failed_plates = sorted(set(map(tuple, failed)))
        found.append(SuspectRun(supplier, name, tuple(failed_plates), tuple(map(tuple, others))))
    return found
