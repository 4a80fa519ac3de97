"""Units that were found bad after delivery: in burn-in, by the supplier's fault, or in service."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from portal.burnin.peers import OVER_THE_LIMIT_BY
from portal.complaints.stage import Complaints
from portal.ledger.complaint import Complaint
from portal.ledger.entries import Request
from portal.ledger.marks import finding_marks
from portal.ledger.state import Ledger
from portal.model import gpu_summary, tables
from portal.model.complaints import ComplaintOutcome, ComplaintSeverity, LineStatus, Mark
from portal.model.failures import is_leak
from portal.model.findings import Cause, Owner
from portal.model.tables import LOT, UNIT
from portal.score.results.defects import EscapeStage

_FIGURES = ("r_mk_per_w", "r_step_mk_per_w")
# One unit, when it was first found. A plate with no serial is identified by its `place`.
# charged: it is nonconforming. The others are warmer than their peers and within the spec.
ESCAPES: tables.Schema = {
    **dict.fromkeys((*UNIT, "place", "stage", "what", "run", "finding", "complaint"), pl.String),
    "found": pl.Date,
    "critical_on": pl.Date,  # later than `found` for a plate that was hot first and leaked then
    **dict.fromkeys(_FIGURES, pl.Float64),
    **dict.fromkeys(("charged", "critical", "disputed"), pl.Boolean),
    **tables.ROW,
}
_OVER_LIMIT = (OVER_THE_LIMIT_BY > 0).fill_null(False)


def suppliers_findings(findings: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """A row for each GPU of each finding that is attributed to its plate's supplier and was not struck.

    A warm design is not a fault, but its plates must still meet the spec's limit.
    """
    marked = pl.DataFrame(
        [(*key, mark) for key, mark in finding_marks(ledger).items()],
        dict.fromkeys(("supplier", "finding", "mark"), pl.String),
        orient="row",
    )
    return (
        findings.filter((pl.col("owner") == Owner.SUPPLIER) | (pl.col("cause") == Cause.DESIGN))
        .select("cause", "current", "gpus", finding="id")
        .explode("gpus")
        .unnest("gpus")
        .join(marked, on=["supplier", "finding"], how="left")
        .filter(pl.col("mark").ne_missing(Mark.STRUCK))
    )


def escapes(
    lots: pl.DataFrame, gpus: pl.DataFrame, blamed: pl.DataFrame, complaints: Complaints, timezone: str
) -> pl.DataFrame:
    """ESCAPES of these lots. `blamed` comes from `suppliers_findings`."""
    upheld = [case.complaint for case in complaints.cases if case.complaint.outcome == ComplaintOutcome.UPHELD]
    sources = [
        _burnin(gpus, blamed, upheld, timezone),
        _field(complaints.field_failures, upheld),
        _in_complaints(upheld),
    ]
    found = pl.concat([tables.empty(ESCAPES), *sources], how="diagonal_relaxed").select(list(ESCAPES))
    struck = complaints.field_failures.filter(mark=Mark.STRUCK).select(*UNIT, stage=pl.lit(EscapeStage.FIELD.value))
    only_in_complaint = pl.col("file").is_null()
    found = pl.concat(
        [
            found.filter(~only_in_complaint),
            found.filter(only_in_complaint).join(struck, on=[*UNIT, "stage"], how="anti"),
        ]
    )
    from_first_row = ["place", "stage", "what", "run", "finding", "found", *_FIGURES, *tables.ROW]
    # Each failure in service that has no serial counts as a unit of its own.
    identity = pl.coalesce("serial", "place", pl.int_range(pl.len()).cast(pl.String))
    return (
        found.join(lots.select(*LOT, "received"), on=LOT)
        .with_columns(found=pl.coalesce("found", "received"), identity=identity, only_in_complaint=only_in_complaint)
        .sort("only_in_complaint", "found", "stage", "finding")
        .group_by(*LOT, "identity", pl.col("serial").is_null().alias("unnamed"))
        .agg(
            pl.col("serial", *from_first_row).first(),
            pl.col("complaint").drop_nulls().first(),
            pl.col("charged", "critical", "disputed").any(),
            critical_on=pl.col("found").filter("critical").first(),
        )
        .select(list(ESCAPES))
        .sort("found", *UNIT, "place", "row")
    )


def lots_too_hot(lots: pl.DataFrame, gpus: pl.DataFrame, blamed: pl.DataFrame) -> pl.DataFrame:
    """Lots that are over the burn-in limit as a whole by the supplier's fault, with their units `within_limit`."""
    of_whole_lot = blamed.filter("current", pl.col("cause").is_in([Cause.PLATE_LOT, Cause.DESIGN]))
    return (
        gpus.filter("latest", tables.GPU_IS_MEASURED)
        .join(of_whole_lot, on=["supplier", "plate_lot"], how="semi")
        .group_by("supplier", lot="plate_lot")
        .agg(
            too_hot=pl.col("max_mk_per_w").median() < gpu_summary.MEDIAN,
            within_limit=(~_OVER_LIMIT).sum(),
        )
        .filter("too_hot")
        .join(lots, on=LOT, how="semi")
    )


def lots_excused_for_heat(findings: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """Lots whose heat was traced to a cause other than the supplier, or whose finding was struck."""
    struck = [finding for (_, finding), mark in finding_marks(ledger).items() if mark == Mark.STRUCK]
    elsewhere = pl.col("owner").is_in([Owner.ASSEMBLY, Owner.FACILITY, Owner.GPU]) & (pl.col("cause") != Cause.LONE)
    excusing = findings.filter("current", elsewhere | pl.col("id").is_in(struck))
    return excusing.select("lots").explode("lots").unnest("lots")


def _is_critical(complaint: Complaint) -> bool:
    return complaint.request.severity == ComplaintSeverity.CRITICAL


def _burnin(gpus: pl.DataFrame, blamed: pl.DataFrame, upheld: list[Complaint], timezone: str) -> pl.DataFrame:
    """One row for each run that flagged a plate in the position where its finding saw it."""
    mount = ["host", "slot", "gpu", "supplier", "plate_lot", "plate_serial"]
    complained = pl.DataFrame(
        [
            (complaint.supplier, lot, finding.id, complaint.number, _is_critical(complaint))
            for complaint in upheld
            for finding in complaint.request.findings
            for lot in complaint.lots
        ],
        {**dict.fromkeys((*LOT, "finding", "complaint"), pl.String), "critical": pl.Boolean},
        orient="row",
    )
    cured = gpus.filter("latest", ~pl.col("flagged"), ~_OVER_LIMIT, tables.GPU_IS_MEASURED)
    return (
        blamed.select(*mount, "cause", "finding", "mark")
        .join(gpus.filter(pl.col("flagged") | _OVER_LIMIT), on=mount, nulls_equal=True)
        .filter((pl.col("cause") != Cause.DESIGN) | _OVER_LIMIT)
        .join(cured, on=["supplier", "plate_lot", "plate_serial"], how="anti")
        .rename({"plate_lot": "lot", "plate_serial": "serial"})
        .join(complained, on=[*LOT, "finding"], how="left")
        .select(
            *UNIT,
            "run",
            "finding",
            "complaint",
            *_FIGURES,
            place=pl.concat_str("host", pl.coalesce("slot", "gpu"), separator=" slot ", ignore_nulls=True),
            stage=pl.lit(EscapeStage.BURN_IN.value),
            what="cause",
            file=pl.col("file").fill_null(pl.col("run")),
            found=pl.col("run_started").dt.convert_time_zone(timezone).dt.date(),
            charged=(pl.col("latest") & _OVER_LIMIT) | pl.col("complaint").is_not_null(),
            critical=pl.col("critical").fill_null(False),
            disputed=pl.col("mark").eq_missing(Mark.DISPUTED),
        )
    )


def _field(failures: pl.DataFrame, upheld: list[Complaint]) -> pl.DataFrame:
    """The supplier's failures in service. A complaint identifies one that has no serial by its row."""
    place = [*LOT, "file", "row"]
    complained = pl.DataFrame(
        [
            (complaint.supplier, line.lot, line.file, line.row, complaint.number, _is_critical(complaint))
            for complaint in upheld
            for line in complaint.request.lines
            if line.status == LineStatus.FIELD and line.serial is None
        ],
        {**dict.fromkeys((*LOT, "file"), pl.String), "row": pl.Int64, "complaint": pl.String, "critical": pl.Boolean},
        orient="row",
    )
    leaks = [failure for failure in failures["failure"].unique() if is_leak(failure)]
    return (
        failures.filter("charged")
        .join(complained.unique(place, keep="first"), on=place, how="left")
        .select(
            *UNIT,
            *tables.ROW,
            "found",
            "complaint",
            "charged",
            stage=pl.lit(EscapeStage.FIELD.value),
            what="failure",
            critical=pl.col("critical").fill_null(False) | pl.col("failure").is_in(leaks).fill_null(False),
            disputed=pl.col("mark").eq_missing(Mark.DISPUTED),
        )
    )


def _in_complaints(upheld: list[Complaint]) -> pl.DataFrame:
    """The units of upheld complaints, which stay charged even if the logs and tickets change."""
    rows = []
    for complaint in upheld:
        for lot, serial, stage, what in _escapes_named(complaint.request):
            critical = _is_critical(complaint) or (stage == EscapeStage.FIELD and is_leak(what))
            rows.append((complaint.supplier, lot, serial, stage, what, complaint.opened, complaint.number, critical))
    columns = (*UNIT, "stage", "what", "found", "complaint", "critical")
    named = pl.DataFrame(rows, {name: ESCAPES[name] for name in columns}, orient="row")
    return named.with_columns(charged=True, disputed=False)


def _escapes_named(request: Request) -> Iterator[tuple[str | None, str, EscapeStage, str]]:
    """The lot, serial, stage and description of each."""
    for finding in request.findings:
        for plate in finding.plates:
            if plate.flagged and plate.serial:
                yield plate.lot, plate.serial, EscapeStage.BURN_IN, finding.cause
    for line in request.lines:
        if line.status == LineStatus.FIELD and line.serial:
            yield line.lot, line.serial, EscapeStage.FIELD, line.label
