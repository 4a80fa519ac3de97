"""A log's result as the cache keeps it: one row for each GPU."""

from __future__ import annotations

import functools
from typing import Any

import polars as pl

from portal.burnin import codes
from portal.burnin.logs.reduction import MeasuredGpu, Reduced
from portal.burnin.measure.result import FIGURES, Fault, Result, ZoneEvidence
from portal.burnin.run_context import RunContext
from portal.model.problems import Code
from portal.read.telemetry.samples import Names
from portal.workspace.disk import cache

_CODES = {code.name: code for code in vars(codes).values() if isinstance(code, Code)}
_OF_RESULT = {
    **dict.fromkeys((*FIGURES, "zone_hours", "r_step_without_inlet"), pl.Float64),
    "samples": pl.Int64,
    "throttled": pl.Boolean,
}
_OF_GPU = {
    **dict.fromkeys(("file", "file_host", "missing_series", "inlet_file"), pl.String),
    "has_zone": pl.Boolean,
    "top_power_w": pl.Float64,
}
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(Names._fields, pl.String),
    **_OF_RESULT,
    **_OF_GPU,
    **dict.fromkeys(("fault_code", "fault_message", "zone_evidence", "place"), pl.String),
    "notes": pl.List(pl.String),
    "span": pl.List(pl.Float64),
}


def to_cache(reduced: Reduced) -> cache.Result:
    return {"gpus": pl.DataFrame([_row(gpu) for gpu in reduced.gpus], _SCHEMA)}, reduced.problems


def _row(gpu: MeasuredGpu) -> dict[str, Any]:
    result = gpu.result
    return {
        **gpu.names._asdict(),
        **{name: getattr(result, name) for name in _OF_RESULT},
        **{name: getattr(gpu, name) for name in _OF_GPU},
        "fault_code": result.fault and result.fault.code.name,
        "fault_message": result.fault and result.fault.message,
        "zone_evidence": result.zone_evidence and result.zone_evidence.value,
        "place": gpu.place.fingerprint,
        "notes": result.notes,
        "span": gpu.span and list(gpu.span),
    }


def from_cache(kept: cache.Result, context: RunContext) -> Reduced | None:
    """The inventory changes with every reseat. A log is read again (None) only if that affects one of its own GPUs."""
    frames, problems = kept
    host_of = functools.cache(context.host_of)
    gpus = []
    for row in frames["gpus"].iter_rows(named=True):
        names = Names._make(row[name] for name in Names._fields)
        span = row["span"] and tuple(row["span"])
        place = context.place(names, row["file_host"], span)
        if place.fingerprint != row["place"] or host_of(row["file"]) != row["file_host"]:
            return None
        own = {name: row[name] for name in _OF_GPU}
        gpus.append(MeasuredGpu(names, span=span, place=place, result=_result(row), **own))
    return Reduced(gpus, problems)


def _result(row: dict[str, Any]) -> Result:
    result = Result(**{name: row[name] for name in _OF_RESULT}, notes=row["notes"])
    if row["fault_code"]:
        result.fault = Fault(_CODES[row["fault_code"]], row["fault_message"])
    if row["zone_evidence"]:
        result.zone_evidence = ZoneEvidence(row["zone_evidence"])
    return result
