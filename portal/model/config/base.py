"""The base class of the models for TOML files, and the function that loads such a file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import webencodings
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from portal.model.codes import KEY_INVALID, TOML_UNREADABLE
from portal.model.config.toml_errors import toml_problem
from portal.model.problems import Refused
from portal.model.text.name_keys import header_key
from portal.model.text.spelling import misspelling_of


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


M = TypeVar("M", bound=BaseModel)

# Common synonyms of keys. They are only suggested in the error message, and never accepted.
_KEY_SYNONYMS = {
    **dict.fromkeys(("minimum", "lsl", "lower"), "min"),
    **dict.fromkeys(("maximum", "usl", "upper"), "max"),
    **dict.fromkeys(("cpk", "cpkmin"), "min_cpk"),
    "tol": "tolerance",
    "rev": "revision",
    "alias": "aliases",
}


def load_toml(model: type[M], path: Path, name: str | None = None) -> M:
    """Raises Refused with one problem for each wrong key. `name` is the file's name in those problems."""
    name = name or str(path)
    try:
        text = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
        document = tomllib.loads(text)
    except OSError as error:
        raise Refused(TOML_UNREADABLE(f"Cannot open the file: {error.strerror}.", file=name)) from error
    except UnicodeDecodeError as error:
        raise Refused(TOML_UNREADABLE("The encoding is not UTF-8. Save the file as UTF-8.", file=name)) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(toml_problem(text, error, name)) from error
    try:
        return model.model_validate(document)
    except ValidationError as error:
        schema = model.model_json_schema()
        raise Refused(
            *(KEY_INVALID(_describe_error(detail, schema), file=name) for detail in error.errors())
        ) from error


def _describe_error(error: ErrorDetails, schema: dict[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        *table, name = error["loc"]
        return f"Unknown key `{key}`. {_advice_for_unknown_key(str(name), _allowed_keys(schema, table), schema)}"
    if error["type"] == "missing":
        return f"The key `{key}` is missing. Add it."
    cause = error["msg"].removeprefix("Value error, ").rstrip(".")
    if not key:
        return f"{cause}."
    return f"`{key}`: {cause}."


def _advice_for_unknown_key(name: str, keys: list[str], schema: dict[str, Any]) -> str:
    meant = _KEY_SYNONYMS.get(header_key(name)) or misspelling_of(name, keys)
    if meant in keys:
        return f"Did you mean `{meant}`?"
    if name in schema.get("properties", {}):
        return "It belongs at the top of the file, above the first [heading]."
    return f"Remove it, or use one of the keys allowed there: {', '.join(keys)}."


def _allowed_keys(schema: dict[str, Any], table: list[str | int]) -> list[str]:
    """The keys that are allowed in the TOML table at this path, according to the model's JSON Schema."""

    def resolve(node: dict[str, Any]) -> dict[str, Any]:
        target: dict[str, Any] = node.get("anyOf", [node])[0]  # an optional table is "this or null"
        if "$ref" in target:
            definition = target["$ref"].rpartition("/")[2]
            return dict(schema["$defs"][definition])
        return target

    node = schema
    for step in table:
        child = node.get("properties", {}).get(step) or node.get("items") or node["additionalProperties"]
        node = resolve(child)
    return list(node["properties"])
