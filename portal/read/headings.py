"""What a header cell means: its name, its unit, and which of the wanted columns it is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from portal.model.base import header_key
from portal.model.dialect import Dialect
from portal.model.units import is_spelled
from portal.read.names import key_of, particle_column

_LONGEST = 200
_BRACKETED = re.compile(r"(.*?)\s*[(\[{（【]((?:[^()\[\]（）]|\([^()]*\))*)[)\]}）】][\s*:：]*", re.DOTALL)
_JOINT = re.compile(r"\s+in\s+|\s*[,/]\s*|[\s_.-]+")


@dataclass(frozen=True)
class Heading:
    written: str
    name: str
    """Less its unit, after the profile's renaming."""
    unit: str | None = None
    field: str | None = None
    """Which of the portal's own columns it is, such as serial."""
    known: bool = False
    """A spec answers to it."""
    rank: int = 0
    """Of two headings with one meaning the lower holds. The profile's choice is -1."""

    @property
    def recognised(self) -> bool:
        return self.known or self.field is not None or self.rank < 0

    @property
    def meaning(self) -> str:
        return self.field or key_of(self.name)


@lru_cache(maxsize=32)
def _ranked(fields: tuple[tuple[str, Sequence[str]], ...]) -> dict[str, tuple[str, int]]:
    aliases = {header_key(n): (field, rank) for field, names in fields[::-1] for rank, n in enumerate(names, 1)}
    return aliases | {header_key(field): (field, 0) for field, _ in fields}


class Vocabulary:
    def __init__(
        self, fields: Mapping[str, tuple[str, ...]], dialect: Dialect, known: Mapping[str, str | None] | None = None
    ) -> None:
        self.known = known or {}
        self._fields = _ranked(tuple(fields.items()))
        self._renamed = {key_of(header) or header.strip(): name for name, header in dialect.columns.items()}
        self._units = {key_of(name): unit for name, unit in dialect.units.items()}
        self._seen: dict[str, Heading] = {}
        self.profile_headers = list(dialect.columns.values())

    def __call__(self, text: str) -> Heading:
        if text not in self._seen:
            self._seen[text] = self._heading(text) if len(text) <= _LONGEST else Heading(text, text)
        return self._seen[text]

    def profile_unit(self, heading: Heading) -> str | None:
        return self._units.get(key_of(heading.name)) or self._units.get(key_of(heading.written))

    def is_word(self, heading: Heading) -> bool:
        return heading.known and self.known[key_of(heading.name)] is None

    def _heading(self, text: str) -> Heading:
        splits = list(_splits(text))
        stem, unit = splits[0] if splits else (text, None)
        if (key_of(text) or text) in self._renamed:
            return self._match(text, text, unit) or Heading(text, text)
        for name, stated in (*splits, (text, unit)):
            if found := self._match(text, name, stated):
                return found
        if found := self._qualified(text) or self._bilingual(text, stem, unit):
            return found
        # "Pressure in" and "Point C" end in no unit.
        if unit and not _BRACKETED.fullmatch(text) and (len(unit) < 2 or unit.lower() in ("in", "min", "count")):
            return Heading(text, text)
        return Heading(text, stem, unit)

    def _match(self, written: str, name: str, unit: str | None) -> Heading | None:
        renamed = self._renamed.get(key_of(name) or name)
        if not renamed and key_of(name) not in self.known:
            renamed_counts = particle_column(name)
            if renamed_counts:
                return Heading(written, renamed_counts, unit, known=key_of(renamed_counts) in self.known)
        key = key_of(renamed or name)
        field, rank = self._fields.get(key, (None, 0))
        known = key in self.known
        # A spec's own name outranks the portal's aliases, and a unit shows that "Time (s)" is a measurement.
        if (known and rank) or (field == "time" and unit):
            field = None
        if not (renamed or field or known):
            return None
        return Heading(written, renamed or name, unit, field, known, -1 if renamed else rank if field else 0)

    def _qualified(self, text: str) -> Heading | None:
        """A known name with brackets that hold no usual unit: "Ports capped (Y/N)", "Flatness (furlong)"."""
        if not (match := _BRACKETED.fullmatch(text)):
            return None
        inner = self(match[1]) if match[1] else None
        if inner is None or not inner.recognised or self(match[2]).field == "limit":
            return None
        if inner.field in ("serial", "lot") and self(match[2]).field != inner.field:
            inner = replace(inner, rank=inner.rank + 1000)  # "Lot (copper)" yields to any plain "Lot"
        # What may be a unit is kept, so that it is refused and the profile's unit cannot stand in for it.
        measured = inner.known and self.known[key_of(inner.name)] not in (None, "count")
        return replace(inner, written=text, unit=inner.unit or (match[2].strip() if measured else None))

    def _bilingual(self, text: str, stem: str, unit: str | None) -> Heading | None:
        """One name in two languages: "序列号 Serial No.", "Charge / Lot"."""
        halves = re.fullmatch(r"([\u3400-\u9fff]+)([^\u3400-\u9fff]+)|([^\u3400-\u9fff]+)([\u3400-\u9fff]+)", stem)
        parts = [part for part in halves.groups() if part] if halves else re.split(r"\s*[/|\n]\s*", stem)
        if len(parts) != 2:
            return None
        found = [heading for part in parts if (heading := self(part.strip())).recognised]
        # "Leak" over "limit" on two lines is no leak rate, so one half will do only beside Chinese.
        enough = len(found) == 2 or (halves and found and (found[0].known or found[0].field in ("serial", "lot")))
        if not enough or len({heading.meaning for heading in found}) > 1:
            return None
        return replace(found[0], written=text, unit=unit or found[0].unit, rank=found[0].rank + 1)


def _splits(text: str) -> Iterator[tuple[str, str]]:
    """The ways to part a header into a name and a unit, the longest unit first."""
    match = _BRACKETED.fullmatch(text)
    # The (c) of ">4 µm(c)" marks a calibration, and is not Celsius.
    if match and match[1] and is_spelled(match[2]) and not re.search(r"\d\s*[uµμ]m ?\(c\)$", text):
        yield match[1], match[2].strip()
        return
    for joint in _JOINT.finditer(text):
        name, unit = text[: joint.start()], re.sub(r"_+", " ", text[joint.end() :])
        if re.search(r"(?i)\bper$", name.replace("_", " ")) or not name:
            continue
        if "/" in joint[0] and re.fullmatch(r"(?i)\d*\s*ml", unit):
            unit = "/" + unit
        if "_" in text:  # leak_mbar_l_s: the slash was lost
            unit = re.sub(r"(?i)(?<!per)(?<=[a-z3]) (?=(s|sec|min|h|w)$)", "/", unit)
        if is_spelled(unit):
            yield name, unit
    if (camel := re.fullmatch(r"(.*[a-z])(Um|Mm|K[Pp]a|Bar|Psi|Lpm|Gpm)", text)) is not None:
        yield camel[1], camel[2]


def bare_unit(text: str) -> str | None:
    """The unit in a cell of a unit row, which may stand in brackets."""
    text = unicodedata.normalize("NFC", text)
    inner = match[2].strip() if (match := _BRACKETED.fullmatch(text)) and not match[1] else text
    return inner if is_spelled(inner) else None
