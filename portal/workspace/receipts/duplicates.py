"""Merges the bookings that appear in several ERP exports, so that each counts once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from portal.model.problems import Problem, place
from portal.model.receipts import Movement
from portal.model.text.numbers import counted
from portal.read.receipts.rows import Booking
from portal.workspace import codes
from portal.workspace.receipts.deliveries import grouped, numbers_agree

_IsSame = Callable[[Booking, Booking], bool]

_SAME_YEAR_DAYS = 180  # SAP may restart its document numbers each year


def _same_document(one: Booking, other: Booking) -> bool:
    if one.document is None or other.document is None:
        return False
    if one.received and other.received and abs((one.received - other.received).days) > _SAME_YEAR_DAYS:
        return False
    return numbers_agree(one.document, other.document) and numbers_agree(one.line, other.line)


def _same_document_and_quantity(one: Booking, other: Booking) -> bool:
    return _same_document(one, other) and one.quantity == other.quantity


def _same_facts(one: Booking, other: Booking) -> bool:
    if one.document is not None and other.document is not None:
        return False
    if None not in (one.quantity, other.quantity) and one.quantity != other.quantity:
        return False
    return one.received == other.received and one.kind == other.kind and numbers_agree(one.po, other.po)


def _same_in_everything(one: Booking, other: Booking) -> bool:
    terms = ("movement", "quantity", "po", "promised", "unit_price")
    return _same_facts(one, other) and all(getattr(one, name) == getattr(other, name) for name in terms)


def _same_order(one: Booking, other: Booking) -> bool:
    return (
        None not in (one.po, other.po) and numbers_agree(one.po, other.po) and numbers_agree(one.po_line, other.po_line)
    )


def _same_order_and_quantity(one: Booking, other: Booking) -> bool:
    return _same_order(one, other) and one.quantity == other.quantity


def _same_order_and_day(one: Booking, other: Booking) -> bool:
    return _same_order(one, other) and one.promised == other.promised


def _same_open_row(one: Booking, other: Booking) -> bool:
    return numbers_agree(one.po, other.po) and (one.promised, one.quantity) == (other.promised, other.quantity)


# The most certain test is first, so that a row finds its true duplicate before a row that is only similar.
_SAME_DELIVERY = (_same_document_and_quantity, _same_document, _same_in_everything, _same_facts)
_SAME_OPEN_ORDER = (_same_open_row, _same_order_and_quantity, _same_order_and_day)


def merge_duplicate_deliveries(bookings: list[Booking], problems: list[Problem]) -> list[Booking]:
    """Two equal rows in one file are two deliveries, unless they are the same line of the same document."""
    booked = [b for b in bookings if b.movement in (Movement.RECEIPT, Movement.CANCELLED, Movement.REVERSAL)]
    duplicates: list[tuple[Booking, Booking]] = []
    for group in grouped(booked, lambda b: (b.supplier, b.part, b.lot, b.stage, b.movement == Movement.REVERSAL)):
        duplicates += _duplicates(group, _SAME_DELIVERY)
    # A line whose lot was corrected is still that line.
    merged = {id(repeat) for _, repeat in duplicates}
    numbered = [b for b in booked if b.document and b.line and id(b) not in merged]
    for group in grouped(numbered, lambda b: (b.supplier, b.part, b.document, b.line, b.movement, b.received)):
        if len({b.file for b in group}) == len(group) or len({(b.lot, b.quantity) for b in group}) == 1:
            duplicates += [(group[0], repeat) for repeat in group[1:]]
    return _without_duplicates(bookings, duplicates, problems)


def merge_duplicate_orders(bookings: list[Booking], problems: list[Problem]) -> list[Booking]:
    orders = [booking for booking in bookings if booking.movement == Movement.OPEN and booking.quantity != 0]
    # An order that a later export shows as cancelled is not overdue.
    orders += [b for b in bookings if b.movement == Movement.CANCELLED and b.received is None]
    duplicates: list[tuple[Booking, Booking]] = []
    for group in grouped(orders, lambda order: (order.supplier, order.part)):
        duplicates += _duplicates(group, _SAME_OPEN_ORDER)
    return _without_duplicates(bookings, duplicates, problems)


def _duplicates(bookings: list[Booking], tests: Sequence[_IsSame]) -> Iterator[tuple[Booking, Booking]]:
    """Pairs of a booking that is kept and its duplicate in a later file."""
    known: list[Booking] = []
    for of_file in grouped(bookings, lambda booking: booking.file):
        not_yet_matched = list(known)
        for is_same in tests:
            unmatched = []
            for booking in of_file:
                index = next(
                    (index for index, earlier in enumerate(not_yet_matched) if is_same(earlier, booking)), None
                )
                if index is None:
                    unmatched.append(booking)
                else:
                    yield not_yet_matched.pop(index), booking
            of_file = unmatched
        known += of_file


def _without_duplicates(
    bookings: list[Booking], duplicates: list[tuple[Booking, Booking]], problems: list[Problem]
) -> list[Booking]:
    for kept, repeat in duplicates:
        problems += _merge(kept, repeat)
    for file, rows in Counter(repeat.file for _, repeat in duplicates).items():
        first = min(repeat.row for _, repeat in duplicates if repeat.file == file)
        message = f"{counted(rows, 'row')}, from this one on, also in an earlier file or row. Each counts once."
        problems.append(codes.RECEIPT_REPEATED(message, file=file, row=first))
    repeated = {id(repeat) for _, repeat in duplicates}
    return [booking for booking in bookings if id(booking) not in repeated]


def _merge(kept: Booking, repeat: Booking) -> Iterator[Problem]:
    """Merges `repeat` into `kept`. Where the two differ, the supplier gets the benefit."""
    there = place(kept.file, kept.sheet, kept.row)
    here = place(repeat.file, repeat.sheet, repeat.row)
    kept.also_in += (repeat.file,)

    def differs(name: str, what: str, outcome: str) -> Problem:
        message = f"The {what} is {getattr(repeat, name)} in {here}, and {getattr(kept, name)} in {there}. {outcome}"
        return codes.RECEIPT_DIFFERS(
            message, file=repeat.file, sheet=repeat.sheet, row=repeat.row, supplier=kept.supplier, lot=kept.lot
        )

    if kept.movement != repeat.movement:
        cancelled = there if kept.movement == Movement.CANCELLED else here
        message = f"{there} and {here} are one booking, which is cancelled in {cancelled}. It is left out."
        yield codes.RECEIPT_DIFFERS(
            message, file=repeat.file, sheet=repeat.sheet, row=repeat.row, supplier=kept.supplier
        )
        kept.movement = Movement.CANCELLED
        return
    if kept.movement == Movement.CANCELLED:
        return
    if kept.promised and repeat.promised and kept.promised != repeat.promised:
        yield differs("promised", "promised day", "The later one counts.")
        kept.promised = max(kept.promised, repeat.promised)
    if kept.received and repeat.received and kept.received != repeat.received:
        yield differs("received", "day of receipt", "The earlier one counts.")
        kept.received = min(kept.received, repeat.received)
    if kept.unit_price is not None and repeat.unit_price is not None:
        if not numbers_agree(kept.currency, repeat.currency):
            yield differs("currency", "currency", "Neither price is used. Correct one of them.")
            kept.unit_price = repeat.unit_price = None
        elif kept.unit_price != repeat.unit_price:
            yield differs("unit_price", "price of a piece", "The lower one counts.")
            kept.unit_price = min(kept.unit_price, repeat.unit_price)
    if kept.movement == Movement.OPEN:
        kept.quantity = min((order.quantity for order in (kept, repeat) if order.quantity is not None), default=None)
    else:
        _check_contradictions(kept, repeat, here)
    if kept.unit_price is None and repeat.unit_price is not None:
        kept.currency = repeat.currency
        kept.price_doubt = None
    for name in ("promised", "received", "unit_price", "currency", "revision", "po", "po_line", "document", "line"):
        if getattr(kept, name) is None:
            setattr(kept, name, getattr(repeat, name))


def _check_contradictions(kept: Booking, repeat: Booking, here: str) -> None:
    """If the exports disagree about what was delivered, the lot is held until one of them is corrected."""
    if repeat.quantity_doubt and not kept.quantity_doubt:
        return  # the export that is clear decides
    if kept.quantity_doubt and not repeat.quantity_doubt:
        kept.quantity = repeat.quantity
        kept.quantity_doubt = None
    for name in ("quantity", "lot", "revision"):
        own = getattr(kept, name)
        other = getattr(repeat, name)
        if own is not None and other is not None and own != other:
            kept.quantity = None
            kept.quantity_column = name
            kept.quantity_doubt = (
                f"The {name} of this delivery is {own} here, and {other} in {here}. Delete the row that is out of date."
            )
            return
