"""Works out what a header cell means: its name, its unit, and which of the wanted columns it is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from portal.model.config.dialect import Dialect
from portal.model.text.name_keys import header_key
from portal.model.units import is_spelled, same_unit
from portal.read.layout.curve_points import find_test_point
from portal.read.layout.fields import Field
from portal.read.layout.names import POINT, HeadersByField, SpecHeaders, key_of, particle_column, points_key

_MAX_LENGTH = 200
_BRACKETED = re.compile(r"(.*?)\s*[(\[{（【]((?:[^()\[\]（）]|\([^()]*\))*)[)\]}）】][\s*:：]*", re.DOTALL)
_NAME_UNIT_SEPARATOR = re.compile(r"\s+in\s+|\s*[,/]\s*|[\s_.-]+")
_FIGURE = r"\d[\d.,]*(?:[eE][+-]?\d+)?"
_LIMIT = re.compile(
    rf"(?i)(?:(?:spec|limit):? *)?(?:(?:[<>]=?|[≤≥≦≧]|\b(?:max|min)\b[.:]?) *{_FIGURE}"
    rf"|(?<![\w.]){_FIGURE} *(?:[-–~±]|to) *{_FIGURE})"
)
_FILLER = re.compile(
    r"(?i)^(?:measured|actual|\d{1,2}[.)、])[\s_]+|[\s_]+(?:measured|actual|value|reading|istwert)$|实测值?$"
)
_PLAIN_VALUE = re.compile(r"[\d.,:eE+ -]*\d")
_AT_POINT = re.compile(rf"(?i)(.+?)(?:\s+at\s+|\s*@\s*|[\s_(-]+)({POINT})\)?")
EAST_ASIAN = r"\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"  # kana, Chinese characters and half-width kana
_TWO_SCRIPTS = re.compile(rf"([{EAST_ASIAN}]+)([^{EAST_ASIAN}]+)|([^{EAST_ASIAN}]+)([{EAST_ASIAN}]+)")
_LIMIT_OR_VERDICT_WORD = re.compile("上限|下限|规格|規格|标准|標準|基準|公差|判定|结果|結果")
# Two halves of a header that name one column with different meanings, such as 實測值 Result. The first is used.
_SAME_COLUMN = ((Field.VALUE, Field.RESULT), (Field.TESTED_AT, Field.TIME))
_FIELDS_WITHOUT_UNIT = (Field.TIME, Field.CHARACTERISTIC, Field.SERIAL, Field.LOT)

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Heading:
    written: str
    name: str
    """The header without its unit, after the profile's renaming."""
    unit: str | None = None
    field: Field | str | None = None
    """Which of the portal's own columns it is: a `Field`, or in one of the buyer's tables the name of a `Column`."""
    spec_name: str | None = None
    """The spec's name for it, if it is one of the spec's characteristics or conditions."""
    rank: int = 0
    """Of two headings with the same meaning, the one with the lower rank is used. The profile's choice has -1."""
    location: str | None = None

    @property
    def recognised(self) -> bool:
        return self.spec_name is not None or self.field is not None or self.rank < 0

    @property
    def looks_like_header(self) -> bool:
        """Whether the text looks like a header and not like a value. Values such as "7 bar" also end in a unit."""
        bracketed = self.written[-1:] in ")]）】" and not self.name[:1].isdigit()
        return self.recognised or (self.unit is not None and (bracketed or not re.search(r"\d", self.name)))

    @property
    def meaning(self) -> str:
        return self.field or self.spec_name or key_of(self.name)


class Vocabulary:
    """The headers that are understood in one kind of file. Call it with a header's text to get its `Heading`."""

    def __init__(
        self,
        fields: tuple[tuple[str, tuple[str, ...]], ...],
        columns: Pairs,
        units: Pairs,
        known: tuple[tuple[str, tuple[str, str | None]], ...],
    ) -> None:
        self.known = dict(known)
        self.profile_headers = [header.strip() for _, header in columns]
        self._fields: dict[str, tuple[str, int]] = {}
        for field, names in reversed(fields):  # so that an earlier field wins a name that two have
            for rank, name in enumerate(names, 1):
                self._fields[key_of(name)] = (field, rank)
        self._fields |= {header_key(field): (field, 0) for field, _ in fields}
        self._renamed = {key_of(header) or header.strip(): name for name, header in columns}
        self._units = {key_of(name): unit for name, unit in units}
        self.has_numbers_for_names = any(_PLAIN_VALUE.fullmatch(key) for key in (*self._renamed, *self.known))
        self._point_units = [(name, unit) for key, (name, unit) in known if key == points_key(name, unit) and unit]
        self._cached = lru_cache(maxsize=16_384)(self._heading)

    def __call__(self, text: str) -> Heading:
        if len(text) > _MAX_LENGTH or (_PLAIN_VALUE.fullmatch(text) and not self.has_numbers_for_names):
            return Heading(text, text)
        return self._cached(text)

    def profile_unit(self, heading: Heading) -> str | None:
        names = (heading.written, heading.name, heading.meaning)
        return next((self._units[key] for key in map(key_of, names) if key in self._units), None)

    def wanted_unit(self, heading: Heading) -> str | None:
        if not heading.spec_name:
            return None
        _, unit = self.known[key_of(heading.name)]
        return unit

    def _heading(self, text: str) -> Heading:
        splits = list(_name_and_unit_splits(text))
        bracketed = bool(_BRACKETED.fullmatch(text))
        stem, unit = next(iter(splits), (text, None))
        # "Pressure in", "Point C" and "large particles" do not end in a unit.
        if unit and not bracketed and (len(unit) < 2 or unit.lower() in ("in", "min") or same_unit(unit, "count")):
            stem = text
            unit = None
        if (key_of(text) or text) in self._renamed:
            return self._match(text, text, unit) or Heading(text, text)
        # A spec's "Pressure drop at 1.5 L/min" is not in L/min, but its alias "leak (sccm)" does state its unit.
        whole = self._match(text, text, unit if bracketed or not re.search(r"\d", stem) else None)
        if whole and not bracketed and not whole.spec_name:
            return whole
        for name, stated_unit in splits:
            if found := self._match(text, name, stated_unit):
                return found
        # The first of these that recognises the header decides.
        return (
            whole
            or self._with_test_point(text)
            or self._with_limit(text)
            or self._with_filler_word(text, stem, unit)
            or self._with_point(text, stem, unit)
            or self._with_brackets(text)
            or self._bilingual(text, stem, unit)
            or Heading(text, stem, unit)
        )

    def _match(self, written: str, name: str, unit: str | None) -> Heading | None:
        renamed = self._renamed.get(key_of(name) or name)
        if not renamed and key_of(name) not in self.known and (counts := particle_column(name)):
            return Heading(written, counts, unit, spec_name=counts if key_of(counts) in self.known else None)
        key = key_of(renamed or name)
        field, rank = self._fields.get(key, (None, 0))
        known, _ = self.known.get(key, (None, None))
        # A unit shows that "Time (s)" is a measurement.
        is_measurement = unit and field in _FIELDS_WITHOUT_UNIT and not renamed
        if (known and rank) or is_measurement:  # a spec's own name comes before the portal's aliases
            field = None
        if renamed:
            return Heading(written, renamed, unit, field, known, rank=-1)
        if field:
            return Heading(written, name, unit, field, known, rank)
        if known:
            return Heading(written, name, unit, spec_name=known)
        return None

    def is_test_point(self, text: str) -> bool:
        """Whether the text is like "1.5 LPM" under a header Pressure drop, which the spec asks for at some flow."""
        return any((point := find_test_point(text, unit)) and not point.rest for _, unit in self._point_units)

    def _with_test_point(self, text: str) -> Heading | None:
        """A known name with a test point: "Pressure drop at 1.5 L/min (kPa)"."""
        for name, unit in self._point_units:
            if (point := find_test_point(text, unit)) and (inner := self(point.rest)).spec_name == name:
                location = " ".join(filter(None, (inner.location, point.written)))
                return replace(inner, written=text, location=location)
        return None

    def _with_limit(self, text: str) -> Heading | None:
        """A known name with the supplier's limit: "Flatness (µm) max 25", "Leak (≤1e-6 mbar l/s)"."""
        rest, found = _LIMIT.subn("", text, count=1)
        rest = re.sub(r"([(\[])[\s,;]*|[\s,;]*([)\]])", r"\1\2", rest).replace("()", "").replace("[]", "").strip()
        if found and (inner := self(rest)).spec_name:
            return replace(inner, written=text)
        return None

    def _with_filler_word(self, text: str, stem: str, unit: str | None) -> Heading | None:
        """A known name with a word that adds nothing: "Measured flatness", "Leak value", "3. Flatness"."""
        rest, found = _FILLER.subn("", stem, count=1)
        if found and (inner := self(rest)).spec_name:
            return replace(inner, written=text, unit=unit or inner.unit)
        return None

    def _with_point(self, text: str, stem: str, unit: str | None) -> Heading | None:
        """A known name at one of several points: "Flatness P1 (µm)"."""
        if (match := _AT_POINT.fullmatch(stem)) and (inner := self(match[1])).spec_name and not inner.location:
            return replace(inner, written=text, unit=unit or inner.unit, location=match[2])
        return None

    def _with_brackets(self, text: str) -> Heading | None:
        """A known name with brackets that hold no usual unit: "Ports capped (Y/N)", "Flatness (furlong)"."""
        if not (match := _BRACKETED.fullmatch(text)) or not match[1]:
            return None
        inner = self(match[1])
        within = self(match[2])
        measured = self.wanted_unit(inner) not in (None, "count")
        if not inner.recognised or within.field == Field.LIMIT or (measured and within.field == Field.RESULT):
            return None
        if measured and inner.unit and is_spelled(match[2]) and not same_unit(inner.unit, match[2]):
            return None  # the bar of "Pressure drop at 2 bar (kPa)" is not the reading's unit
        if inner.field in (Field.SERIAL, Field.LOT) and within.field != inner.field:
            inner = replace(inner, rank=inner.rank + 1000)  # any plain "Lot" is preferred to "Lot (copper)"
        # Keep what may be an unknown unit. It then leads to a refusal, so the profile's unit cannot replace it.
        if not inner.unit and measured and within.meaning != inner.meaning and within.field != Field.VALUE:
            inner = replace(inner, unit=match[2].strip())
        return replace(inner, written=text)

    def _bilingual(self, text: str, stem: str, unit: str | None) -> Heading | None:
        """One name in two languages: "序列号 Serial No.", "Charge / Lot"."""
        halves = _TWO_SCRIPTS.fullmatch(stem)
        parts = [part for part in halves.groups() if part] if halves else re.split(r"\s*[/|\n]\s*", stem)
        if len(parts) != 2:
            return None
        found = [heading for part in parts if (heading := self(part.strip(" \n/|"))).recognised]
        # "Leak" over "limit" on two lines is not a leak rate. So one known half is enough only if the other is in
        # another script.
        enough = len(found) == 2 or (halves and found and not _LIMIT_OR_VERDICT_WORD.search(stem))
        for meanings in _SAME_COLUMN:
            if {heading.meaning for heading in found} == set(meanings):
                found = [heading for heading in found if heading.meaning == meanings[0]]
        if not enough or len({heading.meaning for heading in found}) > 1:
            return None
        return replace(found[0], written=text, unit=unit or found[0].unit)


_vocabulary = lru_cache(maxsize=64)(Vocabulary)


def vocabulary_of(fields: HeadersByField, dialect: Dialect, known: SpecHeaders | None = None) -> Vocabulary:
    """Files that are read alike share one, and with it the headers that it has worked out."""
    units = tuple(dialect.units.items())
    return _vocabulary(tuple(fields.items()), dialect.column_pairs, units, tuple((known or {}).items()))


def _name_and_unit_splits(text: str) -> Iterator[tuple[str, str]]:
    """The ways to split a header into a name and a unit, the longest unit first."""
    match = _BRACKETED.fullmatch(text)
    # The (c) of ">4 µm(c)" marks a calibration, and is not Celsius.
    if match and match[1] and is_spelled(match[2]) and not re.search(r"\d\s*[uµμ]m ?\(c\)$", text):
        yield match[1], match[2].strip()
        return
    text = text.rstrip(":： ")
    for separator in _NAME_UNIT_SEPARATOR.finditer(text):
        name = text[: separator.start()]
        unit = re.sub(r"_+", " ", text[separator.end() :])
        if re.search(r"(?i)\bper$", name.replace("_", " ")) or not name or unit.lower() == "min":
            continue
        if "/" in separator[0] and re.fullmatch(r"(?i)\d*\s*ml", unit):
            unit = "/" + unit
        if "_" in text:  # leak_mbar_l_s: the slash was lost
            unit = re.sub(r"(?i)(?<!per)(?<=[a-z3]) (?=(s|sec|min|h|w)$)", "/", unit)
        if is_spelled(unit):
            yield name, unit
    if (camel := re.fullmatch(r"(.*[a-z])(Um|Mm|K[Pp]a|Bar|Psi|Lpm|Gpm)", text)) is not None:
        yield camel[1], camel[2]


@lru_cache(maxsize=4096)
def bare_unit(text: str) -> str | None:
    """The unit in a cell that holds only a unit, perhaps in brackets."""
    text = unicodedata.normalize("NFC", text)
    if len(text) < _MAX_LENGTH and (match := _BRACKETED.fullmatch(text)) and not match[1]:
        text = match[2].strip()
    if is_spelled(text):
        return text
    return None
