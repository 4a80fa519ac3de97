"""Decides what each header of an export means, given the other headers."""

from __future__ import annotations

import re
from dataclasses import replace

from portal.read.layout.headings import Heading, Vocabulary
from portal.read.layout.names import key_of
from portal.read.layout.table import Table
from portal.read.receipts.columns import (
    _AMOUNTS,
    COLUMNS,
    CURRENCY,
    PRICES,
    QUANTITIES,
)
from portal.read.receipts.fields import ReceiptField

# What follows a price's name without brackets: "Price USD", "Price per 100".
_PRICE_TAIL = re.compile(rf"\s+(?:in )?((?:{CURRENCY}).*|(?i:per|pro|je) .+)$|\s*(/ ?\d.*)$")
# How ERPNext and Odoo mark a column of a document's lines: "Rate (Items)", "Operations/Product".
_LINE_COLUMN_MARKER = re.compile(
    r"(?i)\s*[(（](?:items|artikel|purchase (?:receipt|order) item)[)）]$"
    r"|^(?:(?:detailed )?operations|stock moves?|order lines?|vorgänge|auftragszeilen|move\w*_ids\w*|order_line|items)"
    r"[^/.]*[/.]"
)
_BRACKETS = re.compile(r"\s*[(\[（]([^()\[\]（）]*)[)\]）]\s*$")
_IN_LOCAL_CURRENCY = re.compile(r"(?i)company currency|local currency|währung")
_MONEY = {column.name for column in (*PRICES, *_AMOUNTS)}
# If two columns for one of these differ, the file is refused. For any other field, the first column is read.
_ESSENTIAL = {
    ReceiptField.SUPPLIER,
    ReceiptField.LOT,
    ReceiptField.PART,
    ReceiptField.REVISION,
    ReceiptField.RECEIVED,
    ReceiptField.PROMISED,
    *(c.name for c in (*QUANTITIES, *PRICES)),
}
_IN_ODOO_PATHS = (
    ReceiptField.SUPPLIER,
    ReceiptField.PART,
    ReceiptField.LOT,
    ReceiptField.PO,
    ReceiptField.PROMISED,
    ReceiptField.UNIT_PRICE,
    ReceiptField.CURRENCY,
)
_OTHER_QUANTITIES = (
    ReceiptField.RECEIVED_QUANTITY,
    ReceiptField.REJECTED_QUANTITY,
    ReceiptField.ACCEPTED_QUANTITY,
    ReceiptField.OPEN_QUANTITY,
)


def is_line_column(heading: Heading) -> bool:
    """Whether the column belongs to a document's lines, and not to the document as a whole."""
    return bool(_LINE_COLUMN_MARKER.search(heading.written))


def qualifier(heading: Heading) -> str | None:
    """What a header adds to its name, such as the "boxes" of "Quantity (boxes)"."""
    header = _LINE_COLUMN_MARKER.sub("", heading.written).strip()
    if header.endswith("%"):
        return "%"
    # the whole header is a known name, such as "Quantity (received)"
    if key_of(header) == key_of(heading.name):
        return None
    if match := _BRACKETS.search(header):
        return match[1].strip()
    if heading.field in _MONEY and (match := _PRICE_TAIL.search(header)):
        return match[1] or match[2]
    return heading.unit


def resolve_headings(table: Table, vocabulary: Vocabulary) -> None:
    """Decides what each header means, given the other headers. A column that portal.toml names is not changed."""
    for column, heading in list(table.headings.items()):
        if heading.rank >= 0:
            table.headings[column] = _resolve_alone(heading, vocabulary)
    _resolve_item(table)
    _resolve_document(table)
    _resolve_quantities(table)
    _resolve_days(table)
    _resolve_odoo_price(table)
    first_columns = {table.column_of(column.name) for column in COLUMNS}
    for column, heading in list(table.headings.items()):
        if heading.field and heading.field not in _ESSENTIAL and column not in first_columns:
            table.headings[column] = replace(heading, rank=heading.rank + 1)


def _resolve_alone(heading: Heading, vocabulary: Vocabulary) -> Heading:
    header = _LINE_COLUMN_MARKER.sub("", heading.written).strip()
    if header != heading.written:
        heading = replace(vocabulary(header), written=heading.written)
    if heading.field is None and (price := vocabulary(_PRICE_TAIL.sub("", header))).field in _MONEY:
        heading = replace(price, written=heading.written, rank=price.rank + 500)
    if heading.field is None and "/" in header:
        # Odoo names a linked record's column by its path: "Purchase Order/Vendor", "Product/Display Name".
        first, _, last = header.rpartition("/")
        name = first if key_of(last) in ("name", "displayname") else last
        if vocabulary(name).field in _IN_ODOO_PATHS:
            heading = replace(vocabulary(name), written=heading.written, rank=vocabulary(name).rank + 500)
    if _IN_LOCAL_CURRENCY.search(qualifier(heading) or ""):
        heading = replace(heading, field=ReceiptField.UNUSED)
    return heading


def _set_field(table: Table, column: int | None, field: ReceiptField) -> None:
    if column is not None:
        table.headings[column] = replace(table.headings[column], field=field)


def _columns_called(table: Table, *keys: str) -> list[int]:
    """The columns with one of these headers, unless portal.toml names them."""
    return [
        column
        for column, heading in table.headings.items()
        if heading.rank >= 0 and key_of(_LINE_COLUMN_MARKER.sub("", heading.written)) in keys
    ]


def _resolve_item(table: Table) -> None:
    """If there is also a column Material, SAP's Item is the order's line and not the part."""
    items = [
        column for column in _columns_called(table, "item", "itemno", "itemnumber") if table.headings[column].field
    ]
    if len(table.ranked(ReceiptField.PART)) > len(items):
        for column in items:
            if table.texts(column).str.contains(r"^\d{1,5}$").all():
                _set_field(table, column, ReceiptField.PO_LINE)


def _resolve_document(table: Table) -> None:
    """ERPNext calls a document's number ID, and Odoo calls it Reference. Such a column is checked by its values."""
    if table.has(ReceiptField.RECEIPT):
        return
    for column in _columns_called(table, "id", "name", "parent", "reference", "referenz", "transfer", "pickingid"):
        numbers = table.texts(column).drop_nulls()
        if len(numbers) and numbers.str.contains(r"^(?:MAT-PRE?-|PREC-|PR-|[\w-]+/[A-Z]+/\d)").any():
            _set_field(table, column, ReceiptField.RECEIPT)
            return
    if not table.has(ReceiptField.PO) and not table.has(ReceiptField.RECEIVED):
        for column in _columns_called(table, "id", "name"):
            if table.texts(column).str.starts_with("PUR-ORD-").any():
                _set_field(table, column, ReceiptField.PO)


def _resolve_quantities(table: Table) -> None:
    """In a list of orders, Received is a count. If portal.toml names the quantity, other quantities are not used."""
    for column in _columns_called(table, "received", "erhalten"):
        texts = table.texts(column).drop_nulls()
        if len(texts) and texts.str.contains(r"^-?\d{1,4}(?:[.,]\d+)?$").all():
            _set_field(table, column, ReceiptField.RECEIVED_QUANTITY)
    named = table.column_of(ReceiptField.QUANTITY)
    if named is not None and table.headings[named].rank < 0:
        for field in _OTHER_QUANTITIES:
            for _, column in table.ranked(field):
                if table.headings[column].rank >= 0:
                    _set_field(table, column, ReceiptField.UNUSED)


def _resolve_days(table: Table) -> None:
    """Delivery Date is the promised day if there is a day of receipt, or the file lists orders. Else it is that day."""
    of_receipts = (ReceiptField.LOT, ReceiptField.MOVEMENT, ReceiptField.RECEIPT)
    lists_orders = not any(table.has(field) for field in of_receipts)
    delivery = table.column_of(ReceiptField.DELIVERY_DATE)
    if not table.has(ReceiptField.RECEIVED) and not lists_orders:
        if delivery is not None and (table.has(ReceiptField.PROMISED) or not table.has(ReceiptField.DATE)):
            _set_field(table, delivery, ReceiptField.RECEIVED)
            return
        _set_field(table, table.column_of(ReceiptField.DATE), ReceiptField.RECEIVED)
    if not table.has(ReceiptField.PROMISED) and (table.has(ReceiptField.RECEIVED) or _has_order_figures(table)):
        _set_field(table, delivery, ReceiptField.PROMISED)


def _has_order_figures(table: Table) -> bool:
    return table.has(ReceiptField.ORDERED_QUANTITY) or table.has(ReceiptField.OPEN_QUANTITY)


def _resolve_odoo_price(table: Table) -> None:
    """Odoo's field `price_unit` is the unit price. SAP's Price Unit is how many pieces the price is for."""
    column = table.column_of(ReceiptField.PRICE_UNIT)
    has_price = any(table.has(price.name) for price in PRICES)
    if column is not None and not has_price and table.headings[column].written.endswith("price_unit"):
        _set_field(table, column, ReceiptField.UNIT_PRICE)
