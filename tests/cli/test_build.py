"""What shows only when the build is a process of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from portal.render.kit.pdf import pango_problem
from portal.workspace.disk.atomic import PARTIAL
from tests.helpers.sites import broken_links, build, contents, records, three_lots
from tests.helpers.workspaces import TODAY, codes, one_lot, write

HEAVY = {"polars", "pint", "scipy", "weasyprint", "numpy"}
needs_pango = pytest.mark.skipif(bool(pango_problem()) and not os.environ.get("CI"), reason="Pango is not installed")

# Stops dead, as on a power cut, with the fifth lot file written under its temporary name.
DIE_WHILE_WRITING = """
import os, pathlib
from portal.cli.main import app
replace, written = pathlib.Path.replace, []
def replace_or_die(partial, path):
    written.extend([path] if path.parent.parent.name == "lots" else [])
    return os._exit(9) if len(written) == 5 else replace(partial, path)
pathlib.Path.replace = replace_or_die
app()
"""


def start(root, *options, python=("-m", "portal"), **environment):
    command = [sys.executable, *python, "-C", str(root), "--as-of", str(TODAY), "build", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, text=True, env=os.environ | environment)


def finished(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(output)


def imported(log):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contents(build(three_lots(tmp_path_factory.mktemp("clean"))).site)


def test_help_imports_nothing_heavy():
    log = subprocess.run([sys.executable, "-X", "importtime", "-m", "portal", "--help"], capture_output=True, text=True)
    assert "build" in log.stdout
    assert imported(log.stderr) & (HEAVY | {"typer"}) == {"typer"}


def test_an_unchanged_workspace_is_noticed_before_the_heavy_imports(tmp_path):
    build(three_lots(tmp_path))
    output, log = start(tmp_path, "--no-pdf", python=("-X", "importtime", "-m", "portal")).communicate()
    assert json.loads(output)["written"] == []
    assert imported(log) & (HEAVY | {"typer"}) == {"typer"}


def test_a_killed_build_leaves_only_whole_files_and_the_next_finishes_it(tmp_path, clean):
    process = start(three_lots(tmp_path), "--no-pdf", python=("-c", DIE_WHILE_WRITING))
    process.communicate()
    left = contents(tmp_path / "site")
    assert process.returncode == 9
    assert sum(name.endswith(PARTIAL) for name in left) == 1
    assert "lots/acme/L1.html" in left
    assert all(content == clean[name] for name, content in left.items() if "/." not in f"/{name}")
    assert contents(build(tmp_path).site) == clean


def test_what_a_killed_build_wrote_can_still_be_removed(tmp_path):
    start(three_lots(tmp_path), "--no-pdf", python=("-c", DIE_WHILE_WRITING)).communicate()
    for folder in ("records", "receipts"):
        shutil.rmtree(tmp_path / folder)
    assert "lots/acme/L1.html" in build(tmp_path).removed
    assert [path.name for path in (tmp_path / "site/lots").iterdir()] == ["index.html"]


def test_of_two_builds_at_once_one_does_the_work(tmp_path, clean):
    three_lots(tmp_path)
    both = [start(tmp_path, "--no-pdf") for _ in range(2)]
    assert sorted(bool(finished(process)["written"]) for process in both) == [False, True]
    assert contents(tmp_path / "site") == clean


@needs_pango
def test_a_character_that_no_font_has_is_reported_until_it_is_gone(tmp_path):
    one_lot(tmp_path, records("L1"), quantity=3, more={"portal.toml": 'buyer = "Müller \U0010fffd"'})
    assert [[problem.code for problem in build(tmp_path, pdfs=True).problems] for _ in range(2)] == [
        ["font-missing"]
    ] * 2
    write(tmp_path, {"portal.toml": 'buyer = "Müller"'})
    assert build(tmp_path, pdfs=True).problems == []


@needs_pango
def test_without_pango_the_rest_is_written_and_the_pdfs_follow_once_it_is_there(tmp_path, clean):
    root = three_lots(tmp_path / "workspace")
    write(tmp_path, {"broken/weasyprint.py": "print('advice')\nraise OSError('cannot load library')"})
    paths = os.pathsep.join(filter(None, [str(tmp_path / "broken"), os.environ.get("PYTHONPATH")]))
    problems = finished(start(root, PYTHONPATH=paths))["problems"]
    assert codes(problems) == ["pango-missing"]
    assert "apt install libpango" in problems[0]["message"]
    assert contents(root / "site") == clean

    built = finished(start(root, "--jobs", "2"))
    assert (built["problems"], broken_links(root / "site")) == ([], [])
    assert {"lots/borea/L1.pdf", "suppliers/acme.pdf"} <= set(built["written"])
    in_one_process = build(three_lots(tmp_path / "again"), pdfs=True, workers=1)
    assert contents(root / "site") == contents(in_one_process.site)
