"""Holds docs/architecture.md to the source."""

import re
import textwrap
import tomllib
from pathlib import Path

from portal.read.formats.grid import sheet_rows
from portal.read.formats.raw_file import RawFile

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
PATH = r"`((?:portal|templates|schemas|tests|reports)/[^`]*)`"


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def test_every_path_exists():
    paths = re.findall(PATH, PAGE)
    assert "portal/pipeline.py" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_name_is_defined_in_its_file():
    """The page writes "`name` in `path`", or "`one` and `other` in `path`"."""
    named = re.findall(rf"(?:`(\w+)`\s+(?:and|or)\s+)?`(\w+)`\s+in\s+{PATH}", PAGE)
    assert ("checks_of", "unit_statuses", "portal/conform/checks.py") in named
    missing = []
    for *names, path in named:
        if (ROOT / path).is_file():
            source = (ROOT / path).read_text(encoding="utf-8")
            defined = re.findall(r"^(?:def |class )?(\w+)", source, re.MULTILINE)
            missing += [(name, path) for name in names if name and name not in defined]
    assert missing == []


def test_the_stages_are_those_of_the_import_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    (layers,) = [found["layers"] for found in settings["tool"]["importlinter"]["contracts"] if "layers" in found]
    stages = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", section("Stages"), re.MULTILINE)
    assert [*stages, "__main__"] == layers[::-1]


def test_the_example_format_reads_its_example():
    example, module = re.findall(r"```\w+\n(.*?) *```", section("Add a format"), re.DOTALL)
    names = {}
    exec(textwrap.dedent(module), names)
    (sheet,) = names["read"](RawFile(f"{example}A103 warped\n".encode()))
    rows = [[cell.text for cell in cells.values()] for _, cells in sheet_rows(sheet)]
    assert rows[1:] == [["flatness", "0.0415", "mm", "A101"], ["flatness", "0.0380", "mm", "A102"]]
    assert [part.row for part in sheet.parts] == [4]
