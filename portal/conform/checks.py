"""Turns the deciding attempts into one check per characteristic and unit, and the checks into each unit's status."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.conform.limits import margin_share
from portal.conform.order import LOCATION, SEVERITY
from portal.model import tables
from portal.model.config.spec import Characteristic
from portal.model.frames import compact, is_repeated, with_looked_up, without
from portal.model.statuses import Per, RecordSource, Status, WhyIncomplete
from portal.model.tables import LOT, UNIT

_FAILED = col("status") == Status.FAIL
_INCOMPLETE = col("status") == Status.INCOMPLETE
_ISO4406_SUM = col("word").str.extract_all(r"\d+").list.eval(pl.element().cast(pl.Int64)).list.sum()


def deciding(attempts: pl.DataFrame) -> pl.DataFrame:
    """The attempts that count. An incomplete re-test by the buyer may hold the lot, but changes no unit's status."""
    conflict = col("why").eq_missing(WhyIncomplete.CONFLICTING)
    decided = attempts.filter("deciding").with_columns(
        pl.when(~conflict).then(col("value", "word", "bound")),
        status=pl.when(conflict).then(pl.lit(Status.INCOMPLETE)).otherwise("status"),
    )
    return decided.filter((col("source") == RecordSource.FACTORY) | ~_INCOMPLETE)


def with_counts_as(attempts: pl.DataFrame) -> pl.DataFrame:
    """All attempts, each with its `margin_share` and the status that it `counts_as`: null if it does not count."""
    numbered = attempts.with_row_index("number")
    counted = deciding(numbered.select("number", "deciding", "why", "value", "word", "bound", "status", "source"))
    joined = numbered.join(counted.select("number", counts_as="status"), on="number", how="left", maintain_order="left")
    return joined.drop("number").with_columns(margin_share=margin_share())


def checks_of(
    name: str, characteristic: Characteristic, attempts: pl.DataFrame, units: pl.DataFrame, lots: pl.DataFrame
) -> pl.DataFrame:
    """The CHECKS of one characteristic, for the units and lots that its spec judges."""
    decided = deciding(attempts).with_columns(piece="serial")
    failures = attempts.filter(_FAILED, ~col("superseded"))
    if characteristic.per == Per.LOT:
        whole_lot = pl.lit(None, pl.String).alias("serial")
        decided = decided.with_columns(whole_lot)
        failures = failures.with_columns(whole_lot)
        required = lots.select(LOT).with_columns(whole_lot)
    elif characteristic.per == Per.SAMPLE:
        required = decided.filter(col("source") == RecordSource.FACTORY).drop_nulls("serial").select(UNIT).unique()
    else:
        required = units.select(UNIT)
        # A reading with no serial cannot pass a unit. If it fails, some unit of the lot may be bad.
        decided = decided.filter(col("serial").is_not_null() | col("fix").is_not_null())
    rows = compact(pl.concat([decided, _missing(characteristic, required, decided)], how="diagonal"))
    # The last row in this order is the worst. Among passes it is the factory's, so that statistics use one gauge.
    keys = [SEVERITY, col("source") == RecordSource.FACTORY, -margin_share()]
    if characteristic.iso4406:
        keys.append(_ISO4406_SUM)
    keys += [col("file"), col("record")]
    worst = _last_of_each_unit(rows, keys)
    marginal = rows.filter("marginal").select(UNIT).unique().with_columns(any_marginal=True)
    failed = failures.select(UNIT).unique().with_columns(failed_once=True)
    for extra_columns in (failed, _locations(decided), marginal, units.select(*UNIT, "shipped")):
        worst = with_looked_up(worst, extra_columns, UNIT)
    checks = worst.with_columns(
        col("failed_once").fill_null(False),
        col("shipped").fill_null(True),
        marginal=col("any_marginal").fill_null(False) & (col("status") == Status.PASS),
        margin_share=margin_share(),
        characteristic=pl.lit(name),
        critical=characteristic.critical,
        per=pl.lit(characteristic.per),
        step=pl.lit(characteristic.step, pl.String),
    )
    return tables.shaped(checks, tables.CHECKS)


def _last_of_each_unit(rows: pl.DataFrame, keys: list[pl.Expr]) -> pl.DataFrame:
    """Each unit's last row when sorted by `keys`, in the order of the units.

    Most units have only one row, so only the others are sorted.
    """
    units = rows.select(UNIT).with_row_index().sort(UNIT, maintain_order=True)
    if not is_repeated(rows.select(UNIT)).any():
        return rows if units["index"].is_sorted() else rows[units["index"]]
    units = units.select("index", unit=pl.struct(UNIT).rle_id())
    has_several = units["unit"].is_duplicated()
    repeated = units.filter(has_several).sort("index")
    ranked = repeated.hstack(rows[repeated["index"]].select(key.alias(f"key {n}") for n, key in enumerate(keys)))
    last = ranked.sort(ranked.columns[2:], maintain_order=True).unique("unit", keep="last")
    return rows[pl.concat([units.filter(~has_several), last.select(units.columns)]).sort("unit")["index"]]


def _locations(decided: pl.DataFrame) -> pl.DataFrame:
    """For each unit: how many locations were measured, how many failed, and the range of the failing values."""
    failed_values = col("value").filter(_FAILED)
    located = decided.drop_nulls("location").with_columns(place=LOCATION)
    return located.group_by(UNIT).agg(
        locations=col("place").n_unique(),
        locations_failed=col("place").filter(_FAILED).n_unique(),
        lowest_failed=failed_values.min(),
        highest_failed=failed_values.max(),
    )


def _missing(characteristic: Characteristic, required: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """A row for each required reading that the factory did not give. The buyer's re-test cannot replace it."""
    given = decided.filter(col("source") == RecordSource.FACTORY).select(*UNIT, place=LOCATION)
    if characteristic.locations:
        locations = pl.DataFrame({"location": characteristic.locations}).with_columns(place=LOCATION)
        absent = required.join(locations, how="cross").join(given, on=[*UNIT, "place"], how="anti", nulls_equal=True)
        absent = absent.group_by(UNIT).agg(col("location").sort().first(), at=col("location").sort().str.join(", "))
        absent = absent.select(*UNIT, "location", detail=pl.format("no reading at {}", "at"))
    else:
        absent = without(required, given, UNIT).with_columns(detail=pl.lit("no reading"))
    return absent.with_columns(
        source=pl.lit(RecordSource.FACTORY), status=pl.lit(Status.INCOMPLETE), why=pl.lit(WhyIncomplete.MISSING)
    )


def unit_statuses(units: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    notable = (
        checks.filter(
            col("serial").is_not_null(), (col("status") != Status.PASS) | col("marginal") | col("failed_once")
        )
        .group_by(UNIT)
        .agg(
            col("marginal", "failed_once").any(),
            failed=col("characteristic").filter(_FAILED),
            lacking=col("characteristic").filter(_INCOMPLETE),
            critical=(col("critical") & _FAILED).any(),
        )
    )
    units = with_looked_up(units, notable, UNIT).with_columns(
        col("failed", "lacking").fill_null([]), col("marginal", "failed_once", "critical").fill_null(False)
    )
    status = (
        pl.when(col("failed").list.len() > 0)
        .then(pl.lit(Status.FAIL))
        .when(col("lacking").list.len() > 0)
        .then(pl.lit(Status.INCOMPLETE))
        .otherwise(pl.lit(Status.PASS))
    )
    first_pass = pl.when("failed_once").then(False).when(status == Status.PASS).then(True)
    marginal = col("marginal") & (status == Status.PASS)
    return tables.shaped(units.with_columns(status=status, first_pass=first_pass, marginal=marginal), tables.UNITS)
