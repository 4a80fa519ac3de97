"""Follows each guide in an empty folder.

A block marked `file=NAME` is saved, a `sh` block is run, and a `text` block is a part of what the last command printed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run(line, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(line, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    promised = re.search(r"# exit status (\d)", line)
    assert done.returncode == (int(promised[1]) if promised else 0), f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    ("guide", "made"),
    [
        ("engineer", ["site/lots/acme/L2407.html", "complaints/SCAR-0001/SCAR-0001.eml", "acme.zip"]),
        ("buyer", ["review.xlsx", "scorecards/elmstead.html", "2026-Q3.xlsx", "corvane.zip", "tables/lots.csv"]),
        ("supplier", ["profile.toml", "form.xlsx", "pack.zip"]),
    ],
)
def test_a_guide_works_as_it_is_written(tmp_path, guide, made):
    folder, printed = tmp_path, ""
    for language, file, text in BLOCK.findall((DOCS / f"guide-{guide}.md").read_text(encoding="utf-8")):
        if file:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
        elif language == "text":
            assert " ".join(text.split()) in " ".join(printed.split())
        else:
            assert language == "sh"
            for line in text.splitlines():
                if line.startswith("cd "):
                    folder /= line.removeprefix("cd ")
                else:
                    printed = run(line, folder)
    assert [name for name in made if not (folder / name).stat().st_size] == []
