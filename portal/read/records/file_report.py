"""What `portal read` reports about the parts of one file that gave no reading."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from polars import col

from portal.model.evidence import NO_HEADER, Doubt, FilePart, Harmless
from portal.model.problems import place
from portal.model.text.name_keys import header_key
from portal.read.layout.names import SpecHeaders
from portal.read.records.file import RecordFile
from portal.read.records.lot_index import LotIndex, with_lots


@dataclass(frozen=True)
class Entry:
    part: FilePart
    lots: list[str]
    """The lots of this file that it holds."""

    @property
    def is_harmless(self) -> bool:
        return isinstance(self.part.rule, Harmless)

    @property
    def place(self) -> str:
        return place(None, self.part.sheet, self.part.row, self.part.column)

    def document(self) -> dict[str, Any]:
        fields = {name: getattr(self.part, name) for name in ("rule", "what", "file", "sheet", "row", "column")}
        if self.is_harmless:
            return {"status": "harmless", **fields, "lots": [], "fix": None}
        return {"status": "not-understood", **fields, "lots": self.lots, "fix": self.part.fix}


def reported_parts(found: RecordFile, known: SpecHeaders) -> list[Entry]:
    """Only this file's lots and serials are looked for. In a workspace, those of other files count too."""
    shipped = found.records.filter(col("shipped").fill_null(True))
    index = LotIndex(found.records["lot"].unique().to_list(), shipped, found.records)
    parts = [*found.parts, *_other_columns(found, known), *_refusals(found)]
    entries = [Entry(part, sorted(filter(None, lots))) for part, lots in with_lots(parts, index)]
    return sorted(entries, key=lambda entry: (entry.part.sheet or "", entry.part.row or 0))


def _other_columns(found: RecordFile, known: SpecHeaders) -> Iterator[FilePart]:
    columns = found.readings.select("file", "sheet", "characteristic").unique(maintain_order=True)
    for file, sheet, header in columns.iter_rows():
        if header.startswith(NO_HEADER) or (known and header_key(header) not in known):
            what = "The spec has no such name. It holds a lot only if it looks like a failing reading of the spec."
            yield FilePart(Harmless.OTHER_COLUMN, what, sheet=sheet, column=header, file=file)


def _refusals(found: RecordFile) -> Iterator[FilePart]:
    """The errors of single members of an archive, or of single rows."""
    for error in (problem for problem in found.problems if problem.is_error):
        yield FilePart(
            Doubt.FILE_REFUSED,
            "This could not be read.",
            fix=error.message,
            sheet=error.sheet,
            row=error.row,
            column=error.column,
            file=error.file,
        )
