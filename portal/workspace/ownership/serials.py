"""Rules for rows whose serial or lot is in another supplier's records. Suppliers do reuse serials."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.model.frames import is_repeated
from portal.model.ownership import Clue
from portal.model.tables import LOT, UNIT
from portal.workspace.ownership.known import SERIES, KnownUnits, is_distinctive, misfiled_rows

_SAME_LOT = col("lot").eq_missing(col("owner_lot"))


def by_serial_in_two_factories(known: KnownUnits, readings: pl.DataFrame) -> pl.DataFrame:
    """If two suppliers have records of a serial, it is misfiled under the one whose lot or series it does not fit."""
    if not is_repeated(known.units.select("serial")).any():
        return misfiled_rows([])
    units = known.units.with_columns(series=SERIES, shared=col("supplier").n_unique().over("serial") > 1)
    if not units["shared"].any():
        return misfiled_rows([])
    unshared = units.filter(~col("shared"))
    shared = (
        _with_unusual_series(units.filter("shared"), unshared)
        .join(unshared.group_by(LOT).agg(unshared=col("shipped").sum()), on=LOT, how="left")
        .join(known.receipts, on=LOT, how="left")
        .with_columns(col("unshared").fill_null(0))
        .with_columns(surplus=(col("shipped") & (col("unshared") >= col("quantity"))).fill_null(False))
    )
    suspects = shared.filter(col("unusual") | col("surplus"))
    if suspects.is_empty():
        return misfiled_rows([])
    owners = shared.join(suspects, on="serial", how="semi").filter(~col("surplus"))
    written = _readings_as_written(known.records.join(suspects, on="serial", how="semi"), readings)
    owners = owners.join(written, on=UNIT, how="left", nulls_equal=True).select(
        "serial", owner="supplier", owner_lot="lot", owner_unusual="unusual", owner_written="written"
    )
    pairs = (
        _with_distinctive(suspects)
        .join(written, on=UNIT, how="left", nulls_equal=True)
        .join(owners, on="serial")
        .filter(col("owner") != col("supplier"))
    )
    is_copy = _SAME_LOT & (col("written") == col("owner_written"))
    is_exact_surplus = col("distinctive") & (col("unshared") == col("quantity"))
    no_room = col("surplus") & (col("unusual") | is_copy | is_exact_surplus)
    # If a whole delivered lot is of another series, that only shows that the supplier changed its numbering.
    stands_out = (col("unshared") > 0) | col("quantity").is_null() | is_copy
    other_numbering = col("unusual") & ~col("owner_unusual") & col("distinctive") & stands_out
    misfiled = _likeliest_owner(pairs.filter(no_room | other_numbering), UNIT)
    rows = known.records.select("entry", *UNIT).join(misfiled, on=UNIT, nulls_equal=True)
    return rows.select("entry", "owner", "owner_lot", clue=pl.lit(Clue.SERIAL))


def by_comparison_with_records(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """For rows that refer to plates: re-tests, defects, mountings, failures and superseded records."""
    rows = rows.select("entry", *UNIT).drop_nulls("supplier")
    if rows.is_empty():
        return misfiled_rows([])
    of_own_plate = rows.join(known.units, on=["supplier", "serial"], how="semi")
    by_lot = _of_anothers_lot(rows, of_own_plate, known)
    unrecorded = rows.join(of_own_plate, on="entry", how="anti").drop_nulls("serial")
    return pl.concat([_of_anothers_plate(unrecorded, known), by_lot, _of_anothers_series(unrecorded, known)])


def _of_anothers_series(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """No record has the serial, but another supplier has a lot of that number, and serials of that series."""
    if rows.is_empty():
        return misfiled_rows([])
    unusual = _with_unusual_series(rows.with_columns(series=SERIES), known.units).filter("unusual")
    series = known.units.select(series=SERIES, owner="supplier").unique()
    lots = known.lots.select("lot", owner="supplier")
    pairs = unusual.join(series, on="series").join(lots, on=["owner", "lot"]).sort("owner")
    return pairs.select("entry", "owner", owner_lot="lot", clue=pl.lit(Clue.SERIAL))


def _of_anothers_lot(rows: pl.DataFrame, of_own_plate: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """The row's supplier has no such lot, and another supplier has."""
    pairs = rows.join(known.lots, on=LOT, how="anti").join(known.lots.select("lot", owner="supplier"), on="lot")
    own_entries = set(of_own_plate.join(pairs, on="entry", how="semi")["entry"])
    found = []
    for entry, supplier, lot, serial, owner in pairs.sort("owner").iter_rows():
        has_wrong_lot_only = entry in own_entries and serial not in known.units_of(owner, lot)["serial"]
        if not has_wrong_lot_only and not known.may_be_one_supplier(supplier, owner):
            found.append((entry, owner, lot, Clue.LOT.value))
    return misfiled_rows(found)


def _of_anothers_plate(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """The row's supplier has no record of the serial, and another supplier has."""
    rows = rows.join(known.owners, on="serial", how="semi")
    if rows.is_empty():
        return misfiled_rows([])
    lots = known.lots.select(*LOT, complete=col("recorded") >= col("quantity"))
    pairs = (
        _with_unusual_series(_with_distinctive(rows).with_columns(series=SERIES), known.units)
        .join(lots, on=LOT, how="left")
        .join(known.owners, on="serial")
        .filter(col("owner") != col("supplier"))
    )
    has_no_room = col("complete").fill_null(False) | col("lot").is_null()
    # If records are missing, a serial of the supplier's own series may well be one of the missing ones.
    is_foreign = col("unusual") | (_SAME_LOT & col("distinctive")) | (has_no_room & (_SAME_LOT | col("distinctive")))
    misfiled = _likeliest_owner(pairs.filter(is_foreign), ["entry"])
    return misfiled.select("entry", "owner", "owner_lot", clue=pl.lit(Clue.SERIAL))


def _with_unusual_series(rows: pl.DataFrame, own_units: pl.DataFrame) -> pl.DataFrame:
    """Adds `unusual`: the supplier has serials, but none of this series."""
    series = own_units.select("supplier", series=SERIES, fits=True).unique()
    has_serials = col("supplier").is_in(series["supplier"].implode())
    rows = rows.join(series, on=["supplier", "series"], how="left")
    return rows.with_columns(unusual=has_serials & col("fits").is_null())


def _with_distinctive(rows: pl.DataFrame) -> pl.DataFrame:
    flags = [is_distinctive(serial, lot) for serial, lot in rows.select("serial", "lot").iter_rows()]
    return rows.with_columns(distinctive=pl.Series(flags, dtype=pl.Boolean))


def _readings_as_written(records: pl.DataFrame, readings: pl.DataFrame) -> pl.DataFrame:
    cells = records.select(*UNIT, "file", "record").join(readings, on=["file", "record"])
    return cells.group_by(UNIT).agg(written=col("text").unique().sort().str.join("\n"))


def _likeliest_owner(pairs: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return pairs.sort(~_SAME_LOT, "owner", "owner_lot").unique(keys, keep="first", maintain_order=True)
