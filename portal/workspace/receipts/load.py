"""Loads the deliveries and open orders, as the buyer's ERP exports them."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

import polars as pl

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile, Settings
from portal.model.file_kinds import ConfigKind, FileKind
from portal.model.problems import Code, Problem
from portal.model.receipts import Movement, ReceiptKind
from portal.model.rows import LotKey
from portal.model.text.numbers import counted, listed
from portal.read.mentions import mentioned
from portal.read.receipts.export import read_export
from portal.read.receipts.rows import Booking, Stage
from portal.workspace import codes
from portal.workspace.contents import Specs
from portal.workspace.disk.cache import Result
from portal.workspace.intake import Intake, Source
from portal.workspace.mentions import texts_of
from portal.workspace.receipts.deliveries import (
    close_orders,
    count_blocked_stock_once,
    grouped,
    serials_as_lots,
    subtract_reversals,
)
from portal.workspace.receipts.duplicates import merge_duplicate_deliveries, merge_duplicate_orders
from portal.workspace.receipts.names import translate_names
from portal.workspace.supplier_ids import Suppliers

_LEFT_OUT = {
    Movement.REVERSAL: "reversal",
    Movement.RETURN: "return",
    Movement.STOCK: "stock movement",
    Movement.CANCELLED: "cancelled row",
    Movement.DRAFT: "draft",
}


def load_receipts(
    intake: Intake,
    root: Path,
    settings: Settings,
    specs: Specs,
    profiles: Mapping[str, Profile],
    suppliers: Suppliers,
    records: pl.DataFrame,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the RECEIPTS, and the lots that were received before `records_since`.

    Only receipts of parts that have a spec, and of lots that have records, are kept.
    """
    records = records.filter(~pl.col("superseded"))
    recorded = set(records.select(tables.LOT).unique().iter_rows())
    all_bookings = list(_read_exports(intake, root, settings))
    translate_names(all_bookings, specs, profiles, suppliers, recorded)
    bookings = _of_wanted_parts(intake, all_bookings, specs, recorded)
    wanted = list(bookings)
    bookings = merge_duplicate_deliveries(bookings, intake.problems)
    subtract_reversals(bookings, intake.problems)
    bookings = count_blocked_stock_once(bookings)
    bookings = serials_as_lots(bookings, _lots_of_serials(bookings, records, recorded))
    close_orders(bookings)
    bookings = merge_duplicate_orders(bookings, intake.problems)
    intake.problems += _left_out_notes(wanted)
    bookings = [booking for booking in bookings if _is_counted(booking)]
    bookings, early_lots = _split_at_records_since(intake, bookings, settings.records_since)

    # An error in a row that was left out, such as a stock movement or a receipt of screws, does not matter.
    dropped = {booking.place for booking in all_bookings} - {booking.place for booking in bookings}
    dropped -= {booking.place for booking in wanted if booking.movement == Movement.REVERSAL}
    errors = {(p.file, p.sheet, p.row) for p in intake.problems if p.is_error}
    intake.problems[:] = [
        problem
        for problem in intake.problems
        if not problem.is_error or (problem.file, problem.sheet, problem.row) not in dropped
    ]
    for booking in bookings:
        if booking.place not in errors:
            intake.problems += _booking_errors(booking)
    intake.problems += _price_warnings(bookings)
    rows = (_receipt_row(booking) for booking in bookings if booking.supplier and booking.part)
    early = tables.from_rows(map(_receipt_row, early_lots), tables.RECEIPTS)
    return tables.from_rows(rows, tables.RECEIPTS), tables.shaped(early, tables.DELIVERED, blank=["sent_ahead"])


def _read_exports(intake: Intake, root: Path, settings: Settings) -> Iterator[Booking]:
    read_options = (settings.files.get("receipts", Dialect()), settings.receipts, settings.timezone)

    def parse(source: Source) -> Result:
        frame, problems = read_export(source.path, source.name, *read_options)
        return {"rows": frame}, problems

    for source in intake.tables_in(root / FileKind.RECEIPTS, FileKind.RECEIPTS):
        if not source.superseded and (found := intake.read(source, read_options, partial(parse, source))):
            for row in found["rows"].iter_rows(named=True):
                row["movement"] = Movement(row["movement"])
                row["stage"] = Stage(row["stage"])
                yield Booking(**row)


def _of_wanted_parts(
    intake: Intake, bookings: list[Booking], specs: Specs, recorded: Collection[LotKey]
) -> list[Booking]:
    parts: set[str | None] = {None, *(part for part, _ in specs)}
    # The lots of a refused spec must be held. They must not vanish.
    for source in intake.refused(ConfigKind.SPEC):
        parts |= mentioned(texts_of(source), {booking.part for booking in bookings if booking.part})
    # A lot number such as a calendar week also appears on receipts of hoses and screws.
    unmatched = set(recorded) - {(booking.supplier, booking.lot) for booking in bookings if booking.part in parts}
    wanted = []
    skipped = []
    for booking in bookings:
        if booking.part in parts or (booking.supplier, booking.lot) in unmatched:
            wanted.append(booking)
        else:
            skipped.append(booking)
    for of_file in grouped(skipped, lambda booking: booking.file):
        names = [str(part) for part, _ in Counter(booking.part for booking in of_file).most_common()]
        message = (
            f"Skipped {counted(len(of_file), 'receipt')} of parts that have no spec: {listed(names)}. "
            "To judge one, add its spec, or name its number under [parts] in the supplier's profile."
        )
        intake.problems.append(codes.RECEIPTS_SKIPPED(message, file=of_file[0].file))
    return wanted


def _lots_of_serials(
    bookings: list[Booking], records: pl.DataFrame, recorded: Collection[LotKey]
) -> dict[tuple[str | None, str | None], str]:
    """Finds each "lot" of one piece that is really a serial in the records, and maps it to that serial's lot."""
    singles = [b.lot for b in bookings if b.quantity == 1 and b.lot and (b.supplier, b.lot) not in recorded]
    units = records.filter(pl.col("serial").is_in(singles)).select(tables.UNIT).drop_nulls().unique()
    units = units.unique(["supplier", "serial"], keep="none")
    return {(supplier, serial): lot for supplier, lot, serial in units.rows()}


def _is_counted(booking: Booking) -> bool:
    """A reversal that could not be subtracted is kept, so that it holds its lot."""
    if booking.movement == Movement.REVERSAL:
        return booking.quantity is None
    return booking.movement in (Movement.RECEIPT, Movement.OPEN) and booking.quantity != 0


def _left_out_notes(bookings: list[Booking]) -> Iterator[Problem]:
    left_out = (booking for booking in bookings if booking.movement in _LEFT_OUT and not _is_counted(booking))
    for of_file in grouped(left_out, lambda booking: booking.file):
        movements = Counter(booking.movement for booking in of_file)
        which = listed([counted(count, _LEFT_OUT[movement]) for movement, count in movements.items()])
        message = f"Not counted as deliveries, from this row on: {which}."
        if Movement.REVERSAL in movements:
            message += " A reversal is subtracted from its receipt."
        if Movement.RETURN in movements:
            message += " Goods that were sent back still count as delivered. Record a return with `portal decide`."
        yield codes.RECEIPTS_LEFT_OUT(message, file=of_file[0].file, sheet=of_file[0].sheet, row=of_file[0].row)


def _split_at_records_since(
    intake: Intake, bookings: list[Booking], since: dt.date | None
) -> tuple[list[Booking], list[Booking]]:
    """Returns the bookings from that day on, and one booking for each lot that was received only before it."""
    if since is None:
        return bookings, []
    kept = []
    early: dict[tuple[str | None, str | None], Booking] = {}
    for booking in bookings:
        if (booking.received or booking.promised or since) >= since:
            kept.append(booking)
        elif booking.received and booking.supplier and booking.lot:
            early.setdefault((booking.supplier, booking.lot), booking)
    for booking in kept:
        if booking.received:
            early.pop((booking.supplier, booking.lot), None)
    if early:
        message = f"{counted(len(early), 'lot')} came before {since} (`records_since`): neither judged nor scored."
        intake.problems.append(codes.RECEIPTS_EARLY(message, file="portal.toml"))
    return kept, list(early.values())


def _problem(code: Code, booking: Booking, column: str | None, message: str) -> Problem:
    file, sheet, row = booking.place
    return code(message, file=file, sheet=sheet, row=row, column=column, supplier=booking.supplier, lot=booking.lot)


def _booking_errors(booking: Booking) -> Iterator[Problem]:
    fault = partial(_problem, codes.RECEIPT_INVALID, booking)
    header = 'If the column has another header, add {} = "<header>" under [files.receipts.columns] in portal.toml.'
    if booking.quantity_doubt:
        yield _problem(codes.RECEIPT_UNCLEAR, booking, booking.quantity_column, booking.quantity_doubt)
    for name in ("supplier", "part"):
        if getattr(booking, name) is None:
            yield fault(name, f"The delivery has no {name}. Fill it in.")
    if booking.received is None and (booking.promised is None or booking.movement == Movement.RECEIPT):
        advice = "Give the `received` date, or `promised` for an open order."
        yield fault("received", f"The delivery has no date. {advice} {header.format('received')}")
    if booking.received and booking.lot is None:
        yield fault("lot", f"The delivery has no lot. Fill it in. {header.format('lot')}")
    if booking.kind not in tuple(ReceiptKind):
        yield fault("kind", f"{booking.kind!r} is not a kind of delivery. Write new, replacement or sample.")


def _price_warnings(bookings: list[Booking]) -> Iterator[Problem]:
    doubtful = (booking for booking in bookings if booking.price_doubt)
    for alike in grouped(doubtful, lambda booking: (booking.file, booking.sheet, booking.price_doubt)):
        first = alike[0]
        message = f"No price is used for {counted(len(alike), 'row')}, from this one on. {first.price_doubt}"
        yield codes.RECEIPT_PRICE_UNCLEAR(
            message, file=first.file, sheet=first.sheet, row=first.row, column=first.price_column
        )


def _receipt_row(booking: Booking) -> dict[str, object]:
    row = {name: getattr(booking, name) for name in tables.RECEIPTS if name != "receipt"}
    row["receipt"] = booking.document and "/".join(filter(None, (booking.document, booking.line)))
    return row
