"""The names that SAP, Odoo, ERPNext and people give to the columns of a list of goods receipts."""

from __future__ import annotations

from portal.read.known_columns import Column, Kind, Purpose
from portal.read.layout.names import split_names
from portal.read.receipts.fields import ReceiptField


def _column(
    field: ReceiptField, kind: Kind, aliases: str, needed: bool = False, purpose: Purpose | None = None
) -> Column:
    return Column(field.value, kind, split_names(aliases), needed, purpose=purpose)


# If a file has two names of one column, the one that is earlier in its list is used.
_IDENTITY = (
    _column(
        ReceiptField.SUPPLIER,
        "id",
        "vendor, vendor number, vendor no, vendor id, supplier id, Lieferant, LIFNR, vendor account, "
        "Supplier/Supplying Plant, Vendor/supplying plant, Lieferant/Lieferwerk, name of supplier, name of vendor, "
        "Name des Lieferanten, Lieferantenname, Buy-from Vendor No, receive from, Erhalten von, partner, contact, "
        "Kontakt",
        needed=True,
    ),
    _column(
        ReceiptField.LOT,
        "id",
        "lot number, lot no, batch, vendor batch, supplier lot, Charge, CHARG, LICHA, Lot/Serial Number, Lot/Serial, "
        "Lots/Serial Numbers, Los-/Seriennummer, lot name, Lot/Serial Number Name",
    ),
    _column(
        ReceiptField.PART,
        "id",
        "part number, part no, pn, material, MATNR, item code, item number, item no, Artikel, Artikel-Code, "
        "Artikel-Nr, internal reference, Product/Internal Reference, Interne Referenz, default code, SKU, "
        "product code, product, Produkt, item",
        needed=True,
    ),
    _column(ReceiptField.REVISION, "id", "rev, revision level, RevLev, REVLV"),
    _column(
        ReceiptField.RECEIPT,
        "id",
        "material document, Mat. Doc, material doc, MBLNR, Materialbeleg, MatBeleg, Mat.Beleg, purchase receipt, GRN, "
        "GR number, GR no, GR document, goods receipt number, goods receipt no, Wareneingangsnummer, WE-Nr, "
        "Eingangsbeleg, voucher no, 物料凭证, 入库单号, 收货单号",
    ),
    _column(
        ReceiptField.RECEIPT_LINE,
        "id",
        "material doc. item, material document item, mat. doc. item, ZEILE, Materialbelegposition, Position MatBeleg, "
        "Pos. MatBeleg, Mat.Belegpos, GR item, GR line, receipt item",
    ),
    _column(
        ReceiptField.PO,
        "id",
        "purchase order, po number, po no, purchasing document, Purch.Doc, EBELN, Einkaufsbeleg, EinkBeleg, "
        "order reference, Bestellreferenz, Lieferantenauftrag, source document, Referenzbeleg, Quelldokument",
    ),
    _column(
        ReceiptField.PO_LINE, "id", "po item, purchase order item, order line, EBELP, Bestellposition, Position, Pos"
    ),
    _column(ReceiptField.REFERENCE, "id", "Referenz, transfer, picking"),
)
_DAYS = (
    _column(
        ReceiptField.RECEIVED,
        "date",
        "received on, received date, date received, receipt date, actual delivery date, actual receipt date, "
        "date of receipt, arrival date, posting date, BUDAT, Buch.dat, GRN date, effective date, date of transfer, "
        "date done, Effektives Datum, Tatsächliches Datum, Transferdatum, BUDAT_MKPF, 过账日期, "
        "進貨日期, 收貨日期, 入庫日期, 入庫日, 受入日",
        purpose=Purpose(
            r"deliv.* date|arriv|lieferdatum|^dat(?:e|um)$", "the day of receipt", "A delivery needs its day."
        ),
    ),
    _column(
        ReceiptField.PROMISED,
        "date",
        "promised date, promise date, promised delivery date, confirmed delivery date, confirmed date, commit date, "
        "committed date, bestätigter Liefertermin, due, due date, Stat.-Rel. Del. Date, statistical delivery date, "
        "SLFDT, EINDT, item delivery date, scheduled delivery date, planned delivery date, expected delivery date, "
        "deadline, Frist, scheduled date, schedule date, date planned, planned date, expected arrival, expected date, "
        "expected receipt date, required by, reqd by date, required date, need by date, Geplantes Datum, "
        "Erwartete Ankunft, Benötigt bis, Soll-Termin, 納期",
        purpose=Purpose(
            r"promis|commit|confirm.* d|\bdue\b|\bet[ad]\b|request.* d|target d|deliv.* date|termin|交期",
            "the promised day",
            "Without a promised day, no delivery is late or on time.",
        ),
    ),
)
# `resolve_headings` turns each of these into `received` or `promised`.
_AMBIGUOUS_DAYS = (
    _column(ReceiptField.DELIVERY_DATE, "date", "Deliv. Date, Del. Date, date of delivery, Lieferdatum, 交货日期"),
    _column(ReceiptField.DATE, "date", "Datum, 日期, transaction date"),
)
_MOVEMENTS = (
    _column(
        ReceiptField.MOVEMENT,
        "text",
        "movement type, MvT, Mvt Type, Mvmt Type, goods movement type, BWART, Bewegungsart, BwA, 移动类型, "
        "transaction type, entry type, operation type, type of operation, picking type, picking type id, picking code, "
        "voucher type, Vorgangsart, Postenart, movement type text, Bewegungsartentext",
    ),
    _column(
        ReceiptField.STATUS,
        "text",
        "state, receipt status, line status, document status, Belegstatus, 状态, 单据状态, 狀態, 状態",
    ),
    _column(ReceiptField.DOCSTATUS, "text", "Dokumentenstatus"),
    _column(
        ReceiptField.CANCELLED,
        "text",
        "canceled, is cancelled, is canceled, void, voided, deleted, deletion indicator, LOEKZ, reversed, is reversed, "
        "storniert, Storno, Löschkennzeichen",
    ),
    _column(
        ReceiptField.CLOSED, "text", "delivery completed, Deliv. Compl, ELIKZ, Endlieferung, Endlieferungskennzeichen"
    ),
    _column(ReceiptField.IS_RETURN, "text", "return, returns item, Retoure, Ist Rückgabe"),
    _column(
        ReceiptField.DEBIT_CREDIT, "text", "Debit/Credit ind, Debit/Credit Indicator, D/C, SHKZG, S/H, Soll/Haben-Kennz"
    ),
    _column(ReceiptField.SOURCE_LOCATION, "text", "from, location id, Von, Quelllagerort"),
    _column(ReceiptField.DESTINATION_LOCATION, "text", "to, location dest id, Nach, Ziellagerort"),
)
QUANTITIES = (
    _column(
        ReceiptField.RECEIVED_QUANTITY,
        "number",
        "quantity received, qty received, received qty, quantity done, qty done, done, Erledigt, Erhaltene Menge, "
        "Empfangene Menge, GR quantity, GR qty, WE-Menge, delivered quantity, delivered qty, quantity delivered, "
        "qty delivered, Gelieferte Menge, Liefermenge, "
        "收货数量, 到货数量, 实收数量, 實收數量, 進貨數量, 收貨數量, 入庫數量",
    ),
    _column(ReceiptField.QUANTITY, "number", "qty, Menge, Anzahl, 數量"),
    _column(
        ReceiptField.ACCEPTED_QUANTITY, "number", "accepted qty, qty accepted, Angenommene Menge, Akzeptierte Menge"
    ),
    _column(ReceiptField.REJECTED_QUANTITY, "number", "rejected qty, qty rejected, Abgelehnte Menge, Ausschussmenge"),
    _column(
        ReceiptField.ENTRY_QUANTITY, "number", "Qty in Un. of Entry, Qty in unit of entry, ERFMG, Menge in ErfassME"
    ),
    _column(ReceiptField.STOCK_QUANTITY, "number", "received stock qty, Received Qty in Stock UOM, Quantity in SKU"),
    _column(
        ReceiptField.ORDERED_QUANTITY,
        "number",
        "scheduled quantity, Einteilungsmenge, order quantity, ordered qty, order qty, qty ordered, quantity ordered, "
        "ordered, PO quantity, PO qty, demand, product uom qty, product qty, Bestellmenge, Bedarf, 订单数量, "
        "应收数量, 訂單數量, 発注数",
    ),
    _column(
        ReceiptField.OPEN_QUANTITY,
        "number",
        "open qty, Still to be delivered (qty), outstanding quantity, outstanding qty, remaining quantity, "
        "remaining qty, pending qty, noch zu liefern (Menge), Offene Menge",
    ),
)
_PACKS = (
    _column(ReceiptField.ACCEPTED_STOCK_QUANTITY, "number", "stock qty, Accepted Qty in Stock UOM, Qty in Stock UOM"),
    _column(ReceiptField.CONVERSION_FACTOR, "number", "UOM conversion factor, Umrechnungsfaktor"),
    _column(
        ReceiptField.PACK_SIZE,
        "number",
        "pack qty, qty per pack, pieces per pack, pcs per pack, units per pack, qty per box, pcs per box, "
        "pieces per box, qty per unit of measure, case pack, pack, VPE",
    ),
)
_UNITS = (
    _column(
        ReceiptField.UNIT,
        "text",
        "unit of measure, UoM, U/M, UM, unit of measure code, product uom, product uom id, Einheit, Maßeinheit, "
        "Mengeneinheit, ME, 单位, 單位, 単位",
    ),
    _column(
        ReceiptField.STOCK_UNIT,
        "text",
        "base unit of measure, base unit, BUn, MEINS, stock UOM, Basismengeneinheit, BME",
    ),
    _column(
        ReceiptField.ENTRY_UNIT, "text", "unit of entry, EUn, ERFME, ErfassungsMngEinh, Erfassungsmengeneinheit, EME"
    ),
    _column(ReceiptField.ORDER_UNIT, "text", "OUn, BSTME, Bestellmengeneinheit"),
    _column(
        ReceiptField.PRICE_UOM,
        "text",
        "order price unit, price UOM, price UM, OPUn, BPRME, BestPreisMngEinheit, Bestellpreis-ME, BPM",
    ),
    _column(
        ReceiptField.PRICE_UNIT,
        "text",
        "per, price per, price basis, price qty, price base qty, base quantity, PEINH, Preiseinheit, PE, pro, 价格单位",
    ),
)
PRICES = (
    _column(ReceiptField.NET_PRICE, "number", "net rate, net unit price, net order price, NETPR, Nettopreis, 净价"),
    _column(
        ReceiptField.UNIT_PRICE,
        "number",
        "price, unit cost, direct unit cost, price each, price per piece, price per unit, purchase price, "
        "Stückpreis, Einkaufspreis, EK-Preis, Preis pro Einheit, PO unit price, PO price, 單價, 単価",
        purpose=Purpose(r"^(?!.*(?:list|unit$|einheit$)).*(?:price|preis)", "the price", "Spend and claims need it."),
    ),
    _column(ReceiptField.RATE, "number", "item rate"),
    _column(
        ReceiptField.LIST_PRICE, "number", "price list rate, gross price, Listenpreis, Bruttopreis, Preislistenpreis"
    ),
)
_DISCOUNTS = (
    _column(ReceiptField.DISCOUNT_PERCENT, "number", "discount percentage, discount pct, Discount on Price List Rate"),
    _column(ReceiptField.DISCOUNT_PER_UNIT, "number", "unit discount"),
    _column(
        ReceiptField.DISCOUNT,
        "number",
        "disc, line discount, discount amount, line discount amount, Rabatt, Nachlass, 折扣",
    ),
)
_AMOUNTS = (
    _column(
        ReceiptField.AMOUNT,
        "number",
        "net amount, subtotal, price subtotal, line amount, line total, net value, net order value, NETWR, "
        "extended price, Nettowert, Nettobetrag, Bestellnettowert, Zwischensumme, Betrag, Gesamtpreis, 金额",
    ),
    _column(ReceiptField.TOTAL, "number", "price total, total price, total amount, Gesamt, Gesamtbetrag"),
)
_OTHERS = (
    _column(ReceiptField.CURRENCY, "text", "currency id, currency code, Crcy, WAERS, Währg"),
    Column(ReceiptField.KIND.value, "text"),
)

NUMBERS = (*QUANTITIES, *_PACKS, *PRICES, *_DISCOUNTS, *_AMOUNTS)
WORDS = (*_IDENTITY, *_DAYS, *_MOVEMENTS, *_UNITS, *_OTHERS)
COLUMNS = (*WORDS, *_AMBIGUOUS_DAYS, *NUMBERS)

_CODES = "USD EUR GBP CNY JPY TWD CHF HKD KRW SGD CAD AUD INR MXN SEK DKK NOK PLN CZK HUF THB MYR VND"
CURRENCY_CODES = tuple(_CODES.split())
CURRENCY = rf"(?:US|NT|HK)\$|[$€£¥￥元]|\b(?:RMB|{'|'.join(CURRENCY_CODES)})\b"
