"""Capital letters in running text."""

from __future__ import annotations


def sentence(text: str) -> str:
    """With a capital first letter. Unlike `str.capitalize`, it leaves the rest as it is, as in "TIM lot"."""
    return text[:1].upper() + text[1:]
