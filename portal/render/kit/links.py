"""Links in templates. Each gives plain text where there is nowhere to go, as in a PDF. A pack has no search."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlencode

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup, escape

from portal.model.text.numbers import listed
from portal.render.kit.audience import Page
from portal.render.kit.formats import NOTHING
from portal.render.kit.names import SEARCH, Names

Known = dict[str, str | None]
"""The names that a page's sentences may hold, each with its page. None stands for its trace."""

_WORD = re.compile(r"(\w(?:[\w./#-]*\w)?)")
# In a sentence, such a word is more likely a count or a figure than a serial.
_FIGURE = re.compile(r"\d{1,5}|\d+\.\d+|.{1,2}")


@jinja2.pass_context
def link(context: Context, target: str | None, text: object) -> Markup:
    """To a path from the root."""
    shown = NOTHING if text is None else text
    if not target or context["pdf"]:
        return escape(shown)
    page: Page = context["page"]
    return Markup('<a href="{}">{}</a>').format(page.href(target), shown)


@jinja2.pass_context
def traced(context: Context, name: str | None) -> Markup:
    """A serial, host, run or other name that leads to its trace."""
    if name is None:
        return Markup(NOTHING)
    if context["pdf"] or not context["page"].masthead.internal:
        return escape(name)
    return Markup('<a href="{}{}?{}">{}</a>').format(context["page"].root, SEARCH, urlencode({"q": name}), name)


@jinja2.pass_context
def traced_list(context: Context, names: Sequence[str], limit: int = 5) -> Markup:
    """As the filter `listed`, with each name traced."""
    shown = [traced(context, name) for name in names[:limit]]
    return Markup(listed([*shown, *map(escape, names[limit:])], limit))


@jinja2.pass_context
def with_links(context: Context, text: str | None, known: Known) -> Markup:
    """A sentence in which each word that is a known name is a link."""
    if text is None:
        return Markup(NOTHING)

    def shown(word: str) -> str:
        if word not in known or _FIGURE.fullmatch(word):
            return word
        if page := known[word]:
            return link(context, page, word)
        return traced(context, word)

    return Markup().join(map(shown, _WORD.split(text)))


def mentioned(known: Known, *texts: str | None) -> Known:
    """The part of `known` that these sentences name."""
    words = (word for text in texts for word in _WORD.findall(text or ""))
    return {word: known[word] for word in words if word in known}


def known_names(
    traceable: Iterable[str | None], findings: Iterable[str | None] = (), complaints: Iterable[str | None] = ()
) -> Known:
    """Sorted, so that an unchanged view has an unchanged digest."""
    known: dict[str, str | None] = dict.fromkeys(sorted(set(filter(None, traceable))))
    known |= {finding: Names.finding(finding) for finding in sorted(set(filter(None, findings)))}
    return known | {number: Names.complaint(number) for number in sorted(set(filter(None, complaints)))}
