"""site/ and what the portal wrote there. Imports nothing heavy.

The manifest is in site/, and only the files that it lists are ever removed. The state of the last build is in .cache/,
and only saves work.
"""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from portal.model.problems import Problem
from portal.workspace.disk.atomic import PARTIAL, write_atomic
from portal.workspace.disk.outputs import write_failure
from portal.workspace.disk.stamps import file_stamp

SITE = "site"
CACHE = ".cache"
MANIFEST = ".portal-manifest.json"
STATE = "site.json"
FORMAT = 1


@dataclass
class Written:
    """One file as the portal left it."""

    sha256: str
    stamp: list[int]
    made_from: str
    """The digest of its view and of the program."""
    unprintable: str = ""
    """Characters that no font had."""


@dataclass
class BuildState:
    files: dict[str, Written] = field(default_factory=dict)
    inputs: str | None = None
    """The stamp of the workspace at the last build, if that one finished."""
    problems: list[Problem] = field(default_factory=list)


def writable_folders(root: Path) -> tuple[Path, Path]:
    """Where the site goes, and where its lock and state go. A workspace that may only be read still builds."""
    site = root / SITE
    if not _can_write_in(site):
        site = Path(tempfile.mkdtemp(prefix="portal-site-"))
        return site, site / CACHE
    if _can_write_in(root / CACHE):
        return site, root / CACHE
    return site, site / CACHE


def _can_write_in(folder: Path) -> bool:
    """Tries to write, since a file share may report a right that it then refuses. A full disk counts as writable."""
    try:
        folder.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    return True


class SiteFolder:
    """Use it only while holding the build lock."""

    def __init__(self, root: Path, path: Path, cache: Path) -> None:
        self.root = root
        self.path = path
        self._cache = cache
        saved: dict[str, Any] = _load_checked(cache / STATE) or {"files": {}, "inputs": None, "problems": []}
        files = {name: Written(**entry) for name, entry in saved["files"].items()}
        self.state = BuildState(files, saved["inputs"], [Problem.from_json(problem) for problem in saved["problems"]])
        self.failures: list[Problem] = []
        """The files that this build could not write or remove."""
        self._manifest: dict[str, str | None] | None = (_load_checked(path / MANIFEST) or {}).get("files")
        # A file with no hash was about to be written when a build was stopped.
        self._owned: dict[str, str | None] = {**(self._manifest or {}), **{name: f.sha256 for name, f in files.items()}}

    def is_unchanged(self, name: str) -> bool:
        """Whether the file is still as it was written."""
        entry = self.state.files.get(name)
        path = self.path / name
        try:
            return entry is not None and (list(file_stamp(path)) == entry.stamp or _hash_of(path) == entry.sha256)
        except OSError:
            return False

    def is_current(self, name: str, made_from: str) -> bool:
        return self.is_unchanged(name) and self.state.files[name].made_from == made_from

    def unprintable(self) -> set[str]:
        return {character for entry in self.state.files.values() for character in entry.unprintable}

    def is_intact(self) -> bool:
        return self._manifest == self._owned and all(map(self.is_unchanged, self._owned))

    def claim(self, names: Iterable[str]) -> None:
        """Lists files in the manifest before writing them, so that the next build can clean up after a killed one."""
        for name in names:
            self.state.files.pop(name, None)
            self._owned[name] = None
        self.save()

    def write(self, name: str, content: bytes, made_from: str = "", unprintable: str = "") -> bool:
        """False if the file already held just this, or cannot be written. The next build then tries again."""
        path = self.path / name
        sha256 = hashlib.sha256(content).hexdigest()
        try:
            changed = _hash_of(path) != sha256
            if changed:
                write_atomic(path, content)
        except OSError as error:
            self.failures.append(write_failure(path, error))
            return False
        self.state.files[name] = Written(sha256, list(file_stamp(path)), made_from, unprintable)
        self._owned[name] = sha256
        return changed

    def remove_all_but(self, wanted: Collection[str]) -> list[str]:
        """Removes the portal's other files. One that somebody has since edited is theirs, and stays."""
        removed = []
        for partial in self.path.rglob(f".*{PARTIAL}"):
            partial.unlink(missing_ok=True)
        for name in sorted(self._owned.keys() - wanted):
            path = self.path / name
            sha256 = self._owned.pop(name)
            self.state.files.pop(name, None)
            inside = path.resolve().is_relative_to(self.path.resolve())
            try:
                if inside and path.is_file() and sha256 in (None, _hash_of(path)):
                    path.unlink()
                    removed.append(name)
            except OSError as error:
                self._owned[name] = sha256
                self.failures.append(write_failure(path, error))
            if inside:
                self._remove_emptied(path.parent)
        return removed

    def save(self) -> None:
        if self._manifest != self._owned:
            self._manifest = dict(self._owned)
            write_atomic(self.path / MANIFEST, _with_checksum({"files": self._manifest}))
        write_atomic(self._cache / STATE, _with_checksum(asdict(self.state)))

    def _remove_emptied(self, folder: Path) -> None:
        with contextlib.suppress(OSError):
            while folder != self.path:
                folder.rmdir()
                folder = folder.parent


def _hash_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _with_checksum(content: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, "seal": _checksum(content), "content": content}, sort_keys=True).encode()


def _load_checked(path: Path) -> dict[str, Any] | None:
    """None for a file that is absent, damaged or of another format."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        document = json.loads(path.read_bytes())
        content: dict[str, Any] = document["content"]
        if document["format"] == FORMAT and document["seal"] == _checksum(content):
            return content
    return None


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
