"""Against a scheduler and two worker processes that the test starts on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from portal.burnin.logs import cluster
from tests.helpers.logs import inlet, smi
from tests.helpers.thermal import gpu_log
from tests.helpers.workspaces import write

distributed = pytest.importorskip("distributed")

HOSTS = [f"n{number}" for number in range(10)]
FILES = {
    **{
        f"gpu_{host}.csv": smi({f"{host}-{slot}": 60 + slot + at for slot in range(4)}) for at, host in enumerate(HOSTS)
    },
    "gpu_steps.csv": gpu_log({"stepped": 45}),
    "gpu_lost.csv": "No devices were found\n",
    "inlet.csv": inlet(dict.fromkeys([*HOSTS, "steps"], 30), "host", range(0, 9000, 60)),
}


@contextmanager
def scheduler(workers):
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, protocol="tcp", **local) as head:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", head.scheduler_address, "--no-nanny"]
        command += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            with distributed.Client(head, set_as_default=False) as client:
                if workers:
                    client.wait_for_workers(workers, timeout=120)
                yield head.scheduler_address, client, {process.pid: process for process in processes}
        finally:
            for process in processes:
                process.kill()
                process.wait()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="a named pipe holds the worker")
def test_the_results_equal_the_local_ones_also_when_a_worker_is_killed(cli, tmp_path):
    run = write(tmp_path / "run", FILES)
    local = json.loads(cli("burnin", run, "--json").stdout)
    assert local["fleet"]["measured"] == 41
    with scheduler(2) as (address, client, workers):
        assert json.loads(cli("burnin", run, "--json", "--scheduler", address).stdout) == local

        # One log becomes a pipe. The worker that opens it waits there, in the middle of the run, and is killed.
        log = run / "gpu_n5.csv"
        whole = log.rename(tmp_path / "whole.csv")
        os.mkfifo(log)

        def kill_the_reader():
            with log.open("wb"):
                whole.replace(log)
                workers[reader()].kill()
                done.wait()

        def reader():
            def waiting():
                frames = sys._current_frames().values()
                return os.getpid() if any("gpu_n5" in str(frame.f_locals.get("path")) for frame in frames) else None

            for _ in range(600):
                if pids := [pid for pid in client.run(waiting).values() if pid]:
                    return pids[0]
                done.wait(0.1)
            return None

        done = threading.Event()
        killer = threading.Thread(target=kill_the_reader, daemon=True)
        killer.start()
        try:
            survived = json.loads(cli("burnin", run, "--json", "--scheduler", address).stdout)
        finally:
            done.set()
        assert survived == local
        assert sorted(process.poll() is None for process in workers.values()) == [False, True]


def test_a_scheduler_without_workers_is_an_error(burnin, monkeypatch):
    monkeypatch.setattr(cluster, "WITHOUT_WORKERS_S", 0.3)
    with scheduler(0) as (address, _, _):
        found = burnin(FILES, "--scheduler", address)
    assert found.status == 4
    assert "no worker" in found.said("cluster-unavailable")


def test_an_unreachable_scheduler_is_an_error(burnin, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    found = burnin(FILES, "--scheduler", address)
    assert (found.status, address in found.said("cluster-unavailable")) == (4, True)


def test_without_dask_the_message_gives_the_install_line(burnin, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "coldplate-portal[cluster]" in burnin(FILES, "--scheduler", "unused").said("cluster-unavailable")
