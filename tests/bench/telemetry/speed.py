"""Times `portal burnin` against hand-written scripts that check nothing, and prints the tables of docs/speed.md.

    python tests/bench/telemetry/speed.py [--hosts 256] [--repeat 7] [--folder DIR] [--quick]

Whole process against whole process, in turns, with no cache of the portal's. The median of the rounds counts, and a
ratio is the median of those within each round, as a shared machine's speed drifts.
The made-up logs take 6 GB for 256 hosts. `--folder` keeps them for the next time. `--quick` leaves out the tenfold
fleet and the slow baselines. The exit status is 1 if a target is missed.
"""

import argparse
import compileall
import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parent
SAMPLES_A_HOST = 8 * 4800
MAX_MB = 500


class Cost(NamedTuple):
    wall: float
    cpu: float
    mb: float
    median: float


def note_peaks_of_workers(pid, peaks):
    """The system reports the peak of the largest process only, so each worker's own is looked up while it runs."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.status() != psutil.STATUS_ZOMBIE:
            for worker in parent.children():
                with contextlib.suppress(psutil.Error):
                    peaks[worker.pid] = max(peaks.get(worker.pid, 0), worker.memory_info().rss)
            time.sleep(0.2)


def cost(command):
    # This process imports nothing large: a child's peak memory starts from its parent's.
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, command)], stdout=output, stderr=subprocess.DEVNULL)
        peaks = {}
        threading.Thread(target=note_peaks_of_workers, args=(process.pid, peaks), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 3):
            sys.exit(f"{command} ended with status {process.returncode}")
        output.seek(0)
        median = json.load(output)["fleet"]["median_mk_per_w"]
    own_peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, (own_peak + sum(peaks.values())) / 1e6, median)


def in_turns(commands, repeat):
    rounds = [{name: cost(command) for name, command in commands.items()} for _ in range(repeat)]
    return {name: [costs[name] for costs in rounds] for name in commands}


def typical(costs):
    wall, cpu, mb, median = zip(*costs, strict=True)
    return Cost(statistics.median(wall), statistics.median(cpu), max(mb), statistics.median(median))


def ratios(rounds, work, clock="wall"):
    pairs = zip(rounds[work, "portal"], rounds[work, "plain Polars query"], strict=True)
    return [getattr(ours, clock) / getattr(plain, clock) for ours, plain in pairs]


def script(name, folder, *more):
    return [HERE / "scripts.py", name, folder, *more]


def portal(*arguments):
    return ["-m", "portal", "burnin", *arguments, "--json"]


def measure(folder, hosts, repeat, quick):
    fleets = {"fleet": hosts} if quick else {"fleet": hosts, "tenfold": 10 * hosts}
    one, ten = (folder / f"{count}-hosts" for count in (hosts, 10 * hosts))
    for count in fleets.values():
        if not (folder / f"{count}-hosts" / "inlet.csv").exists():
            command = script("make", folder / f"{count}-hosts", count, "merged" if count == hosts else "raw")
            subprocess.run([sys.executable, *map(str, command)], check=True)
    commands = {
        ("Merged table", "portal"): portal(one / "merged.csv"),
        ("Merged table", "plain Polars query"): script("polars_merged", one),
        ("Raw logs", "portal"): portal(one / "raw", "--inlet", one / "inlet.csv"),
        ("Raw logs", "plain Polars query"): script("polars_raw", one),
    }
    costs = in_turns(commands, repeat)
    if not quick:
        slow = {
            ("Merged table", "pandas"): script("pandas_merged", one),
            ("Merged table", "row by row"): script("row_by_row", one),
        }
        costs |= in_turns(slow, 1)
        costs |= in_turns({("Ten times the hosts", "portal"): portal(ten / "raw", "--inlet", ten / "inlet.csv")}, 2)
    return costs


def report(rounds, hosts):
    costs = {name: typical(found) for name, found in rounds.items()}
    print(
        f"{hosts * SAMPLES_A_HOST:,} samples of {hosts} hosts; {os.cpu_count()} cores, {platform.machine()}, ", end=""
    )
    print(f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n")
    print("| Work | By | Seconds | CPU seconds | Peak MB |\n| --- | --- | ---: | ---: | ---: |")
    for (work, by), found in sorted(costs.items(), key=lambda entry: entry[0][0]):
        print(f"| {work} | {by} | {found.wall:.2f} | {found.cpu:.2f} | {found.mb:,.0f} |")
    merged, raw = (costs[work, "portal"] for work in ("Merged table", "Raw logs"))
    targets = [
        ("Merged table: time over the plain query's", statistics.median(ratios(rounds, "Merged table")), 1),
        ("Merged table: MB", merged.mb, MAX_MB),
        ("Raw logs: time over the plain query's", statistics.median(ratios(rounds, "Raw logs")), 0.8),
        ("Raw logs: MB", raw.mb, MAX_MB),
    ]
    if tenfold := costs.get(("Ten times the hosts", "portal")):
        targets.append(("Ten times the hosts: times the time", tenfold.wall / raw.wall, 11))
        targets.append(("Ten times the hosts: times the memory", tenfold.mb / raw.mb, 1.5))
    print("\n| Target | At most | Measured | Holds |\n| --- | ---: | ---: | --- |")
    for name, found, most in targets:
        print(f"| {name} | {most:g} | {found:.3g} | {'yes' if found <= most else 'no'} |")
    for work in ("Merged table", "Raw logs"):
        print(f"\n{work}: single rounds gave {min(ratios(rounds, work)):.2f} to {max(ratios(rounds, work)):.2f}.")
        cpu = sorted(ratios(rounds, work, "cpu"))
        print(f"In CPU seconds: {statistics.median(cpu):.2f}, from {cpu[0]:.2f} to {cpu[-1]:.2f}.")
    if tenfold:
        print(f"\nRaw logs: {10 * hosts * SAMPLES_A_HOST / tenfold.cpu / 1e6:.1f} million samples a CPU second.")
    for (work, by), found in costs.items():
        if abs(found.median - costs[work, "portal"].median) > 0.02:
            sys.exit(f"{work}: {by} gives a fleet median of {found.median}, the portal {costs[work, 'portal'].median}")
    return all(found <= most for _, found, most in targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, default=256)
    parser.add_argument("--repeat", type=int, default=7)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    # As pip does on installing, and has done for Polars.
    compileall.compile_dir(HERE.parents[2] / "portal", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        costs = measure(given.folder or Path(scratch), given.hosts, given.repeat, given.quick)
    sys.exit(not report(costs, given.hosts))


if __name__ == "__main__":
    main()
