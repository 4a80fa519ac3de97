"""Files that a person brings, or looks at again: where they belong, and the change that files or corrects them."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import polars as pl
from polars import col

from portal.commands.files.edits import edited_texts
from portal.commands.files.file_view import file_view, serials_without_lot
from portal.commands.files.filing import FileChange, folder_for, free_name, plain_name, superseded_name
from portal.commands.files.mapping import MappingChoices, ReadingSettings, edits_for, meanings_of_earlier_runs
from portal.commands.files.typed import workbook_of
from portal.commands.lookup import invalid
from portal.model.config.dialect import Dialect
from portal.model.evidence import Doubt
from portal.model.file_kinds import FileKind
from portal.model.problems import place
from portal.model.tables import LOT
from portal.read.layout.headings import Heading
from portal.workspace.contents import Workspace
from portal.workspace.intake import SUPERSEDED

MAX_FILES_SHOWN = 4
_MAX_PLACES = 300


@dataclass(frozen=True)
class Batch:
    """New files of one kind and owner, or one file that is filed already."""

    root: Path
    kind: FileKind
    supplier: str | None
    folder: str
    files: dict[str, Path]
    """By their name in the workspace."""
    is_filed: bool

    @property
    def settings(self) -> ReadingSettings:
        return ReadingSettings.of(self.kind, self.folder, self.supplier)

    @property
    def first_files(self) -> list[tuple[str, Path]]:
        return list(self.files.items())[:MAX_FILES_SHOWN]


def filed_files(workspace: Workspace) -> dict[str, str | None]:
    """The only files of the workspace that can be asked for by name, each with its supplier."""
    tables = workspace.files.filter(col("kind").is_in(list(FileKind))).select("file", "supplier")
    logs = (workspace.name_of(path) for run in workspace.runs for path in run.files if path.suffix != ".toml")
    return dict(tables.iter_rows()) | dict.fromkeys(logs)


def new_batch(root: Path, kind: FileKind, paths: Sequence[Path], supplier: str | None, run: str | None) -> Batch:
    folder = folder_for(root, kind, supplier or run)
    files: dict[str, Path] = {}
    for path in paths:
        files[free_name(root, folder, path.name, files)] = path
    return Batch(root, kind, supplier, folder, files, is_filed=False)


def filed_batch(root: Path, workspace: Workspace, name: str) -> Batch:
    filed = filed_files(workspace)
    if name not in filed:
        invalid(f"{name} is not among the files that the portal reads. It may have been moved.")
    folders = PurePosixPath(name).parent.parts
    return Batch(root, FileKind(folders[0]), filed[name], "/".join(folders[:2]), {name: root / name}, is_filed=True)


def change_for(workspace: Workspace, batch: Batch, mapping: MappingChoices, today: dt.date) -> FileChange:
    """Raises Refused."""
    present = batch.settings.dialect(batch.root, {})
    is_new_log = batch.kind is FileKind.BURNIN and not batch.is_filed
    headings = _headings(workspace, batch, present) if mapping.meanings or is_new_log else []
    if is_new_log:
        mapping = _with_earlier_meanings(workspace, mapping, headings)
    edits = edits_for(workspace, batch.settings, present, mapping, headings)
    texts = edited_texts(batch.root, edits)
    superseded = [name for name in replaceable_files(workspace, batch) if name in mapping.superseded]
    return FileChange(
        new={} if batch.is_filed else batch.files,
        made=_lot_list(workspace, batch, texts, mapping.lot, today) if mapping.lot else {},
        texts=texts,
        moves={name: superseded_name(batch.root, name) for name in superseded},
    )


def _headings(workspace: Workspace, batch: Batch, dialect: Dialect) -> list[Heading]:
    views = [file_view(path, name, batch.kind, dialect, workspace, ()) for name, path in batch.first_files]
    return [heading for view in views for heading in view.headings]


def _with_earlier_meanings(
    workspace: Workspace, mapping: MappingChoices, headings: Sequence[Heading]
) -> MappingChoices:
    earlier = meanings_of_earlier_runs(workspace, headings)
    inherited = {header: name for header, name in earlier.items() if name not in mapping.meanings.values()}
    return replace(mapping, meanings={**inherited, **mapping.meanings})


def _lot_list(workspace: Workspace, batch: Batch, texts: dict[str, str], lot: str, today: dt.date) -> dict[str, bytes]:
    """The supplier's file stays as it came. A second one beside it says which lot its serials are of."""
    dialect = batch.settings.dialect(batch.root, texts)
    serials = [
        serial for name, path in batch.files.items() for serial in serials_without_lot(path, name, dialect, workspace)
    ]
    if not serials:
        invalid("No serial lacks its lot, so the lot cannot be given here. Say which column has the serials.")
    rows = [{"serial": serial, "lot": lot} for serial in dict.fromkeys(serials)]
    name = free_name(batch.root, batch.folder, f"serials of lot {lot}, typed by the buyer.xlsx", batch.files)
    return {name: workbook_of(rows, dialect, today)}


def replaceable_files(workspace: Workspace, batch: Batch) -> list[str]:
    """The filed one itself, or those in its folder that a new one may correct."""
    if batch.kind is FileKind.BURNIN:
        return []
    current = [name for name in filed_files(workspace) if SUPERSEDED not in name.lower().split("/")]
    if batch.is_filed:
        return [name for name in batch.files if name in current]
    return [name for name in current if PurePosixPath(name).parent == PurePosixPath(batch.folder)]


def files_with_same_name(workspace: Workspace, batch: Batch) -> list[str]:
    """The filed files that have the name of a new one, and so are likely to be corrected by it."""
    if batch.is_filed:
        return []
    wanted = {f"{batch.folder}/{plain_name(path.name)}".casefold() for path in batch.files.values()}
    return [name for name in replaceable_files(workspace, batch) if name.casefold() in wanted]


def refuse_copies(workspace: Workspace, batch: Batch) -> None:
    if batch.is_filed or batch.kind is FileKind.BURNIN:
        return
    of_owner = workspace.files.filter(~col("superseded"), col("supplier").eq_missing(batch.supplier), kind=batch.kind)
    for path in batch.files.values():
        with path.open("rb") as file:
            copies = of_owner.filter(sha256=hashlib.file_digest(file, "sha256").hexdigest())["file"]
        if len(copies):
            invalid(f"{path.name} is filed already, as {copies[0]}.")


def holds_of(workspace: Workspace, batch: Batch) -> pl.DataFrame:
    return workspace.unclear.filter(col("file").is_in(list(batch.files)))


def ignorable_places(batch: Batch, holds: pl.DataFrame) -> list[str]:
    """As `ignore` takes them. The row at which a file was refused may well be evidence, so it is never offered."""
    ignorable = holds.filter(col("kind").is_in([Doubt.PART_UNREAD, Doubt.PLATE_UNCLEAR]))
    if batch.is_filed:
        refused = holds.filter(kind=Doubt.FILE_REFUSED).select("file")
        ignorable = pl.concat([ignorable, refused], how="diagonal")
    ignorable = ignorable.select("file", "sheet", "row", "column")
    return [
        place(PurePosixPath(file).name, sheet, row, None if row else column)
        for file, sheet, row, column in ignorable.unique(maintain_order=True).head(_MAX_PLACES).iter_rows()
    ]


def other_part_numbers(workspace: Workspace, batch: Batch) -> list[tuple[str, str]]:
    """Each supplier and part number in these files that is not its lot's, or that leaves its lot with no spec."""
    records = workspace.records.filter(col("file").is_in(list(batch.files)))
    holds = holds_of(workspace, batch).filter(kind=Doubt.OTHER_PART, column="part")
    of_another_part = records.join(holds, on=["file", "sheet", "row"], how="semi", nulls_equal=True)
    parts_with_spec = [part for part, _ in workspace.specs]
    unjudged = workspace.delivered.filter("sent_ahead", ~col("part").is_in(parts_with_spec).fill_null(False))
    records = pl.concat([of_another_part, records.join(unjudged, on=LOT, how="semi")])
    return records.select("supplier", "part").drop_nulls().unique(maintain_order=True).rows()
