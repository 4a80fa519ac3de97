"""The fleet page: findings, the heat map, and what has happened over time. It is for the buyer alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.blame import codes
from portal.in_service.results import Drift, DriftPattern, Filter, Key
from portal.model import gpu_summary
from portal.model.actions import ActionKind
from portal.model.findings import Cause, Measure
from portal.model.tables import GENEALOGY
from portal.render.fleet.charts import drift_chart, filter_chart
from portal.render.fleet.heat_map import EDGES_K, HeatMap, heat_map
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.charts import Chart
from portal.render.kit.html import render
from portal.render.kit.links import Known, known_names
from portal.render.kit.names import FLEET, Names
from portal.render.lot.in_service import Listing, factory_views

MAX_FINDINGS = 200
MAX_SINGLES = 2000
MAX_ROWS = 200
MAX_LOOPS = 24
_SINGLE = col("cause").is_in([Cause.LONE, Cause.PLATE])
_CANNOT_TELL = (codes.TOO_FEW_GPUS.name, codes.NO_OTHER_LOT.name)


@dataclass(frozen=True)
class DriftView:
    chart: Chart | None
    measured: int
    median: float | None
    creeping: bool
    lots: Listing
    rising: Listing


@dataclass(frozen=True)
class Headline:
    """The counts are of the GPUs that are in place today."""

    gpus: int
    measured: int
    flagged: int
    hosts: int
    median: float | None
    measure: Measure


@dataclass(frozen=True)
class FleetView:
    page: Page
    figures: Headline
    cannot_tell: tuple[str, ...]
    shared: Listing
    singles: Listing
    earlier: Listing
    heat_map: HeatMap | None
    predictors: tuple[Mapping[str, object], ...]
    limits: tuple[Mapping[str, object], ...]
    remounts: Listing
    drift: DriftView | None
    filters: tuple[Filter, ...]
    filter_actions: tuple[str, ...]
    filter_charts: tuple[tuple[str | None, Chart], ...]
    dirty_lots: list[Key]
    failing_lots: Listing
    failing_runs: Listing
    failures: Listing
    runs: Listing
    lot_pages: dict[Key, str]
    supplier_names: dict[str | None, str]
    traceable: Known
    edges_k: tuple[float, ...] = EDGES_K


def fleet_html(view: FleetView) -> str:
    return render("fleet/page.html.j2", view=view)


def fleet_view(assessment: Assessment) -> FleetView:
    workspace = assessment.workspace
    names = Names.of(assessment)
    lots = sorted(assessment.lots.select("supplier", "lot").drop_nulls("lot").rows(), key=repr)
    in_service = assessment.in_service
    findings = assessment.findings.join(_present_state(assessment), on="id", maintain_order="left")
    findings = findings.drop("plates").with_columns(
        col("gpus").list.first().alias("first"),
        runs=col("gpus").list.eval(pl.element().struct.field("measured_in")).list.n_unique(),
        gpus=col("gpus").list.len(),
    )
    current = findings.filter("current")
    failures = workspace.field_failures
    factory = sorted(factory_views(assessment).items(), key=lambda item: repr(item[0]))
    predictors: list[Mapping[str, object]] = []
    limits: list[Mapping[str, object]] = []
    for key, lot in factory:
        predictors += [{**row, "lot": key} for row in lot.predictors]
        limits += [{**row, "lot": key} for row in lot.limits if row["beyond_chance"]]
    has_rises = any(each.rises for each in assessment.filters)
    return FleetView(
        page=Page(Masthead.of(workspace), FLEET, "Fleet"),
        figures=_headline(in_service.positions, assessment.fleet.summary),
        cannot_tell=tuple(problem.message for problem in assessment.problem_list if problem.code in _CANNOT_TELL),
        shared=Listing.of(current.filter(~_SINGLE), MAX_FINDINGS),
        singles=Listing.of(current.filter(_SINGLE), MAX_SINGLES),
        earlier=Listing.of(findings.filter(~col("current")).select("id", "run", "owner", "summary"), MAX_ROWS),
        heat_map=heat_map(in_service.positions),
        predictors=tuple(predictors[:MAX_ROWS]),
        limits=tuple(limits[:MAX_ROWS]),
        remounts=Listing.of(in_service.remounts, MAX_ROWS),
        drift=_drift(in_service.drift),
        filters=assessment.filters,
        filter_actions=_filter_actions(assessment.actions),
        filter_charts=tuple((each.loop, filter_chart(each)) for each in assessment.filters[:MAX_LOOPS]),
        dirty_lots=in_service.dirty_lots if has_rises else [],
        failing_lots=Listing.of(in_service.failing_lots, MAX_ROWS),
        failing_runs=Listing.of(in_service.failing_runs, MAX_ROWS),
        failures=Listing.of(failures.sort("found", "file", "row", descending=True, nulls_last=True), MAX_ROWS),
        runs=Listing.of(in_service.runs, MAX_ROWS),
        traceable=_traceable(assessment),
        lot_pages={key: names.lot(*key) for key in lots},
        supplier_names={supplier: workspace.supplier_name(supplier) for supplier, _ in lots},
    )


def _filter_actions(actions: pl.DataFrame) -> tuple[str, ...]:
    """Only the inspection of a filter is about no finding, lot or unit."""
    inspections = actions.filter(col("finding").is_null(), kind=ActionKind.INSPECT)
    return tuple(inspections.filter(col("lots").list.len() == 0, col("serials").list.len() == 0)["message"])


def _traceable(assessment: Assessment) -> Known:
    gpus = assessment.findings.select("gpus").explode("gpus", empty_as_null=False).unnest("gpus")
    columns = (
        *gpus.select("host", "plate_serial"),
        *assessment.gpus.select("run", "rack", "tim_lot", "plate_lot", *GENEALOGY),
    )
    names = (name for column in columns for name in column.unique())
    return known_names(names, complaints=(complaint.number for complaint in assessment.ledger.complaints))


def _present_state(assessment: Assessment) -> pl.DataFrame:
    """By `id`: the hosts that each finding still concerns, its actions, its complaints and its latest decision."""
    findings = assessment.findings
    complaints = defaultdict(list)
    for complaint in assessment.ledger.complaints:
        for finding in complaint.request.findings:
            complaints[finding.id].append(complaint.number)
    marks = {finding: mark for (_, finding), mark in assessment.finding_marks.items()}
    ids = findings["id"]
    columns = {"id": ids, "complaints": [complaints[each] for each in ids], "mark": [marks.get(each) for each in ids]}
    frame = pl.DataFrame(columns, {"id": pl.String, "complaints": pl.List(pl.String), "mark": pl.String})
    steps = assessment.actions.group_by(id="finding").agg(steps=col("message").unique(maintain_order=True))
    frame = frame.join(assessment.finding_hosts, on="id", how="left").join(steps, on="id", how="left")
    return frame.with_columns(col("hosts", "steps").fill_null([]))


def _headline(positions: pl.DataFrame, fleet: gpu_summary.Summary) -> Headline:
    return Headline(
        gpus=positions.height,
        measured=positions.select(gpu_summary.MEASURED).item(),
        flagged=int(positions["flagged"].sum()),
        hosts=positions["host"].drop_nulls().n_unique(),
        median=fleet.median_mk_per_w,
        measure=fleet.measure,
    )


def _drift(drifted: Drift) -> DriftView | None:
    if drifted.plates.is_empty():
        return None
    return DriftView(
        chart=drift_chart(drifted),
        measured=drifted.plates.height,
        median=drifted.median_mk_per_w,
        creeping=drifted.creeping,
        lots=Listing.of(drifted.lots, MAX_ROWS),
        rising=Listing.of(
            drifted.plates.filter(col("pattern").is_in([DriftPattern.PLATE, DriftPattern.HOST])), MAX_ROWS
        ),
    )
