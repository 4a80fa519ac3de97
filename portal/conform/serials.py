"""Finds records for which it is unclear which plate they belong to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import polars as pl
from polars import col

from portal.conform import codes
from portal.model.evidence import Doubt, Unclear, unclear_at
from portal.model.frames import among, is_repeated, with_looked_up
from portal.model.problems import Problem
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import LOT, RECORD, UNIT
from portal.model.text.name_keys import loose_key
from portal.model.text.verdict_words import StatedResult

# A serial without its case, punctuation and leading zeros.
NORMALISED_SERIAL = col("serial").str.to_uppercase().str.replace_all(r"[\W_]", "").str.strip_chars_start("0")
_WITH_O_AS_ZERO = NORMALISED_SERIAL.str.replace_all("O", "0", literal=True)
_COUNTER_SUFFIX = r"[\W_]+\d$"  # as in A102-2


class _Plate(Origin):
    serial: str


class _Record(_Plate):
    source: str


class _Suspect(_Record):
    """A failing record, beside a received lot (`true_lot` of `true_supplier`) that has its serial."""

    true_supplier: str
    true_lot: str
    true_serial: str
    """The serial as that lot spells it."""
    matching_lots: int
    """How many lots of the record's own supplier have the serial."""


def unrecorded_retests(records: pl.DataFrame, delivered: pl.DataFrame) -> pl.DataFrame:
    """The buyer's re-tests of serials that are not in a lot whose factory records are complete."""
    current = records.filter(~col("superseded")).drop_nulls("serial")
    retests = current.filter(source=RecordSource.BUYER)
    if retests.is_empty():
        return retests
    factory = (
        current.filter(source=RecordSource.FACTORY).group_by(UNIT).agg(shipped=col("shipped").fill_null(True).any())
    )
    counts = factory.group_by(LOT).agg(recorded=col("shipped").sum())
    complete = delivered.join(counts, on=LOT).filter(col("recorded") >= col("quantity"))
    return retests.join(complete, on=LOT, how="semi").join(factory, on=UNIT, how="anti").sort(RECORD)


def unrecorded_retest_problems(unrecorded: pl.DataFrame) -> Iterator[Problem]:
    for retest in rows_of(unrecorded.unique(UNIT, keep="first", maintain_order=True), _Plate):
        message = (
            f"The factory's records of lot {retest['lot']} are complete and have no {retest['serial']}, so it is not "
            "counted as another plate. Check the serial against the plate."
        )
        yield codes.RETEST_UNKNOWN.at(retest, message, column="serial")


def unclear_plates(
    records: pl.DataFrame,
    unrecorded: pl.DataFrame,
    attempts: Sequence[pl.DataFrame],
    units: pl.DataFrame,
    delivered: pl.DataFrame,
) -> Iterator[Unclear]:
    """`attempts` has one frame per characteristic, and includes the attempts of the `unrecorded` re-tests."""
    yield from _counted_twice(units, delivered)
    failed = _records_not_passing(records, attempts, delivered)
    if failed.is_empty():
        return
    failed = failed.join(unrecorded.select(*RECORD, unrecorded=True), on=RECORD, how="left", maintain_order="left")
    failed = failed.with_columns(col("unrecorded").fill_null(False))
    yield from _failed_unrecorded(failed.filter("unrecorded"))
    scrapped = units.filter(~col("shipped"))
    yield from _failed_under_wrong_lot(failed.join(scrapped, on=UNIT, how="anti"), units, delivered)


def _records_not_passing(
    records: pl.DataFrame, attempts: Sequence[pl.DataFrame], delivered: pl.DataFrame
) -> pl.DataFrame:
    """The records that fail or may fail, according to a deciding reading or to their own result."""
    may_fail = col("deciding") & ((col("status") == Status.FAIL) | col("fix").is_not_null())
    by_result = records.filter(
        col("result").is_in([StatedResult.FAIL.value, StatedResult.UNCLEAR.value]), ~col("superseded")
    )
    found = pl.concat([by_result.select(RECORD), *(frame.filter(may_fail).select(RECORD) for frame in attempts)])
    # If the cells of a row have shifted, a reading is taken for a lot that was never received and has no attempts.
    unreceived = records.filter(~col("superseded")).join(delivered.filter("sent_ahead"), on=LOT, how="semi")
    if not unreceived.is_empty():
        for frame in attempts:
            unreceived = unreceived.join(frame, on=LOT, how="anti")
    found = pl.concat([found, unreceived.select(RECORD)])
    return among(records, found, RECORD).sort(RECORD)


def _failed_unrecorded(failed: pl.DataFrame) -> Iterator[Unclear]:
    """The buyer tested some plate of this lot, and it failed. Which plate it was is unknown."""
    what = "A re-test does not pass, and its serial is not in the factory's records of this lot."
    for retest in rows_of(failed, _Plate):
        yield unclear_at(retest, Doubt.PLATE_UNCLEAR, what, "Correct the serial in that row.", against_supplier=False)


def _failed_under_wrong_lot(failed: pl.DataFrame, units: pl.DataFrame, delivered: pl.DataFrame) -> Iterator[Unclear]:
    """If a failing record names a lot that cannot be right, the lot that does have its serial is held."""
    received = delivered.filter(col("quantity").is_not_null())
    failed = failed.drop_nulls("serial").join(received.select(*LOT, is_received=True), on=LOT, how="left")
    suspects = failed.filter(col("unrecorded") | col("is_received").is_null())
    if suspects.is_empty():
        return
    true_lots = units.filter("shipped").join(received, on=LOT, how="semi")
    true_lots = true_lots.select(
        spelling=NORMALISED_SERIAL, true_serial="serial", true_supplier="supplier", true_lot="lot"
    )
    suspects = suspects.with_columns(spelling=NORMALISED_SERIAL).join(true_lots, on="spelling", maintain_order="left")
    suspects = suspects.with_columns(matching_lots=(col("true_supplier") == col("supplier")).sum().over(RECORD))
    lot_sizes = {(supplier, lot): size for supplier, lot, size in units.group_by(LOT).len().iter_rows()}
    known_suppliers = set(received["supplier"])
    fix = "Correct the lot in that row, or move the file to the right supplier's folder."
    for record in rows_of(suspects, _Suspect):
        if not _is_misfiled(record, lot_sizes, known_suppliers):
            continue
        serial = record["true_serial"]
        yield Unclear(
            supplier=record["true_supplier"],
            lot=record["true_lot"],
            kind=Doubt.PLATE_UNCLEAR,
            what=f"A record of {serial}, a serial of this lot, does not pass and is filed elsewhere.",
            fix=fix,
            file=record["file"],
            sheet=record["sheet"],
            row=record["row"],
            serial=serial,
            against_supplier=record["source"] == RecordSource.FACTORY and record["supplier"] == record["true_supplier"],
        )


def _is_misfiled(record: _Suspect, lot_sizes: dict[tuple[str, str], int], known_suppliers: set[str]) -> bool:
    if record["source"] == RecordSource.BUYER:
        return True
    same_lot_name = loose_key(record["lot"]) == loose_key(record["true_lot"])
    if record["supplier"] != record["true_supplier"]:
        return same_lot_name and record["supplier"] not in known_suppliers
    # Some suppliers number each lot from 1, so a whole lot that was sent ahead may repeat known serials.
    size = lot_sizes.get((record["supplier"], record["lot"]), 0)
    is_only_a_few = size * 2 <= lot_sizes[record["true_supplier"], record["true_lot"]]
    return same_lot_name or (is_only_a_few and record["matching_lots"] == 1)


def _counted_twice(units: pl.DataFrame, delivered: pl.DataFrame) -> Iterator[Unclear]:
    """Finds 00101, 1O1 or 101-2 beside 101, in a lot whose records are complete only if those are two plates."""
    shipped = units.filter("shipped")
    with_counter = shipped.filter(col("serial").str.contains(_COUNTER_SUFFIX))
    with_counter = with_counter.select(*UNIT, stem=col("serial").str.replace(_COUNTER_SUFFIX, ""))
    with_counter = among(with_counter, shipped.select(*LOT, stem="serial"), [*LOT, "stem"])
    shipped = with_looked_up(shipped, with_counter, UNIT)
    spellings = shipped.select(serial=pl.coalesce("stem", "serial")).select(spelling=_WITH_O_AS_ZERO)
    shipped = shipped.hstack(spellings)
    alike = shipped.filter(is_repeated(shipped.select(*LOT, "spelling")))
    lookalikes = alike.filter(~pl.struct(*LOT, "spelling").is_first_distinct())
    if lookalikes.is_empty():
        return
    counts = shipped.group_by(LOT).agg(distinct=col("spelling").n_unique())
    short_lots = delivered.join(counts, on=LOT).filter(col("distinct") < col("quantity"))
    fix = "Have it written one way, and ask for the record that is then missing."
    for plate in rows_of(lookalikes.join(short_lots, on=LOT, how="semi"), _Plate):
        what = f"{plate['serial']} may be another spelling of a serial that is counted already."
        yield unclear_at(plate, Doubt.PLATE_UNCLEAR, what, fix, column="serial")
