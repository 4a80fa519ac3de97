"""The comments on a workbook's cells. One that reports a fault holds the lot of the plate in its row."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from portal.model.evidence import FilePart, Harmless
from portal.model.text.fault_words import reports_fault, says_not_measured
from portal.read.formats.grid import Sheet

_MAX_CHARACTERS = 1000
_MAX_CHARACTERS_SHOWN = 60


def with_comments(sheet: Sheet, comments: Iterable[tuple[int, str]]) -> Sheet:
    """Each comment comes with its row."""
    parts = []
    for row, written in comments:
        text = " ".join(written[:_MAX_CHARACTERS].split())
        part = FilePart(Harmless.REMARK, f"A cell has the comment “{text[:_MAX_CHARACTERS_SHOWN]}”.", row=row)
        if reports_fault(text) or (says_not_measured(text) and _has_zero(sheet, row)):
            part = replace(part, watch_serials="\t".join([text, *sheet.cells.filter(row=row)["text"]]))
        parts.append(part)
    return replace(sheet, parts=(*sheet.parts, *parts))


def _has_zero(sheet: Sheet, row: int) -> bool:
    return bool(sheet.cells.filter(row=row)["text"].str.contains(r"^0(?:[.,]0*)?$").any())
