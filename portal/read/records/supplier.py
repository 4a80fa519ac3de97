"""Reads what a file says about its supplier: a supplier column or label, or a letterhead."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from portal.read.layout.fields import Field
from portal.read.layout.names import HeadersByField
from portal.read.layout.table import Table

SUPPLIER_HEADERS = (
    *("supplier", "supplier name", "supplier id", "supplier no", "supplier number", "supplier code"),
    *("vendor", "vendor name", "vendor id", "vendor no", "vendor number", "vendor code", "manufacturer", "made by"),
    *("Lieferant", "Lieferantenname", "Lieferantennummer", "Hersteller"),
    *("供应商", "供应商名称", "供应商编码", "供应商代码", "生产厂家", "制造商", "供應商", "供應商名稱", "廠商"),
    *("仕入先", "供給者", "サプライヤー", "メーカー", "製造元"),
)
SUPPLIER_FIELD: HeadersByField = {Field.STATED_SUPPLIER: SUPPLIER_HEADERS}
_MAX_CELLS = 40
_MAX_CHARACTERS = 1000


def headings_of(tables: Sequence[Table]) -> dict[str | None, str | None]:
    """By the name of each sheet: that name, and the text above the sheet's first table."""
    headings: dict[str | None, str | None] = {}
    for table in sorted(tables, key=lambda table: table.line):
        if table.sheet.name in headings:
            continue
        texts = [table.sheet.name or ""]
        if table.line > 1:
            top = table.sheet.cells.head(_MAX_CELLS)
            texts += top["text"].filter(top["line"] < table.line).to_list()
        headings[table.sheet.name] = "\n".join(texts).strip()[:_MAX_CHARACTERS] or None
    return headings


def with_section_titles(heading: str | None, remarks: Sequence[tuple[int, str]], lines: pl.Series) -> pl.Series:
    """For each line: the sheet's heading, and the last block of `remarks` above it, which may be another letterhead."""
    starts: list[int] = []
    titles = [heading]
    previous = None
    for line, text in remarks:
        if previous is None or line > previous + 1:
            starts.append(line)
            titles.append(heading)
        if len(titles[-1] or "") < 2 * _MAX_CHARACTERS:
            titles[-1] = f"{titles[-1] or ''}\n{text[:_MAX_CHARACTERS]}"
        previous = line
    return pl.Series(titles, dtype=pl.String).gather(np.searchsorted(starts, lines.to_numpy()))
