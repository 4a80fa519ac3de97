"""Keeps the buyer's machines and files, and other suppliers, out of the text that one supplier is given.

This is the second defence. The first is that rows of other suppliers are never handed over.
"""

from __future__ import annotations

import hmac
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.model.config.settings import Profile
from portal.model.file_kinds import ConfigKind, FileKind
from portal.model.tables import GENEALOGY
from portal.model.text.names import NameFinder, candidates, short_forms, visible


class Kind(StrEnum):
    """What a name stands for. A pseudonym starts with its kind."""

    OWN = "own"
    SUPPLIER = "supplier"
    GOODS = "withheld"
    """Another supplier's lot, serial, order or batch."""
    WORKSPACE = "workspace"
    FILE = "file"
    ASSEMBLY = "assembly"
    HOST = "host"
    RACK = "rack"
    GPU = "gpu"
    CHASSIS = "chassis"
    SERVER = "server"
    RUN = "run"


class Name(NamedTuple):
    kind: Kind
    spelling: str


# The columns that hold a name of the buyer's.
PSEUDONYMS = {
    "host": Kind.HOST,
    "rack": Kind.RACK,
    "gpu": Kind.GPU,
    "gpu_uuid": Kind.GPU,
    "gpu_serial": Kind.GPU,
    "chassis": Kind.CHASSIS,
    "server_serial": Kind.SERVER,
    "run": Kind.RUN,
    "measured_in": Kind.RUN,
}
_PLACEHOLDERS = {
    Kind.SUPPLIER: "[another supplier]",
    Kind.WORKSPACE: "[workspace]",
    Kind.FILE: "a file of the buyer's",
    Kind.ASSEMBLY: "[withheld]",
}
_GOODS = ("lot", "plate_lot", "serial", "plate_serial", "po", *GENEALOGY)
_NOT_IN_OWN_FILES = (Kind.SUPPLIER, Kind.GOODS, Kind.HOST, Kind.WORKSPACE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# A run with such a name reveals nothing, and the word occurs in many sentences.
_ORDINARY_WORDS = {"run", "runs", "test", "burnin", "burn-in", "first", "second", "new", "old", "before", "after"}


@dataclass(frozen=True)
class Redactor:
    assessment: Assessment
    supplier: str
    secret: bytes

    def pseudonym(self, kind: str, name: str) -> str:
        """The same in every document for this supplier, and different for each supplier."""
        if kind == Kind.RUN and _DAY.fullmatch(name):
            return name
        message = "\0".join((self.supplier, kind, name)).encode()
        return f"{kind}-{hmac.new(self.secret, message, 'sha256').hexdigest()[:8]}"

    def text(self, text: str) -> str:
        """Free text with each name that this supplier may not see replaced."""
        shown = visible(text)
        pieces = []
        done = 0
        for mention in self._finder.mentions(shown):
            kind, spelling = mention.meaning
            if kind is not Kind.OWN:
                pieces += [shown[done : mention.start], _PLACEHOLDERS.get(kind) or self.pseudonym(kind, spelling)]
                done = mention.end
        if not pieces:
            return text
        return "".join(pieces) + shown[done:]

    def optional(self, text: str | None) -> str | None:
        return text and self.text(text)

    def foreign_names(self, texts: pl.Series) -> dict[str, str]:
        """For each text that names a host, another supplier or its goods: one such name."""
        wanted = [name.spelling for name in self._hidden_names if name.kind in _NOT_IN_OWN_FILES]
        found = {}
        for text in candidates(texts.unique(), wanted):
            if names := [name.spelling for name in self._finder.meanings_in(text) if name.kind in _NOT_IN_OWN_FILES]:
                found[text] = min(names)
        return found

    @cached_property
    def unconfirmed_lots(self) -> dict[str, str]:
        """This supplier's lots that have no receipt, and may be those of the named other supplier."""
        lots = self.assessment.workspace.unconfirmed_lots.filter(supplier=self.supplier)
        return dict(lots.select("lot", "other").iter_rows())

    def own(self, frame: pl.DataFrame) -> pl.DataFrame:
        """This supplier's rows."""
        return frame.filter(self._is_own(frame))

    def _is_own(self, frame: pl.DataFrame) -> pl.Expr:
        is_own = col("supplier").eq_missing(self.supplier)
        for name in {"lot", "plate_lot"} & set(frame.columns):
            is_own &= col(name).is_in(list(self.unconfirmed_lots)).ne_missing(True)
        return is_own

    @cached_property
    def _finder(self) -> NameFinder[Name]:
        # The supplier's own names come last and so take priority: suppliers may use the same lot numbers and serials.
        names = [*self._hidden_names, *(Name(Kind.OWN, spelling) for spelling in self._own_names())]
        return NameFinder((name.spelling, name) for name in names)

    @cached_property
    def _hidden_names(self) -> list[Name]:
        return [*self._buyers_names(), *self._other_suppliers_names()]

    def _buyers_names(self) -> Iterator[Name]:
        workspace = self.assessment.workspace
        if workspace.root and len(workspace.root.resolve().parts) > 2:
            yield Name(Kind.WORKSPACE, str(workspace.root.resolve()))
        is_own_records = (col("kind") == FileKind.RECORDS) & (col("supplier") == self.supplier)
        is_shown = (col("kind") == ConfigKind.SPEC) | is_own_records
        yield from _names(Kind.FILE, workspace.files.filter(~is_shown), ["file"])
        for run in workspace.runs:
            yield from (Name(Kind.FILE, workspace.name_of(path)) for path in run.files)
            if run.name.lower() not in _ORDINARY_WORDS:
                yield Name(Kind.RUN, run.name)
        yield from _names(Kind.ASSEMBLY, workspace.inventory, ["integrator", "tim_lot", "gpu_lot"])
        for frame in (workspace.field_failures, workspace.inventory, self.assessment.gpus):
            for column, kind in PSEUDONYMS.items():
                if kind is not Kind.RUN:
                    yield from _names(kind, frame, [column])

    def _other_suppliers_names(self) -> Iterator[Name]:
        workspace = self.assessment.workspace
        misfiled = workspace.misfiled
        yield from _names(Kind.GOODS, misfiled, ("lot", "serial"))
        suppliers = {*workspace.profiles, *misfiled["owner"], *workspace.files["supplier"].drop_nulls()}
        for frame in self._frames_of_goods():
            yield from _names(Kind.GOODS, frame.filter(~self._is_own(frame)), _GOODS)
            suppliers.update(frame["supplier"].drop_nulls().unique())
        for supplier in sorted(suppliers - {self.supplier}):
            profile = workspace.profiles.get(supplier, Profile())
            yield from (Name(Kind.SUPPLIER, spelling) for spelling in _spellings(supplier, profile))

    def _own_names(self) -> Iterator[str]:
        workspace = self.assessment.workspace
        for frame in self._frames_of_goods():
            yield from _distinct(self.own(frame), (*_GOODS, "part"))
        profile = workspace.profiles.get(self.supplier, Profile())
        yield from _spellings(self.supplier, profile)
        yield from (header for _, header in profile.column_pairs)
        if workspace.settings.buyer:
            yield workspace.settings.buyer
        for spec in workspace.specs.values():
            yield from (word for name in spec.units() for word in (name, spec.label(name)))

    def _frames_of_goods(self) -> tuple[pl.DataFrame, ...]:
        workspace = self.assessment.workspace
        inputs = (workspace.records, workspace.receipts, workspace.inventory, workspace.field_failures)
        return (*inputs, workspace.defects, workspace.early_lots, self.assessment.lots)


def _spellings(supplier: str, profile: Profile) -> list[str]:
    addresses = re.findall(r"[^\s<>,;]+@[^\s<>,;]+", profile.email or "")
    return [*short_forms(supplier), *short_forms(profile.name or ""), *addresses, *profile.ids]


def _names(kind: Kind, frame: pl.DataFrame, columns: Collection[str]) -> list[Name]:
    return [Name(kind, spelling) for spelling in _distinct(frame, columns)]


def _distinct(frame: pl.DataFrame, columns: Collection[str]) -> list[str]:
    return [name for column in columns if column in frame for name in frame[column].drop_nulls().unique().sort()]
