"""The two workbooks that a supplier fills in: the 8D response and the dispute form."""

from __future__ import annotations

from typing import Any

import polars as pl

from portal.ledger.complaint import Complaint
from portal.ledger.wording import money
from portal.model.forms import DISPUTE_REASON, NUMBER_LABEL, STEPS
from portal.model.text.numbers import listed
from portal.render.kit.workbook import DAY, MONEY, Book

_EXCEL_YEAR_2000 = 36526


def response_form(complaint: Complaint) -> bytes:
    request = complaint.request
    book = Book(f"{complaint.number} 8D response")
    facts = {
        NUMBER_LABEL: complaint.number,
        "Supplier": request.supplier_name,
        "Lot": listed(complaint.lots, 20) or "none named",
        "Subject": request.subject,
        "Cost claimed": money(complaint.cost_claimed, complaint.currency) or "none so far",
        "D3 is due": complaint.containment_due,
        "D4 and D5 are due": complaint.response_due,
    }
    sheet = book.facts("8D", "8D response", facts.items())
    how = "Fill in the yellow cells and send this file back"
    if request.contact:
        how += f" to {request.contact}"
    how += ". Send it as often as you have more to say."
    book.write(sheet, 1, 0, " ".join(filter(None, (how, request.notice))), "note")
    sheet.set_column(0, 0, 22)
    sheet.set_column(1, 1, 80)
    sheet.set_column(2, 2, 42)
    sheet.fit_to_pages(1, 1)
    answer = _answer_style(book)
    hint = book.native.add_format({"font_color": "#566170", "text_wrap": True, "valign": "top", "indent": 1})
    for row, step in enumerate(STEPS, start=len(facts) + 3):
        book.write(sheet, row, 0, step.label, "label")
        sheet.write_string(row, 2, step.hint, hint)
        number_format = {"date": DAY, "number": MONEY}.get(step.kind)
        if number_format:
            sheet.write_blank(row, 1, None, _answer_style(book, number_format))
            sheet.set_row(row, 18)
            minimum = _EXCEL_YEAR_2000 if step.kind == "date" else 0
            rule = {"validate": "decimal", "criteria": ">=", "value": minimum, "error_message": step.hint}
            sheet.data_validation(row, 1, row, 1, rule)
        else:
            sheet.write_blank(row, 1, None, answer)
            sheet.set_row(row, 48)
    return book.save()


def dispute_form(items: pl.DataFrame) -> bytes:
    """`items` are DISPUTE_ROWS."""
    book = Book("Dispute form")
    shown = items.rename(str.capitalize).rename({"What": "What counts against you"})
    sheet = book.table("Disputes", shown.with_columns(pl.lit(None, pl.String).alias(DISPUTE_REASON))).sheet
    last = items.width
    answer = _answer_style(book)
    sheet.set_column(last - 1, last, 60, book.style("wrap"))
    for row in range(1, items.height + 6):
        sheet.write_blank(row, last, None, answer)
    how = (
        ("To dispute an item", "Write your reason in its yellow cell on the first sheet. Leave the others empty."),
        ("To dispute anything else", "Add a row with the lot and your reason. For a delivery, give its day too."),
        (
            "Then",
            "Send this file back, with your evidence. Each dispute is marked on your scorecard until it is answered.",
        ),
        (
            "The answer",
            "The item is struck, so that it no longer counts, or it is upheld. Your next pack says which, and why.",
        ),
    )
    book.facts("How to", "Disputing what counts against you", how)
    return book.save()


def _answer_style(book: Book, number_format: str = "@") -> Any:
    # As text, Excel keeps an answer that starts with "-" or "=" as it was typed.
    look = {"bg_color": "#fffbe6", "border": 1, "border_color": "#aab3bf", "num_format": number_format}
    return book.native.add_format(look | {"text_wrap": True, "valign": "top", "align": "left"})
