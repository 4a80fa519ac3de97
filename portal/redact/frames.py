"""Cuts one frame down to a supplier: its own rows, the places as they are in the pack, and no names of others."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import polars as pl
from polars import col

from portal.model import tables
from portal.model.evidence import Doubt
from portal.model.findings import Owner
from portal.model.problems import place_prefix
from portal.redact.evidence import OwnEvidence
from portal.redact.redactor import PSEUDONYMS, Redactor

# Names that the supplier or the spec gave, and the place that `_placed` has set. They are not redacted.
_OWN_NAMES = {
    *("supplier", "lot", "lots", "plate_lot", "part", "parts", "revision", "characteristic", "slot", "unit"),
    *("stated_unit", "currency", "file"),
}
# Columns of the portal's own codes and numbers. Another table may use such a name for a sentence, so only a value that
# looks like a code is not redacted.
_CODES = {
    *("source", "kind", "status", "why", "result", "per", "severity", "scale", "scope", "verdict", "factory_verdict"),
    *("code", "cause", "owner", "id", "digest", "sha256", "grade", "state", "measure", "burnin_measure", "outcome"),
    *("stage", "basis", "mark", "number", "complaint", "decision", "material", "reason", "finding", "change", "who"),
    "shared_who",
}
_CODE = re.compile(r"[\w-]+", re.ASCII)
_BLANKED = ("integrator", "tim_lot", "gpu_lot", "loop", "torque", "heading", "stated_supplier")
_ELSEWHERE = "a file that the buyer keeps"
_QUOTE_UNREAD_TEXT = (Doubt.FILE_REFUSED, Doubt.PART_UNREAD, Doubt.BURNIN_REFUSED)
_NOT_THEIRS = {
    Owner.ASSEMBLY: "The buyer traces this heat to how the plates were mounted.",
    Owner.FACILITY: "The buyer traces this heat to its own facility.",
    Owner.GPU: "The buyer traces this heat to a batch of GPUs.",
    Owner.NONE: "These plates are alike from lot to lot, so the buyer attributes their resistance to the design.",
    Owner.UNDETERMINED: "The buyer cannot yet rule out its own assembly and facility as the cause of this heat.",
}


class Cutter:
    def __init__(self, redactor: Redactor, evidence: OwnEvidence) -> None:
        self.redactor = redactor
        self.moves = evidence.moves().unique(list(tables.CELL), keep="first")
        self._renamed = evidence.renamed
        self._quotations = self._quotations_from_other_files()
        self.text = cache(self._text)

    def frame(self, frame: pl.DataFrame, elsewhere: str = _ELSEWHERE) -> pl.DataFrame:
        """Raises for a frame with no `supplier`. `elsewhere` stands for a file that is not in the pack."""
        return self.own_rows(self.redactor.own(frame), elsewhere)

    def own_rows(self, rows: pl.DataFrame, elsewhere: str = _ELSEWHERE) -> pl.DataFrame:
        """For rows that the caller has picked as this supplier's."""
        if "file" in rows:
            rows = self._placed(rows, elsewhere)
        return rows.with_columns(self._column(column) for column in rows)

    def findings(self, findings: pl.DataFrame) -> pl.DataFrame:
        cut = (self._finding(row) for row in findings.iter_rows(named=True))
        return tables.from_rows(filter(None, cut), findings.schema)

    def _finding(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        """A finding that may name hosts or other suppliers' plates loses all text, and keeps only its owner."""
        lists = ("lots", "plates", "gpus")
        own = {key: [item for item in row[key] or () if self._is_own(item)] for key in lists}
        if not own["lots"]:
            return None
        is_shared = any(item["supplier"] != self.redactor.supplier for item in row["lots"])
        if row["owner"] == Owner.SUPPLIER and not is_shared:
            return dict(self._value("finding", {**row, **own}))
        if row["owner"] == Owner.SUPPLIER:
            summary = "The buyer traces this heat to the plates."
        else:
            summary = f"{_NOT_THEIRS[row['owner']]} It does not count against the supplier."
        kept = {name: row[name] for name in ("id", "run", "cause", "owner", "current")}
        emptied: dict[str, Any] = {name: [] for name in ("slots", "evidence", "ruled_out")}
        return dict(self._value("finding", dict.fromkeys(row) | kept | own | emptied | {"summary": summary}))

    def _is_own(self, item: Mapping[str, Any]) -> bool:
        lot = item.get("lot") or item.get("plate_lot")
        return item["supplier"] == self.redactor.supplier and lot not in self.redactor.unconfirmed_lots

    def _text(self, text: str) -> str:
        for quotation, placeholder in self._quotations:
            text = text.replace(quotation, placeholder)
        return self.redactor.text(text)

    def _quotations_from_other_files(self) -> list[tuple[str, str]]:
        """A reason for a hold may quote a part of a withheld file, and a part that was not read may be anybody's."""
        unclear = self.redactor.own(self.redactor.assessment.workspace.unclear)
        unclear = unclear.filter(col("file").is_not_null(), ~col("file").is_in(list(self._renamed)))
        found = {}
        for kind, what, fix, *cell in unclear.select("kind", "what", "fix", *tables.CELL).iter_rows():
            found[place_prefix(*cell)] = f"In {_ELSEWHERE}: "
            if kind in _QUOTE_UNREAD_TEXT:
                found[what] = "A part could not be read."
                found[fix] = "The buyer will say what is needed."
        return sorted(found.items(), key=lambda item: -len(item[0]))

    def _column(self, column: pl.Series) -> pl.Series:
        name = column.name
        if name in _BLANKED:
            return column.clear(len(column))
        if column.dtype == pl.String and name not in _OWN_NAMES:
            changes = {text: self._value(name, text) for text in column.drop_nulls().unique()}
            return column.replace({text: shown for text, shown in changes.items() if shown != text})
        if column.dtype.is_nested():
            return pl.Series(name, [self._value(name, value) for value in column.to_list()], column.dtype)
        return column

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(name, item) for item in value]
        if isinstance(value, dict):
            return {key: self._value(key, item) for key, item in value.items()}
        if not isinstance(value, str) or name in _OWN_NAMES:
            return value
        if name in _CODES and _CODE.fullmatch(value):
            return value
        if name in PSEUDONYMS:
            return self.redactor.pseudonym(PSEUDONYMS[name], value)
        if name == "text" and value.isdigit():  # a reading may look like another supplier's serial
            return value
        return self.text(value)

    def _placed(self, rows: pl.DataFrame, elsewhere: str) -> pl.DataFrame:
        """Changes each file, sheet, row and column to where that cell is in the pack."""
        keys = [name for name in tables.CELL if name in rows]
        moves = self.moves if "column" in keys else self.moves.filter(col("column").is_null())
        moves = moves.select(*keys, *(f"new_{name}" for name in keys)).unique(keys, keep="first")
        is_whole = col("file").is_in(list(self._renamed))
        file = pl.when(is_whole).then(col("file").replace(self._renamed)).otherwise("new_file")
        return (
            rows.join(moves, on=keys, how="left", nulls_equal=True, maintain_order="left")
            .with_columns(
                *(pl.when(is_whole).then(name).otherwise(f"new_{name}") for name in keys[1:]),
                file=pl.when(col("file").is_not_null()).then(file.fill_null(elsewhere)),
            )
            .select(rows.columns)
        )
