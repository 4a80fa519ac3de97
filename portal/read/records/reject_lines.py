"""Finds the lines around a table that count or list rejected plates."""

from __future__ import annotations

import re
from collections.abc import Iterator

from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.model.text.fault_words import is_name_of_reject_list
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary
from portal.read.layout.page import Page

_PIECES = r"(?:qty|quantity|count|units?|parts?|plates?|pcs|pieces)\.?"
_FAILURE_COUNT = re.compile(
    rf"(?i)(?:^|[\t,;，；|]|\d )\s*(?:(?:total|no\. of|number of|{_PIECES}) )?"
    rf"(?:fail(?:ed|s|ures)?|reject(?:ed|s)|(?-i:NG)|nok|n\.?i\.?o\.?|non-?conforming|不良|不合格)"
    rf"(?: {_PIECES}|品?[数數]量?)?"
    rf"[:：\t ]+(?:0\t)*([1-9]\d{{0,3}})(?: ?{_PIECES})?(?=$|[\t,;，；|](?!\d*\.)| +(?:\(\d|of \d|/ ?\d|\w+[:：]))"
)
# A sampling plan's "Ac 0, Re 1", and a key to result codes such as "Pass: 0, Fail: 1".
_NOT_A_COUNT = re.compile(r"(?i)\b(?:aql|ac|criteri\w+|codes?|legend|key)\b|\b(?:pass|ok|accept(?:ed)?)\W+[01]\b|允收")
_SERIALS = re.compile(r"[\w/-]*\d[\w/-]*(?:[,;、]\s*[\w/-]*\d[\w/-]*)*")
_READING = re.compile(r"[<>]?[\d.,]+(?:[eE][+-]?\d+)?")
_MAX_LISTED_ROWS = 200


def reject_lines(page: Page, vocabulary: Vocabulary) -> Iterator[FilePart]:
    sheet = page.sheet.name
    for line, text in page.remarks:
        count = _FAILURE_COUNT.search(text)
        if count and not _NOT_A_COUNT.search(text):
            what = "A count of failures, which is compared with the records."
            yield FilePart(Harmless.SUMMARY, what, text=text, sheet=sheet, row=line, failures=int(count[1]))
        elif is_name_of_reject_list(text.rstrip(":： ")) and (serials := "\n".join(_listed(page, line, vocabulary))):
            what = f"Plates are listed under “{text}”."
            yield FilePart(Harmless.REMARK, what, text=text, sheet=sheet, row=line, watch_serials=serials)


def _listed(page: Page, title_line: int, vocabulary: Vocabulary) -> Iterator[str]:
    """The serials in the rows under a title. A row with readings is not taken, because those are judged."""
    cells = page.sheet.cells.filter(
        col("line").is_between(title_line + 1, title_line + _MAX_LISTED_ROWS), ~col("across")
    )
    for index, texts in enumerate(cells.group_by("line", maintain_order=True).agg("text")["text"].to_list()):
        if index == 0 and any(vocabulary(text).field == Field.SERIAL for text in texts):
            continue
        if not _SERIALS.fullmatch(texts[0]) or any(map(_READING.fullmatch, texts[1:])):
            return
        yield from filter(_SERIALS.fullmatch, texts)
