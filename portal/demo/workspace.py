"""Writes the demo into a folder that is empty or already holds the demo."""

from __future__ import annotations

import contextlib
import hashlib
import json
import tempfile
from pathlib import Path
from random import Random

from portal.demo import story
from portal.demo.board_records import board_files
from portal.demo.buyer_files import office_files
from portal.demo.certificate import certificate_files
from portal.demo.codes import FILE_KEPT, FOLDER_IN_USE
from portal.demo.decisions import write_ledger
from portal.demo.fleet import fleet_files
from portal.demo.plate_records import record_files
from portal.demo.plates import make_plates
from portal.demo.tables import Files
from portal.ledger.store import NAME as LEDGER
from portal.model.problems import Problem, Refused
from portal.model.progress import Progress, silent
from portal.workspace.disk.atomic import write_atomic

MARKER = ".portal-demo.json"


def demo_files(seed: int = story.SEED) -> Files:
    """All inputs but the ledger. The same seed gives the same bytes."""
    rng = Random(seed)
    plates = make_plates(rng)
    files = office_files() | record_files(plates, rng) | board_files(rng, story.BOARD_LOTS, "defect-log.csv")
    files |= fleet_files(plates, rng)
    return files | board_files(rng, [story.FIRST_ARTICLE_LOT], "defect-log-revision-B.csv") | certificate_files()


def write_demo(folder: Path, seed: int = story.SEED, progress: Progress = silent) -> list[Problem]:
    """In an existing demo it restores what is missing, and leaves alone what somebody has changed or added."""
    written = _written_before(folder)
    files = demo_files(seed)
    kept = [name for name in files if _hash_of(folder / name) not in (None, written.get(name), _hash(files[name]))]
    ours = {name: content for name, content in files.items() if name not in kept}
    _write_marker(folder, written)
    for name, content in ours.items():
        if _hash_of(folder / name) != _hash(content):
            write_atomic(folder / name, content)
    _write_marker(folder, written | {name: _hash(content) for name, content in ours.items()})
    if not (folder / LEDGER).exists():
        write_atomic(folder / LEDGER, _ledger(files, progress))
    return [FILE_KEPT("Kept as you changed it. Delete it to get the demo's own back.", file=name) for name in kept]


def _ledger(files: Files, progress: Progress) -> bytes:
    """Made in a fresh copy of the demo, so that it is the same whatever was changed in the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, content in files.items():
            write_atomic(root / name, content)
        write_ledger(root, progress)
        return (root / LEDGER).read_bytes()


def _written_before(folder: Path) -> dict[str, str]:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return {}
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((folder / MARKER).read_bytes())["files"])
    message = "It already holds something that is not the demo, and nothing was written. Name a new or empty folder."
    raise Refused(FOLDER_IN_USE(message, file=str(folder)))


def _write_marker(folder: Path, hashes: dict[str, str]) -> None:
    write_atomic(folder / MARKER, json.dumps({"format": 1, "files": hashes}, indent=1).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _hash_of(path: Path) -> str | None:
    return _hash(path.read_bytes()) if path.exists() else None
