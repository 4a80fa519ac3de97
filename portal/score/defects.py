"""Every defect that was delivered, including those that no longer show in the verdict after rework or a new file."""

from __future__ import annotations

import polars as pl

from portal.conform.judge import Conformance
from portal.ledger.marks import marks
from portal.ledger.state import Ledger
from portal.ledger.strikes import struck_checks
from portal.model import tables
from portal.model.complaints import ComplaintOutcome, LineStatus, Mark
from portal.model.receipts import ReceiptKind
from portal.model.statuses import RecordSource, Status
from portal.model.tables import LOT, UNIT
from portal.score.results.defects import DefectBasis
from portal.workspace.contents import Specs, Workspace

# One failed characteristic of a delivered unit, or with no serial of a lot.
# `basis` is a DefectBasis, and `mark` is the Mark that `decision` gave it.
DEFECTS: tables.Schema = {
    **dict.fromkeys((*UNIT, "characteristic", "per", "location", "text", "basis", "mark", "decision"), pl.String),
    **dict.fromkeys(("critical", "disputed"), pl.Boolean),
    **tables.CELL,
}
CHECK = [*UNIT, "characteristic"]
NOT_STRUCK = pl.col("mark").ne_missing(Mark.STRUCK)

_FOUND = [*CHECK, "location", "text", "basis", *tables.CELL]
# As the supplier wrote it, with the unit from its header where the cell has none.
_UNIT = pl.when(pl.col("text").str.contains(r"\d$")).then("stated_unit")
_READING = pl.coalesce("word", pl.concat_str("text", _UNIT, separator=" ", ignore_nulls=True)).alias("text")


def delivered_defects(
    workspace: Workspace, conformance: Conformance, lots: pl.DataFrame, rejections: pl.DataFrame, ledger: Ledger
) -> pl.DataFrame:
    """DEFECTS, one row per unit and characteristic."""
    past = pl.concat(
        [_in_complaints(ledger), _reworked(workspace, conformance, lots), _recorded(rejections, conformance)]
    )
    struck = pl.DataFrame(list(struck_checks(ledger)), schema=dict.fromkeys(CHECK, pl.String), orient="row")
    past = past.join(struck, on=CHECK, how="anti", nulls_equal=True)
    found = pl.concat([_failing(conformance.checks, lots, ledger), past], how="diagonal")
    return (
        found.unique(CHECK, keep="first", maintain_order=True)
        .join(characteristics_of(lots, workspace.specs), on=[*LOT, "characteristic"], how="left")
        .with_columns(pl.col("critical", "disputed").fill_null(False))
        .select(list(DEFECTS))
        .sort(CHECK)
    )


def characteristics_of(lots: pl.DataFrame, specs: Specs) -> pl.DataFrame:
    """A row for each lot and each characteristic of its spec, with `per` and `critical`."""
    schema = {**dict.fromkeys(("part", "revision", "characteristic", "per"), pl.String), "critical": pl.Boolean}
    rows = [
        (part, revision, name, characteristic.per, characteristic.critical)
        for (part, revision), spec in specs.items()
        for name, characteristic in spec.characteristics.items()
    ]
    wanted = pl.DataFrame(rows, schema, orient="row")
    return lots.select(*LOT, "part", "revision").join(wanted, on=["part", "revision"]).drop("part", "revision")


def _failing(checks: pl.DataFrame, lots: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    # Of two marks on one check, the one that does more for the supplier counts.
    order = pl.col("mark").cast(pl.Enum(Mark))
    marked = (
        marks(ledger, lots, checks)
        .filter(status=Status.FAIL)
        .sort(order)
        .group_by(CHECK)
        .agg(pl.col("mark", "decision").first(), disputed=(pl.col("mark") == Mark.DISPUTED).any())
    )
    failing = checks.filter(pl.col("shipped").fill_null(True), status=Status.FAIL)
    failing = failing.with_columns(_READING, basis=pl.lit(DefectBasis.FAILS_TODAY.value)).select(_FOUND)
    return failing.join(marked, on=CHECK, how="left", nulls_equal=True)


def _in_complaints(ledger: Ledger) -> pl.DataFrame:
    rows = (
        line.model_dump() | {"supplier": complaint.supplier, "text": line.measured, "basis": complaint.number}
        for complaint in ledger.complaints
        if complaint.outcome != ComplaintOutcome.WITHDRAWN
        for line in complaint.request.lines
        if line.status == LineStatus.FAIL
    )
    schema = {name: DEFECTS[name] for name in _FOUND}
    return tables.from_rows(({name: row[name] for name in _FOUND} for row in rows), schema)


def _recorded(rejections: pl.DataFrame, conformance: Conformance) -> pl.DataFrame:
    """A failure that the buyer has since removed from its own re-tests was the buyer's mistake, and is left out."""
    still_there = conformance.attempts.filter(~pl.col("superseded"), source=RecordSource.BUYER, status=Status.FAIL)
    of_buyer = rejections.filter(source=RecordSource.BUYER).join(still_there, on=CHECK, how="semi", nulls_equal=True)
    kept = pl.concat([rejections.filter(pl.col("source").ne_missing(RecordSource.BUYER)), of_buyer])
    return kept.with_columns(_READING, basis=pl.lit(DefectBasis.RECORDED.value)).select(_FOUND)


def _reworked(workspace: Workspace, conformance: Conformance, lots: pl.DataFrame) -> pl.DataFrame:
    """Failures that a retest cleared only after the unit or lot had been delivered.

    A retest before the lot's last new delivery is an ordinary one. The buyer's own retest counts as rework only
    if a replacement arrived in between.
    """
    key = [*CHECK, "source", "location"]
    failures = conformance.attempts.filter(status=Status.FAIL).select(key).unique()
    history = conformance.attempts.filter(pl.col("lot").is_in(failures["lot"].implode(), nulls_equal=True))
    history = history.join(failures, on=key, how="semi", nulls_equal=True)
    day = pl.col("tested_at").dt.convert_time_zone(workspace.settings.timezone).dt.date()
    history = history.with_columns(day=day)
    # While records outnumber the units received, the unit may still be at the factory.
    arrived = lots.filter(pl.sum_horizontal("passed", "failed", "incomplete") <= pl.col("quantity"))
    deliveries = last_deliveries(workspace.receipts).join(arrived, on=LOT, how="semi")
    cutoff = pl.when(source=RecordSource.BUYER).then(pl.col("replaced") - pl.duration(days=1)).otherwise("delivered")
    passes = history.filter("deciding", status=Status.PASS).select(*key, passed="day")
    return (
        history.join(deliveries, on=LOT)
        .join(conformance.units.filter(~pl.col("shipped")), on=UNIT, how="anti")
        .filter(pl.col("day") <= cutoff)
        .sort("tested_at", "superseded", "attempt", descending=[False, True, False])
        .unique(key, keep="last")
        .filter(status=Status.FAIL)
        .join(passes, on=key, nulls_equal=True)
        .filter(pl.col("passed") > cutoff)
        .sort(key)
        .with_columns(_READING, basis=pl.lit(DefectBasis.REWORKED.value))
        .select(_FOUND)
    )


def last_deliveries(receipts: pl.DataFrame) -> pl.DataFrame:
    """By lot, the day of its last new delivery (`delivered`) and of its last replacement (`replaced`)."""
    is_replacement = pl.col("kind").eq_missing(ReceiptKind.REPLACEMENT)
    received = pl.col("received")
    return (
        receipts.drop_nulls("received")
        .group_by(LOT)
        .agg(delivered=received.filter(~is_replacement).max(), replaced=received.filter(is_replacement).max())
    )
