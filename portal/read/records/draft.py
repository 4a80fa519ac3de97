"""Drafts a supplier's profile from one of its files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import tomli_w

from portal.model.config.dialect import Dialect
from portal.model.config.spec import Spec
from portal.model.problems import Problem
from portal.model.text.name_keys import header_key
from portal.model.text.spelling import misspelling_of
from portal.read import codes
from portal.read.records.file import RecordFile

_LINES_BY_PROBLEM = {
    codes.ENCODING_WRONG.name: 'encoding = "windows-1252"  # or "gbk", "big5", "shift_jis"',
    codes.DECIMAL_AMBIGUOUS.name: 'decimal = ","  # if 1,250 is one and a quarter; else "."',
    codes.DATE_AMBIGUOUS.name: 'date_order = "dmy"  # if 03/04/2026 is in April; else "mdy"',
}
_FIELDS = ("serial", "lot", "tested_at")
_ERP_LINES = """\
# name = "Acme Thermal"
# ids = ["100234"]  # its vendor numbers in your ERP export
# default_revision = "A"  # for receipts that give none"""


def draft_profile(read: RecordFile | None, problems: Sequence[Problem], given: Dialect, spec: Spec | None) -> str:
    """Settings that were given are kept. Those that need a person's decision are commented out, and not guessed."""
    given_settings = given.model_dump(exclude_defaults=True, exclude_none=True)
    lines = ["# A supplier's profile. Save it as suppliers/<id>.toml, and remove the # from each line that is right."]
    lines += [f"{key} = {_toml(value)}" for key, value in given_settings.items() if not isinstance(value, dict)]
    lines += [line for line in _ERP_LINES.splitlines() if line.split()[1] not in given_settings]
    lines += [
        f"# {line}" for code, line in _LINES_BY_PROBLEM.items() if any(problem.code == code for problem in problems)
    ]
    column_lines: list[str] = []
    unit_lines: list[str] = []
    if read:
        sheets = list(dict.fromkeys(table.sheet for table in read.tables if table.sheet))
        if len(sheets) > 1 and "sheet" not in given_settings:
            lines.append(f"# sheet = {_toml(sheets)}  # to read only some")
        names = _spec_names(read, spec)
        column_lines += _column_lines(read, names, spec)
        unit_lines += _unit_lines(read, names)
    sections = {
        "columns": ("the portal's or the spec's name = its header", column_lines),
        "units": ("where the files state none", unit_lines),
        "parts": ("a part number in your ERP export = the spec's part", []),
    }
    for section, (meaning, suggestions) in sections.items():
        lines += ["", f"[{section}]  # {meaning}", *_assignments(given_settings.pop(section, {})), *suggestions]
    for section, values in given_settings.items():
        if isinstance(values, dict):
            lines += ["", f"[{section}]", *_assignments(values)]
    return "\n".join(lines) + "\n"


def _spec_names(read: RecordFile, spec: Spec | None) -> dict[str, str | None]:
    """Each characteristic of the file, with the spec's name for it."""
    known = spec.headers() if spec else {}
    return {name: known.get(header_key(name)) for name in read.readings["characteristic"].unique(maintain_order=True)}


def _column_lines(read: RecordFile, names: Mapping[str, str | None], spec: Spec | None) -> Iterator[str]:
    """A line for each column that is wanted but was not found. A header is filled in only if it is a typing error.

    A similar name or the same unit proves nothing: roughness and flatness are both in µm.
    """
    unused = [header for header, known in names.items() if not known]
    wanted = [name for name in _FIELDS if read.records[name].null_count() == read.records.height]
    if spec:
        wanted += [name for name in spec.units() if name not in names.values()]
    for name in dict.fromkeys(wanted):
        header = misspelling_of(name, unused)
        unused = [other for other in unused if other != header]
        yield f"# {_key(name)} = {_toml(header or '<header>')}"
    if unused:
        yield f"# Other headers of this file: {', '.join(map(_toml, unused[:100]))}"


def _unit_lines(read: RecordFile, names: Mapping[str, str | None]) -> Iterator[str]:
    bare = read.readings.filter(read.readings["unit"].is_null()).drop_nulls("value")
    for header in bare["characteristic"].unique(maintain_order=True):
        yield f'# {_key(names[header] or header)} = "<unit>"'


def _assignments(section: Mapping[str, object]) -> list[str]:
    return [f"{_key(key)} = {_toml(value)}" for key, value in section.items()]


def _key(name: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    return _toml(name)


def _toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
