"""Matches the ERP's names of suppliers, parts and lots with the portal's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from portal.model.config.settings import Profile
from portal.model.rows import LotKey
from portal.model.text.name_keys import header_key, loose_key
from portal.model.text.sorting import revision_key
from portal.read.receipts.rows import Booking
from portal.workspace.contents import Specs
from portal.workspace.supplier_ids import Suppliers

# A code with its name: "[CP-700] Cold plate", "CP-700: Cold plate", "100482 Acme", "Acme, Jane Doe".
_CODE_AND_NAME = re.compile(r"\[(.+?)\]\s*(.*)|(\S+?)(?::|\s+-)\s+(.+)|(\d+)\s+(\D.*)|(.+?),\s+(.+)")


def _spellings(*names: str | None) -> Iterator[str]:
    for name in filter(None, names):
        yield name
        if match := _CODE_AND_NAME.fullmatch(name):
            yield from filter(None, match.groups())


def translate_names(
    bookings: list[Booking],
    specs: Specs,
    profiles: Mapping[str, Profile],
    suppliers: Suppliers,
    recorded: Collection[LotKey],
) -> None:
    """Replaces the ERP's names with the portal's own supplier ids, parts, revisions and lots."""
    parts = {header_key(part): part for part, _ in specs}
    revisions = {(part, revision_key(revision)): revision for part, revision in specs}

    @cache
    def supplier_of(name: str | None, other: str | None) -> str | None:
        known = next(filter(None, map(suppliers.known, _spellings(name, other))), None)
        written = name or other
        return known or (written and suppliers.id_of(written))

    @cache
    def part_of(supplier: str | None, name: str | None, other: str | None) -> str | None:
        numbers = {loose_key(number): part for number, part in profiles.get(supplier or "", Profile()).parts.items()}
        for spelling in _spellings(name, other):
            if spelling in parts.values():
                return spelling
            if loose_key(spelling) in numbers:
                part = numbers[loose_key(spelling)]
                return parts.get(header_key(part), part)
            if header_key(spelling) in parts:
                return parts[header_key(spelling)]
        return name

    supplier_lot_of_batch = {}
    for booking in bookings:
        booking.supplier = supplier_of(booking.supplier, booking.other_supplier)
        booking.part = part_of(booking.supplier, booking.part, booking.other_part)
        if booking.part and booking.revision and (booking.part, booking.revision) not in specs:
            booking.revision = revisions.get((booking.part, revision_key(booking.revision)), booking.revision)
        booking.lot = booking.lot or booking.other_lot
        has_records = booking.other_lot and (booking.supplier, booking.other_lot) in recorded
        if has_records and (booking.supplier, booking.lot) not in recorded:
            supplier_lot_of_batch[booking.supplier, booking.part, booking.lot] = booking.other_lot
    for booking in bookings:
        # A reversal may state only the buyer's own batch number.
        if (booking.supplier, booking.part, booking.lot) in supplier_lot_of_batch:
            booking.lot = booking.other_lot or supplier_lot_of_batch[booking.supplier, booking.part, booking.lot]
