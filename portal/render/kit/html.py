"""Views to HTML: the Jinja environment, the files that pages share, and the digest that shows a view is unchanged."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from jinja2.ext import Extension
from jinja2.runtime import Context
from pydantic import BaseModel

from portal.model.problems import place
from portal.model.text import numbers
from portal.model.text.capitals import sentence
from portal.model.units import pretty
from portal.render.kit import formats, links, names
from portal.render.kit.audience import Masthead
from portal.render.kit.enumerations import ENUMERATIONS

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def templates_folder() -> Path:
    from portal import templates

    return Path(templates.__file__).parent


def render(template: str, **context: Any) -> str:
    """`page` defaults to `view.page`. With `pdf=True` the page is for `to_pdf`: no navigation, links or scripts."""
    defaults = {"pdf": False, "page": getattr(context.get("view"), "page", None)}
    # Control and direction characters in users' text would be invalid, or reverse the text around them.
    return _CONTROLS.sub("\ufffd", environment().get_template(template).render(defaults | context))


class _Unindent(Extension):
    """Templates are indented for their readers. In a table of 5,000 rows, that would double the page."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^ +", " ", source)


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder()),
        extensions=[_Unindent],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_dash_for_none,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (formats.number, formats.signed, formats.figure, formats.percent, formats.day, formats.css_text)
    words = (formats.status, formats.tone, sentence, numbers.counted, numbers.listed)
    made.filters |= {function.__name__: function for function in (*filters, *words)} | {"unit": pretty}
    made.globals |= {"anchor": names.anchor, "place": place, "names": names}
    made.globals |= {enumeration.__name__: enumeration for enumeration in ENUMERATIONS}
    linkers = (links.link, links.traced, links.traced_list, links.with_links)
    made.globals |= {function.__name__: function for function in linkers}
    return made


@jinja2.pass_context  # or Jinja would fold a literal None into the word
def _dash_for_none(_: Context, value: object) -> object:
    if value is None:
        return formats.NOTHING
    return value


def assets(masthead: Masthead) -> dict[str, bytes]:
    """The files that every site and pack needs, by path from its root."""
    folder = templates_folder()
    files = (folder / "portal.css", *sorted((folder / "fonts").iterdir()))
    shared = {f"assets/{file.relative_to(folder).as_posix()}": file.read_bytes() for file in files}
    if masthead.logo:
        shared[masthead.logo.path] = masthead.logo.content
    return shared


def view_digest(view: object) -> str:
    """The same for equal views in any process. It leaves out the templates and the program."""
    return hashlib.sha256(json.dumps(view, default=_for_json).encode()).hexdigest()


def _for_json(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return [_dicts_as_pairs(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, pl.DataFrame):
        return [value.columns, value.write_json()]
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if hasattr(value, "tolist"):
        return value.tolist()
    return repr(value)


def _dicts_as_pairs(value: object) -> object:
    # JSON takes no tuple or date as a key.
    if isinstance(value, dict):
        return [[key, _dicts_as_pairs(inner)] for key, inner in value.items()]
    return value
