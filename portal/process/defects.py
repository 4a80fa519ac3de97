"""The defects of each lot, from failed attempts and the defect log, each counted once."""

from __future__ import annotations

from collections import defaultdict

import polars as pl

from portal.model.rows import OfUnit, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import LOT, ROW, UNIT
from portal.model.text.name_keys import header_key
from portal.process.results import Pareto
from portal.process.yields import key_of, spec_steps
from portal.workspace.contents import Workspace

INCOMING = "incoming re-test"
DEFECT = [*UNIT, "defect", "location", "step", "count"]
# The columns that defects are ranked by, with their names on a chart.
PARETO_COLUMNS = {"defect": "type", "location": "location", "step": "step"}


class _Defect(OfUnit):
    characteristic: str | None
    step_key: str | None
    location_key: str | None


class _Failure(_Defect):
    failure: int


class _LogEntry(_Defect):
    count: int


def defect_counts(workspace: Workspace, attempts: pl.DataFrame) -> pl.DataFrame:
    """One row per defect, with the step that first found it. A row from the defect log may `count` several."""
    steps = spec_steps(workspace)
    logged = _defect_log(workspace, steps)
    failed = (
        attempts.filter(pl.col("status") == Status.FAIL, ~pl.col("superseded"))
        .select(
            *UNIT,
            "characteristic",
            "location",
            buyer=pl.col("source") == RecordSource.BUYER,
            location_key=key_of("location"),
        )
        .sort("buyer", *UNIT, "characteristic", "location")
        .unique([*UNIT, "characteristic", "location_key"], keep="first", maintain_order=True)
        .join(steps, on=[*LOT, "characteristic"], nulls_equal=True, maintain_order="left")
        .with_columns(defect="label", step=pl.when("buyer").then(pl.lit(INCOMING)).otherwise("step"))
        .with_columns(count=pl.lit(1, pl.Int64), step_key=key_of("step"))
        .with_row_index("failure")
    )
    also_logged = _failures_in_log(failed.join(logged, on=LOT, how="semi", nulls_equal=True), logged)
    unlogged = failed.filter(~pl.col("failure").is_in(also_logged))
    return pl.concat([unlogged.select(DEFECT), logged.select(DEFECT)]).sort(DEFECT)


def _defect_log(workspace: Workspace, steps: pl.DataFrame) -> pl.DataFrame:
    """The defect log, in the spec's own words. An entry that several files or steps repeat is kept once."""
    log = workspace.defects.filter(pl.col("count").fill_null(1) > 0)
    spec_step_names = steps.group_by(*LOT, "step_key").agg(pl.col("order").min(), spec_step=pl.col("step").min())
    same_defect = [*UNIT, "defect_key", "location_key"]
    is_located = pl.col("serial").is_not_null() & pl.col("location_key").is_not_null()
    count_in_file = pl.col("count").sum().over(*same_defect, "step_key", "file")
    return (
        log.join(_named_characteristics(workspace, log, steps), on=[*LOT, "defect"], how="left")
        .with_columns(defect=pl.coalesce("label", "defect"), step=pl.coalesce("step", "characteristic_step"))
        .with_columns(
            pl.col("count").fill_null(1),
            defect_key=key_of("defect"),
            location_key=key_of("location"),
            step_key=key_of("step"),
        )
        .join(spec_step_names, on=[*LOT, "step_key"], how="left")
        .with_columns(
            step=pl.coalesce("spec_step", "step"),
            count=pl.when(is_located).then("count").otherwise(count_in_file),
            # Without a serial, nothing shows that two steps saw the same defect, so each step counts by itself.
            separate_step=pl.when(pl.col("serial").is_null()).then("step_key"),
        )
        .with_columns(pl.col("count").max().over(*same_defect, "separate_step"))
        .sort("order", "file", "sheet", "row", nulls_last=True)
        .unique([*same_defect, "separate_step"], keep="first", maintain_order=True)
    )


def _named_characteristics(workspace: Workspace, log: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """The defects of each lot whose names are those of a characteristic in its spec."""
    lots = workspace.delivered.join(log, on=LOT, how="semi").select(*LOT, "part", "revision")
    headers = {revision: spec.headers() for revision, spec in workspace.specs.items()}
    defects = log.select(*LOT, "defect").drop_nulls().unique().join(lots, on=LOT)
    names = []
    for defect, part, revision in defects.select("defect", "part", "revision").iter_rows():
        names.append(headers.get((part, revision), {}).get(header_key(defect)))
    defects = defects.with_columns(characteristic=pl.Series(names, dtype=pl.String))
    steps = steps.select(*LOT, "characteristic", "label", characteristic_step="step")
    return defects.join(steps, on=[*LOT, "characteristic"])


def _failures_in_log(failed: pl.DataFrame, logged: pl.DataFrame) -> list[int]:
    """The failures that the defect log has too. An entry of the log matches at most `count` failures."""
    entries: dict[tuple[str, str, str | None], list[_LogEntry]] = defaultdict(list)
    for entry in rows_of(logged, _LogEntry):
        entries[entry["supplier"], entry["lot"], entry["serial"]].append(entry)
    failures = rows_of(failed, _Failure)
    matched: set[int] = set()
    # The most certain matches go first. The last pass is for entries with no serial, which count for a whole lot.
    for matches, by_serial in ((_same_characteristic, True), (_same_step, True), (_same_characteristic, False)):
        for failure in failures:
            if failure["failure"] in matched:
                continue
            serial = failure["serial"] if by_serial else None
            for entry in entries[failure["supplier"], failure["lot"], serial]:
                if entry["count"] and matches(entry, failure) and _locations_agree(entry, failure):
                    entry["count"] -= 1
                    matched.add(failure["failure"])
                    break
    return sorted(matched)


def _same_characteristic(entry: _Defect, failure: _Defect) -> bool:
    return entry["characteristic"] == failure["characteristic"]


def _same_step(entry: _Defect, failure: _Defect) -> bool:
    return entry["step_key"] == failure["step_key"] and entry["characteristic"] in (None, failure["characteristic"])


def _locations_agree(entry: _Defect, failure: _Defect) -> bool:
    locations = {entry["location_key"], failure["location_key"]}
    return len(locations) == 1 or None in locations


def paretos(defects: pl.DataFrame, within: list[str]) -> dict[tuple[str, ...], list[Pareto]]:
    """The Pareto charts of each group of `within`. A chart in which no defect has a name is left out."""
    charts: dict[tuple[str, ...], list[Pareto]] = defaultdict(list)
    for column, title in PARETO_COLUMNS.items():
        groups = ranked(defects, column, within).group_by(within).agg("name", "count")
        for *key, names, counts in groups.iter_rows():
            if any(names):
                charts[tuple(key)].append(Pareto(title, tuple(names), tuple(counts)))
    return charts


def ranked(defects: pl.DataFrame, by: str, within: list[str]) -> pl.DataFrame:
    """The `count` of each `name` in the column `by` (defect, location or step), largest first."""
    return (
        defects.group_by(*within, key_of(by).alias("key"))
        .agg(pl.col("count").sum(), name=pl.col(by).min())
        .sort("count", "name", descending=[True, False], nulls_last=True)
        .select(*within, "name", "count")
    )


def logged_failures(workspace: Workspace, checks: pl.DataFrame) -> pl.DataFrame:
    """The defect log's rows for each unit that fails. `characteristic` is the failure that a row describes, if any.

    A row describes a failure if it names that characteristic, or if it names none and was logged at the same step.
    """
    failed = (
        checks.filter(status=Status.FAIL).drop_nulls("serial").select(*UNIT, "characteristic", step_key=key_of("step"))
    )
    logged = _defect_log(workspace, spec_steps(workspace)).join(failed, on=UNIT, how="semi").with_row_index("entry")
    by_name = logged.join(failed, on=[*UNIT, "characteristic"], how="semi")
    by_step = (
        logged.filter(pl.col("characteristic").is_null()).drop("characteristic").join(failed, on=[*UNIT, "step_key"])
    )
    described = pl.concat([by_name, by_step], how="diagonal")
    others = logged.join(described, on="entry", how="anti").drop("characteristic")
    entries = pl.concat([described, others], how="diagonal")
    return entries.select(*UNIT, "characteristic", "defect", "location", "step", *ROW).sort(
        *UNIT, *ROW, "characteristic"
    )
