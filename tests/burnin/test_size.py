"""The size of a file changes no result. A small piece stands in for a large file."""

import datetime as dt

import pytest

from portal.read.telemetry import lines
from tests.helpers.logs import QUICK, smi

AT_30 = ("--inlet-c", "30")
TABLE = "host,gpu_serial,slot,plate_lot,t,gpu_temp_c,power_w,inlet_c\n"
SMI = "timestamp, serial, temperature.gpu, power.draw\n"


@pytest.fixture
def any_size(burnin, monkeypatch):
    """Reads the files whole and in pieces, and gives the result once both agree."""

    def facts(found):
        gpus = [{key: value for key, value in gpu.items() if key != "file"} for gpu in found.gpus]
        return gpus, {code: (problem["message"], problem["row"]) for code, problem in found.problems.items()}

    def read(files, *options):
        whole = burnin(files, *options)
        with monkeypatch.context() as patch:
            patch.setattr(lines, "PIECE_BYTES", 2000)
            assert facts(burnin(files, *options)) == facts(whole)
        return whole

    return read


def test_a_plate_that_is_swapped_for_a_few_lines_of_a_large_table_is_seen(burnin):
    rows = [f"node{gpu // 8},S{gpu},{gpu % 8},L1,{t},65,700,30\n" for t in range(9000) for gpu in range(24)]
    for row in range(24 * 5003 + 5, 24 * 5043, 24):
        rows[row] = rows[row].replace("L1", "L9").replace(",65,", ",79,")
    table = TABLE + "".join(rows)
    assert len(table) > 6_000_000
    found = burnin({"all.csv": table})
    assert [(g["gpu_serial"], g["plate_lot"], g["r_mk_per_w"]) for g in found.gpus if g["flagged"]] == [
        ("S5", "L9", 70)
    ]


@pytest.mark.parametrize("times", [range(40), (299.5,)], ids=["same t", "between"])
def test_a_second_gpu_under_one_serial(any_size, times):
    rows = [f"n1,S1,0,L1,{t},65,700,30\n" for t in range(600)]
    rows[300:300] = [f"n2,S1,9,L9,{t},79,700,30\n" for t in times]
    found = any_size({"all.csv": TABLE + "".join(rows)}, *QUICK)
    assert [(g["host"], g["plate_lot"], g["r_mk_per_w"]) for g in found.gpus] == [("n1", "L1", 50), ("n2", "L9", 70)]


def test_a_gpu_that_gains_a_name_halfway_stays_one(any_size):
    uuid = "GPU-bc5610b9-79c8-fedd-8899-07539c7f868a"
    rows = "".join(f"S1,{uuid * (t > 300)},{t},65,700\n" for t in range(600))
    found = any_size({"all.csv": "gpu_serial,gpu_uuid,t,gpu_temp_c,power_w\n" + rows}, *AT_30, *QUICK)
    assert (found.gpu["gpu"], found.gpu["samples"]) == (uuid, 600)


def test_a_gpu_that_is_lost_early_keeps_its_place(any_size):
    log = smi({"S1": 65, "S2": lambda second: "72, 700" if second < 100 else None})
    assert any_size({"a.csv": log}, *AT_30).each("gpu") == ["S1", "S2"]


def test_nameless_lines_at_the_end_make_no_gpu(any_size):
    log = smi({"S1": 65}) + smi({"[Unknown Error]": lambda _: "[N/A], [N/A]"}, range(1200, 2400, 10))
    assert any_size({"a.csv": SMI + log}, *AT_30).gpu["r_mk_per_w"] == 50


def test_many_hosts_may_share_a_placeholder_serial(burnin):
    rows = (f"n{host},1234,{'0' * t},{t},65,700\n" for host in range(100) for t in (0, 1))
    found = burnin({"all.csv": "host,gpu_serial,slot,t,gpu_temp_c,power_w\n" + "".join(rows)}, *AT_30, *QUICK)
    assert found.each("samples") == [2] * 100


def test_the_order_of_day_and_month_is_told_by_the_whole_file(any_size):
    start = dt.datetime(2026, 10, 12, 23, 30)
    times = (start + dt.timedelta(seconds=second) for second in range(0, 2400, 10))
    log = SMI + "".join(f"{time:%d/%m/%Y %H:%M:%S}, S1, 65, 700\n" for time in times)
    assert any_size({"a.csv": log}, *AT_30).gpu["samples"] == 180


def test_so_is_the_decimal_mark(any_size):
    log = smi({"S1": lambda second: "65, 700_000" if second < 1100 else "65, 699_5"})
    found = any_size({"a.csv": (SMI + log).replace(", ", ";").replace("_", ",")}, *AT_30)
    assert found.gpu["power_w"] == 700


def with_semicolons(readings):
    return {"a.csv": (SMI + smi({"S1": readings})).replace(", ", ";").replace("_", ",")}


@pytest.mark.parametrize(
    ("readings", "watts"),
    [
        (lambda second: "65, 998_5" if second == 10 else "65, 1.002", 1002),
        (lambda _: "65.125, 698.250", 698.25),  # neither reading can be a thousand times as large
    ],
)
def test_between_semicolons_a_point_may_separate_thousands(any_size, readings, watts):
    assert any_size(with_semicolons(readings), *AT_30).gpu["power_w"] == watts


def test_a_point_that_nothing_explains_is_not_guessed_at(any_size):
    files = with_semicolons(lambda second: "65, 998" if second % 20 else "65, 1.002")
    assert "1.002 may be a decimal mark or a thousands mark" in any_size(files, *AT_30).said("decimal-ambiguous")


def test_the_hour_that_autumn_repeats_in_a_table_of_two_hosts(any_size):
    night = dt.datetime(2026, 11, 1, 1)
    passes = (range(0, 3600, 20), range(0, 1800, 20))
    log = "".join(smi({serial: 65}, seconds, night) for serial in ("S1", "S2") for seconds in passes)
    assert any_size({"a.csv": log}, *AT_30, "--timezone", "America/Chicago").each("samples") == [240, 240]


def test_two_stray_quotes_swallow_no_samples(any_size):
    rows = smi({"S1": 65}).splitlines(keepends=True)
    rows[70:70] = ['"lost\n']
    rows[110:110] = ['found"\n']
    found = any_size({"a.csv": SMI + "".join(rows)}, *AT_30)
    assert (found.gpu["samples"], "2 lines" in found.said("log-lines-skipped")) == (60, True)


def test_two_lines_run_together_are_seen_beside_a_column_that_is_not_read(any_size):
    rows = smi({"S1": lambda _: "65, 700, 1980"}).splitlines(keepends=True)
    rows[80] = rows[80][:-10] + rows[80]
    found = any_size({"a.csv": SMI.replace("\n", ", clocks.sm\n") + "".join(rows)}, *AT_30)
    assert (found.gpu["samples"], found.problems["log-lines-skipped"]["row"]) == (59, 82)


def test_another_header_is_found_behind_any_amount_of_prose(burnin):
    prose = "".join(f"error number {number}\n" for number in range(300))
    log = SMI + smi({"S1": 65}) + prose + "timestamp, serial, power.draw, temperature.gpu\n"
    assert "log-header-changed" in burnin({"a.csv": log}, *AT_30).problems
