"""The part of a pack that is a workspace: specs, the supplier's records, and its rows of the buyer's tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

import polars as pl
import tomli_w
from polars import col

from portal.ledger.codes import FILE_WITHHELD, LOT_WITHHELD
from portal.ledger.store import sha256
from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile
from portal.model.config.spec import Spec
from portal.model.file_kinds import FileKind
from portal.model.problems import Problem
from portal.model.statuses import RecordSource
from portal.model.text.name_keys import header_key
from portal.read.codes import FILE_SKIPPED
from portal.redact.redactor import Kind, Redactor
from portal.redact.rewritten import MOVES, Rewritten, plain_rows, record_rows
from portal.redact.whole_files import FileCheck
from portal.workspace.codes import FILE_REPEATED
from portal.workspace.contents import Specs
from portal.workspace.intake import SUPERSEDED
from portal.workspace.records.units import recorded_units

_RECEIPT_COLUMNS = (
    *("supplier", "lot", "part", "revision", "quantity", "received", "promised", "po", "receipt"),
    *("unit_price", "currency", "kind"),
)
_DEFECT_COLUMNS = ("lot", "serial", "defect", "location", "step", "count")


@dataclass
class OwnEvidence:
    folder: str
    """The supplier's id in the pack."""
    safe_name: Callable[[str], str]
    """Makes one part of a path fit for every file system."""
    specs: Specs = field(default_factory=dict)
    spec_files: dict[tuple[str, str], str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    workbooks: dict[str, Rewritten] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    """The files that go into the pack unchanged: from the path in the workspace to that in the pack."""
    problems: list[Problem] = field(default_factory=list)

    def moves(self) -> pl.DataFrame:
        return tables.stacked((table.moves(path) for path, table in self.workbooks.items()), MOVES)

    def free_path(self, parts: Iterable[str]) -> str:
        """A path that no other file has, ignoring upper and lower case."""
        *folders, name = map(self.safe_name, parts)
        taken = {path.casefold() for path in (*self.files, *self.workbooks)}
        while "/".join([*folders, name]).casefold() in taken:
            name = f"{sha256(name.encode())[:4]}-{name}"
        return "/".join([*folders, name])


def add_evidence(evidence: OwnEvidence, redactor: Redactor, read: Callable[[str, str], bytes]) -> None:
    """`read` gives the bytes of a file by its name and SHA-256."""
    gatherer = _Gatherer(evidence, redactor)
    gatherer.add_specs()
    gatherer.add_settings()
    gatherer.add_own_files(read)
    gatherer.add_buyers_rows()
    for lot, other in sorted(redactor.unconfirmed_lots.items()):
        message = (
            f"Lot {lot} is filed under {redactor.supplier} with no receipt, and may be that of {other}, so it is left "
            "out of the pack. Move its rows to the right folder, or add its receipt."
        )
        evidence.problems.append(LOT_WITHHELD(message, supplier=redactor.supplier, lot=lot))


class _Gatherer:
    def __init__(self, evidence: OwnEvidence, redactor: Redactor) -> None:
        self.evidence = evidence
        self.redactor = redactor
        self.workspace = redactor.assessment.workspace
        self.profile = self.workspace.profiles.get(redactor.supplier, Profile())
        self.records = redactor.own(self.workspace.records).sort("file", "record")
        self.readings = self.workspace.readings.join(
            self.records, on=["file", "record"], how="semi", maintain_order="left"
        )
        incoming = self.workspace.settings.files.get("incoming", Dialect())
        self.incoming = Dialect(decimal=".", timezone=incoming.timezone, retests=incoming.retests)

    def add_specs(self) -> None:
        headers = set(map(header_key, self.readings["characteristic"].unique()))
        judging = self.redactor.own(self.redactor.assessment.lots).select("part", "revision")
        for key in sorted(set(judging.iter_rows()) & set(self.workspace.specs)):
            spec = _spec_for(self.workspace.specs[key], headers, self.redactor)
            path = self.evidence.free_path(["specs", f"{key[0]}-{key[1]}.toml"])
            self.evidence.specs[key] = spec
            self.evidence.spec_files[key] = path
            self.evidence.files[path] = _toml(spec.model_dump(exclude_defaults=True))

    def add_settings(self) -> None:
        dialects = {"incoming": self.incoming, "receipts": Dialect(decimal=".", timezone="UTC")}
        settings: dict[str, Any] = {"timezone": self.workspace.settings.timezone}
        if self.workspace.settings.records_since:
            settings["records_since"] = self.workspace.settings.records_since
        settings["files"] = {name: dialect.model_dump(exclude_defaults=True) for name, dialect in dialects.items()}
        self.evidence.files["portal.toml"] = _toml(settings)
        # An `ignore` line may be there to skip another supplier's sheet.
        ignore = tuple(line for line in self.profile.ignore if self.redactor.text(line) == line)
        profile = self.profile.model_copy(update={"ignore": ignore})
        dialect = profile.model_dump(include=set(Dialect.model_fields), exclude_defaults=True)
        self.evidence.files[f"suppliers/{self.evidence.folder}.toml"] = _toml(dialect)

    def add_own_files(self, read: Callable[[str, str], bytes]) -> None:
        is_from_supplier = col("kind").is_in([FileKind.RECORDS, FileKind.DEFECTS])
        is_table = is_from_supplier & (col("sha256") != "") & col("file").is_in(self._tables())
        own = self.workspace.files.filter(is_table, supplier=self.redactor.supplier).sort("file")
        contents = {name: read(name, digest) for name, digest in own.select("file", "sha256").iter_rows()}
        reasons_to_withhold = FileCheck(self.redactor, self.profile).reasons_to_withhold(contents)
        for name, content in contents.items():
            folder, _, *parts = name.split("/")
            shown = [folder, self.evidence.folder, *map(self.redactor.text, parts)]
            if name not in reasons_to_withhold:
                path = self.evidence.free_path(shown)
                self.evidence.files[path] = content
                self.evidence.renamed[name] = path
                continue
            message = f"The file {reasons_to_withhold[name]}, so it is left out of the pack."
            table = self._own_rows_of(name, FileKind(folder))
            if table.rows.height:
                shown[-1] = f"{PurePosixPath(shown[-1]).stem}-own-rows.xlsx"
                path = self._add_workbook(shown, table)
                message += f" The supplier's own rows of it are there as {path}."
            self.evidence.problems.append(FILE_WITHHELD(message, file=name, supplier=self.redactor.supplier))

    def add_buyers_rows(self) -> None:
        receipts = self.redactor.own(self.workspace.receipts).select(*_RECEIPT_COLUMNS, *tables.ROW)
        receipts = receipts.with_columns(supplier=pl.lit(self.evidence.folder))
        self.evidence.workbooks["receipts/receipts.xlsx"] = plain_rows("Receipts", receipts)
        for number, own in enumerate(self.records.filter(source=RecordSource.BUYER).partition_by("file"), 1):
            folders = ["incoming", self.evidence.folder]
            if own["superseded"][0]:
                folders.append(SUPERSEDED)
            table = self._record_rows("Re-tests", own, self.incoming)
            self._add_workbook([*folders, f"re-tests-{number:02d}.xlsx"], table)
        self._add_mounted_scrap()

    def _tables(self) -> list[str]:
        """The files that gave rows or were refused. A letter or a note among them may be the buyer's own."""
        workspace = self.workspace
        frames = (workspace.records, workspace.defects, workspace.misfiled)
        harmless = (FILE_SKIPPED.name, FILE_REPEATED.name)
        faulty = {problem.file for problem in workspace.problems if problem.file and problem.code not in harmless}
        return [*faulty, *(file for frame in frames for file in frame["file"].unique())]

    def _own_rows_of(self, name: str, kind: FileKind) -> Rewritten:
        # The profile may say which sheet to read.
        wanted = self.profile.sheet or (kind.capitalize(),)
        sheet = wanted if isinstance(wanted, str) else wanted[0]
        if kind == FileKind.DEFECTS:
            defects = self.redactor.own(self.workspace.defects).filter(file=name)
            return plain_rows(sheet, defects.select(*_DEFECT_COLUMNS, *tables.ROW))
        return self._record_rows(sheet, self.records.filter(file=name), self.profile)

    def _record_rows(self, sheet: str, records: pl.DataFrame, dialect: Dialect) -> Rewritten:
        headers = {header for spec in self.evidence.specs.values() for header in spec.headers()}
        timezone = dialect.timezone or self.workspace.settings.timezone
        return record_rows(sheet, records, self.readings, headers, dialect.decimal or ".", timezone)

    def _add_workbook(self, parts: list[str], table: Rewritten) -> str:
        path = self.evidence.free_path(parts)
        rows = table.rows.with_columns(col(pl.String).map_elements(self.redactor.text, pl.String))
        self.evidence.workbooks[path] = replace(table, rows=rows)
        return path

    def _add_mounted_scrap(self) -> None:
        """A plate in a server counts as shipped whatever its record says, so its mounting is evidence too."""
        unshipped = recorded_units(self.records).filter(~col("shipped")).select(plate_lot="lot", plate_serial="serial")
        inventory = self.redactor.own(self.workspace.inventory)
        mounted = inventory.join(unshipped, on=unshipped.columns, how="semi", maintain_order="left")
        if mounted.height:
            host = col("host").map_elements(lambda name: self.redactor.pseudonym(Kind.HOST, name), pl.String)
            rows = mounted.select(host, "slot", "plate_lot", "plate_serial", gpu_index=col("slot"))
            self.evidence.workbooks["inventory/mounted.xlsx"] = Rewritten("Mounted", rows, tables.empty(MOVES))


def _toml(document: dict[str, Any]) -> bytes:
    return tomli_w.dumps(document).encode()


def _spec_for(spec: Spec, headers: set[str], redactor: Redactor) -> Spec:
    """The spec without its comments, and without the aliases that only other suppliers use."""
    document = spec.model_dump(exclude_defaults=True)
    document["title"] = redactor.optional(spec.title)
    for characteristic in document["characteristics"].values():
        characteristic["clause"] = redactor.optional(characteristic.get("clause"))
        for column in (characteristic, *characteristic.get("conditions", {}).values()):
            column["aliases"] = [alias for alias in column.get("aliases", ()) if header_key(alias) in headers]
    return Spec.model_validate(document)
