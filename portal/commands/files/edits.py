"""Changes single keys of the workspace's TOML files. Comments, order and line ends stay as people wrote them."""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
import webencodings
from tomlkit.exceptions import TOMLKitError

from portal.model.codes import TOML_UNREADABLE
from portal.model.problems import Refused


@dataclass(frozen=True)
class Edit:
    file: str
    """From the workspace's folder."""
    keys: tuple[str, ...]
    value: object
    """None removes the key."""
    append: bool = False
    """The key holds a list, which gains the value."""


def text_of(root: Path, name: str) -> str:
    """Empty for a file that does not exist yet."""
    if not (root / name).exists():
        return ""
    try:
        text: str = webencodings.decode((root / name).read_bytes(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise Refused(TOML_UNREADABLE("The encoding is not UTF-8. Save the file as UTF-8.", file=name)) from error
    return text


def edited_texts(root: Path, edits: Iterable[Edit]) -> dict[str, str]:
    """The new text of each file that the edits change. Nothing is written."""
    documents: dict[str, tomlkit.TOMLDocument] = {}
    for edit in edits:
        try:
            if edit.file not in documents:
                documents[edit.file] = tomlkit.parse(text_of(root, edit.file))
            _apply(documents[edit.file], edit)
        except (TOMLKitError, TypeError, AttributeError) as error:  # the last two: a key holds another kind of value
            message = f"This file has an error, so it cannot be changed from here: {error}. Fix it first."
            raise Refused(TOML_UNREADABLE(message, file=edit.file)) from error
    return changed_texts(root, {name: tomlkit.dumps(document) for name, document in documents.items()})


def changed_texts(root: Path, texts: dict[str, str]) -> dict[str, str]:
    """Those that differ from their file, each with the line ends that the file has."""
    changed = {}
    for name, text in texts.items():
        old = text_of(root, name)
        new = text.replace("\r\n", "\n")
        if new != old.replace("\r\n", "\n"):
            changed[name] = new.replace("\n", "\r\n") if "\r\n" in old else new
    return changed


def _apply(document: tomlkit.TOMLDocument, edit: Edit) -> None:
    *path, key = edit.keys
    table: MutableMapping[str, Any] = document
    for step in path:
        if step not in table and edit.value is None:
            return
        if step not in table:
            table[step] = {}
        table = table[step]
    if edit.value is None:
        table.pop(key, None)
    elif not edit.append:
        if table.get(key) != edit.value:
            table[key] = edit.value
    elif key not in table:
        table[key] = [edit.value]
    elif isinstance(table[key], str):
        table[key] = list(dict.fromkeys([str(table[key]), edit.value]))
    elif edit.value not in table[key]:
        table[key].append(edit.value)
