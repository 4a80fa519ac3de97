"""A lot's workbook: every row behind its scorecard."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import polars as pl
from polars import col

from portal.model.findings import Measure
from portal.model.material import MaterialReason, explained_column
from portal.model.questions import KINDS
from portal.model.tables import TIME, Schema
from portal.model.text.capitals import sentence
from portal.model.text.numbers import listed
from portal.model.units import pretty
from portal.process.results import LotProcess
from portal.render.kit.digits import Digits
from portal.render.kit.workbook import COUNT, PERCENT, Book, Fact
from portal.render.lot.characteristics import CharacteristicTable
from portal.render.lot.exceptions import ExceptionTable
from portal.render.lot.readings import Readings
from portal.render.lot.units import UnitTable
from portal.render.lot.view import LotView

_PLACE = {"file": "File", "sheet": "Sheet", "row": "Row"}
_CELL = _PLACE | {"column": "Column"}
_READING = {
    "serial": "Serial",
    "label": "Characteristic",
    "location": "Location",
    "status": "Status",
    "bound": "Bound",
    "value": "Value",
    "unit": "Unit",
    "word": "Word",
    "min": "Min",
    "max": "Max",
    "marginal": "Marginal",
    "detail": "Why incomplete",
    "text": "As written",
    "stated_unit": "Unit as written",
    "source": "Tested by",
    "result": "Supplier's claim",
    "tested_at": "Tested",
}
_FOUND = {"among": "Other locations", "found_at": "Found at", "logged": "Defect log"}
_ATTEMPT = {"attempt": "Attempt", "deciding": "Decides", "superseded": "Superseded", "station": "Station"}
_GENEALOGY = {"copper_lot": "Copper lot", "machining_batch": "Machining batch", "joining_run": "Joining run"}
_UNIT_BEFORE_VALUES = {
    "serial": "Serial",
    "status": "Status",
    "shipped": "Shipped",
    "quarantine": "Quarantine",
    "material": "Material",
    "failed": "Fails",
    "lacking": "Lacks",
}
_UNIT_AFTER_VALUES = {
    "marginal": "Marginal",
    "first_pass": "Passed first time",
    **_GENEALOGY,
    "tested_at": "First tested",
    **_PLACE,
}
_GPU = {
    "plate_serial": "Plate serial",
    "run": "Run",
    "run_started": "Run started",
    "latest": "Latest result",
    "host": "Host",
    "slot": "Slot",
    "gpu": "GPU",
    "r_mk_per_w": "R (mK/W)",
    "r_step_mk_per_w": "Slope over power (mK/W)",
    "offset_k": "Offset at no power (K)",
    "z": "z",
    "z_adjusted": "z without the slot's offset",
    "flagged": "Flagged",
    "throttled": "Throttled",
    "cause": "Cause",
    "owner": "Owner",
    "temp_c": "GPU (°C)",
    "inlet_c": "Inlet (°C)",
    "power_w": "Power (W)",
    "samples": "Steady samples",
    **_GENEALOGY,
    "tim_lot": "TIM lot",
    "torque": "Torque",
    "note": "Note",
    "file": "File",
}
_GPU_FORMATS = {
    _GPU[name]: "0.0"
    for name in ("r_mk_per_w", "r_step_mk_per_w", "offset_k", "z", "z_adjusted", "temp_c", "inlet_c", "power_w")
}
_ENDS = {"value": "", "low": ", 95% from", "high": ", 95% to", "bound": ", 95% lower bound"}
_INDICES = {
    f"{name}{words}": (name.lower(), end) for name in ("Cp", "Cpk", "Pp", "Ppk") for end, words in _ENDS.items()
}


@lru_cache(maxsize=1)  # the PDF carries the same workbook
def lot_workbook(view: LotView) -> bytes:
    book = Book(view.page.title)
    readings = Readings(view)
    book.facts("Summary", f"Lot {view.lot['lot']}, {view.supplier_name}", _summary(view))
    book.table("Characteristics", _characteristics(readings))
    book.table(
        "Exceptions", _with_headers(_exceptions(readings), _READING | {"marks": "Decision"} | _CELL | _FOUND, view)
    )
    book.table("Units", *_units(readings))
    attempts = _labelled(view.attempts, readings).sort("serial", "order", maintain_order=True)
    book.table("Attempts", _with_headers(attempts, _READING | _ATTEMPT | _CELL, view))
    gpus = view.gpus.sort("run_order", "plate_serial", maintain_order=True)
    book.table("Burn-in", _with_headers(gpus, _GPU, view), _GPU_FORMATS)
    book.table("Material", _material(view))
    book.table("Capability", _capability(view.process), dict.fromkeys(_INDICES, "0.00"))
    book.table("Yield by step", _yields(view.process), {"First-pass yield": PERCENT})
    return book.save()


def _with_headers(frame: pl.DataFrame, headers: dict[str, str], view: LotView) -> pl.DataFrame:
    """Times go back to the workspace's zone, so that they read as they do in the files."""
    frame = frame.with_columns(col(TIME).dt.convert_time_zone(view.timezone))
    return frame.select(col(name).alias(header) for name, header in headers.items() if name in frame.columns)


def _summary(view: LotView) -> Iterator[Fact]:
    for section in (_verdict_facts, _lot_facts):
        yield from section(view)
        yield ()
    yield from _notes(view)


def _verdict_facts(view: LotView) -> Iterator[Fact]:
    yield "Verdict", f"{sentence(view.lot['verdict'] or '')}. {view.headline}"
    yield from _under_one_label("Why", [reason["message"] for reason in view.lot["reasons"] or ()])
    for who, what in view.next_steps:
        yield f"Next: {who}", what
    for ruling in view.rulings:
        text = ruling.text
        if ruling.stale:
            text += f" Stale: {ruling.stale}."
        yield f"{ruling.decision.number}, {ruling.decision.on}", text
    for change in view.history:
        text = f"From {change['was']} to {change['verdict']}: {listed(change['changes'])}."
        yield f"Verdict changed, {change['on']}", text
    for failure in view.failures:
        unit = failure["serial"] or "A unit"
        if failure["found"]:
            unit += f" on {failure['found']}"
        yield "Failed in service", f"{unit}: {failure['failure'] or 'no description'}"
    for complaint in view.complaints:
        state = "overdue" if complaint.is_overdue else complaint.status
        yield f"{complaint.number}, {complaint.opened}", f"{complaint.subject} ({state})"


def _lot_facts(view: LotView) -> Iterator[Fact]:
    lot = view.lot
    yield "Supplier", view.supplier_name
    yield "Lot", lot["lot"]
    yield "Part", lot["part"]
    yield "Spec revision", lot["revision"]
    yield "Purchase order", ", ".join(view.orders)
    yield "First received", lot["received"]
    yield "Received", lot["quantity"], COUNT
    yield "Passed", lot["passed"], COUNT
    yield "Failed", lot["failed"], COUNT
    yield "Incomplete", lot["incomplete"], COUNT
    yield "No record", lot["missing"], COUNT
    for status, count in lot["material"].items():
        yield status.capitalize(), count, COUNT
    yield "First-pass yield", lot["first_pass_yield"], PERCENT
    yield "Verdict without burn-in", sentence(lot["factory_verdict"] or "")
    yield "GPUs measured", lot["burnin_measured"], COUNT
    yield "GPUs flagged", lot["burnin_flagged"], COUNT
    measure = "slope" if lot["burnin_measure"] == Measure.SLOPE else "R"
    yield f"Median {measure} (mK/W)", lot["burnin_median_mk_per_w"], "0.0"
    yield f"Fleet's median {measure} (mK/W)", view.fleet and view.fleet.median, "0.0"


def _notes(view: LotView) -> Iterator[Fact]:
    masthead = view.page.masthead
    for finding in view.findings:
        yield f"Finding {finding['id']}", f"Owner: {finding['owner']}. {finding['summary']} {finding['next_action']}"
    for question in view.questions:
        text = f"{KINDS[question['code']].title}. {question['message']}"
        if question["serials"]:
            text += f" Serials: {listed(question['serials'], 200)}."
        yield f"Question {question['id']}", text
    problems = [": ".join(filter(None, (problem.place, problem.message))) for problem in view.problems]
    yield from _under_one_label("Problems", problems)
    yield "Digest of the readings (SHA-256)", view.lot["digest"]
    yield "Last tested", view.last_tested
    yield "Times are in", view.timezone
    copy = "Buyer's" if view.internal else "Supplier's"
    if masthead.buyer:
        copy += f", from {masthead.buyer}"
    yield "Copy", copy
    illustrative = view.spec and view.spec.illustrative and "The spec's limits are illustrative."
    yield from _under_one_label("Note", [note for note in (masthead.notice, illustrative) if note])


def _under_one_label(label: str, texts: list[str]) -> Iterator[Fact]:
    if texts:
        yield from zip_longest([label], texts)


def _characteristics(readings: Readings) -> pl.DataFrame:
    headers = ("Characteristic", "Status", "Remark", "Required", "Min", "Max", "Unit", "Per", "Critical", "Clause")
    rows = []
    for line in CharacteristicTable(readings).lines:
        spec = readings.characteristics[line.name]
        limits = (spec.requirement(), spec.min, spec.max, pretty(spec.unit) or None)
        rows.append((line.label, line.status, line.remark or None, *limits, spec.per, spec.critical, spec.clause))
    return _frame(headers, rows)


def _capability(process: LotProcess) -> pl.DataFrame:
    figures = ("Characteristic", "Required", "Values", "Scale", "Mean", "Sigma within", "Sigma overall")
    rows = []
    for row in process.indices:
        scale = "log: geometric mean, sigmas in decades" if row.gauge.log else "linear"
        indices = (getattr(getattr(row.capability, name, None), end, None) for name, end in _INDICES.values())
        spread = (row.mean, row.sigma_within, row.sd)
        rows.append((row.gauge.label, row.requirement, row.n, scale, *spread, *indices, row.reason, row.warning))
    return _frame((*figures, *_INDICES, "Why no index", "Caution"), rows).with_columns(
        col(pl.Float64).round_sig_figs(7)
    )


def _yields(process: LotProcess) -> pl.DataFrame:
    rows = [(step.name, step.judged, step.judged - step.first_pass, step.share) for step in process.steps]
    return _frame(("Step", "Units judged", "Failed", "First-pass yield"), rows)


def _frame(headers: tuple[str, ...], rows: list[Any]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=headers, orient="row", infer_schema_length=None)


def _labelled(frame: pl.DataFrame, readings: Readings) -> pl.DataFrame:
    known = pl.DataFrame(
        [
            (name, readings.view.label(name), pretty(characteristic.unit) or None, order)
            for order, (name, characteristic) in enumerate(readings.characteristics.items())
        ],
        schema={"characteristic": pl.String, "label": pl.String, "unit": pl.String, "order": pl.Int64},
        orient="row",
    )
    # Twelve digits leave out the noise of converting units, and nothing that a verdict depends on.
    frame = frame.with_columns(col("value").round_sig_figs(12))
    return frame.join(known, on="characteristic", how="left", maintain_order="left")


def _material(view: LotView) -> pl.DataFrame:
    """Every unit that did not simply pass, or is to be inspected, also those with no record."""
    rows = view.material.filter((col("reason") != MaterialReason.PASSED) | col("inspect"))
    headers = {"serial": "Serial", "units": "Units", "material": "Material", "why": "Why", "inspect": "To inspect"}
    return _with_headers(rows.with_columns(why=explained_column()), headers | {"host": "Host", "slot": "Slot"}, view)


def _exceptions(readings: Readings) -> pl.DataFrame:
    rows = ExceptionTable(readings).rows()
    added: Schema = {
        "marks": pl.List(pl.String),
        "among": pl.String,
        "found_at": pl.String,
        "logged": pl.List(pl.String),
    }
    frame = pl.DataFrame(rows, schema={**readings.view.checks.schema, **added})
    return _labelled(frame, readings)


def _units(readings: Readings) -> tuple[pl.DataFrame, dict[str, str]]:
    """One row per unit and one column per characteristic, with the number formats of those columns."""
    view = readings.view
    table = UnitTable(readings)
    labels = {name: view.label(name) for name in readings.characteristics}
    units = table.units.join(view.material.select("serial", "material"), "serial", "left", maintain_order="left")
    units = units.with_columns(
        col("failed", "lacking").list.eval(pl.element().replace(labels)),
        quarantine=col("serial").is_in(view.lot["quarantine"]),
    )
    headers = dict(_UNIT_BEFORE_VALUES)
    formats = {}
    for name in table.characteristics:
        characteristic = readings.characteristics[name]
        header = labels[name]
        if unit := pretty(characteristic.unit):
            header += f" ({unit})"
        if header in (*headers.values(), *_UNIT_AFTER_VALUES.values()):
            header += f" [{name}]"
        worst = table.worst_readings.filter(characteristic=name)
        columns = {}
        if worst["bound"].count():
            columns[f"{name}: bound"] = col("bound")
            headers[f"{name}: bound"] = f"{header}, bound"
        columns[f"{name}: value"] = col("value").round_sig_figs(12) if characteristic.unit else col("word")
        headers[f"{name}: value"] = header
        units = units.join(worst.select("serial", **columns), on="serial", how="left", maintain_order="left")
        formats[header] = _number_format(readings.digits[name])
    return _with_headers(units, headers | _UNIT_AFTER_VALUES, view), formats


def _number_format(digits: Digits) -> str:
    """The gauge's digits, and more where a converted value has them, so that one near a limit shows its side."""
    if digits.exponent:
        return "0.00E+00"
    if digits.decimals:
        return f"0.{'0' * digits.decimals}??"
    return "General"
