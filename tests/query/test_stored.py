"""A look-up from the stored assessment says what a new assessment would."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from portal import pipeline
from portal.workspace.disk import fingerprint, stamps
from portal.workspace.disk.stamps import Stamp
from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, TODAY, one_lot, write

RECORDS = f"{HEADER}P1,L1,2e-8,12\nP2,L1,2e-8,13\n"


@pytest.fixture
def root(tmp_path):
    return one_lot(tmp_path / "workspace", RECORDS, quantity=2)


@pytest.fixture
def assessments(monkeypatch):
    """Grows by one whenever the workspace is assessed."""
    made = []
    assess = pipeline.assess

    def counting(*arguments, **options):
        made.append(arguments)
        return assess(*arguments, **options)

    monkeypatch.setattr(pipeline, "assess", counting)
    return made


@pytest.fixture
def portal(cli, root):
    return lambda *arguments, day=TODAY: cli("-C", root, "--as-of", day, *arguments)


def material(result):
    return [unit["material"] for unit in json.loads(result.stdout)["units"]]


def test_stored_answers_equal_new_ones(portal, root, assessments):
    write(root, {"records/acme/L1.csv": RECORDS.replace(",13", ",31"), "inventory/a.csv": "machine,thing\na,b\n"})
    for question in (("status", "P2", "p1", "X", "--supplier", "ACME"), ("trace", "L1"), ("actions", "--lot", "L1")):
        shutil.rmtree(root / ".cache", ignore_errors=True)
        assessments.clear()
        new, stored = (portal(*question, "--json") for _ in range(2))
        assert "P2" in new.stdout
        assert (stored.exit_code, stored.stdout, stored.stderr) == (new.exit_code, new.stdout, new.stderr)
        assert len(assessments) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"specs/a.toml": SPEC.replace("max = 25", "max = 11")},
        {"suppliers/acme.toml": 'ignore = ["L1.csv, column flatness"]\n'},
        {"receipts/receipts.csv": f"{RECEIPTS}acme,L1,CP-700,B,2,2026-09-01\n"},
        {"incoming/acme/retest.csv": f"{HEADER}P1,L1,2e-8,40\n"},
        {"ledger.sqlite": "no database, but long enough to be taken for one"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_plate_is_not_usable_after_a_change_that_stops_it(portal, root, change):
    assert material(portal("status", "P1", "--json")) == ["usable"]
    write(root, change)
    assert material(portal("status", "P1", "--json")) != ["usable"]


def test_a_decision_and_a_deleted_file_show_at_once(portal, root):
    assert portal("assess").exit_code == 0
    portal("decide", "acme", "L1", "--action", "scrap", "--serial", "P1", "--by", "Li", "--why", "Bent")
    assert material(portal("status", "P1", "P2", "--json")) == ["scrapped", "usable"]
    (root / "records/acme/L1.csv").unlink()
    assert material(portal("status", "P2", "--json")) == ["unknown"]


@pytest.mark.parametrize("keeps_change_time", [True, False])
def test_a_change_that_keeps_the_size_and_time_shows(portal, root, monkeypatch, keeps_change_time):
    if not keeps_change_time:  # as on Windows
        monkeypatch.setattr(fingerprint, "HAS_CHANGE_TIME", False)
        monkeypatch.setattr(stamps, "file_stamp", lambda path: Stamp(path.stat().st_size, path.stat().st_mtime_ns, 0))
    path = root / "records/acme/L1.csv"
    os.utime(path, (1e9, 1e9))
    assert material(portal("status", "P1", "--json")) == ["usable"]
    path.write_text(RECORDS.replace(",12", ",92"))
    os.utime(path, (1e9, 1e9))
    assert material(portal("status", "P1", "--json")) == ["quarantine"]


def test_a_change_during_an_assessment_shows(portal, root, monkeypatch):
    assess = pipeline.assess

    def overtaken(*arguments, **options):
        assessment = assess(*arguments, **options)
        write(root, {"records/acme/L1.csv": RECORDS.replace(",12", ",92")})
        return assessment

    monkeypatch.setattr(pipeline, "assess", overtaken)
    assert material(portal("status", "P1", "--json")) == ["usable"]
    assert material(portal("status", "P1", "--json")) == ["quarantine"]


def test_another_day_is_assessed_again(portal, assessments):
    portal("assess")
    portal("status", "P1")
    assert len(assessments) == 1
    portal("status", "P1", day="2026-11-02")
    assert len(assessments) == 2


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"P2", b"P1")])
def test_a_damaged_cache_changes_no_answer(portal, root, damage):
    write(root, {"records/acme/L1.csv": RECORDS.replace(",12", ",92")})
    before = portal("status", "P1", "--json")
    for path in (root / ".cache").glob("*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert portal("status", "P1", "--json").stdout == before.stdout


def test_a_cache_that_cannot_be_written_changes_no_answer(portal, root):
    (root / ".cache").write_text("in the way")
    assert material(portal("status", "P1", "--json")) == ["usable"]


def test_a_look_up_imports_no_stage(portal, root):
    portal("assess")
    command = [sys.executable, "-X", "importtime", "-m", "portal", "-C", root, "--as-of", str(TODAY), "trace", "P1"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "portal.query.stored" in imported
    assert not {"portal.pipeline", "portal.read", "portal.model.config.spec", "numpy", "scipy"} & set(imported)


def test_an_assessment_with_no_burn_in_loads_neither_blame_nor_scores(root):
    command = [sys.executable, "-X", "importtime", "-m", "portal", "-C", root, "assess"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "portal.blame.stage" in imported
    assert not {"portal.blame.fit", "portal.score.stage", "scipy.sparse"} & set(imported)
