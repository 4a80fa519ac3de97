"""Puts files into the workspace, as a person would: where each goes, and how it gets there without replacing one."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import tempfile
import unicodedata
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from portal.commands.lookup import invalid
from portal.model.config.base import Model, load_toml
from portal.model.config.run import RunOptions
from portal.model.config.settings import Profile, Settings
from portal.model.config.spec import Spec
from portal.model.file_kinds import FileKind
from portal.model.text.name_keys import loose_key
from portal.read.file_kinds import is_clutter
from portal.workspace.contents import Workspace
from portal.workspace.disk.atomic import PARTIAL
from portal.workspace.disk.folders import entries
from portal.workspace.intake import SUPERSEDED

MAX_NAME_BYTES = 150
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MODELS: dict[str, type[Model]] = {"portal.toml": Settings, "specs": Spec, "suppliers": Profile, "burnin": RunOptions}


@dataclass(frozen=True)
class FileChange:
    """Names are from the workspace's folder."""

    new: Mapping[str, Path] = field(default_factory=dict)
    """Each with where its content lies now."""
    made: Mapping[str, bytes] = field(default_factory=dict)
    """Workbooks of what was typed."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """TOML files, new or changed."""
    moves: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.new or self.made or self.texts or self.moves)


def plain_name(name: str) -> str:
    """One name in a folder, on any system. An ordinary name, in any script, stays as it is."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", name)).strip(". ")
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 (it is no path yet)
    suffix = suffix[:20]
    name = stem.encode()[:MAX_NAME_BYTES].decode(errors="ignore") + suffix
    if not name or is_clutter(name) or _WINDOWS_DEVICE.fullmatch(name) or name.lower() == SUPERSEDED:
        return f"file-{name}".rstrip("-")
    return name


def known_suppliers(workspace: Workspace) -> list[str]:
    with_files = workspace.files["supplier"].drop_nulls()
    with_receipts = workspace.receipts["supplier"].drop_nulls()
    return sorted({*workspace.profiles, *with_files, *with_receipts})


def supplier_id(workspace: Workspace, typed: str) -> str:
    """That of the supplier with this id, name or vendor number, else the id that a new one gets."""
    known = known_suppliers(workspace)
    if typed in known:
        return typed
    for supplier in known:
        profile = workspace.profiles.get(supplier, Profile())
        if loose_key(typed) in map(loose_key, filter(None, (supplier, profile.name, *profile.ids))):
            return supplier
    if plain_name(typed) != typed:
        invalid(f"{typed!r} cannot be the name of a folder. Give the supplier a short name, such as acme.")
    return typed


def profile_name(supplier: str) -> str:
    return f"suppliers/{plain_name(supplier)}.toml"


def folder_for(root: Path, kind: FileKind, owner: str | None) -> str:
    """`owner` is the supplier's id, or the name of the burn-in run."""
    if not (kind.is_by_supplier or kind is FileKind.BURNIN):
        return kind.value
    if not owner:
        invalid("Name the burn-in run, such as 2026-10-19-hall-b." if kind is FileKind.BURNIN else "Name the supplier.")
    folders = [path.name for path in entries(root / kind) if path.is_dir()]
    alike = (name for name in folders if kind.is_by_supplier and loose_key(name) == loose_key(owner))
    return f"{kind}/{owner if owner in folders else next(alike, plain_name(owner))}"


def free_name(root: Path, folder: str, name: str, taken: Collection[str] = ()) -> str:
    """`name` in that folder, with a number if it is in use. Case does not tell files apart on every disk."""
    present = [f"{folder}/{path.name}" for path in entries(root / folder)]
    used = {each.casefold() for each in (*present, *taken)}
    wanted = PurePosixPath(folder, plain_name(name))
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    return next(str(path) for path in itertools.chain([wanted], numbered) if str(path).casefold() not in used)


def superseded_name(root: Path, name: str) -> str:
    path = PurePosixPath(name)
    return free_name(root, f"{path.parent}/{SUPERSEDED}", path.name)


def check_texts(change: FileChange) -> None:
    """Raises Refused for a text that the portal would refuse as a file."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in change.texts.items():
            path = Path(folder, "checked.toml")
            path.write_bytes(text.encode())
            load_toml(_MODELS[name.partition("/")[0]], path, name)


def apply_change(root: Path, change: FileChange) -> None:
    """Each file is on the disk, whole, when this returns. The settings go first, as the new files need them."""
    check_texts(change)
    for name, text in change.texts.items():
        target = (root / name).resolve()
        partial = _partial_for(target)
        try:
            partial.write_bytes(text.encode())
            if target.exists():
                shutil.copymode(target, partial)
            _flush(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    for name in (*change.new, *change.made):
        partial = _partial_for(root / name)
        try:
            if name in change.made:
                partial.write_bytes(change.made[name])
            else:
                shutil.copyfile(change.new[name], partial)
            _flush(partial)
            _move_without_replacing(partial, root / name)
        finally:
            partial.unlink(missing_ok=True)
    for name, new_name in change.moves.items():
        (root / new_name).parent.mkdir(exist_ok=True)
        _move_without_replacing(root / name, root / new_name)


def _partial_for(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _move_without_replacing(source: Path, target: Path) -> None:
    try:
        os.link(source, target)  # unlike a rename, it fails if the name is taken
    except OSError:
        if os.path.lexists(target):
            invalid(f"Somebody has just put another {target.name} there. It was left as it is. Try again.")
        source.rename(target)  # the file system has no links
    else:
        source.unlink()
