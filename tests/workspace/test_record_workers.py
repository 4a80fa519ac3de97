import os

import pytest

import portal
from portal.workspace.records import workers as record_workers
from tests.helpers.workspaces import HEADER, TODAY, one_lot


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(record_workers, "MIN_FILES", 2)
    files = {f"records/acme/{n}.csv": f"Final test\n{HEADER}P{n},L1,1e-8,2{n}\nChecked by Li\n" for n in range(2, 8)}
    return one_lot(tmp_path, 'serial,leak\n"P1,1', quantity=7, more=files)


def document(root, workers):
    return portal.assess(root, as_of=TODAY, cache=False, workers=workers).document()


def test_workers_read_what_one_process_reads(root):
    alone = document(root, 1)
    assert len(alone["units"]) == 6
    assert "file-unreadable" in {problem["code"] for problem in alone["problems"]}
    assert document(root, 2) == alone


def reading_process(name, path):
    return os.getpid()


def test_only_small_files_go_to_workers(root):
    (root / "large").write_bytes(bytes(2_000_000))
    workers = record_workers.RecordWorkers(2)
    processes = list(workers.read_each(reading_process, {"large": root / "large", "small": root / "specs/a.toml"}))
    workers.close()
    assert [process == os.getpid() for process in processes] == [False, True]


def test_files_are_read_where_no_worker_can_be_started(root, monkeypatch):
    def forbidden(workers):
        raise PermissionError

    monkeypatch.setattr(record_workers, "process_pool", forbidden)
    assert document(root, 2) == document(root, 1)
