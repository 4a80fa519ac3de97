"""The frames that the stages pass on. Identifiers are text, times are UTC, and rows count from 1 as in a sheet."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import polars as pl

from portal.model.frames import compact, concatenated
from portal.model.statuses import RecordSource

Schema = Mapping[str, Any]

TIME = pl.Datetime("us", "UTC")
NAMES = pl.List(pl.String)
LOT = ["supplier", "lot"]
UNIT = ["supplier", "lot", "serial"]
GENEALOGY = ["copper_lot", "machining_batch", "joining_run"]
PROCESSES = ["fin_process", "joining_process"]


def _text(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)


def _numbers(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Float64)


def _counts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Int64)


def _flags(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Boolean)


ROW: Schema = _text("file", "sheet") | _counts("row")  # file is relative to the workspace, with forward slashes
CELL: Schema = {**ROW, **_text("column")}  # column is the header as written
RECORD = ["file", "record"]  # the key of a record

PROBLEMS: Schema = {**_text("code", "severity", "message"), **CELL, **_text(*LOT)}

# One test record of one file: a row of a wide table. A reading's test conditions are in the same record.
FILE_RECORDS: Schema = {
    **ROW,
    **_counts("record"),  # unique in the file, rising in file order
    **_text("lot", "serial"),  # no serial: the record is about the whole lot
    "tested_at": TIME,
    **_flags("shipped"),  # null where the file does not say
    **_text("result"),  # the record's own verdict: a StatedResult, or null
    **_text("part", "revision", *GENEALOGY, *PROCESSES, "station", "location"),
    **_text("sample"),  # for a report's record with no serial: the number of its piece
    **_text("point"),  # what else tells readings of one location apart, such as side or axis
    **_text("test"),  # in a table with one reading per row: the name in this row
    **_counts("stated_attempt"),
    **_flags("unnamed"),  # its row is not a plate, so its readings can hold a lot but cannot pass anything
    **_text("member"),  # of an archive
    **_text("stated_supplier", "heading"),  # the supplier's name as written; the text above the table
}

# One cell that is not empty. A cell that only says "n/a" is empty.
FILE_READINGS: Schema = {
    **CELL,
    **_counts("record"),
    **_text("characteristic"),  # the header without its unit, after the profile's renaming
    **_text("text"),  # as written
    **_numbers("value"),  # finite, in `unit`; null for a word
    **_text("bound"),  # < <= > >= or null
    **_text("unit"),  # from the cell, else unit row or header, else profile; else null
    **_text("flaw"),  # why the cell cannot be trusted, such as "a formula that was never calculated"; else null
    **_flags("outside"),  # written above or below the table, and not named by the profile
}

# The records of all files. source is "factory" or "buyer" (incoming/).
RECORDS: Schema = {
    **_text("supplier", "source"),
    **_flags("superseded"),
    **FILE_RECORDS,
    "rest_of_day": pl.Duration("us"),  # only where `tested_at` is a date with no time of day
    **_flags("in_future"),  # `tested_at` is a day that has not come yet
    **_flags("in_order"),  # the profile says that a later row is a later test
}
IS_CURRENT_FACTORY_RECORD = (pl.col("source") == RecordSource.FACTORY) & ~pl.col("superseded")

# Every input. kind: settings spec profile receipts records incoming inventory burnin loop field defects.
FILES: Schema = {
    **_text("file", "kind", "supplier", "sha256"),  # burn-in logs are too large to hash: null
    **_flags("superseded", "refused"),
}

# Evidence that was not understood, once for each lot that it holds. model/evidence.py has the type of a row.
UNCLEAR: Schema = {
    **_text(*LOT, "serial"),  # no serial: the whole lot is affected
    **_text("kind", "what", "fix"),  # fix: the one profile line or decision that resolves it
    **_flags("against_supplier", "critical"),
    **CELL,
}

# One delivery, or with no `received` an open order. supplier and part are the portal's own ids.
RECEIPTS: Schema = {
    **_text(*LOT, "part", "revision"),
    **_counts("quantity"),
    "received": pl.Date,
    "promised": pl.Date,
    **_text("po", "receipt"),  # receipt: the ERP system's document and line
    **_numbers("unit_price"),  # of one piece, after any discount
    **_text("currency", "kind"),  # kind: new, replacement or sample
    **ROW,
}

# Each lot that was received or has records, with the spec that judges it.
DELIVERED: Schema = {
    **_text(*LOT, "part", "revision"),
    **_counts("quantity"),  # null for a lot with no receipt
    "received": pl.Date,  # its first delivery
    **_flags("sent_ahead"),
}

# What is known of a plate in place. The supplier, lot, part and genealogy are filled in from records and receipts.
_MOUNT: Schema = {
    **_text("host", "slot", "gpu_uuid", "gpu_serial", "gpu_index"),
    **_text("supplier", "plate_serial", "plate_lot", "part", "revision", *GENEALOGY),
    **_text("integrator", "rack", "chassis", "server_serial", "loop", "tim_lot", "gpu_lot"),
    **_numbers("torque"),
    "installed_at": TIME,
}

# One mounting. A slot has several rows after a reseat or a swap.
INVENTORY: Schema = {**_MOUNT, **ROW}

# One GPU in one run, with the plate mounted then.
GPUS: Schema = {
    **_text("run"),
    "run_started": TIME,  # from the samples, else run.toml, else the folder's name; may be null
    **_counts("run_order"),  # 0 for the earliest run
    **_text("gpu", "gpu_model"),  # gpu: UUID, else serial, else index
    **_MOUNT,
    **_counts("samples"),
    **_numbers("temp_c", "power_w", "inlet_c", "r_mk_per_w", "mem_temp_c", "r_mem_mk_per_w"),
    **_numbers("r_step_mk_per_w"),  # the slope of temperature over power; it needs no inlet
    **_numbers("offset_k"),  # temperature less inlet where that line meets no power; null with no inlet
    **_text("peers"),  # the group that z is taken over: one part and GPU model
    **_numbers("peer_median", "peer_sigma"),  # z = (r_mk_per_w - peer_median) / peer_sigma
    **_text("measure"),  # the column that z_adjusted is of: r_mk_per_w or r_step_mk_per_w
    **_numbers("z", "z_adjusted", "z_limit", "max_mk_per_w", "min_effect_k"),
    **_flags("throttled", "flagged"),
    **_flags("latest"),  # the row that counts for this plate today: its last run with a result, else its last run
    **_text("note", "file"),
}

# A GPU with a slope and no inlet counts as measured.
GPU_IS_MEASURED = pl.col("r_mk_per_w").is_not_null() | pl.col("r_step_mk_per_w").is_not_null()

FILTER_LOG: Schema = {"timestamp": TIME, **_text("loop"), **_numbers("filter_dp_kpa"), **_flags("changed"), **ROW}
FIELD_FAILURES: Schema = {
    **_text(*UNIT),  # supplier and lot are filled in from the serial where the file gives none
    "found": pl.Date,
    **_text("failure", "host", "note", *GENEALOGY),
    **_text("owner"),  # a FailureOwner, as the ticket gives it
    **ROW,
}
DEFECTS: Schema = {**_text(*UNIT, "defect", "location", "step", "stated_supplier"), **_counts("count"), **ROW}

_JUDGED: Schema = {
    **_text(*UNIT, "source", "characteristic", "location"),  # no serial: a reading of the whole lot
    "tested_at": TIME,
    **_text("text", "stated_unit"),  # as written
    **_numbers("value"),  # in the spec's unit, after scaling; with `bound` it is the bound's number
    **_text("bound"),
    **_text("word"),  # what a word or ISO 4406 characteristic read
    **_numbers("min", "max"),  # the limits at this location
    **_text("status"),  # pass, fail or incomplete
    **_text("why"),  # why incomplete: missing, unreadable, open-bound, not-comparable or conflicting
    **_text("detail"),  # the same in words
    **_flags("marginal"),
    **_text("result"),  # the result that the record states
    **CELL,
}

# One judged reading. `attempt` counts from 1 within its unit, source, characteristic and location.
ATTEMPTS: Schema = {
    **_JUDGED,
    **_counts("record", "attempt"),  # attempt is null in a superseded file
    **_flags("deciding", "superseded"),
    **_text("fix"),  # of an attempt that may hide a failure: what resolves it
    **_text("station", "sample"),
}

# One characteristic of one unit or lot: its worst deciding attempt, or a row that says it is missing.
CHECKS: Schema = {
    **_JUDGED,
    **_counts("record"),
    **_flags("shipped", "critical", "failed_once"),
    **_text("per", "step"),
    **_numbers("margin_share"),  # how far inside its limit, as a share of it; the least is the worst location
    **_counts("locations", "locations_failed"),  # of this unit, the worst among them; null where none is named
    **_numbers("lowest_failed", "highest_failed"),  # over those locations
}

# One sampled characteristic of one lot. severity is normal or tightened.
SAMPLES: Schema = {
    **_text(*LOT, "characteristic", "severity", "status"),
    **_counts("sample_size", "accept", "reject", "tested", "failed"),
    **_flags("accepted_at_first"),  # what the switching rules count; null where the sample switches nothing
}

UNITS: Schema = {
    **_text(*UNIT),
    **_flags("shipped"),
    **_text("status"),
    "failed": NAMES,
    "lacking": NAMES,  # characteristics that are incomplete
    **_flags("marginal", "critical"),  # critical: a critical characteristic failed
    **_flags("first_pass"),  # false with any failed attempt, true for a pass with none, else null
    **_text(*GENEALOGY),
    "tested_at": TIME,  # its first record
    **ROW,
}

# An Assessment adds `material`, `usable`, `quarantine`, `scope`, `certified` and `next_action` to these.
LOTS: Schema = {
    **DELIVERED,
    **_text("verdict", "factory_verdict"),  # accept, hold or reject
    "reasons": pl.List(pl.Struct(_text("code", "message"))),
    **_counts("passed", "failed", "incomplete", "missing"),
    **_counts("came_back"),  # units that `quantity` counts twice: they came again under their serials
    **_numbers("first_pass_yield"),
    **_flags("critical_failure"),  # of a shipped unit or of the lot
    **_flags("evidence_missing", "critical_evidence_missing"),
    **_counts("burnin_measured", "burnin_unmeasured", "burnin_flagged"),
    **_numbers("burnin_median_mk_per_w"),
    **_text("burnin_measure"),  # the Measure that the median is of
    **_text("digest"),  # SHA-256 of the lot's own readings, whatever file they came in
}

# One Reason of verdict/reasons.py that holds units, or asks for something.
REASONS: Schema = {
    **_text(*LOT, "code", "verdict", "message", "ask", "subject", "finding", "file", "doubt"),
    "serials": NAMES,
    **_flags("whole_lot"),
}

# One numeric characteristic of one lot, over the deciding values of its shipped units.
STATISTICS: Schema = {
    **_text(*LOT, "characteristic", "scale"),  # on the log scale, sigmas and indices are those of log10(value)
    **_counts("n", "bounds"),
    **_numbers("mean", "sd", "sigma_within", "cp", "cpk", "pp", "ppk"),
    **_numbers(*(f"{index}_{end}" for index in ("cp", "cpk", "pp", "ppk") for end in ("low", "high", "bound"))),
    **_text("reason", "warning"),  # why the indices are null; why they may mislead
}

# Something to ask the supplier about its records. It changes no verdict.
QUESTIONS: Schema = {
    **_text("id", "code", *LOT, "characteristic", "message"),
    "serials": NAMES,
    **_flags("statistical"),
    **ROW,
}

# One GPU of a finding, with the plate that it had when the finding saw it hot.
FINDING_GPU: Schema = {
    **_text("host", "slot", "gpu", "supplier", "plate_lot", "plate_serial"),
    **_text("measured_in"),  # the run in which the finding saw it
    **_text("state"),  # a GpuState: the state of this position today
    **_flags("replaced"),  # that plate has since left this position
}

# cause, owner and measure are those of model/findings.py.
FINDINGS: Schema = {
    **_text("id", "run", "cause", "value", "owner", "measure"),  # run: the latest of its GPUs' runs
    **_text("owner_name"),  # the supplier or integrator, where one is known
    "lots": pl.List(pl.Struct(_text(*LOT))),
    "plates": pl.List(pl.Struct(_text("supplier", "serial"))),
    "gpus": pl.List(pl.Struct(dict(FINDING_GPU))),
    **_counts("gpus_hot", "gpus_changed", "gpus_cool"),
    "slots": NAMES,
    **_numbers("effect_mk_per_w", "effect_low_mk_per_w", "effect_high_mk_per_w"),
    **_numbers("effect_k", "effect_low_k", "effect_high_k"),
    **_text("summary", "next_action"),  # of a supplier's finding: names no host and no other supplier or its lots
    "evidence": NAMES,
    "ruled_out": NAMES,
    **_flags("current"),  # false once a later run has replaced it
}


def empty(schema: Schema) -> pl.DataFrame:
    return pl.DataFrame(schema=dict(schema))


class SchemaError(Exception):
    """A frame or row does not fit its schema. That is a fault in the program, never in an input."""


def shaped(frame: pl.DataFrame, schema: Schema, *, blank: Collection[str] = ()) -> pl.DataFrame:
    """`frame` with just the schema's columns, in order. It may lack only those named in `blank`, which become null."""
    if frame.is_empty():
        return empty(schema)
    absent = _absent_columns(frame.columns, schema, blank)
    nulls = [pl.lit(None, schema[name]).alias(name) for name in absent]
    return compact(frame.with_columns(nulls).select(pl.col(name).cast(kind) for name, kind in schema.items()))


def stacked(frames: Iterable[pl.DataFrame], schema: Schema, *, blank: Collection[str] = ()) -> pl.DataFrame:
    """The frames one below the other, each `shaped`."""
    wanted = empty(schema)
    parts = []
    for frame in frames:
        if frame.is_empty():
            continue
        if frame.schema != wanted.schema:
            frame = shaped(frame, schema, blank=blank)
        parts.append(frame)
    return concatenated(parts) if parts else wanted


def from_rows(rows: Iterable[Mapping[str, Any]], schema: Schema, *, blank: Collection[str] = ()) -> pl.DataFrame:
    """A frame of the schema's columns. A row may lack only those named in `blank`, which become null.

    Other keys are dropped from a complete row. In a row that lacks a column they raise, since they may be misspelt.
    """
    wanted = set(schema)
    dicts = [dict(row) for row in rows]
    for row in dicts:
        if row.keys() >= wanted:
            continue
        _absent_columns(row, schema, blank)
        if unknown := row.keys() - wanted:
            raise SchemaError(f"The schema has no column {', '.join(sorted(unknown))}.")
    return pl.DataFrame(dicts, schema=dict(schema))


def _absent_columns(present: Collection[str], schema: Schema, blank: Collection[str]) -> list[str]:
    absent = [name for name in schema if name not in present]
    if needed := [name for name in absent if name not in blank]:
        raise SchemaError(f"No column {', '.join(needed)} among {', '.join(present)}.")
    return absent
