"""Halls that are commissioned a rack or a host at a time."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from polars import col

from portal.blame import matrices
from portal.blame.findings import explain
from tests.bench.blame.fleets import explained_findings, outcome, scored, shared_findings
from tests.bench.blame.halls import KINDS, OTHER_KINDS, planted_hall

HOST, SLOT = col("number"), col("slot")
RACK = HOST // 6
LOT = RACK // 3
BY_HOST = {"run": pl.format("run{}", HOST), "run_order": HOST}


def hall(heat=0, racks=24, **columns):
    """Six hosts of four GPUs per rack, one run per rack, and a new lot every three racks, from two makers in turn."""
    number, slot = np.divmod(np.arange(racks * 24), 4)
    rng = np.random.default_rng(0)
    noise = rng.normal(45, 1, len(slot)) + rng.normal(0, 0.3, racks)[number // 6]
    gpus = pl.DataFrame({"number": number, "slot": slot, "r_mk_per_w": noise}).with_columns(
        run=pl.format("run{}", RACK),
        run_order=RACK,
        rack=pl.format("R{}", RACK),
        host=pl.format("h{}", HOST),
        gpu=pl.format("G{}-{}", HOST, SLOT),
        plate_serial=pl.format("P{}-{}", HOST, SLOT),
        supplier=pl.format("maker{}", LOT % 2),
        plate_lot=pl.format("L{}", LOT),
        tim_lot=pl.format("T{}", (HOST + 4) // 11),
        gpu_lot=pl.format("B{}", (HOST + 9) // 23),
        power_w=700.0,
        r_mk_per_w=col("r_mk_per_w") + heat,
    )
    return scored(gpus.with_columns(**columns))


def named(gpus):
    return sorted(explain(gpus)[1].select("cause", "value", "owner").rows())


@pytest.mark.parametrize("title", [*KINDS, *(title for title in OTHER_KINDS if "no fault" in title)])
def test_each_kind_of_hall_gives_its_cause_and_blames_no_innocent_lot(title):
    counts = Counter()
    for seed in range(3):
        counts.update(outcome(planted_hall(seed, (KINDS | OTHER_KINDS)[title]), shared_findings)[0])
    assert (counts["named"], counts["innocent"]) == (counts["causes"], 0)


@pytest.mark.parametrize("title", list(KINDS)[:4])
def test_the_studys_short_cut_finds_what_the_whole_stage_does(title):
    planted = planted_hall(0, KINDS[title])
    short, whole = ({finding["id"] for finding in find(planted)} for find in (shared_findings, explained_findings))
    assert short == whole != set()


@pytest.mark.parametrize("title", list(KINDS)[:5])
def test_the_sparse_matrices_of_a_large_fleet_give_the_same_findings(title, monkeypatch):
    planted = planted_hall(1, KINDS[title])
    with_plain = explained_findings(planted)
    monkeypatch.setattr(matrices, "MAX_PLAIN_ROWS", 0)
    with_sparse = explained_findings(planted)
    assert [finding["id"] for finding in with_sparse] == [finding["id"] for finding in with_plain] != []
    for figure in ("effect_mk_per_w", "effect_low_mk_per_w"):
        assert [finding[figure] for finding in with_sparse] == pytest.approx([each[figure] for each in with_plain])


@pytest.mark.parametrize("runs", [{}, BY_HOST])
def test_a_bad_lot_is_named_and_flagged_though_it_fills_its_runs(runs):
    gpus, findings, problems = explain(hall(9 * (LOT == 2), **runs))
    assert findings.select("cause", "value").rows() == [("plate_lot", "L2")]
    assert findings["effect_low_mk_per_w"][0] < 9 < findings["effect_high_mk_per_w"][0]
    assert "each run's offset is allowed for" in " ".join(findings["evidence"][0])
    assert gpus.filter("flagged")["plate_lot"].value_counts().rows() == [("L2", 72)]
    assert problems == []


def test_a_bad_mount_is_flagged_in_a_run_of_four_gpus():
    gpus = hall(8 * ((HOST == 7) & (SLOT == 1)), **BY_HOST)
    assert gpus.filter("flagged")["gpu"].to_list() == ["G7-1"]
    assert named(gpus) == [("lone", "G7-1", "assembly")]


def test_runs_that_differ_as_a_rule_neither_raise_flags_nor_hide_a_bad_mount():
    offsets = pl.lit(pl.Series(np.random.default_rng(3).uniform(-4, 4, 24))).gather(RACK)
    assert named(hall(offsets + 7 * ((HOST == 7) & (SLOT == 1)))) == [("lone", "G7-1", "assembly")]


def test_two_halls_with_different_inlet_sensors_are_no_finding():
    halves = {"run": pl.format("hall{}", RACK // 12), "run_order": RACK // 12}
    assert named(hall(6 * (RACK >= 12), **halves)) == []


def test_a_small_run_that_reads_high_across_racks_and_lots_is_the_facilitys():
    odd = HOST % 12 == 5
    gpus = hall(7 * odd, run=pl.when(odd).then(pl.lit("late")).otherwise(pl.lit("main")), run_order=odd)
    assert named(gpus.sort("run_order")) == [("run", "late", "facility")]


@pytest.mark.parametrize("recorded", [{}, {"rack": None}, BY_HOST])
@pytest.mark.parametrize("effect", [5, 20])
def test_one_rack_or_run_alone_never_convicts_a_lot(recorded, effect):
    spills_over = (RACK == 4) | ((HOST == 30) & (SLOT < 2))
    lots = pl.when(spills_over).then(pl.lit("LX")).otherwise("plate_lot")
    makers = pl.when(spills_over).then(pl.lit("maker0")).otherwise("supplier")
    findings = explain(hall(effect * spills_over, plate_lot=lots, supplier=makers, **recorded))[1]
    assert findings["owner"].to_list() == ["undetermined"]
    assert findings["lots"][0].to_list() == [{"supplier": "maker0", "lot": "LX"}]


def test_a_warmer_design_is_nobodys_fault_and_hides_no_bad_mount():
    gpus, findings, _ = explain(hall(6 * (LOT % 2) + 7 * ((HOST == 1) & (SLOT == 1))))
    assert findings.select("cause", "value", "owner").rows() == [
        ("lone", "G1-1", "assembly"),
        ("design", "maker1", "none"),
    ]
    assert gpus.filter("flagged")["gpu"].to_list() == ["G1-1"]


@pytest.mark.parametrize("lot", [2, 3])
def test_a_bad_lot_of_either_design_is_named_beside_the_design(lot):
    expected = [("design", "maker1", "none"), ("plate_lot", f"L{lot}", "supplier")]
    assert named(hall(3 * (LOT % 2) + 3.5 * (lot == LOT))) == expected


def test_a_bad_lot_of_the_cooler_design_is_compared_with_its_own_suppliers_plates():
    findings = explain(hall(4 * (LOT % 2) + 4 * (LOT == 2)))[1]
    evidence = findings.filter(cause="plate_lot")["evidence"][0]
    assert evidence[0].endswith("for the other 216 of the same type and supplier.")


def test_equally_warm_lots_with_no_recorded_supplier_count_against_nobody():
    no_supplier = pl.lit(None, pl.String)
    findings = explain(hall(6 * (LOT % 3 == 1), racks=27, supplier=no_supplier))[1]
    assert findings["owner"].to_list() == ["undetermined"] * 3
    assert set(findings["next_action"]) == {"Add a column `supplier` to the inventory."}
    assert named(hall(6 * (LOT == 1), racks=27, supplier=no_supplier)) == [("plate_lot", "L1", "supplier")]


@pytest.mark.parametrize("first", range(30, 42))
def test_a_hot_stretch_over_several_racks_is_one_finding(first):
    findings = explain(hall(5 * HOST.is_between(first, first + 27), tim_lot=pl.lit(None, pl.String)))[1]
    assert findings.select("owner", col("gpus").list.len()).rows() == [("undetermined", 28 * 4)]


def test_two_warm_lots_of_one_supplier_are_too_few_for_a_design():
    assert named(hall(4 * (LOT % 2), racks=15)) == [
        ("undetermined", "lot L1 or lot L3 or the design of maker1", "undetermined")
    ]


def test_a_second_suppliers_only_lot_is_named_however_many_lots_the_first_has():
    gpus = hall(5 * (LOT == 2), racks=360, supplier=pl.format("maker{}", (LOT == 2).cast(pl.Int8)))
    assert [finding for finding in named(gpus) if finding[0] != "lone"] == [("plate_lot", "L2", "supplier")]


def test_a_sound_lot_shows_that_its_suppliers_hot_lots_are_no_design():
    assert named(hall(6 * LOT.is_in([1, 3, 5]))) == [("plate_lot", f"L{lot}", "supplier") for lot in (1, 3, 5)]


def test_two_warm_designs_are_both_held_against_the_coolest():
    gpus = hall(3 * (LOT % 3 > 0), racks=27, supplier=pl.format("maker{}", LOT % 3))
    assert named(gpus) == [("design", "maker1", "none"), ("design", "maker2", "none")]


def test_heat_that_follows_the_gpus_batch_is_the_gpu_vendors():
    assert named(hall(4 * ((HOST + 9) // 23 == 2))) == [("gpu_lot", "B2", "gpu")]


def test_with_no_tim_column_a_hot_stretch_of_hosts_counts_against_nobody():
    (finding,) = explain(hall(5 * HOST.is_between(39, 56), tim_lot=None))[1].to_dicts()
    assert (finding["owner"], finding["value"]) == ("undetermined", "hosts h39 to h56")
    assert "Remount four" in finding["next_action"]


def test_with_no_tim_column_a_lot_needs_cool_plates_beside_it():
    assert named(hall(5 * (LOT == 2), tim_lot=None)) == [
        ("undetermined", "lot L2 or a TIM lot that is not recorded", "undetermined")
    ]
    mixed = LOT // 2 * 2 + (HOST + SLOT) % 2
    gpus = hall(5 * (mixed == 2), tim_lot=None, plate_lot=pl.format("L{}", mixed), supplier=pl.lit("maker"))
    assert named(gpus) == [("plate_lot", "L2", "supplier")]


def test_a_lot_that_is_only_a_little_warmer_than_sound_ones_is_undetermined():
    (finding,) = explain(hall(1.4 * (LOT == 2)))[1].to_dicts()
    assert (finding["owner"], finding["value"]) == ("undetermined", "lot L2 or the usual difference between lots")


@pytest.mark.parametrize(("least", "causes"), [(1.0, ["plate_lot"]), (4.0, [])])
def test_a_shift_under_the_specs_least_effect_is_no_finding(least, causes):
    findings = explain(hall(3.5 * (LOT == 2), min_effect_k=least))[1]
    assert [cause for cause in findings["cause"] if cause != "lone"] == causes


def test_runs_at_another_power_are_not_compared():
    low = LOT == 2
    gpus, findings, problems = explain(hall(8 * low, power_w=pl.when(low).then(350.0).otherwise(700.0)))
    assert (findings.height, gpus["flagged"].sum()) == (0, 0)
    assert [problem.code for problem in problems] == ["no-other-lot"]


@pytest.mark.parametrize(
    ("racks_with_slope", "measure"), [(24, "r_step_mk_per_w"), (22, "r_step_mk_per_w"), (12, "r_mk_per_w")]
)
def test_the_slope_is_compared_where_nearly_all_have_one_and_never_mixed(racks_with_slope, measure):
    slope = pl.when(racks_with_slope > RACK).then(col("r_mk_per_w") - 6)
    findings = explain(hall(5 * (LOT == 2), r_step_mk_per_w=slope))[1]
    assert findings.select("cause", "value", "measure").rows() == [("plate_lot", "L2", measure)]
    assert ("slope of temperature" in " ".join(findings["evidence"][0])) == (measure == "r_step_mk_per_w")


def test_a_wrong_inlet_sensor_does_not_move_findings_on_the_slope():
    gpus, findings, _ = explain(hall(r_step_mk_per_w="r_mk_per_w", r_mk_per_w=col("r_mk_per_w") + 9 * (LOT == 2)))
    assert (findings.height, gpus["flagged"].sum()) == (0, 0)


def test_with_no_inlet_at_all_the_slope_flags_and_finds():
    heat = 5 * (LOT == 2) + 9 * ((HOST == 1) & (SLOT == 1))
    gpus, findings, _ = explain(hall(heat, r_step_mk_per_w="r_mk_per_w", r_mk_per_w=None))
    assert findings.select("cause", "value").rows() == [("plate_lot", "L2"), ("lone", "G1-1")]
    assert gpus.filter(gpu="G1-1").select("z", "measure", "flagged").row(0) == (None, "r_step_mk_per_w", True)


def test_a_findings_id_stays_as_more_racks_are_commissioned():
    gpus = hall(6 * (LOT == 2))
    early, late = (explain(gpus.filter(col("run_order") < racks))[1] for racks in (8, 24))
    assert early.select("id", "value").rows() == late.select("id", "value").rows() != []
