import datetime as dt
import json
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from portal.commands.attachments import frozen_contents
from portal.commands.complaint import complaints
from portal.ledger import store
from portal.ledger.entries import KINDS, Decision
from portal.ledger.state import read_ledger
from portal.model.problems import Refused
from tests.helpers.deliveries import assessed, factory, runner
from tests.helpers.workspaces import TODAY, codes, write

FIXTURE = Path(__file__).parent / "fixtures" / "ledger-1.sqlite"
# Each transaction is an entry and a file too large for SQLite's page cache, so that it spills before it commits.
WRITER = """
import datetime, os, pathlib, sys
from portal.ledger import store
from portal.ledger.entries import Decision
while True:
    with store.writing(pathlib.Path(sys.argv[1])) as ledger:
        content = os.urandom(2_500_000)
        ledger.append(Decision(on=datetime.date.min, number=store.sha256(content), action="sort", supplier="a"))
        ledger.freeze([content])
        print(flush=True)
"""
# Twenty processes that share their imports. They are forked before Polars has run.
TWENTY = """
import os, portal.commands.decision.decisions, portal.pipeline
from portal.cli.main import app
from portal.model.units import conversion
conversion("mm", "um")
for _ in range(20):
    if not os.fork():
        app()
for _ in range(20):
    os.wait()
"""
PORTAL = (sys.executable, "-m", "portal")


@pytest.fixture
def root(tmp_path):
    return factory(tmp_path)


def sql(root, statement):
    with closing(sqlite3.connect(root / store.NAME, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_twenty_commands_at_once_give_twenty_numbers(root):
    command = [sys.executable, "-c", TWENTY, "-C", root, "decide", "acme", "L1", "--action", "sort", "--why", "x"]
    environment = os.environ | {"POLARS_MAX_THREADS": "1"}
    printed = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600).stdout
    assert sorted(re.findall(r"D-\d+", printed)) == [f"D-{n:04d}" for n in range(1, 21)]
    assert len(read_ledger(root).entries) == 20


def test_twenty_complaints_at_once_give_twenty_numbers(root):
    assessment = assessed(root)
    with ThreadPoolExecutor(20) as pool:
        opened = pool.map(lambda _: complaints.open_complaint(assessment, "acme", "L1")[0].number, range(20))
        assert sorted(opened) == [f"SCAR-{n:04d}" for n in range(1, 21)]


def test_a_writer_that_is_killed_leaves_whole_entries(tmp_path):
    delays, interrupted = random.Random(1), 0
    for delay in (0, 0, *(delays.uniform(0, 0.25) for _ in range(6))):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
        interrupted += (tmp_path / f"{store.NAME}-journal").exists()
        with store.reading(tmp_path) as ledger:
            named = [entry.number for entry in ledger.entries() if ledger.file(entry.number)] if ledger else []
        if named:
            assert sorted(named) == [digest for (digest,) in sql(tmp_path, "SELECT sha256 FROM files ORDER BY 1")]
        assert sql(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    assert interrupted


def test_a_disk_that_fills_up_records_nothing(root, cli):
    complaints.open_complaint(assessed(root), "acme", "L1")
    before = (root / store.NAME).read_bytes()
    (root / "report.pdf").write_bytes(b"%PDF" + os.urandom(1_000_000))

    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 100_000,) * 2)

    command = ["-C", root, "--as-of", str(TODAY), "complaint", "respond", "1", root / "report.pdf", "--json"]
    full = subprocess.run([*PORTAL, *command], capture_output=True, preexec_fn=fill_up)
    assert (full.returncode, codes(json.loads(full.stdout)["problems"])) == (4, ["ledger-unavailable"])
    assert read_ledger(root).complaint("1").status == "open"
    assert (root / store.NAME).read_bytes() == before
    assert json.loads(cli(*command, "--complete").stdout)["status"] == "answered"


@pytest.mark.parametrize(
    "command",
    [
        ("complaint", "open", "acme", "L1"),
        ("complaint", "list"),
        ("complaint", "close", "1", "--outcome", "upheld"),
        ("decide", "acme", "L1"),
        ("publish", "acme", "--out", "unwritten.zip"),
        ("assess",),
    ],
)
def test_a_newer_ledger_is_refused_untouched(root, cli, command):
    shutil.copy(FIXTURE, root / store.NAME)
    sql(root, f"PRAGMA user_version = {store.FORMAT + 1}")
    before = (root / store.NAME).read_bytes()
    assert "ledger-newer" in codes(runner(cli, root)(*command, status=4)["problems"])
    assert (root / store.NAME).read_bytes() == before


def test_nothing_can_be_changed_or_removed(tmp_path):
    shutil.copy(FIXTURE, tmp_path / store.NAME)
    for statement in ("DELETE FROM entries", "UPDATE entries SET body = ''", "DELETE FROM files"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(tmp_path, statement)
    sql(tmp_path, "DROP TRIGGER entries_update")
    sql(tmp_path, "UPDATE entries SET body = replace(body, 'critical', 'minor')")
    with pytest.raises(Refused, match="entry 1 was altered"):
        read_ledger(tmp_path)


@pytest.mark.parametrize(
    "content",
    [b"not a database " * 100, FIXTURE.read_bytes()[:9000], b"", b"S"],
    ids=["text", "cut short", "empty", "one byte"],
)
def test_a_damaged_ledger_is_refused_untouched(tmp_path, content):
    (tmp_path / store.NAME).write_bytes(content)
    with pytest.raises(Refused) as refusal, store.writing(tmp_path) as ledger:
        ledger.append(Decision(on=TODAY, number="D-0001", action="sort", supplier="acme"))
    assert refusal.value.problems[0].code == "ledger-damaged"
    assert (tmp_path / store.NAME).read_bytes() == content


def test_a_lost_ledger_gives_no_number_out_twice(root, cli):
    write(root, {"complaints/SCAR-0001/SCAR-0001.eml": "sent last year"})
    assert codes(runner(cli, root)("complaint", "open", "acme", "L1", status=4)["problems"]) == ["ledger-damaged"]


def test_a_first_write_that_fails_leaves_a_ledger_that_opens(tmp_path):
    with pytest.raises(KeyboardInterrupt), store.writing(tmp_path):
        raise KeyboardInterrupt
    assert read_ledger(tmp_path).entries == ()


def test_a_lock_that_times_out_is_called_that(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "WAIT_S", 0.01)
    with store.writing(tmp_path), pytest.raises(Refused, match="lock timed out"), store.writing(tmp_path):
        pass


def test_reading_and_refusals_start_no_ledger(root, cli):
    run = runner(cli, root)
    assert run("complaint", "list")["complaints"] == []
    run("complaint", "close", "7", "--outcome", "upheld", status=4)
    run("complaint", "open", "acme", "L3", status=4)
    run("decide", "acme", "L9", "--action", "sort", "--why", "x", status=4)
    assert not (root / store.NAME).exists()


def test_a_ledger_of_format_1_still_opens(tmp_path):
    """The fixture is never written again. A later format adds one of its own."""
    shutil.copy(FIXTURE, tmp_path / store.NAME)
    ledger = read_ledger(tmp_path)
    assert {type(entry) for entry in ledger.entries} == {
        KINDS[kind] for kind in ("complaint", "amendment", "response", "closure", "decision", "pack", "period")
    }
    leak, heat = ledger.complaints
    assert (leak.status, leak.rma, leak.cost_claimed, leak.cost_recovered) == ("upheld", "RMA-7", 540, 360)
    assert leak.answers["root_cause"] == "A cold braze."
    assert b"A-3,L1,3.2e-6,11" in b"".join(frozen_contents(tmp_path, leak.request.files).values())
    assert [plate.flagged for plate in heat.request.findings[0].plates] == [True] * 8
    assert [(d.action, d.serials) for d in ledger.decisions] == [("concession", ("A-4",)), ("strike", ("A-5",))]
    assert (ledger.packs[0].issue, ledger.closed_periods[0].period) == (1, "2026-Q3")
    assert complaints.close(tmp_path, "2", "withdrawn", on=dt.date(2027, 1, 1)).status == "withdrawn"


def test_the_commands_work_on_a_ledger_of_format_1(root, cli):
    shutil.copy(FIXTURE, root / store.NAME)
    run = runner(cli, root)
    assert run("complaint", "show", "1")["cost_recovered"] == 360
    assert run("review", "--period", "2026-Q3", "--out", root / "review.xlsx")["closed_on"]
