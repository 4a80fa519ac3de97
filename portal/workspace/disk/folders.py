"""Lists the files in a folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from portal.read.file_kinds import is_clutter


def entries(folder: Path) -> list[Path]:
    """The entries of a folder, without the clutter that editors and file managers leave behind."""
    if not folder.is_dir():
        return []
    return [path for path in sorted(folder.iterdir()) if not is_clutter(path.name)]


def files_under(folder: Path) -> Iterator[Path]:
    for path in entries(folder):
        if not path.is_dir():
            yield path
            continue
        links_to_a_parent = path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        if not links_to_a_parent:
            yield from files_under(path)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that were named on a command line. A folder stands for all the files under it."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += files_under(path)
        else:
            files.append(path)
    return files
