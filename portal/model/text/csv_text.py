"""Frames as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import io

import polars as pl

_FORMULA = r"^\s*[=+\-@]"
_NUMBER = r"^[+-]?\d*[.,]?\d+([eE][+-]?\d+)?$"


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """UTF-8, with the byte-order mark that Excel needs. Text that would run as a formula gets an apostrophe."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    flat = frame.with_columns(pl.col(pl.List(pl.String)).list.join("; "))
    escaped = flat.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    content = io.BytesIO()
    escaped.write_csv(content, include_bom=True)
    return content.getvalue()
