"""The JSON document that `check`, `burnin` and `assess` print. Its keys stay the same in later releases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl
from polars import col

from portal.actions.table import INTERNAL_COLUMNS
from portal.model.fleet import FleetFigures
from portal.model.problems import Problem
from portal.model.statuses import Per, Status
from portal.model.tables import LOT, UNIT
from portal.verdict.tally import burnin_by_lot

FORMAT = 1
JsonObject = dict[str, Any]

_UNIT = (*UNIT, "shipped", "status", "failed", "lacking", "marginal", "file", "sheet", "row")
_LOT = (
    *(*LOT, "part", "revision", "verdict", "factory_verdict", "reasons", "next_action", "scope", "quarantine"),
    *("material", "usable", "quantity", "received", "sent_ahead", "passed", "failed", "incomplete", "missing"),
    *("came_back", "certified", "first_pass_yield", "digest"),
)
_GPU = (
    *("run", "host", "slot", "gpu", "gpu_serial", "gpu_model", "gpu_lot", "supplier", "plate_serial", "plate_lot"),
    *("samples", "temp_c", "power_w", "inlet_c", "r_mk_per_w", "r_step_mk_per_w", "offset_k"),
    *("mem_temp_c", "r_mem_mk_per_w", "z", "measure", "z_adjusted", "throttled", "flagged", "latest", "note", "file"),
)


def lot_rows(
    lots: pl.DataFrame, checks: pl.DataFrame, statistics: pl.DataFrame, samples: pl.DataFrame
) -> list[JsonObject]:
    values = _values(checks.filter(col("per") == Per.LOT))
    indices = _by_characteristic(statistics)
    plans = _by_characteristic(samples)
    listed = _lots(lots)
    for lot in listed:
        key = lot["supplier"], lot["lot"]
        lot |= {"values": values[*key, None], "statistics": indices[key], "samples": plans[key]}
    return listed


def unit_rows(units: pl.DataFrame, checks: pl.DataFrame, material: pl.DataFrame) -> list[JsonObject]:
    values = _values(checks)
    statuses = material.select(*UNIT, "material", "decision", material_reason="reason")
    listed = rows(units.select(_UNIT).join(statuses, on=UNIT, how="left", nulls_equal=True, maintain_order="left"))
    for unit in listed:
        unit["values"] = values[unit["supplier"], unit["lot"], unit["serial"]]
    return listed


def status_rows(material: pl.DataFrame) -> list[JsonObject]:
    """The keys that `units` has too are named as there."""
    return rows(material.drop("units").rename({"reason": "material_reason"}))


def action_rows(actions: pl.DataFrame) -> list[JsonObject]:
    return rows(actions.drop(INTERNAL_COLUMNS))


def burnin_document(
    gpus: pl.DataFrame, fleet: FleetFigures, findings: pl.DataFrame, problems: Sequence[Problem]
) -> JsonObject:
    """The document with the parts that burn-in alone can fill."""
    listed = rows(gpus.select(_GPU))
    for row in listed:
        if row["slot"] and row["slot"].isascii() and row["slot"].isdigit():
            row["slot"] = int(row["slot"])
    return {
        "format": FORMAT,
        "problems": [vars(problem) for problem in problems],
        "lots": _lots(burnin_by_lot(gpus)),
        "units": [],
        "actions": [],
        "questions": [],
        "gpus": listed,
        "fleet": fleet.summary._asdict(),
        "findings": rows(findings),
        "suppliers": [],
    }


def _lots(lots: pl.DataFrame) -> list[JsonObject]:
    figures = ("measured", "median_mk_per_w", "measure", "flagged")
    return [
        {key: lot.get(key) for key in _LOT} | {"burnin": {name: lot[f"burnin_{name}"] for name in figures}}
        for lot in rows(lots)
    ]


def _values(checks: pl.DataFrame) -> dict[tuple[Any, ...], JsonObject]:
    values: dict[tuple[Any, ...], JsonObject] = defaultdict(dict)
    decided = checks.filter(col("status") != Status.INCOMPLETE, col("bound").is_null())
    for supplier, lot, serial, name, value, word in decided.select(
        *UNIT, "characteristic", "value", "word"
    ).iter_rows():
        values[supplier, lot, serial][name] = word if value is None else value
    return values


def _by_characteristic(frame: pl.DataFrame) -> dict[tuple[Any, ...], JsonObject]:
    by_lot: dict[tuple[Any, ...], JsonObject] = defaultdict(dict)
    for row in rows(frame):
        key = row.pop("supplier"), row.pop("lot")
        name = row.pop("characteristic")
        by_lot[key][name] = row
    return by_lot


def rows(frame: pl.DataFrame) -> list[JsonObject]:
    # JSON has no NaN, infinity or date.
    return frame.with_columns(
        *(pl.when(col(name).is_finite()).then(col(name)) for name, kind in frame.schema.items() if kind.is_float()),
        col(pl.Date).cast(pl.String),
    ).to_dicts()
