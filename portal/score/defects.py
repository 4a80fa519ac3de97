"""Every defect that was delivered, also those that rework or a new file has since taken out of the verdict."""

from __future__ import annotations

import polars as pl

from portal.ledger.standing import marks
from portal.model import tables
from portal.model.tables import LOT, UNIT
from portal.score.evidence import Evidence

# One failed characteristic of a delivered unit, or with no serial of a lot.
# basis: "record" (it fails today), "reworked" (it passes today) or the complaint that froze it.
# mark: conceded, struck, upheld or disputed, by `decision`.
DEFECTS: tables.Schema = {
    **dict.fromkeys((*UNIT, "characteristic", "location", "text", "basis", "mark", "decision"), pl.String),
    **dict.fromkeys(("critical", "disputed"), pl.Boolean),
    **tables.CELL,
}
_CHECK = [*UNIT, "characteristic"]
# As the supplier wrote it, with the unit from its header where the cell has none.
_UNIT = pl.when(pl.col("text").str.contains(r"\d$")).then("stated_unit")
_READING = pl.coalesce("word", pl.concat_str("text", _UNIT, separator=" ", ignore_nulls=True)).alias("text")


def delivered_defects(evidence: Evidence) -> pl.DataFrame:
    """DEFECTS, one row for each unit and characteristic."""
    found = tables.stacked([_failing(evidence), _frozen(evidence), _reworked(evidence)], DEFECTS)
    return (
        found.unique(_CHECK, keep="first", maintain_order=True)
        .drop("critical")
        .join(critical_characteristics(evidence), on=[*LOT, "characteristic"], how="left")
        .with_columns(pl.col("critical", "disputed").fill_null(False))
        .pipe(tables.shaped, DEFECTS)
        .sort(_CHECK)
    )


def critical_characteristics(evidence: Evidence) -> pl.DataFrame:
    """A row for each lot and each critical characteristic of its spec."""
    schema = {**dict.fromkeys(("part", "revision", "characteristic"), pl.String), "critical": pl.Boolean}
    rows = (
        {"part": part, "revision": revision, "characteristic": name, "critical": True}
        for (part, revision), spec in evidence.workspace.specs.items()
        for name, characteristic in spec.characteristics.items()
        if characteristic.critical
    )
    lots = evidence.lots.select(*LOT, "part", "revision")
    return lots.join(tables.from_rows(rows, schema), on=["part", "revision"]).drop("part", "revision")


def _failing(evidence: Evidence) -> pl.DataFrame:
    # Of two marks on one check, the one that does more for the supplier counts.
    order = pl.col("mark").cast(pl.Enum(["struck", "conceded", "disputed", "upheld"]))
    marked = (
        marks(evidence.ledger, evidence.lots, evidence.checks)
        .filter(status="fail")
        .sort(order)
        .group_by(_CHECK)
        .agg(pl.col("mark", "decision").first(), disputed=(pl.col("mark") == "disputed").any())
    )
    failing = evidence.checks.filter(pl.col("shipped").fill_null(True), status="fail")
    return failing.join(marked, on=_CHECK, how="left", nulls_equal=True).with_columns(_READING, basis=pl.lit("record"))


def _frozen(evidence: Evidence) -> pl.DataFrame:
    rows = (
        line.model_dump() | {"supplier": complaint.supplier, "text": line.measured, "basis": complaint.number}
        for complaint in evidence.ledger.complaints
        if complaint.outcome != "withdrawn"
        for line in complaint.request.lines
        if line.status == "fail"
    )
    frozen = tables.from_rows(({name: row.get(name) for name in DEFECTS} for row in rows), DEFECTS)
    return _not_struck(frozen, evidence)


def _reworked(evidence: Evidence) -> pl.DataFrame:
    """Failures that a retest overcame only after the unit had been delivered.

    A retest before the lot's last new delivery is an ordinary one. The buyer's own retest counts as rework only
    if a replacement arrived in between.
    """
    key = [*_CHECK, "source", "location"]
    failures = evidence.attempts.filter(pl.col("serial").is_not_null(), status="fail").select(key).unique()
    history = evidence.attempts.join(failures, on=key, how="semi", nulls_equal=True).with_columns(day=_day(evidence))
    # While records outnumber the units received, the unit may still be at the factory.
    arrived = evidence.lots.filter(pl.sum_horizontal("passed", "failed", "incomplete") <= pl.col("quantity"))
    cutoff = pl.when(source="buyer").then(pl.col("replaced") - pl.duration(days=1)).otherwise("delivered")
    return (
        history.join(_last_deliveries(evidence).join(arrived, on=LOT, how="semi"), on=LOT)
        .join(evidence.units.filter("shipped"), on=UNIT, how="semi")
        .filter(pl.col("day") <= cutoff)
        .sort("tested_at", "superseded", "attempt", descending=[False, True, False])
        .unique(key, keep="last")
        .filter(status="fail")
        .join(history.filter("deciding", status="pass").select(*key, passed="day"), on=key, nulls_equal=True)
        .filter(pl.col("passed") > cutoff)
        .sort(key)
        .with_columns(_READING, basis=pl.lit("reworked"))
        .pipe(_not_struck, evidence)
    )


def returned_units(evidence: Evidence) -> pl.DataFrame:
    """Units that the factory tested before their lot's delivery, and again between that and a replacement."""
    dates = _last_deliveries(evidence).drop_nulls()
    before, since = pl.col("day") <= pl.col("delivered"), pl.col("day").is_between("delivered", "replaced", "right")
    return (
        evidence.attempts.select(*UNIT, "source", "tested_at")
        .join(dates, on=LOT)
        .filter(source="factory")
        .with_columns(day=_day(evidence))
        .group_by(UNIT)
        .agg(returned=before.any() & since.any())
        .filter("returned")
        .join(evidence.units.filter("shipped", pl.col("status") != "incomplete"), on=UNIT, how="semi")
    )


def _day(evidence: Evidence) -> pl.Expr:
    return pl.col("tested_at").dt.convert_time_zone(evidence.workspace.settings.timezone).dt.date()


def _last_deliveries(evidence: Evidence) -> pl.DataFrame:
    again = pl.col("kind").eq_missing("replacement")
    return (
        evidence.workspace.receipts.drop_nulls("received")
        .group_by(LOT)
        .agg(delivered=pl.col("received").filter(~again).max(), replaced=pl.col("received").filter(again).max())
    )


def _not_struck(defects: pl.DataFrame, evidence: Evidence) -> pl.DataFrame:
    last_word = {
        (decision.supplier, decision.lot, serial, characteristic): decision.action
        for decision in evidence.ledger.decisions
        for serial, characteristic, _ in decision.readings
    }
    struck = [key for key, action in last_word.items() if action == "strike"]
    keys = pl.DataFrame(struck, schema=dict.fromkeys(_CHECK, pl.String), orient="row")
    return defects.join(keys, on=_CHECK, how="anti", nulls_equal=True)
