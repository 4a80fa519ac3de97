"""The assessment as flat tables, for `portal sql` and `portal export`. Later releases keep their names and columns."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.actions.table import INTERNAL_COLUMNS
from portal.assessment import Assessment
from portal.in_service.history import mountings
from portal.model.frames import with_looked_up, without
from portal.model.tables import GENEALOGY, LOT, ROW, UNIT

_ORDER = (
    *("plates", "readings", "lots", "gpus", "findings", "finding_gpus", "drift", "inventory", "receipts"),
    *("field_failures", "filter_log", "material", "actions", "complaint_units", "suppliers"),
)
_AS_UNIT = {"plate_lot": "lot", "plate_serial": "serial"}
_PLACE = ("host", "slot", "rack", "loop", "integrator", "tim_lot", "gpu_lot", "torque", "installed_at")
_RESULT = ("run", "gpu", "r_mk_per_w", "r_step_mk_per_w", "z", "z_adjusted", "flagged")
_GPU = (
    *("run", "run_started", "gpu", "gpu_serial", "gpu_uuid", "gpu_model", *UNIT, *GENEALOGY, *_PLACE),
    *("samples", "temp_c", "power_w", "inlet_c", "r_mk_per_w", "r_step_mk_per_w", "offset_k"),
    *("mem_temp_c", "r_mem_mk_per_w", "z", "measure", "z_adjusted", "throttled", "flagged", "latest", "note", "file"),
)
_READING = (
    *(*UNIT, "source", "characteristic", "location", "attempt", "deciding", "superseded", "tested_at", "station"),
    *("text", "value", "bound", "word", "unit", "min", "max", "status", "marginal", "detail", *ROW, "column"),
)


def merged_tables(assessment: Assessment) -> dict[str, pl.DataFrame]:
    """By name. No column is nested. Every table calls a lot `supplier` and `lot`, and a plate `serial`."""
    others = {
        "drift": assessment.in_service.drift.plates.drop("first_run_order").rename(_AS_UNIT),
        "receipts": assessment.workspace.receipts,
        "filter_log": assessment.workspace.filter_log,
        "actions": assessment.actions.drop(INTERNAL_COLUMNS),
        "suppliers": assessment.suppliers,
    }
    merged = traced_tables(assessment) | {name: _flat(frame) for name, frame in others.items()}
    return {name: merged[name] for name in _ORDER}


def traced_tables(assessment: Assessment) -> dict[str, pl.DataFrame]:
    """Those of the merged tables that a trace searches."""
    findings = assessment.findings
    mounts = mountings(assessment.workspace.inventory).rename(_AS_UNIT)
    gpus = assessment.gpus.rename(_AS_UNIT)
    reasons = col("reasons").list.eval(pl.element().struct.field("message")).list.join(" ")
    concerned = findings.select("gpus", finding="id").filter(col("gpus").list.len() > 0).explode("gpus")
    merged = {
        "plates": _plates(assessment.units, assessment.material, mounts, gpus),
        "readings": _readings(assessment),
        "lots": assessment.lots.with_columns(reasons),
        "gpus": gpus.select(_GPU),
        "findings": findings.drop("lots", "plates", "gpus"),
        "finding_gpus": concerned.unnest("gpus").rename(_AS_UNIT),
        "inventory": mounts,
        "field_failures": assessment.workspace.field_failures,
        "material": assessment.material,
        "complaint_units": assessment.complaint_units,
    }
    return {name: _flat(frame) for name, frame in merged.items()}


def _readings(assessment: Assessment) -> pl.DataFrame:
    return with_looked_up(assessment.attempts, _units(assessment), [*LOT, "characteristic"]).select(_READING)


def _plates(units: pl.DataFrame, material: pl.DataFrame, mounts: pl.DataFrame, gpus: pl.DataFrame) -> pl.DataFrame:
    """Each serial that is known, with where it is now, its latest result and its material status."""
    mounted = mounts.drop_nulls("serial")
    known = units.select(*UNIT, "shipped", "status", "failed", *GENEALOGY, "tested_at")
    statuses = material.drop_nulls("serial").select(*UNIT, "material", "decision", material_reason="reason")
    unrecorded = pl.concat(without(rows.select(UNIT), known, UNIT) for rows in (mounted, statuses)).unique()
    plates = pl.concat([known, unrecorded], how="diagonal").sort(UNIT, maintain_order=True)
    for rows, columns in ((mounted.filter("current"), _PLACE), (gpus.filter("latest"), _RESULT)):
        one_each = rows.select(*UNIT, *columns).unique(UNIT, keep="last")
        plates = with_looked_up(plates, one_each, UNIT)
    return with_looked_up(plates, statuses, UNIT)


def _units(assessment: Assessment) -> pl.DataFrame:
    """The unit that each lot's values are in: that of its spec."""
    specs = assessment.workspace.specs
    units = [(*key, name, wanted.unit) for key, spec in specs.items() for name, wanted in spec.characteristics.items()]
    schema = dict.fromkeys(("part", "revision", "characteristic", "unit"), pl.String)
    judged_by = assessment.workspace.delivered.select(*LOT, "part", "revision")
    return judged_by.join(pl.DataFrame(units, schema, orient="row"), on=["part", "revision"]).drop("part", "revision")


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists of words become one text, and what is nested more deeply stays in the JSON document."""
    return frame.with_columns(col(pl.List(pl.String)).list.join("; ")).select(~pl.selectors.nested())
