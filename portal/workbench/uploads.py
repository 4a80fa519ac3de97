"""Uploads wait in a temporary folder until their form is confirmed. None is ever served."""

from __future__ import annotations

import re
import secrets
from pathlib import Path

from werkzeug.datastructures import FileStorage

from portal.commands.files.filing import plain_name
from portal.commands.lookup import invalid


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}

    def add(self, upload: FileStorage) -> str:
        """Returns the key by which a form carries the file along."""
        key = secrets.token_hex(8)
        name = re.split(r"[/\\]", upload.filename or "")[-1]
        path = self._folder / key / plain_name(name)
        path.parent.mkdir(parents=True)
        upload.save(path)
        self._paths[key] = path
        return key

    def has(self, key: str) -> bool:
        return key in self._paths

    def path(self, key: str) -> Path:
        return self._paths.get(key) or invalid("The file is no longer waiting here. Choose it again.")

    def discard(self, keys: list[str]) -> None:
        for key in keys:
            if path := self._paths.pop(key, None):
                path.unlink(missing_ok=True)
