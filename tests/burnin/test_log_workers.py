import json
import multiprocessing
import tempfile

import pytest

from portal.burnin.logs import reduction
from portal.burnin.logs import workers as log_workers
from tests.helpers.logs import inlet, smi
from tests.helpers.thermal import gpu_log
from tests.helpers.workspaces import write

HOSTS = [f"n{number}" for number in range(10)]
FILES = {
    **{f"gpu_{host}.csv": smi({f"{host}-a": 60 + at, f"{host}-b": 61 + at}) for at, host in enumerate(HOSTS)},
    "gpu_steps.csv": gpu_log({"stepped": 45}),
    "gpu_lost.csv": "No devices were found\n",
    "inlet.csv": inlet(dict.fromkeys([*HOSTS, "steps"], 30), "host", range(0, 9000, 60)),
}


@pytest.fixture
def run(tmp_path):
    return write(tmp_path / "run", FILES)


@pytest.fixture
def alone(cli, run):
    document = json.loads(cli("burnin", run, "--json").stdout)
    assert document["fleet"]["measured"] == 21
    return document


@pytest.fixture
def with_workers(cli, run, alone, monkeypatch):
    monkeypatch.setattr(log_workers, "MIN_LOGS", 2)
    monkeypatch.setattr(log_workers, "MIN_LOG_BYTES", 1)
    monkeypatch.setattr(log_workers, "cores", lambda: 3)
    return lambda: json.loads(cli("burnin", run, "--json").stdout)


def before_each_own_log(monkeypatch, action):
    reduce_job = reduction.reduce_job

    def watched(job, context):
        action(job)
        return reduce_job(job, context)

    monkeypatch.setattr(reduction, "reduce_job", watched)


def test_workers_take_some_logs_and_give_the_same_results(alone, with_workers, monkeypatch):
    own = []
    before_each_own_log(monkeypatch, own.append)
    assert with_workers() == alone
    assert 0 < len(own) <= len(FILES) - 1 - 4


def test_the_logs_of_a_killed_worker_are_read_all_the_same(alone, with_workers, monkeypatch):
    others = set(multiprocessing.active_children())
    own = set()

    def kill_workers(job):
        own.add(job)
        for process in set(multiprocessing.active_children()) - others:
            process.kill()

    before_each_own_log(monkeypatch, kill_workers)
    assert with_workers() == alone
    assert len(own) > len(FILES) - 1 - 4


def test_logs_are_read_where_no_worker_can_be_started(alone, with_workers, monkeypatch):
    def forbidden(workers):
        raise PermissionError

    monkeypatch.setattr(log_workers, "process_pool", forbidden)
    assert with_workers() == alone


def test_logs_are_read_where_no_temporary_file_can_be_written(alone, with_workers, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert with_workers() == alone


def test_a_few_logs_start_no_worker(run):
    assert log_workers.start_log_workers([run]) is None
