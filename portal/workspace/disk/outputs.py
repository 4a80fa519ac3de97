"""The one writer of the files that commands hand to people.

It replaces a file only if the portal wrote it and nobody has changed it since, and it writes nothing among the inputs.
"""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from portal.model.problems import Problem, Refused
from portal.workspace import codes
from portal.workspace.disk.atomic import PARTIAL, partial_file, write_atomic
from portal.workspace.disk.stamps import INPUT_FOLDERS, is_workspace

REGISTER = ".portal-written"
WAIT_S = 120
_PROTECTED = ("portal.toml", "ledger.sqlite", "ledger.sqlite-journal", REGISTER, *INPUT_FOLDERS)
_ABANDONED_AFTER_S = 3600


@dataclass
class Written:
    files: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """One for each file that could not be written."""


@dataclass(frozen=True)
class Writer:
    root: Path
    """The workspace."""
    force: bool = False
    """Also replace files that the portal did not write, or that were edited. Inputs are never replaced."""

    def write(self, files: Mapping[Path, bytes]) -> Written:
        """Writes nothing if one file is refused. A file that is locked or does not fit on the disk stops no other."""
        self._refuse(self._obstacle(path, content) for path, content in files.items())
        written = Written()
        for path, content in files.items():
            try:
                with self.staged(path, content) as partial:
                    partial.replace(path.resolve())
            except OSError as error:
                written.problems.append(write_failure(path, error))
            except Refused as refusal:
                written.problems += refusal.problems
            else:
                written.files.append(path)
        return written

    def check(self, *paths: Path) -> None:
        """Raises now if `write` would refuse. Call it before a step that cannot be undone."""
        self._refuse(map(self._obstacle, paths))

    def check_folder(self, folder: Path) -> None:
        self._refuse([self._among_inputs(folder)])

    @contextlib.contextmanager
    def staged(self, path: Path, content: bytes) -> Iterator[Path]:
        """Writes the file under a temporary name. The caller renames it to `path.resolve()`.

        Every foreseeable error has been raised by then, so the caller may record the file in the ledger before renaming
        it.
        """
        target = path.resolve()
        with contextlib.ExitStack() as stack:
            try:
                register = _Register(self.root if self._keeps_register else target.parent)
                stack.enter_context(register.locked())
                self._refuse([self._obstacle(path, content)])
                if target.exists():
                    # On Windows this fails, as the real rename would, while a program has the file open.
                    target.replace(target)
                register.remove_abandoned_partials(target.parent)
                partial = stack.enter_context(partial_file(target, content, register.prefix))
                register.add(target, content)
            except OSError as error:
                raise Refused(write_failure(path, error)) from error
            yield partial

    def _obstacle(self, path: Path, content: bytes | None = None) -> Problem | None:
        """Why the file may not be written, or None if it may."""
        if problem := self._among_inputs(path):
            return problem
        target = path.resolve()
        try:
            _require_writable_path(target)
            if self.force or not target.exists():
                return None
            present = _file_digest(target)
        except OSError as error:
            return write_failure(path, error)
        known = _Register(self.root).digests(target) + _Register(target.parent).digests(target)
        if present in known or (content is not None and present == _digest(content)):
            return None
        cause = "was changed after the portal wrote it" if known else "exists, and the portal did not write it"
        message = f"This file {cause}. It was left as it is. Move it, choose another name, or replace it with --force."
        return codes.OUTPUT_EXISTS(message, file=str(path))

    def _among_inputs(self, path: Path) -> Problem | None:
        target = path.resolve()
        for place in (target, *target.parents):
            name = self._input_places.get(_place_key(place))
            if name is None and place.name.lower() in _PROTECTED and (place.parent / "portal.toml").is_file():
                name = place.name  # of another workspace
            if name:
                message = f"{name} belongs to the inputs of a workspace, so no output goes there. Write somewhere else."
                return codes.OUTPUT_AMONG_INPUTS(message, file=str(path))
        return None

    @cached_property
    def _input_places(self) -> dict[str, str]:
        """Maps the real path of each input to its name. A supplier's folder may be a link to a file share."""
        if not is_workspace(self.root):
            return {}
        inputs = [self.root / name for name in _PROTECTED]
        for name in INPUT_FOLDERS:
            inputs += filter(Path.is_symlink, (self.root / name).rglob("*"))
        return {_place_key(Path(os.path.realpath(path))): path.relative_to(self.root).as_posix() for path in inputs}

    @cached_property
    def _keeps_register(self) -> bool:
        """Whether the register is kept in the workspace. If there is no writable one, it is kept beside the output."""
        if not is_workspace(self.root):
            return False
        try:
            (self.root / REGISTER).mkdir(exist_ok=True)
        except OSError:
            return False
        return os.access(self.root / REGISTER, os.W_OK)

    @staticmethod
    def _refuse(obstacles: Iterable[Problem | None]) -> None:
        if problems := [problem for problem in obstacles if problem]:
            raise Refused(*problems)


def write_failure(path: Path | str, error: OSError) -> Problem:
    """Names the file, and says what to do about it."""
    # Windows reports a file that another program has open as a lack of permission.
    if isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise)
        message = (
            "The file could not be replaced. If it is open in Excel or another program, close it and run the command "
            "again. Otherwise check that you may write there."
        )
        return codes.OUTPUT_IN_USE(message, file=str(path))
    return codes.OUTPUT_UNWRITTEN(f"The file could not be written: {error.strerror or error}.", file=str(path))


@dataclass(frozen=True)
class _Register:
    """Remembers the digests of what the portal wrote, in one small file per output."""

    home: Path

    @property
    def prefix(self) -> str:
        """Marks the temporary files that are written under this register's lock."""
        return _digest(os.fsencode(self.home.resolve()))[:8] + "-"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        (self.home / REGISTER).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.home / REGISTER / "lock")
        try:
            lock.acquire(timeout=WAIT_S)
        except Timeout as error:
            cause = f"another portal command was writing, and the wait for its lock timed out after {WAIT_S} s"
            raise TimeoutError(errno.ETIMEDOUT, cause) from error
        try:
            yield
        finally:
            lock.release()

    def digests(self, target: Path) -> list[str]:
        try:
            return self._entry(target).read_text(encoding="ascii").split()
        except (OSError, ValueError):
            return []

    def add(self, target: Path, content: bytes) -> None:
        """The present content stays listed too, because the command may be stopped before it renames the new file."""
        digests = [_digest(content)]
        if target.exists() and (present := _file_digest(target)) in self.digests(target):
            digests.append(present)
        write_atomic(self._entry(target), "\n".join(digests).encode())

    def remove_abandoned_partials(self, folder: Path) -> None:
        """Removes the temporary files of commands that were killed. Call it while holding the lock."""
        for partial in folder.glob(f".*{PARTIAL}"):
            with contextlib.suppress(OSError):
                is_old = time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_S
                if is_old or partial.name.startswith(f".{self.prefix}"):
                    partial.unlink()

    def _entry(self, target: Path) -> Path:
        # Use a relative path if possible, so that the workspace can be moved, or reached by another drive letter.
        home = self.home.resolve()
        if target.is_relative_to(home):
            target = target.relative_to(home)
        return self.home / REGISTER / _digest(os.fsencode(target.as_posix()))[:32]


def _require_writable_path(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise OSError(errno.EISDIR, "a folder or a device has that name")
    nearest = next(folder for folder in target.parents if folder.exists())
    if not nearest.is_dir():
        raise OSError(errno.ENOTDIR, f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise OSError(None, f"you may not write in {nearest}")


def _place_key(path: Path) -> str:
    # Windows and macOS treat Records/ and records/ as one folder.
    return str(path).casefold()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
