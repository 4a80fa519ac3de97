"""OpenHTF's test records in JSON: a single record, a list of them, or one per line."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from portal.model.text.name_keys import header_key
from portal.read.formats.grid import MARKED_INVALID, Sheet
from portal.read.formats.json import json_documents, json_text
from portal.read.formats.measured import Measured, measured_sheet
from portal.read.formats.raw_file import RawFile
from portal.read.limits import unreadable

Json = dict[str, Any]

_METADATA = {
    "lot": ("lot", "lotid", "lotno", "lotnumber", "batch", "batchid", "batchnumber"),
    "part": ("part", "partno", "partnumber"),
    "revision": ("revision", "partrevision"),
}
_VERDICTS = ("PASS", "FAIL")
_UNFINISHED = ("ERROR", "SKIP")
_NO_UNIT = ("", "None", "No dimension")


class _LineFinder:
    """Finds the line of each measurement, in the order of the file."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._line = 1

    def line_of(self, name: str) -> int:
        keys = (re.escape(json.dumps(name, ensure_ascii=escaped)) for escaped in (True, False))
        if found := re.compile(rf"(?:{'|'.join(keys)})\s*:\s*\{{").search(self._text, self._at):
            self._line += self._text.count("\n", self._at, found.end())
            self._at = found.end()
        return self._line


def read(file: RawFile) -> list[Sheet]:
    lines = _LineFinder(file.text)
    values: list[Measured] = []
    for line, document in json_documents(file.text):
        records = document if isinstance(document, list) else [document]
        for record in records:
            if not isinstance(record, dict) or not isinstance(record.get("phases"), list):
                raise unreadable("An entry is not an OpenHTF test record: it has no `phases`. Export it again.", line)
            values += _read_record(record, line, lines)
    return [measured_sheet(values)]


def _read_record(record: Json, line: int, lines: _LineFinder) -> list[Measured]:
    outcome = json_text(record.get("outcome"))
    started = json_text(record.get("start_time_millis"))
    values = list(_measurements(record["phases"], lines))
    if not values:  # a run may fail before it measures anything
        values = [Measured(line, "outcome", outcome, column="outcome")]
    metadata = {header_key(key): value for key, value in (record.get("metadata") or {}).items()}
    facts = {}
    for fact, keys in _METADATA.items():
        facts[fact] = next((json_text(metadata[key]) for key in keys if key in metadata), None)
    return [
        value._replace(
            serial=json_text(record.get("dut_id")),
            lot=facts["lot"],
            part=facts["part"],
            revision=facts["revision"],
            tested_at=value.tested_at or started,
            result=outcome if outcome in _VERDICTS else None,
        )
        for value in values
    ]


def _measurements(phases: list[Json], lines: _LineFinder) -> Iterator[Measured]:
    steps = _step_names(phases)
    steps_by_measurement: dict[str, set[str]] = defaultdict(set)
    for step, phase in zip(steps, phases, strict=True):
        for name in phase.get("measurements") or {}:
            steps_by_measurement[name].add(step)
    for step, phase in zip(steps, phases, strict=True):
        for name, measurement in (phase.get("measurements") or {}).items():
            # A name that appears in several steps is measured at several locations, and each must pass.
            location = step if len(steps_by_measurement[name]) > 1 else ""
            is_invalid = phase.get("outcome") in _UNFINISHED and measurement.get("outcome") != "FAIL"
            is_invalid |= measurement.get("outcome") == "PARTIALLY_SET"
            value = Measured(
                lines.line_of(name),
                json_text(name),
                "UNSET",
                _unit(measurement.get("units")),
                tested_at=json_text(phase.get("start_time_millis")),
                location=location or None,
                flaw=MARKED_INVALID if is_invalid else None,
                column="measured_value",
            )
            if measurement.get("measured_value") is None and location:
                yield value._replace(flaw=MARKED_INVALID)
            for point, text in _values_by_point(measurement):
                yield value._replace(value=text, location=f"{location} {point}".strip() or None)


def _step_names(phases: list[Json]) -> list[str]:
    """A unique name for each phase. A phase that OpenHTF repeated is a retest, and keeps the name of the one before."""
    steps: list[str] = []
    uses: Counter[str] = Counter()
    for before, phase in zip([{}, *phases], phases, strict=False):
        name = json_text(phase.get("name"))
        if name != before.get("name") or not _was_repeated(before):
            uses[name] += 1
        if uses[name] > 1:
            name += f" {uses[name]}"
        steps.append(name)
    return steps


def _was_repeated(phase: Json) -> bool:
    asked = (phase.get("result") or {}).get("phase_result") == "REPEAT"
    on_failure = bool((phase.get("options") or {}).get("repeat_on_measurement_fail"))
    return asked or (on_failure and phase.get("outcome") != "PASS")


def _values_by_point(measurement: Json) -> Iterator[tuple[str, str]]:
    """Each value with the name of its point. A measurement with dimensions is a list of [coordinate, ..., value]."""
    measured = measurement.get("measured_value")
    if isinstance(measured, dict):
        yield from ((json_text(key), json_text(value)) for key, value in measured.items())
    elif isinstance(measured, list):
        units = [_unit(dimension) or "" for dimension in measurement.get("dimensions") or ()]
        for number, entry in enumerate(measured, 1):
            if units and isinstance(entry, list) and len(entry) == len(units) + 1:
                coordinates = (f"{json_text(at)} {unit}".strip() for at, unit in zip(entry, units, strict=False))
                yield ", ".join(coordinates), json_text(entry[-1])
            else:
                yield str(number), json_text(entry)
    elif measured is not None:
        yield "", json_text(measured)


def _unit(unit: Json | str | None) -> str | None:
    if isinstance(unit, dict):
        if not unit.get("suffix") and not unit.get("code"):
            return None
        unit = unit.get("suffix") or unit.get("name")
    if json_text(unit) in _NO_UNIT:
        return None
    return json_text(unit)
