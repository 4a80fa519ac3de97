"""Compares names that people write in different ways."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable


def header_key(name: str) -> str:
    """A name without its case, spacing and punctuation, for matching."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("δ", "d").replace("∆", "d")  # ΔP is dP
    return "".join(c for c in plain if c.isalnum())


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that is most similar to `name`, or None if none is close."""
    by_key = {header_key(other): other for other in known}
    match = difflib.get_close_matches(header_key(name), by_key, n=1, cutoff=0.6)
    if not match:
        return None
    return by_key[match[0]]


def loose_key(name: str) -> str:
    """A name without what exports tend to change: case, punctuation and leading zeros."""
    return header_key(name).lstrip("0") or name
