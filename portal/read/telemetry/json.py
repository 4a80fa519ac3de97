"""Telemetry in JSON, which is Prometheus's or Redfish's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from portal.model.config.run import RunOptions
from portal.model.problems import Problem
from portal.read.limits import unreadable
from portal.read.telemetry.headers import Role
from portal.read.telemetry.pieces import Piece
from portal.read.telemetry.prometheus import is_answer, prometheus_pieces
from portal.read.telemetry.redfish import redfish_piece

_NOT_SPACE = re.compile(r"\S")
# What looking up a key or a number raises in a document of another shape.
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, pl.exceptions.PolarsError)


def json_pieces(text: str, role: Role, options: RunOptions, problems: list[Problem]) -> list[Piece]:
    documents = list(_documents(text))
    try:
        if any(map(is_answer, documents)):
            return prometheus_pieces(documents, role, options, problems)
        if role is Role.INLET:
            return [redfish_piece(documents, options, problems)]
    except _WRONG_SHAPE as error:
        message = "The JSON does not have the form of a Prometheus or Redfish answer. Save the answer unchanged."
        raise unreadable(message) from error
    if any("@odata.type" in document for document in documents):
        raise unreadable("Redfish gives the inlet and no GPU samples. Give it with --inlet, or call it inlet.json.")
    raise unreadable("The JSON is not an answer to a Prometheus query. Export the samples as CSV or Parquet.")


def _documents(text: str) -> Iterator[dict[str, Any]]:
    """One document, a list of them, or several that a polling loop appended to one file."""
    decoder = json.JSONDecoder()
    end = 0
    while start := _NOT_SPACE.search(text, end):
        try:
            found, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            message = "The JSON is damaged or cut short. Save the answer again."
            raise unreadable(message, getattr(error, "lineno", None)) from error
        if isinstance(found, dict):
            found = found.get("Members", [found])
        if isinstance(found, list):
            yield from (member for member in found if isinstance(member, dict))
