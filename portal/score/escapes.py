"""Units that were found wanting after delivery: in burn-in, by a finding that the supplier owns, or in service."""

from __future__ import annotations

import polars as pl

from portal.ledger.standing import finding_marks
from portal.model import tables
from portal.model.tables import LOT, UNIT
from portal.score.evidence import Evidence

# One unit, when it was first found. A plate with no serial is known by its place.
ESCAPES: tables.Schema = {
    **dict.fromkeys((*UNIT, "place", "stage", "what", "run", "finding", "complaint"), pl.String),
    "found": pl.Date,
    "r_mk_per_w": pl.Float64,
    **dict.fromkeys(("charged", "critical", "disputed"), pl.Boolean),
    **tables.ROW,
}

# Findings that rest on the buyer's data alone. Were the others charged, disclosing a furnace run would cost points.
_BUYERS_OWN = ["plate_lot", "lot_slot", "plate"]


def escapes(evidence: Evidence, lots: pl.DataFrame) -> pl.DataFrame:
    """ESCAPES of the lots that have an account."""
    sightings = tables.stacked([_burnin(evidence), _field(evidence), _upheld(evidence)], ESCAPES)
    told = [name for name in ESCAPES if name not in (*UNIT, "complaint", "charged", "critical", "disputed")]
    # Failures in service with no serial cannot be told to be the same unit.
    identity = pl.coalesce("serial", "place", pl.int_range(pl.len()).cast(pl.String))
    return (
        sightings.join(lots.select(*LOT, "received"), on=LOT)
        .with_columns(found=pl.coalesce("found", "received"), identity=identity, seen=pl.col("file").is_not_null())
        .sort("seen", "found", "stage", "finding", descending=[True, False, False, False])
        .group_by(*LOT, "identity", pl.col("serial").is_null().alias("unnamed"))
        .agg(
            pl.col("serial", *told).first(),
            pl.col("complaint").drop_nulls().first(),
            pl.col("charged", "critical", "disputed").any(),
        )
        .pipe(tables.shaped, ESCAPES)
        .sort("found", *UNIT, "place", "row")
    )


def _burnin(evidence: Evidence) -> pl.DataFrame:
    """A re-run takes a finding over, so a plate is sighted in every run that flagged it where the finding has it."""
    mount = ["host", "slot", "gpu", "supplier", "plate_lot", "plate_serial"]
    marked = pl.DataFrame(
        [(*key, mark) for key, mark in finding_marks(evidence.ledger).items()],
        dict.fromkeys(("supplier", "finding", "mark"), pl.String),
        orient="row",
    )
    upheld = pl.DataFrame(
        [
            (c.supplier, lot, finding.id, c.number, c.request.severity == "critical")
            for c in evidence.ledger.complaints
            if c.outcome == "upheld"
            for finding in c.request.findings
            for lot in c.lots
        ],
        {**dict.fromkeys((*LOT, "finding", "complaint"), pl.String), "critical": pl.Boolean},
        orient="row",
    )
    cured = evidence.gpus.filter("latest", ~pl.col("flagged"), pl.col("r_mk_per_w").is_not_null())
    breach = pl.col("latest") & (pl.col("r_mk_per_w") > pl.col("max_mk_per_w")) & pl.col("cause").is_in(_BUYERS_OWN)
    return (
        evidence.findings.filter(owner="supplier")
        .select("cause", "gpus", finding="id")
        .explode("gpus")
        .unnest("gpus")
        .join(evidence.gpus.filter("flagged"), on=mount, nulls_equal=True)
        .join(cured, on=["supplier", "plate_lot", "plate_serial"], how="anti")
        .rename({"plate_lot": "lot", "plate_serial": "serial"})
        .join(marked, on=["supplier", "finding"], how="left")
        .filter(pl.col("mark").ne_missing("struck"))
        .join(upheld, on=[*LOT, "finding"], how="left")
        .with_columns(
            place=pl.concat_str("host", pl.coalesce("slot", "gpu"), separator=" slot ", ignore_nulls=True),
            stage=pl.lit("burn-in"),
            what=pl.col("cause"),
            file=pl.col("file").fill_null(pl.col("run")),
            found=pl.col("run_started").dt.convert_time_zone(evidence.workspace.settings.timezone).dt.date(),
            charged=breach.fill_null(False) | pl.col("complaint").is_not_null(),
            disputed=pl.col("mark").eq_missing("disputed"),
        )
    )


def _field(evidence: Evidence) -> pl.DataFrame:
    """One with no serial is known to a complaint by its row."""
    upheld = pl.DataFrame(
        [
            (c.supplier, line.lot, line.file, line.row, c.number, c.request.severity == "critical")
            for c in evidence.ledger.complaints
            for line in c.request.lines
            if c.outcome == "upheld" and line.status == "field" and line.serial is None
        ],
        {**dict.fromkeys((*LOT, "file"), pl.String), "row": pl.Int64, "complaint": pl.String, "critical": pl.Boolean},
        orient="row",
    )
    return evidence.workspace.field_failures.join(
        upheld.unique([*LOT, "file", "row"], keep="first"), on=[*LOT, "file", "row"], how="left"
    ).with_columns(stage=pl.lit("field"), what=pl.col("failure"), charged=pl.col("complaint").is_not_null())


def _upheld(evidence: Evidence) -> pl.DataFrame:
    """The units of upheld complaints, which stay charged whatever becomes of the logs and records."""
    rows = []
    for complaint in evidence.ledger.complaints:
        request = complaint.request
        hot = ((p.lot, p.serial, "burn-in", f.cause) for f in request.findings for p in f.plates if p.flagged)
        failed = ((line.lot, line.serial, "field", line.label) for line in request.lines if line.status == "field")
        rows += [
            {"supplier": complaint.supplier, "lot": lot, "serial": serial, "stage": stage, "what": what}
            | {"found": complaint.opened, "complaint": complaint.number}
            | {"charged": True, "critical": request.severity == "critical"}
            for lot, serial, stage, what in (*hot, *failed)
            if complaint.outcome == "upheld" and serial
        ]
    return tables.from_rows(rows, ESCAPES)
