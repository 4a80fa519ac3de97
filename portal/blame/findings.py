"""From every run's resistances to findings, and to the flags that follow from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.blame import codes
from portal.blame.causes import MIN_GPUS
from portal.blame.draft import Finding, finding_id
from portal.blame.gpu_states import findings_table
from portal.blame.groups import LOT, USUAL_LIMITS
from portal.blame.history import follow
from portal.blame.lone_gpus import lone_findings
from portal.blame.snapshots import Snapshot, snapshots, with_generations
from portal.burnin.peers import HAS_RESULT, is_flagged, peer_baselines, with_cohorts
from portal.model import tables
from portal.model.findings import Measure, Owner
from portal.model.gpu_summary import measure_name
from portal.model.problems import Problem
from portal.model.text.numbers import counted
from portal.workspace.disk.cache import Cache, Result, frame_digest

# The slope is compared where at least this share of a cohort's results have one.
NEARLY_ALL = 0.9

_FILLED_IN = ("measure", "z_adjusted", "flagged")
_ON_SLOPE = col("measure") == Measure.SLOPE


@dataclass(frozen=True)
class _Comparison:
    """Results that are fitted together."""

    rows: pl.DataFrame
    snapshots: list[Snapshot]


def explain_cached(
    gpus: pl.DataFrame, inventory: pl.DataFrame, cache: Cache
) -> tuple[pl.DataFrame, pl.DataFrame, list[Problem]]:
    """As `explain`. A new file of records seldom changes either table."""
    if gpus.is_empty():
        return explain(gpus)

    def compute() -> Result:
        flagged, findings, problems = explain(gpus, inventory)
        return {"flags": flagged.select(_FILLED_IN), "findings": findings}, problems

    frames, problems = cache.fetch("findings", (frame_digest(gpus), frame_digest(inventory)), compute)
    return gpus.with_columns(frames["flags"]), frames["findings"], problems


def explain(
    gpus: pl.DataFrame, inventory: pl.DataFrame | None = None
) -> tuple[pl.DataFrame, pl.DataFrame, list[Problem]]:
    """`gpus` with `measure`, `z_adjusted` and `flagged` filled in, the findings, and notes on what was not examined.

    `inventory` shows the remounts that no run has measured yet.
    """
    if gpus.is_empty():
        return gpus, tables.empty(tables.FINDINGS), []
    if inventory is None:
        inventory = tables.empty(tables.INVENTORY)
    rows = _with_z_adjusted(_with_measure(_with_identities(gpus)), pl.lit(0.0)).with_columns(unadjusted_excess="excess")
    comparisons = []
    problems: list[Problem] = []
    for part in rows.partition_by("cohort", "compared_on"):
        measure = Measure(part["compared_on"][0])
        fitted = part.filter("like_power", col(measure).is_finite())
        problems += _notes_on_comparison(part, fitted)
        found = list(snapshots(fitted, measure)) if fitted.height else []
        comparisons.append(_Comparison(part, found))
    rows = pl.concat(_with_causes(comparison) for comparison in comparisons).sort("run_order", "result_id")
    if rows["offset"].abs().sum():
        # The spread is calculated again without those offsets. Plates in series would widen it, and hide bad mounts.
        rows = _with_z_adjusted(rows, col("offset"))
    rows = rows.with_columns(flagged=is_flagged(col("z_adjusted")))

    findings: list[Finding] = []
    for comparison in comparisons:
        shared = follow(comparison.snapshots, rows, inventory)
        findings += shared.findings
        for finding in shared.carried_over:
            rows = _with_heat_of(finding, rows)
    findings += lone_findings(rows)
    table = _sorted(findings_table(_with_distinct_ids(findings), rows, inventory), rows)
    return gpus.with_columns(rows.sort("result_id").select(_FILLED_IN)), table, problems


def _with_identities(gpus: pl.DataFrame) -> pl.DataFrame:
    def measured_later(identity: str) -> pl.Expr:
        return (col("run_order") < pl.when("result").then("run_order").max().over(identity)).fill_null(False)

    gpus = gpus.with_columns(
        col("run_order").fill_null(0),
        col("throttled").fill_null(False),
        col("z_limit").fill_null(USUAL_LIMITS.z_limit),
        result=HAS_RESULT,
    )
    gpus = with_cohorts(gpus.with_row_index("result_id").sort("run_order", "result_id"))
    return with_generations(gpus).with_columns(
        gpu_measured_later=measured_later("position"), plate_measured_later=measured_later("plate")
    )


def _with_measure(gpus: pl.DataFrame) -> pl.DataFrame:
    """Adds `compared_on`, the measure that the row's position is fitted on, and the row's own `measure` and `value`.

    Resistances and slopes are never mixed in one fit. Positions that lack their cohort's measure, such as hosts with no
    inlet log, are compared with each other.
    """
    has_slope = col(Measure.SLOPE).is_not_null()
    has_resistance = col(Measure.RESISTANCE).is_not_null()
    nearly_all = has_slope.sum() >= NEARLY_ALL * (has_slope | has_resistance).sum()
    gpus = gpus.with_columns(slopes_lead=(nearly_all & has_slope.any()).over("cohort"))

    def measure(slope: pl.Expr, resistance: pl.Expr) -> pl.Expr:
        on_slope = pl.when("slopes_lead").then(slope | ~resistance).otherwise(slope & ~resistance)
        return measure_name(on_slope)

    gpus = gpus.with_columns(
        compared_on=measure(
            has_slope.any().over("cohort", "position"), has_resistance.any().over("cohort", "position")
        ),
        measure=pl.when(has_slope | has_resistance).then(measure(has_slope, has_resistance)),
    )
    return gpus.with_columns(value=pl.when(_ON_SLOPE).then(Measure.SLOPE.value).otherwise(Measure.RESISTANCE.value))


def _with_z_adjusted(gpus: pl.DataFrame, offset: pl.Expr) -> pl.DataFrame:
    """Adds each row's `excess` over its peers once `offset` is taken out, their `scale`, and `z_adjusted`."""
    gpus = gpus.with_columns(excess=pl.lit(None, pl.Float64), scale=pl.lit(None, pl.Float64))
    for measure in gpus["measure"].drop_nulls().unique():
        centre, sigma = peer_baselines(gpus, col(measure) - offset)
        own = pl.when(col("measure") == measure)
        gpus = gpus.with_columns(
            excess=own.then(col(measure) - offset - centre).otherwise("excess"),
            scale=own.then(sigma).otherwise("scale"),
        )
    return gpus.with_columns(z_adjusted=col("excess") / col("scale"))


def _notes_on_comparison(part: pl.DataFrame, fitted: pl.DataFrame) -> Iterator[Problem]:
    at_other_power = part.filter(~col("like_power"), col("value").is_not_null())
    if at_other_power.height:
        yield codes.TOO_FEW_GPUS(
            f"{_in_runs(at_other_power)} {counted(at_other_power.height, 'GPU')} ran at a different power from the "
            "others, and are too few to say whose fault any heat is. Measure them at the same power limit."
        )
    count = fitted["mounting"].n_unique()
    if 0 < count < MIN_GPUS:
        yield codes.TOO_FEW_GPUS(
            f"{_in_runs(fitted)} only {counted(count, 'GPU')} can be compared, too few to say whose fault any heat is. "
            f"Measure at least {MIN_GPUS} of one type in the same way."
        )
    elif count and fitted["plate_lot"].null_count() == 0 and fitted.select(LOT.columns).n_unique() == 1:
        yield codes.NO_OTHER_LOT(
            f"{_in_runs(fitted)} all {count:,} comparable plates are of one lot, so a shift of the whole lot cannot be "
            "seen. Measure another lot, or set `max_mk_per_w` in the spec."
        )


def _in_runs(rows: pl.DataFrame) -> str:
    runs = rows["run"].unique(maintain_order=True)
    if len(runs) == 1:
        return f"In run {runs[0]}"
    return f"In run {runs[0]} and {counted(len(runs) - 1, 'other')}"


def _with_causes(comparison: _Comparison) -> pl.DataFrame:
    """Adds from the last snapshot that includes each row: `offset`, `shared_heat`, `in_supplier_finding`."""
    rows = comparison.rows
    if not comparison.snapshots:
        return rows.with_columns(shared_heat=0.0, in_supplier_finding=False, offset=0.0)
    parts = []
    for number, snapshot in enumerate(comparison.snapshots, 1):
        own = pl.lit(True)
        if number < len(comparison.snapshots):
            next_generation = comparison.snapshots[number].generation
            own = (col("generation") <= snapshot.generation) & (col("overwritten") <= next_generation).fill_null(False)
        offset = _offset("slot", snapshot.slot_offsets) + _offset("supplier", snapshot.design_offsets)
        parts.append(rows.filter(own).join(snapshot.mountings, on="mounting", how="left").with_columns(offset=offset))
        rows = rows.filter(~own)
    return pl.concat(parts).with_columns(col("shared_heat").fill_null(0), col("in_supplier_finding").fill_null(False))


def _offset(column: str, offsets: dict[str, float]) -> pl.Expr:
    return col(column).replace_strict(offsets, default=0, return_dtype=pl.Float64)


def _with_heat_of(finding: Finding, rows: pl.DataFrame) -> pl.DataFrame:
    """A finding that was carried over also explains the later results of its mountings."""
    mountings = rows.filter(col("result_id").is_in(finding["members"]))["mounting"]
    own = col("mounting").is_in(mountings.implode())
    if finding["owner"] == Owner.SUPPLIER:
        return rows.with_columns(in_supplier_finding=col("in_supplier_finding") | own)
    return rows.with_columns(shared_heat=pl.when(own).then(finding["effect_mk_per_w"]).otherwise("shared_heat"))


def _with_distinct_ids(findings: list[Finding]) -> list[Finding]:
    seen = set()
    for finding in findings:
        while finding["id"] in seen:  # one host or TIM lot, found in two cohorts
            finding["id"] = finding_id(finding["id"])
        seen.add(finding["id"])
    return findings


def _sorted(findings: pl.DataFrame, gpus: pl.DataFrame) -> pl.DataFrame:
    """Current findings first, by owner and then with the most heat first. The rest follow, the latest first."""
    run_order = col("run").replace_strict(dict(gpus.select("run", "run_order").unique().iter_rows()), default=0)
    return findings.sort(
        ~col("current"),
        pl.when("current").then(0).otherwise(-run_order),
        col("owner").cast(pl.Enum(Owner)),
        -col("gpus").list.len().cast(pl.Float64) * col("effect_k").fill_null(0),
        "id",
    )
