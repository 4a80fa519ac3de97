"""The JSON document that `check`, `burnin` and `assess` print. Its keys are promised to programs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import polars as pl
from polars import col

from portal.model.problems import Problem
from portal.model.tables import LOT, UNIT
from portal.verdict.tally import burnin_by_lot

if TYPE_CHECKING:
    from portal.assessment import Assessment

FORMAT = 1
Row = dict[str, Any]

_UNIT = (*UNIT, "shipped", "status", "failed", "lacking", "marginal", "file", "sheet", "row")
_LOT = (
    *(*LOT, "part", "revision", "verdict", "factory_verdict", "reasons", "next_action", "scope", "quarantine"),
    *("usable", "quantity", "received", "sent_ahead", "passed", "failed", "incomplete", "missing"),
    *("first_pass_yield", "digest"),
)
_GPU = (
    *("run", "host", "slot", "gpu", "gpu_serial", "gpu_model", "supplier", "plate_serial", "plate_lot", "samples"),
    *("temp_c", "power_w", "inlet_c", "r_mk_per_w", "mem_temp_c", "r_mem_mk_per_w", "z", "z_adjusted", "throttled"),
    *("flagged", "latest", "note", "file"),
)


def document(assessment: Assessment) -> Row:
    checks = assessment.checks
    unit_values = _values(checks.filter(col("serial").is_not_null()))
    lot_values = _values(checks.filter(col("per") == "lot"))
    statistics, samples = _by_characteristic(assessment.statistics), _by_characteristic(assessment.samples)
    lots = _lots(assessment.lots)
    for lot in lots:
        key = lot["supplier"], lot["lot"]
        lot |= {"values": lot_values[*key, None], "statistics": statistics[key], "samples": samples[key]}
    units = _rows(assessment.units.select(_UNIT))
    for unit in units:
        unit["values"] = unit_values[unit["supplier"], unit["lot"], unit["serial"]]
    return _frame(assessment.gpus, assessment.findings, assessment.problem_list) | {
        "lots": lots,
        "units": units,
        "questions": _rows(assessment.questions),
        "suppliers": _rows(assessment.suppliers),
    }


def burnin_document(gpus: pl.DataFrame, findings: pl.DataFrame, problems: Sequence[Problem]) -> Row:
    return _frame(gpus, findings, problems) | {"lots": _lots(burnin_by_lot(gpus))}


def _frame(gpus: pl.DataFrame, findings: pl.DataFrame, problems: Sequence[Problem]) -> Row:
    measured = gpus.filter("latest")["r_mk_per_w"].drop_nulls()
    rows = _rows(gpus.select(_GPU))
    for row in rows:
        if row["slot"] and row["slot"].isascii() and row["slot"].isdigit():
            row["slot"] = int(row["slot"])
    return {
        "format": FORMAT,
        "problems": [vars(problem) for problem in problems],
        "lots": [],
        "units": [],
        "questions": [],
        "gpus": rows,
        "fleet": {"measured": len(measured), "median_mk_per_w": measured.median()},
        "findings": _rows(findings),
        "suppliers": [],
    }


def _lots(lots: pl.DataFrame) -> list[Row]:
    figures = ("measured", "median_mk_per_w", "flagged")
    return [
        {key: lot.get(key) for key in _LOT} | {"burnin": {name: lot[f"burnin_{name}"] for name in figures}}
        for lot in _rows(lots)
    ]


def _values(checks: pl.DataFrame) -> dict[tuple[Any, ...], Row]:
    values: dict[tuple[Any, ...], Row] = defaultdict(dict)
    decided = checks.filter(col("status") != "incomplete", col("bound").is_null())
    for supplier, lot, serial, name, value, word in decided.select(
        *UNIT, "characteristic", "value", "word"
    ).iter_rows():
        values[supplier, lot, serial][name] = word if value is None else value
    return values


def _by_characteristic(frame: pl.DataFrame) -> dict[tuple[Any, ...], Row]:
    by_lot: dict[tuple[Any, ...], Row] = defaultdict(dict)
    for row in _rows(frame):
        key, name = (row.pop("supplier"), row.pop("lot")), row.pop("characteristic")
        by_lot[key][name] = row
    return by_lot


def _rows(frame: pl.DataFrame) -> list[Row]:
    # JSON has no NaN, infinity or date.
    return frame.with_columns(
        *(pl.when(col(name).is_finite()).then(col(name)) for name, kind in frame.schema.items() if kind.is_float()),
        col(pl.Date).cast(pl.String),
    ).to_dicts()
