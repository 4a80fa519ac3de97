"""Runs in a workspace: peers, history, specs, run.toml and the cache."""

import datetime as dt

import pytest

from portal.burnin.logs import jobs
from portal.burnin.runs import measure_runs
from portal.workspace.load import load_workspace
from tests.helpers.logs import INVENTORY, START, inlet, results, smi
from tests.helpers.workspaces import HEADER, SPEC, one_lot, write


def measured(root, files=None):
    gpus, problems = measure_runs(load_workspace(write(root, files or {})))
    return gpus, [problem.code for problem in problems]


def fleet(count, **own):
    """Median 45 and median absolute deviation 1."""
    return {f"S{n}": 44 + n % 3 for n in range(count)} | own


def of(gpus, serial, column):
    return gpus.filter(gpu_serial=serial)[column].to_list()


def test_z_is_robust(tmp_path):
    gpus, _ = measured(tmp_path, {"burnin/a/r.csv": results(fleet(30, hot=51, warm=50, cool=38, cold=30))})
    assert of(gpus, "hot", "z") == [pytest.approx(6 / 1.4826)]
    assert gpus.filter("flagged")["gpu"].to_list() == ["hot"]


@pytest.mark.parametrize(("power", "z"), [("", 1.4), ("350", 0.7)])
def test_z_has_a_floor_of_half_a_kelvin(tmp_path, power, z):
    rows = "".join(f"S{n},{45 + (n == 0)},{power}\n" for n in range(9))
    gpus, _ = measured(tmp_path, {"burnin/a/r.csv": "gpu_serial,r_mk_per_w,power_w\n" + rows})
    assert of(gpus, "S0", "z") == [pytest.approx(z)]


def test_too_few_gpus_have_no_z(tmp_path):
    gpus, _ = measured(tmp_path, {"burnin/a/r.csv": results(fleet(6, hot=90))})
    assert (gpus["z"].count(), gpus["flagged"].to_list()) == (0, [False] * 7)


def test_a_power_unlike_the_peers_is_noted(tmp_path):
    log = smi({f"S{n}": 65 for n in range(8)} | {"low": lambda _: "50, 400"})
    gpus, _ = measured(tmp_path, {"burnin/a/gpu_n1.csv": log, "burnin/a/run.toml": "inlet_c = 30"})
    assert gpus["note"].drop_nulls().to_list() == ["It ran at 400 W and its peers at 700 W; R depends on power."]


@pytest.mark.parametrize("hot", [10, 40])
def test_hot_plates_do_not_look_cured_beside_each_other(tmp_path, hot):
    heated = {f"H{n}": 60 for n in range(hot)}
    files = {
        "burnin/2026-10-01/r.csv": results(fleet(90, **heated)),
        "burnin/2026-10-09/r.csv": results(heated | {"H0": 45}),
    }
    gpus, _ = measured(tmp_path, files)
    assert (of(gpus, "H1", "flagged"), of(gpus, "H0", "flagged")) == ([True, True], [True, False])
    assert (of(gpus, "H0", "latest"), of(gpus, "S1", "latest")) == ([False, True], [True])


def test_a_full_run_is_its_own_yardstick(tmp_path):
    crept = {serial: r + 8 for serial, r in fleet(30).items()}
    gpus, _ = measured(tmp_path, {"burnin/2026-Q3/r.csv": results(fleet(30)), "burnin/2026-Q4/r.csv": results(crept)})
    assert gpus["flagged"].to_list() == [False] * 60


def test_the_last_result_speaks_for_a_plate_and_not_a_later_run_without_one(tmp_path):
    gpus, _ = measured(
        tmp_path, {"burnin/b 2026-10-01/r.csv": results({"S1": 45}), "burnin/a 2026-10-09/r.csv": results({"S1": ""})}
    )
    assert gpus.select("run", "run_order", "latest").rows() == [("b 2026-10-01", 0, True), ("a 2026-10-09", 1, False)]


def test_undated_runs_of_one_gpu_are_counted_in_order_and_the_guess_is_said(tmp_path):
    runs = {f"burnin/run{n}/r.csv": results({"S1": 40 + n}) for n in (9, 10)}
    gpus, problems = measured(tmp_path / "same", runs)
    assert (gpus.filter("latest")["run"].to_list(), problems) == (["run10"], ["run-undated"])
    assert measured(tmp_path / "apart", runs | {"burnin/run9/r.csv": results({"S2": 45})})[1] == []


@pytest.mark.parametrize(("run", "said"), [("2026-Q4", ["run-undated"]), ("2026-10-07", []), ("2026-11", [])])
def test_a_swap_within_a_runs_period_is_said(tmp_path, run, said):
    gpus, problems = measured(tmp_path, SWAPPED | {f"burnin/{run}/r.csv": results({"S1": 45})})
    assert (gpus["plate_serial"].to_list(), problems) == (["new"], said)


SWAPPED = {"inventory/i.csv": f"{INVENTORY}n1,R1,0,S1,new,L2,2026-10-07\nn1,R1,0,S1,old,L1,2026-09-01\n"}


def test_each_run_has_the_plate_that_was_mounted_then(tmp_path):
    runs = {
        "burnin/zeta/gpu_n1.csv": smi({"S1": 79}),
        "burnin/zeta/inlet.csv": inlet(30),
        "burnin/2026-10-07/r.csv": results({"S1": 45}),
        "burnin/alpha/r.csv": results({"S1": 46}),
        "burnin/alpha/run.toml": "started = 2026-10-06",
        "burnin/2026-08-01/r.csv": results({"S1": 47}),
    }
    gpus, codes = measured(tmp_path, SWAPPED | runs)
    assert gpus.select("plate_serial", "r_mk_per_w").rows() == [(None, 47), ("old", 70), ("old", 46), ("new", 45)]
    assert gpus["latest"].to_list()[1:] == [False, True, True]
    assert gpus["run_started"][1] == START.replace(tzinfo=dt.UTC)
    assert codes == ["gpu-not-in-inventory"]


def test_a_run_with_no_date_is_held_against_neither_plate_of_a_swap(tmp_path):
    gpus, codes = measured(tmp_path, SWAPPED | {"burnin/first/r.csv": results({"S1": 70})})
    assert (gpus["plate_serial"].to_list(), codes) == ([None], ["plate-unclear"])


def test_a_swap_in_the_middle_of_a_log_gives_no_resistance(tmp_path):
    log = smi({"S1": 65}, start=dt.datetime(2026, 10, 6, 23, 45))
    gpus, codes = measured(tmp_path, SWAPPED | {"burnin/a/gpu_n1.csv": log, "burnin/a/run.toml": "inlet-c = 30"})
    assert (gpus["r_mk_per_w"].to_list(), codes) == ([None], ["plate-unclear"])


def test_a_rerun_owes_nothing_for_the_other_gpus(tmp_path):
    inventory = INVENTORY + "".join(f"n{n // 4},R1,{n % 4},S{n},P{n},L1,\n" for n in range(12))
    runs = {"burnin/2026-10-01/r.csv": results(fleet(8)), "burnin/2026-10-09/r.csv": results({"S0": 45})}
    gpus, codes = measured(tmp_path, {"inventory/i.csv": inventory} | runs)
    assert gpus.group_by("run").len().sort("run")["len"].to_list() == [12, 1]
    assert (of(gpus, "S9", "samples"), codes) == ([0], ["gpu-no-samples"])


def lot(root, limits, more):
    one_lot(root, f"{HEADER}P1,L1,1e-7,10\nP2,L1,1e-7,10\n", quantity=2, spec=f"{SPEC}\n[burnin]\n{limits}", more=more)
    return measured(root)[0]


def test_the_plates_spec_gives_the_limits_and_run_toml_outranks_it(tmp_path):
    files = {
        "inventory/i.csv": f"{INVENTORY}n1,R1,0,S1,P1,,\nn1,R1,1,S2,P2,,\n",
        "burnin/a/gpu_n1.csv": smi({"S1": 65, "S2": 66}),
        "burnin/a/inlet.csv": inlet(30),
    }
    gpus = lot(tmp_path, "max_mk_per_w = 50\nsettle_s = 300", files)
    assert gpus.select("supplier", "plate_lot", "samples", "flagged").rows() == [
        ("acme", "L1", 90, False),
        ("acme", "L1", 90, True),
    ]
    assert measured(tmp_path, {"burnin/a/run.toml": "settle = 0"})[0]["samples"].to_list() == [120, 120]


@pytest.mark.parametrize(
    "files",
    [
        {"burnin/a/r.csv": "plate_serial,r_mk_per_w\nP1,45\n"},
        {"burnin/a/r.csv": "gpu_serial,plate_lot,r_mk_per_w\nS1,L1,45\n"},
        {
            "burnin/a/r.csv": results({"S1": 45}),
            "burnin/a/bench.csv": f"{INVENTORY}n1,R1,0,S1,P1,,\n",
            "burnin/a/run.toml": 'inventory = "bench.csv"',
        },
    ],
)
def test_a_plate_that_only_the_run_names_is_tied_to_its_supplier(tmp_path, files):
    assert lot(tmp_path, "", files).select("supplier", "plate_lot", "part").rows() == [("acme", "L1", "CP-700")]


@pytest.mark.parametrize(
    "toml", ["setle = 3", "settle = -1", "timezone = 'Mars'", "[column]\npower = 'x'", "started = 20261005", "settle ="]
)
def test_a_wrong_run_toml_stops_its_own_run_only(tmp_path, toml):
    files = {"burnin/a/r.csv": results({"S1": 45}), "burnin/a/run.toml": toml, "burnin/b/r.csv": results({"S1": 45})}
    gpus, codes = measured(tmp_path, files)
    assert gpus["run"].to_list() == ["b"]
    assert codes in (["key-invalid"], ["toml-unreadable"])


CACHED = {
    "inventory/i.csv": f"{INVENTORY}n1,R1,0,S1,P1,L1,\nn2,R2,0,S2,P2,L1,\n",
    "burnin/a/gpu_n1.csv": smi({"S1": 65}),
    "burnin/a/gpu_n2.csv": smi({"S2": lambda second: "65, 700" if second else "[N/A], 700"}),
    "burnin/a/inlet.csv": inlet({"R1": 30, "R2": 37}, "rack"),
}


@pytest.mark.parametrize(
    ("change", "read_again", "resistances"),
    [
        ({}, 0, [50, 40]),
        ({"burnin/a/gpu_n1.csv": smi({"S1": 72})}, 1, [60, 40]),
        ({"burnin/a/inlet.csv": inlet({"R1": 37, "R2": 30}, "rack")}, 2, [40, 50]),
        ({"burnin/a/run.toml": "min_samples = 99"}, 2, [None, None]),
        ({"specs/a.toml": f"{SPEC}\n[burnin]\nmin_power_w = 800"}, 2, [None, None]),
        ({"inventory/i.csv": CACHED["inventory/i.csv"].replace("P2", "P3")}, 0, [50, 40]),
        ({"inventory/i.csv": CACHED["inventory/i.csv"].replace("R2", "R1")}, 1, [50, 50]),
    ],
)
def test_a_log_is_read_again_only_when_its_result_could_change(tmp_path, monkeypatch, change, read_again, resistances):
    measured(tmp_path, CACHED)
    read, reduce_job = [], jobs.reduce_job
    monkeypatch.setattr(jobs, "reduce_job", lambda job, *rest: read.append(job) or reduce_job(job, *rest))
    gpus, codes = measured(tmp_path, change)
    assert (len(read), gpus["r_mk_per_w"].to_list()) == (read_again, resistances)
    fresh, problems = measure_runs(load_workspace(tmp_path, cache=False))
    assert gpus.equals(fresh)
    assert codes == [problem.code for problem in problems]
