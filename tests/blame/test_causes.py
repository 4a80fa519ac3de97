from collections import Counter

import numpy as np
import polars as pl
import pytest
from polars import col

from portal.blame.findings import explain
from tests.bench.blame.fleets import FAULTS, SUPPLIER_FAULTS, Shape, outcome, planted_fleet, scored

SMALL = Shape(gpus=(400, 600))
HOST, SLOT = col("number"), col("slot")


def fleet(heat=0, hosts=24, **columns):
    """Eight slots a host, and a new lot every four hosts."""
    number, slot = np.divmod(np.arange(hosts * 8), 8)
    noise = np.random.default_rng(0).normal(45, 1, len(slot))
    gpus = pl.DataFrame({"number": number, "slot": slot, "r_mk_per_w": noise}).with_columns(
        host=pl.format("h{}", HOST),
        gpu=pl.format("G{}-{}", HOST, SLOT),
        plate_serial=pl.format("P{}-{}", HOST, SLOT),
        supplier=pl.format("maker{}", HOST // 4 % 2),
        plate_lot=pl.format("L{}", HOST // 4),
        tim_lot=pl.format("T{}", HOST % 3),
        r_mk_per_w=col("r_mk_per_w") + heat,
    )
    return scored(gpus.with_columns(**columns))


def named(gpus):
    return sorted(explain(gpus)[1].select("cause", "value", "owner").rows())


@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_cause_is_named_and_no_other_lot_blamed(fault):
    for seed in range(3):
        counts, _ = outcome(planted_fleet(seed, [fault], (4, 7), SMALL))
        assert (counts["named"], counts["innocent"]) == (1, 0), seed


def test_small_faults_are_named_beside_a_bad_tim_lot():
    counts = Counter()
    for seed, fault in enumerate(SUPPLIER_FAULTS * 6):
        counts.update(outcome(planted_fleet(seed, [fault, "tim_lot"], (2, 3), SMALL))[0])
    assert counts["named"] >= 0.93 * counts["causes"]
    assert counts["innocent"] == 0


@pytest.mark.parametrize("seed", [12, 13, 21])
def test_a_lot_with_many_plates_that_are_only_a_little_hot_is_named(seed):
    counts, _ = outcome(planted_fleet(seed, ["lot_subset"], (2, 2), SMALL))
    assert (counts["named"], counts["innocent"]) == (1, 0)


@pytest.mark.parametrize("fault", ["plate_lot", "joining_run", "tim_lot"])
def test_a_gross_fault_is_given_at_its_full_size(fault):
    _, findings = outcome(planted_fleet(2, [fault], (60, 60)))
    (effect,) = (finding["effect_mk_per_w"] for finding in findings if finding["cause"] == fault)
    assert effect == pytest.approx(60, abs=1.5)


def test_a_sound_fleet_has_no_finding():
    assert named(fleet()) == []


def test_a_few_hot_slots_of_one_lot_and_a_lone_gpu_in_a_small_fleet():
    heat = 7.5 * ((HOST >= 5) & SLOT.is_in([2, 5])) + 14 * ((HOST == 1) & (SLOT == 3))
    gpus = fleet(heat, hosts=8, plate_lot=pl.format("L{}", HOST // 5), supplier=None, tim_lot=None)
    assert named(gpus) == [("lone", "G1-3", "assembly"), ("lot_slot", "L1", "supplier")]
    assert explain(gpus)[1]["slots"][0].to_list() == ["2", "5"]


def test_the_effect_lies_in_its_interval_in_both_units():
    (finding,) = explain(fleet(5 * (HOST // 4 == 2), power_w=pl.lit(1000.0)))[1].to_dicts()
    assert 3.5 < finding["effect_low_mk_per_w"] < 5 < finding["effect_high_mk_per_w"] < 6.5
    assert finding["effect_k"] == pytest.approx(finding["effect_mk_per_w"])
    assert finding["lots"] == [{"supplier": "maker0", "lot": "L2"}]
    assert len(finding["plates"]) == 32


def test_a_suppliers_finding_rules_out_other_causes_without_naming_them():
    (finding,) = explain(fleet(5 * (HOST // 4 == 2)))[1].to_dicts()
    text = " ".join([finding["summary"], finding["next_action"], *finding["evidence"], *finding["ruled_out"]])
    assert "thermal interface material" in text
    assert "Bad mounts by chance" in text
    assert not [name for name in ("h8", "T0", "L1", "maker1") if name in text]


def test_a_sure_shift_that_is_too_small_to_matter_is_not_named():
    assert named(fleet(0.9 * (HOST < 100), hosts=400, plate_lot=pl.format("L{}", HOST // 100))) == []


def test_a_lot_on_two_hosts_cannot_be_told_from_the_hosts():
    ((cause, value, owner),) = named(fleet(6 * (HOST < 2), plate_lot=pl.format("L{}", HOST // 2)))
    assert (cause, owner) == ("undetermined", "undetermined")
    assert value == "lot L0 or host h0 or host h1"


@pytest.mark.parametrize(("column", "swap"), [("tim_lot", "Remount"), ("rack", "Swap")])
def test_causes_that_cover_the_same_plates_count_against_nobody(column, swap):
    (finding,) = explain(fleet(5 * (HOST < 4), **{column: pl.format("X{}", HOST // 4)}))[1].to_dicts()
    assert (finding["owner"], finding["lots"]) == ("undetermined", [{"supplier": "maker0", "lot": "L0"}])
    assert finding["next_action"].startswith(swap)


def test_a_hot_rack_of_mixed_lots_is_the_facilitys():
    gpus = fleet(4 * (HOST < 4), rack=pl.format("R{}", HOST // 4), plate_lot=pl.format("L{}", HOST % 5))
    assert named(gpus) == [("rack", "R0", "facility")]


def test_the_integrator_owns_assembly_findings():
    gpus = fleet(4 * (HOST % 3 == 0) + 12 * ((HOST == 1) & (SLOT == 1)), integrator=pl.lit("Rackwell"))
    assert explain(gpus)[1].select("cause", "owner_name").rows() == [("tim_lot", "Rackwell"), ("lone", "Rackwell")]


def test_two_suppliers_lots_of_one_number_are_kept_apart():
    findings = explain(fleet(5 * (HOST < 4), plate_lot=pl.format("L{}", HOST // 8)))[1]
    assert findings["lots"].to_list() == [[{"supplier": "maker0", "lot": "L0"}]]


@pytest.mark.parametrize("in_series", [2, 4])
def test_plates_in_series_are_the_facilitys_and_hide_no_bad_mount(in_series):
    before = fleet(9.6 * (SLOT % in_series) + 9 * ((HOST == 3) & (SLOT == 0)))
    after, findings, _ = explain(before)
    downstream = [("slot", str(slot)) for slot in range(8) if slot % in_series]
    assert sorted(findings.select("cause", "value").rows()) == [("lone", "G3-0"), *downstream]
    assert after.filter("flagged")["gpu"].to_list() == ["G3-0"]
    assert after.select("r_mk_per_w", "z").equals(before.select("r_mk_per_w", "z"))


def test_a_slightly_warmer_downstream_half_is_no_finding():
    assert named(fleet(1.8 * (SLOT >= 4))) == []


def test_findings_do_not_depend_on_the_order_of_rows():
    gpus = planted_fleet(1, ["joining_run", "host"], (4, 7), SMALL).gpus
    shuffled = gpus.sample(fraction=1, shuffle=True, seed=1)
    assert explain(gpus)[1].select("id", "summary").equals(explain(shuffled)[1].select("id", "summary"))


def test_too_little_data_is_said():
    assert [problem.code for problem in explain(fleet(hosts=1))[2]] == ["too-few-gpus"]
    assert [problem.code for problem in explain(fleet(hosts=4))[2]] == ["no-other-lot"]


@pytest.mark.parametrize("lacking", [("host",), ("slot",), ("host", "slot"), ("plate_serial", "supplier"), ("gpu",)])
def test_a_hot_lot_is_named_with_columns_missing(lacking):
    assert named(fleet(5 * (HOST // 4 == 2), **dict.fromkeys(lacking))) == [("plate_lot", "L2", "supplier")]


def test_with_no_tim_lots_or_racks_only_a_lot_that_is_spread_over_the_build_is_named():
    assert [owner for *_, owner in named(fleet(5 * (HOST // 4 == 2), tim_lot=None))] == ["undetermined"]
    spread = (HOST + SLOT) % 6
    gpus = fleet(5 * (spread == 2), tim_lot=None, plate_lot=pl.format("L{}", spread), supplier=pl.lit("maker"))
    assert named(gpus) == [("plate_lot", "L2", "supplier")]


def test_equal_readings_and_no_lots_give_no_finding():
    assert named(fleet(r_mk_per_w=pl.lit(45.0), plate_lot=None, supplier=None)) == []


@pytest.mark.parametrize("lot", ["L2", None])
def test_a_run_number_that_each_lot_uses_afresh_blames_only_its_own_lot(lot):
    own = HOST // 4 == 2
    lots = pl.when(own).then(pl.lit(lot, pl.String)).otherwise("plate_lot")
    findings = explain(fleet(6 * (own & (SLOT % 3 == HOST % 3)), plate_lot=lots, joining_run=(SLOT - HOST) % 3))[1]
    assert findings.select("cause", "value").rows() == [("joining_run", "0")]
    assert [each["lot"] for each in findings["lots"][0]] == ([lot] if lot else [])


def test_blank_tim_lots_do_not_turn_a_doubt_into_blame():
    gpus = fleet(5 * (HOST < 4), tim_lot=pl.when(SLOT > 1).then(pl.format("X{}", HOST // 4)))
    assert named(gpus) == [("undetermined", "lot L0 or TIM lot X0", "undetermined")]


def test_hot_plates_with_a_blank_tim_lot_are_not_laid_on_their_plate_lot():
    blank = (HOST < 24) & (SLOT == HOST % 8)
    columns = {"supplier": pl.lit("maker"), "plate_lot": pl.format("L{}", HOST // 24)}
    gpus = fleet(7 * (HOST % 3 == 0), hosts=72, tim_lot=pl.when(~blank).then("tim_lot"), **columns)
    assert [finding for finding in named(gpus) if finding[0] != "lone"] == [("tim_lot", "T0", "assembly")]
