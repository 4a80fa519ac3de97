"""Keeps the buyer's machines and other suppliers out of what one supplier is given."""

from __future__ import annotations

import hmac
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from portal.ledger.facts import Facts

# The column that holds a name of the buyer's, and what its pseudonym starts with.
MACHINES = {
    "host": "host",
    "rack": "rack",
    "gpu": "gpu",
    "gpu_uuid": "gpu",
    "gpu_serial": "gpu",
    "chassis": "chassis",
    "server_serial": "server",
}
_WORD_START = re.compile(r"(?<![^\W_])\S")


@dataclass(frozen=True)
class Veil:
    facts: Facts
    supplier: str
    secret: bytes

    def pseudonym(self, kind: str, name: str) -> str:
        """The same in every document for this supplier, and another for each other supplier."""
        message = "\0".join((self.supplier, kind, name)).encode()
        return f"{kind}-{hmac.new(self.secret, message, 'sha256').hexdigest()[:8]}"

    def text(self, text: str) -> str:
        """Free text with each name that is not this supplier's business replaced."""
        pieces, done = [], 0
        for start, end, (kind, name) in self._hidden_in(text):
            pieces += [text[done:start], self.pseudonym(kind, name) if kind in MACHINES else f"[{kind}]"]
            done = end
        return "".join(pieces) + text[done:]

    def optional(self, text: str | None) -> str | None:
        return text and self.text(text)

    def first_hidden(self, texts: Iterable[str]) -> str | None:
        return next((text[start:end] for text in texts for start, end, _ in self._hidden_in(text)), None)

    def _hidden_in(self, text: str) -> Iterator[tuple[int, int, tuple[str, str]]]:
        done = 0
        for start in (match.start() for match in _WORD_START.finditer(text)):
            for end in (start + length for length in self._lengths if done <= start <= len(text) - length):
                if not text[end : end + 1].isalnum() and (found := self._names.get(text[start:end].lower())):
                    # One of its own names hides nothing, though it may hold a shorter name that would.
                    if found[0] != "own":
                        yield start, end, found
                    done = end

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted({len(name) for name in self._names}, reverse=True)

    @cached_property
    def _names(self) -> dict[str, tuple[str, str]]:
        # A short or all-digit name would also match quantities and ordinary words.
        names = ((kind, name) for kind, name in self._all_names() if len(name) >= (6 if name.isdigit() else 3))
        return {name.lower(): (kind, name) for kind, name in names}

    def _all_names(self) -> Iterator[tuple[str, str]]:
        """A later one wins, so its own names come last."""
        workspace = self.facts.workspace
        if workspace.root and len(workspace.root.resolve().parts) > 1:
            yield "workspace", str(workspace.root.resolve())
        for frame in (workspace.field_failures, workspace.inventory, self.facts.gpus):
            for column in (column for column in MACHINES if column in frame.columns):
                yield from ((MACHINES[column], name) for name in _distinct(frame, column))
        for column in ("integrator", "tim_lot"):
            yield from (("withheld", name) for name in _distinct(workspace.inventory, column))
        yield from self._suppliers_names(own=False)
        yield from (("own", name) for _, name in self._suppliers_names(own=True))

    def _suppliers_names(self, *, own: bool) -> Iterator[tuple[str, str]]:
        facts, workspace = self.facts, self.facts.workspace
        whose = pl.col("supplier").eq_missing(self.supplier) == own
        for frame in (facts.lots, facts.units, workspace.receipts, workspace.inventory):
            rows = frame.filter(whose)
            yield from (("another supplier", name) for name in _distinct(rows, "supplier"))
            for column in {"lot", "plate_lot", "serial", "plate_serial", "po"} & set(rows.columns):
                yield from (("withheld", name) for name in _distinct(rows, column))
        for key, profile in workspace.profiles.items():
            if (key == self.supplier) == own:
                yield from (("another supplier", n) for n in (key, profile.name, profile.email, *profile.ids) if n)


def _distinct(frame: pl.DataFrame, column: str) -> list[str]:
    return frame[column].drop_nulls().unique().sort().to_list()
