"""The kinds of input file."""

from __future__ import annotations

from enum import StrEnum


class FileKind(StrEnum):
    """What a data file is. The value is its folder."""

    RECORDS = "records"
    RECEIPTS = "receipts"
    INVENTORY = "inventory"
    BURNIN = "burnin"
    INCOMING = "incoming"
    FIELD = "field"
    LOOP = "loop"
    DEFECTS = "defects"

    @property
    def is_by_supplier(self) -> bool:
        return self in (FileKind.RECORDS, FileKind.INCOMING, FileKind.DEFECTS)


class ConfigKind(StrEnum):
    """What a TOML file that the buyer wrote is."""

    SETTINGS = "settings"
    SPEC = "spec"
    PROFILE = "profile"


SourceKind = FileKind | ConfigKind  # any input of a workspace: the `kind` of FILES
