"""Finds known names in free text, also in scripts that put no space between words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

import polars as pl

T = TypeVar("T")

# Scripts with no space around a name: Thai, Lao, Myanmar, Khmer, kana, Chinese characters and Korean.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003134f"
)
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_SPACED_LETTER = re.compile(rf"[^\W_{_UNSPACED}]")
_NAME_START = re.compile(rf"(?<!{_SPACED_LETTER.pattern})\S|[{_UNSPACED}]")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_DECIMAL_POINT = re.compile(r"\.\d|\d\.")
# Words that say what kind of name follows or precedes them, as in "lot no. 7".
_LABEL_BEFORE = re.compile(
    r"(?:\b(?:lots?|batch|charge|los|serials?|s/?n|po|order)(?: (?:no|nr|number))?"
    r"|批次号?|批号|序列号|ロット)[ .:#]{0,3}$"
)
_LABEL_AFTER = re.compile(r" ?(?:批|ロット)")
_FOLDER_BEFORE = re.compile(r"\b(?:records|incoming|defects|suppliers)[/\\]$")

_LEGAL_FORM = re.compile(
    r"([ ,&]+(inc|corp|corporation|co|company|llc|ltd|limited|plc|pte|pty|gmbh|ag|kg|se|ab|oy|as|[bn]\.?v|k\.?k"
    r"|s\.?a|s\.?p\.?a|s\.?r\.?l|sdn|bhd)\.?)+$"
    r"|(股份)?有限(责任|責任)?公司$|公司$| ?(株式会社|有限会社|[(（][株주][)）]|주식회사) ?",
    re.IGNORECASE,
)
_CITY_OR_INDUSTRY = re.compile(
    r"([ -]+(thermal|cooling|technology|technologies|tech|precision|industries|industrial|electronics|systems"
    r"|solutions|manufacturing|engineering|group|technik|kühltechnik))+$"
    r"|(科技|技术|技術|电子|電子|精密|工业|工業|实业|實業|散热|散熱|五金|制造|製造|製作所|集团|集團)+$"
    r"|^\w{2,3}[市省]|（\w{2,3}）",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention(Generic[T]):
    start: int
    end: int
    meaning: T


class NameFinder(Generic[T]):
    """Searches text for names, each with a meaning. If two names differ only in case or width, the later is used."""

    def __init__(self, names: Iterable[tuple[str, T]]) -> None:
        self._meanings = {folded(visible(name)): meaning for name, meaning in names if name.strip()}
        self._lengths = sorted({len(name) for name in self._meanings}, reverse=True)

    def mentions(self, text: str) -> Iterator[Mention[T]]:
        """The longest name at each position, from left to right. `text` must have been cleaned with `visible`."""
        plain = folded(text)
        searched_to = 0
        for match in _NAME_START.finditer(plain):
            start = match.start()
            if start < searched_to:
                continue
            for length in self._lengths:
                end = start + length
                if (
                    end <= len(plain)
                    and plain[start:end] in self._meanings
                    and _is_real_mention(text, plain, start, end)
                ):
                    yield Mention(start, end, self._meanings[plain[start:end]])
                    searched_to = end
                    break

    def meanings_in(self, text: str) -> set[T]:
        return {mention.meaning for mention in self.mentions(visible(text))}


def candidates(texts: pl.Series, names: Iterable[str]) -> pl.Series:
    """A fast filter for many texts: keeps those that may contain one of the names."""
    patterns = [folded(visible(name)) for name in names]
    if not patterns:
        return texts.clear()
    is_ascii = texts.str.len_bytes() == texts.str.len_chars()
    others = texts.filter(~is_ascii)
    others_folded = pl.Series([folded(visible(text)) for text in others], dtype=pl.String)
    plain = texts.filter(is_ascii)
    found = plain.filter(plain.str.to_lowercase().str.replace_all(r"\s", " ").str.contains_any(patterns))
    return pl.concat([found, others.filter(others_folded.str.contains_any(patterns))])


def short_forms(company: str) -> list[str]:
    """The name and its short forms: Nordwerk for Nordwerk Thermal GmbH, 真力 for 深圳市真力科技有限公司."""
    without_legal_form = _LEGAL_FORM.sub("", company)
    forms = [company, without_legal_form]
    core = _CITY_OR_INDUSTRY.sub("", without_legal_form)
    if len(core) >= 4 or (len(core) >= 2 and _UNSPACED_LETTER.match(core)):
        forms.append(core)
        # Also the name with its industry but without its city, so that redaction hides the industry too.
        forms.append(without_legal_form[max(without_legal_form.find(core), 0) :])
    return [form for form in dict.fromkeys(forms) if form]


def visible(text: str) -> str:
    """The text without the invisible characters that pasting often brings along."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE))


def folded(text: str) -> str:
    """The text in lower case and normal width. Each character keeps its position."""
    if text.isascii() and text.isprintable():
        return text.lower()
    return "".join(map(_folded_character, text))


@cache
def _folded_character(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) == "Pd":
        return "-"
    plain = unicodedata.normalize("NFKC", character).lower()
    if len(plain) == 1:
        return plain
    return character.lower()[0]


def _is_real_mention(text: str, plain: str, start: int, end: int) -> bool:
    """Whether the match is really the name, and not part of another word, an ordinary word or a number."""
    name = plain[start:end]
    if _SPACED_LETTER.match(name[-1]) and _SPACED_LETTER.match(plain, end):
        return False
    if _UNSPACED_LETTER.search(name):
        return len(name) >= 2
    before = plain[max(start - 20, 0) : start]
    has_label = bool(_LABEL_BEFORE.search(before) or _LABEL_AFTER.match(plain, end) or _FOLDER_BEFORE.search(before))
    if any(map(str.isalpha, name)):
        # A short name could be a word or a measuring point. Two capitals, such as LG, are taken as a name.
        is_initials = len(name) == 2 and name.isalpha() and text[start:end].isupper()
        return len(name) >= 3 or has_label or is_initials
    # A name of digits does not count inside a decimal number. A short one could be a quantity, so it needs a label.
    if _DECIMAL_POINT.fullmatch(before[-2:]) or _DECIMAL_POINT.fullmatch(plain[end : end + 2]):
        return False
    return len(name) >= 6 or has_label
