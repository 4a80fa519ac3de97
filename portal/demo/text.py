"""Rows to the bytes of a text file."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

Files = dict[str, bytes]  # by path in the workspace
Row = Sequence[object]


def csv_bytes(rows: Iterable[Row], separator: str = ",", encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(encoding)
