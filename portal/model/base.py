"""What all TOML-backed models share, and how they are loaded."""

from __future__ import annotations

import difflib
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import webencodings
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from portal.model.codes import KEY_INVALID, TOML_UNREADABLE
from portal.model.problems import Refused


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


M = TypeVar("M", bound=BaseModel)


def header_key(name: str) -> str:
    """A name without its case, spacing and punctuation, for matching."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("δ", "d").replace("∆", "d")  # ΔP is dP
    return "".join(c for c in plain if c.isalnum())


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_key = {header_key(other): other for other in known}
    match = difflib.get_close_matches(header_key(name), by_key, n=1, cutoff=0.6)
    return by_key[match[0]] if match else None


def load_toml(model: type[M], path: Path, name: str | None = None) -> M:
    """Raises Refused with a problem for each wrong key. `name` is how problems call the file."""
    name = name or str(path)
    try:
        document = tomllib.loads(webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0])
    except OSError as error:
        raise Refused(TOML_UNREADABLE(f"Cannot open the file: {error.strerror}.", file=name)) from error
    except UnicodeDecodeError as error:
        raise Refused(TOML_UNREADABLE("The encoding is not UTF-8. Save the file as UTF-8.", file=name)) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(TOML_UNREADABLE(f"Not valid TOML: {error}. Mend that line.", file=name)) from error
    try:
        return model.model_validate(document)
    except ValidationError as error:
        keys = set(_property_names(model.model_json_schema()))
        raise Refused(*(KEY_INVALID(_explain(fault, keys), file=name) for fault in error.errors())) from error


def _explain(fault: ErrorDetails, keys: set[str]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        near = nearest(str(fault["loc"][-1]), keys - {str(fault["loc"][-1])})
        return f"Unknown key `{key}`. " + (f"Did you mean `{near}`?" if near else "Remove it.")
    if fault["type"] == "missing":
        return f"The key `{key}` is needed. Add it."
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"`{key}`: {cause}." if key else f"{cause}."


def _property_names(schema: dict[str, Any]) -> Iterator[str]:
    for part in (schema, *schema.get("$defs", {}).values()):
        yield from part.get("properties", {})
