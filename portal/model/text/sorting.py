"""Sort keys that order names as people expect."""

from __future__ import annotations

import re


def natural_order(name: str) -> list[tuple[int, str]]:
    """Sorts slot 2 before slot 10."""
    return [(len(part), part) if part.isdigit() else (0, part) for part in re.findall(r"\d+|\D+", name)]


def revision_key(revision: str) -> tuple[tuple[int, str], ...]:
    """Orders revisions as drawings do: 2 before 10, Z before AA. "Rev. B" is "b"."""
    bare = re.sub(r"^rev(ision)?[\s.:_-]*(?=\w)", "", revision.casefold())
    parts = (part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", bare))
    return tuple((len(part), part) for part in parts)
