import json

import pytest

from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, codes, document, one_lot, spec_with, verdicts, write

GOOD = "1e-8,10"


def records(*readings, lot="L1"):
    return HEADER + "".join(f"{lot}-{n:02},{lot},{cells}\n" for n, cells in enumerate(readings))


def lot_of(root):
    (lot,) = document(root)["lots"]
    return lot


def test_a_conforming_lot_is_accepted_and_says_that_burn_in_is_to_come(tmp_path):
    lot = lot_of(one_lot(tmp_path, records(GOOD, GOOD), quantity=2))
    assert (lot["verdict"], lot["scope"], lot["usable"]) == ("accept", "none", 2)
    assert codes(lot["reasons"]) == ["conforms", "no-burnin"]


def test_a_failure_names_the_serial_to_quarantine_with_the_digits_that_show_it(tmp_path):
    lot = lot_of(one_lot(tmp_path, records(GOOD, "1e-8,25.004"), quantity=2))
    assert (lot["verdict"], lot["scope"], lot["quarantine"], lot["usable"]) == ("reject", "serials", ["L1-01"], 1)
    assert "25.004 µm; required ≤ 25 µm" in lot["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("bad", "verdict"), [(["1e-8,30"], "accept"), (["1e-8,30", "1e-8,30"], "reject"), (["1e-3,10"], "reject")]
)
def test_the_accept_number_covers_all_but_critical_failures(tmp_path, bad, verdict):
    lot = lot_of(one_lot(tmp_path, records(GOOD, *bad), quantity=1 + len(bad), spec="accept_number = 1" + SPEC))
    assert (lot["verdict"], lot["usable"]) == (verdict, 1)


def test_serials_with_no_record_hold_the_lot(tmp_path):
    lot = lot_of(one_lot(tmp_path, records(GOOD, "1e-8,"), quantity=5))
    assert (lot["verdict"], lot["passed"], lot["incomplete"], lot["missing"], lot["usable"]) == ("hold", 1, 1, 3, 1)


def test_more_records_than_plates_is_only_a_warning(tmp_path):
    doc = document(one_lot(tmp_path, records(GOOD, GOOD, GOOD), quantity=2))
    assert (verdicts(doc), doc["lots"][0]["missing"], doc["lots"][0]["usable"]) == ({"L1": "accept"}, 0, 2)
    assert codes(doc["problems"]) == ["records-exceed"]


@pytest.mark.parametrize(("readings", "verdict"), [(["50"], "accept"), (["120", "50"], "reject"), ([], "hold")])
def test_every_reading_of_the_whole_lot_must_hold(tmp_path, readings, verdict):
    spec = SPEC + '[characteristics.grit]\nunit = "um"\nmax = 100\nper = "lot"'
    flush = {"records/acme/flush.csv": "lot,grit (um)\n" + "".join(f"L1,{value}\n" for value in readings)}
    lot = lot_of(one_lot(tmp_path, records(GOOD), spec=spec, more=flush))
    assert (lot["verdict"], lot["passed"], lot["usable"]) == (verdict, 1, int(verdict == "accept"))


def test_a_failing_row_with_no_serial_does_not_pass_unseen(tmp_path):
    assert lot_of(one_lot(tmp_path, records(GOOD) + ",L1,1e-8,40\n"))["verdict"] == "hold"


def test_a_lot_whose_median_resistance_is_too_high_is_held_whoever_owns_the_heat(tmp_path):
    more = {
        "inventory/i.csv": "host,slot,gpu_serial,plate_serial\nh1,0,G0,L1-00\nh1,1,G1,L1-01\n",
        "burnin/r1/results.csv": "gpu_serial,r_mk_per_w\nG0,58\nG1,57\n",
    }
    lot = lot_of(
        one_lot(tmp_path, records(GOOD, GOOD), quantity=2, spec=SPEC + "[burnin]\nmax_mk_per_w = 55", more=more)
    )
    assert (lot["verdict"], lot["factory_verdict"]) == ("hold", "accept")
    assert lot["burnin"] == {"measured": 2, "median_mk_per_w": 57.5, "measure": "r_mk_per_w", "flagged": 2}


def test_a_median_of_slopes_is_not_called_a_resistance(tmp_path):
    more = {
        "inventory/i.csv": "host,slot,gpu_serial,plate_serial\nh1,0,G0,L1-00\nh1,1,G1,L1-01\n",
        "burnin/r1/results.csv": "gpu_serial,r_step_mk_per_w\nG0,45\nG1,46\n",
    }
    lot = lot_of(one_lot(tmp_path, records(GOOD, GOOD), quantity=2, more=more))
    assert lot["reasons"][-1]["message"] == "Burn-in flags none of 2 GPUs; the median slope over power is 45.5 mK/W."


def test_a_mounted_serial_that_is_mistyped_is_named_on_its_lot(tmp_path):
    inventory = "host,slot,gpu_serial,plate_serial,plate_lot\nh1,0,G0,L1-00,L1\nh1,1,G1,L1-O1,L1\n"
    lot = lot_of(one_lot(tmp_path, records(GOOD, GOOD), quantity=2, more={"inventory/i.csv": inventory}))
    (reason,) = (reason for reason in lot["reasons"] if reason["code"] == "mounted-unrecorded")
    assert "L1-O1" in reason["message"]
    assert lot["verdict"] == "accept"


def test_mounted_plates_that_burn_in_missed_are_counted_on_their_lot(tmp_path):
    more = {
        "inventory/i.csv": "host,slot,gpu_serial,plate_serial\nh1,0,G0,L1-00\nh1,1,G1,L1-01\n",
        "burnin/r1/results.csv": "gpu_serial,r_mk_per_w\nG0,45\n",
    }
    lot = lot_of(one_lot(tmp_path, records(GOOD, GOOD), quantity=2, more=more))
    assert codes(lot["reasons"]) == ["conforms", "burnin-gaps", "burnin-clear"]


def test_a_failing_value_has_as_many_digits_as_its_limit(tmp_path):
    spec = spec_with('[characteristics.bore]\nunit = "mm"\nmin = 50.005\nmax = 50.025')
    lot = lot_of(one_lot(tmp_path, "serial,lot,bore (mm)\nA,L1,50.026\n", spec=spec))
    assert "A with 50.026 mm" in lot["reasons"][0]["message"]


SAMPLED = spec_with('[characteristics.gap]\nunit = "um"\nmax = 25\nper = "sample"\nsampling = { aql = 4.0 }')


def sampled(lot, tested, failing):
    return "serial,lot,gap (um)\n" + "".join(f"{lot}-{n},{lot},{30 if n < failing else 10}\n" for n in range(tested))


@pytest.mark.parametrize(("tested", "failing", "verdict"), [(20, 2, "accept"), (20, 3, "reject"), (19, 0, "hold")])
def test_a_sampled_characteristic_is_judged_by_its_plan(tmp_path, tested, failing, verdict):
    # A lot of 100 at AQL 4.0: 20 pieces, accept 2.
    lot = lot_of(one_lot(tmp_path, sampled("L1", tested, failing), quantity=100, spec=SAMPLED))
    assert (lot["verdict"], lot["usable"]) == (verdict, 98 if verdict == "accept" else 0)


def with_a_cleared_retest(lot, tested, failing):
    first = (f"{lot}-{n},{lot},{99 if n < failing else 1},1\n" for n in range(tested))
    again = (f"{lot}-{n},{lot},1,2\n" for n in range(failing))
    return "serial,lot,gap (um),attempt\n" + "".join((*first, *again))


@pytest.mark.parametrize(
    ("earlier", "severity"),
    [(sampled, "tightened"), (with_a_cleared_retest, "tightened"), (lambda *_: "serial,lot,gap (um)\n", "normal")],
    ids=["rejected", "retested", "held"],
)
def test_two_samples_that_failed_at_first_tighten_the_plan(tmp_path, earlier, severity):
    receipts = RECEIPTS + "".join(f"acme,L{n},CP-700,A,100,2026-09-0{n}\n" for n in (1, 2, 3))
    files = {f"records/acme/{lot}.csv": earlier(lot, 20, 5) for lot in ("L1", "L2")}
    files |= {"specs/a.toml": SAMPLED, "receipts/r.csv": receipts, "records/acme/L3.csv": sampled("L3", 20, 2)}
    (lot,) = (lot for lot in document(write(tmp_path, files))["lots"] if lot["lot"] == "L3")
    assert lot["samples"]["gap"]["severity"] == severity
    assert lot["verdict"] == ("reject" if severity == "tightened" else "accept")


def test_check_judges_by_the_tightened_plan_when_asked(tmp_path, cli):
    write(tmp_path, {"a.toml": SAMPLED, "r.csv": sampled("L1", 100, 2)})
    check = ("check", tmp_path / "r.csv", "--spec", tmp_path / "a.toml", "--json")
    lots = [json.loads(cli(*check, *more).stdout)["lots"][0] for more in ([], ["--tightened"])]
    assert [lot["verdict"] for lot in lots] == ["accept", "reject"]


def test_the_digest_follows_the_lot_s_own_readings(tmp_path):
    def digest(name, text):
        return next(lot["digest"] for lot in document(one_lot(tmp_path / name, text))["lots"] if lot["lot"] == "L1")

    plain = digest("plain", records(GOOD))
    assert digest("mm", records("1e-8,0.010").replace("(um)", "(mm)") + f"X,L2,{GOOD}\n") == plain
    assert digest("changed", records("1e-8,10.001")) != plain
