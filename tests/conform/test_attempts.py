import pytest

import portal
from tests.helpers.workspaces import codes, document, one_lot, spec_with, statuses

SPEC = spec_with('[characteristics.gap]\nunit = "um"\nmax = 25')
HEADER = "serial,lot,gap (um),tested_at\n"


def table(*attempts):
    return HEADER + "".join(f"A,L1,{gap},{day and f'2026-08-{day} 10:00'}\n" for gap, day in attempts)


def judged(tmp_path, first, **more):
    paths = {"later": "records/acme/later.csv", "old": "records/acme/superseded/L1.csv", "buyer": "incoming/acme/r.csv"}
    return document(one_lot(tmp_path, first, spec=SPEC, more={paths[name]: text for name, text in more.items()}))


@pytest.mark.parametrize(
    ("attempts", "status"),
    [
        ([(30, ""), (10, "")], "incomplete"),
        ([(10, ""), (30, "")], "incomplete"),
        ([(10, "02"), (30, "01")], "pass"),
        ([(30, "01"), (10, "01")], "incomplete"),
        ([(30, "01"), ("", "02")], "fail"),
        ([(30, "01"), ("ERR", "02")], "fail"),
        ([(30, "01"), (0, "02")], "fail"),
        ([(10, "01"), ("ERR", "02")], "incomplete"),
        ([("ERR", "01"), (10, "02")], "pass"),
        ([(10, "01"), (30, "")], "incomplete"),
        ([(30, "02"), (10, "01")], "fail"),
        ([(30, ""), (31, "")], "fail"),
    ],
)
def test_the_latest_attempt_in_a_file_decides(tmp_path, attempts, status):
    assert statuses(judged(tmp_path, table(*attempts))) == {"A": status}


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ([(30, "01")], [(10, "02")], "pass"),
        ([(30, "02")], [(10, "01")], "fail"),
        ([(30, "")], [(10, "")], "incomplete"),
        ([(30, "01")], [(10, "")], "incomplete"),
        ([(30, "01")], [(10, "01")], "incomplete"),
        ([(12, "")], [(10, "")], "pass"),
        ([(30, "01")], [(30, "01"), (10, "02")], "pass"),
        ([(10, ""), (30, "")], [(30, ""), (10, "")], "incomplete"),
    ],
)
def test_attempts_in_two_files(tmp_path, first, second, status):
    doc = judged(tmp_path, table(*first), later=table(*second))
    assert statuses(doc) == {"A": status}
    assert ("attempts-conflict" in codes(doc["problems"])) == (status == "incomplete")


@pytest.mark.parametrize("saved", [str, lambda text: text.replace(",", ";")])
def test_the_same_file_sent_twice_counts_once(tmp_path, saved):
    records = table((30, ""), (10, ""))
    judged(tmp_path, records, later=saved(records))
    assert portal.assess(tmp_path).attempts["attempt"].to_list() == [1, 2]


def test_a_superseded_file_stays_visible_and_is_no_attempt(tmp_path):
    doc = judged(tmp_path, table((10, "01")), old=table((30, "02")) + "B,L1,30,\n")
    assert statuses(doc) == {"A": "pass"}
    assert doc["lots"][0]["first_pass_yield"] == 1
    assert portal.assess(tmp_path).attempts["superseded"].sum() == 2


@pytest.mark.parametrize(
    ("factory", "buyer", "status"), [(10, 30, "fail"), (30, 10, "fail"), (10, "ERR", "pass"), ("", 10, "incomplete")]
)
def test_the_factory_s_and_the_buyer_s_tests_are_decided_apart(tmp_path, factory, buyer, status):
    assert statuses(judged(tmp_path, table((factory, "01")), buyer=table((buyer, "02")))) == {"A": status}


def test_of_two_columns_for_one_characteristic_the_worse_decides(tmp_path):
    spec = SPEC + '\naliases = ["clearance"]'
    assert statuses(document(one_lot(tmp_path, "serial,lot,gap (um),clearance (um)\nA,L1,30,10\n", spec=spec))) == {
        "A": "fail"
    }


def test_first_pass_yield_counts_scrap_and_retests_but_not_gaps(tmp_path):
    records = """
        serial,lot,gap (um),shipped,attempt
        A,L1,10,yes,1
        B,L1,30,no,1
        B,L1,10,yes,2
        C,L1,30,no,1
        D,L1,,no,1
    """
    (lot,) = document(one_lot(tmp_path, records, quantity=2, spec=SPEC))["lots"]
    assert (lot["verdict"], lot["passed"], lot["failed"], lot["first_pass_yield"]) == ("accept", 2, 0, 1 / 3)


def test_a_scrapped_plate_that_is_mounted_counts_as_shipped(tmp_path):
    inventory = {"inventory/i.csv": "host,slot,gpu_serial,plate_serial\nh1,0,G1,B\n"}
    records = "serial,lot,gap (um),shipped\nA,L1,10,yes\nB,L1,30,no\n"
    doc = document(one_lot(tmp_path, records, spec=SPEC, more=inventory))
    assert doc["lots"][0]["verdict"] == "reject"
    assert "scrap-mounted" in codes(doc["problems"])


@pytest.mark.parametrize(
    ("day", "time", "is_later"),
    [
        ("2026-08-01", "2026-08-01 22:30", False),
        ("2026-08-01", "2026-08-01 23:59:59", False),
        ("2025-10-26", "2025-10-26 23:30", False),  # 24.5 hours apart, as the clocks go back
        ("2026-08-01", "2026-08-02", True),
        ("2026-03-29", "2026-03-30", True),  # 23 hours apart, as the clocks go forward
    ],
)
def test_a_date_with_no_time_orders_a_retest_and_a_scrapping_alike(tmp_path, day, time, is_later):
    records = f"""
        serial,lot,gap (um),tested_at,shipped
        RETESTED,L1,30,{day},yes
        RETESTED,L1,10,{time},yes
        SCRAPPED,L1,10,{day},yes
        SCRAPPED,L1,10,{time},no
    """
    doc = document(one_lot(tmp_path, records, spec=SPEC, more={"portal.toml": 'timezone = "Europe/Berlin"'}))
    retested, scrapped = sorted(doc["units"], key=lambda unit: unit["serial"])
    assert retested["status"] == ("pass" if is_later else "incomplete")
    assert scrapped["shipped"] == (not is_later)


def test_a_date_orders_a_retest_where_the_clocks_skip_the_next_midnight(tmp_path):
    records = """
        serial,lot,gap (um),tested_at
        A,L1,30,2025-09-06
        A,L1,10,2025-09-06 23:30
        B,L1,30,2025-09-06
        B,L1,10,2025-09-07 01:00
    """
    doc = document(one_lot(tmp_path, records, spec=SPEC, more={"portal.toml": 'timezone = "America/Santiago"'}))
    assert {unit["serial"]: unit["status"] for unit in doc["units"]} == {"A": "incomplete", "B": "pass"}
