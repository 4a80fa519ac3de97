import pytest

from portal.in_service.drift import drift
from portal.in_service.history import remounts
from tests.helpers.fleets import Fleet, current_findings

HOST_3 = [f"G3-{slot}" for slot in range(8)]


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def outcomes(assessment):
    changes = remounts(assessment.workspace.inventory, assessment.gpus, assessment.findings)
    return changes.select("plate_serial", "change", "outcome").rows()


def verdict(assessment, lot):
    return assessment.lots.filter(lot=lot)["verdict"].item()


def test_cured_by_a_reseat_stays_visible_as_assemblys(fleet):
    fleet.run("2026-01-10", {"G3-5": 10}).mount("P3-5", "G3-5", "2026-01-12")
    assessment = fleet.run("2026-01-14", only=HOST_3).assessed()
    (finding,) = assessment.findings.to_dicts()
    assert (finding["cause"], finding["owner"], finding["current"]) == ("lone", "assembly", False)
    assert "Cured by a reseat" in finding["summary"]
    assert outcomes(assessment) == [("P3-5", "reseated", "cured")]
    assert verdict(assessment, "A1") == "accept"


def test_still_hot_after_a_reseat_is_the_plates(fleet):
    fleet.run("2026-01-10", {"G3-5": 10}).mount("P3-5", "G3-5", "2026-01-12")
    assessment = fleet.run("2026-01-14", {"G3-5": 10}, only=["G3-5"]).assessed()
    assert current_findings(assessment) == [("plate", "P3-5", "supplier")]
    assert outcomes(assessment) == [("P3-5", "reseated", "still hot")]
    assert verdict(assessment, "A1") == "hold"


def test_hot_twice_with_no_reseat_is_not_the_plates(fleet):
    assessment = fleet.run("2026-01-10", {"G3-5": 10}).run("2026-01-14", {"G3-5": 10}, only=HOST_3).assessed()
    assert current_findings(assessment) == [("lone", "G3-5", "assembly")]


def test_a_reseat_on_a_hot_host_does_not_blame_the_plate(fleet):
    heat = dict.fromkeys(HOST_3, 8)
    fleet.run("2026-01-10", heat).mount("P3-5", "G3-5", "2026-01-12")
    assert current_findings(fleet.run("2026-01-14", heat, only=["G3-5"]).assessed()) == [("host", "h3", "facility")]


def test_a_new_plate_that_is_hot_in_the_same_place_points_at_the_place(fleet):
    fleet.add_plate("SPARE", "B1")
    fleet.run("2026-01-10", {"G3-5": 10}).mount("SPARE", "G3-5", "2026-01-12")
    assessment = fleet.run("2026-01-14", {"G3-5": 10}, only=HOST_3).assessed()
    assert current_findings(assessment) == [("lone", "G3-5", "assembly")]
    assert "A new plate did not cure it" in assessment.findings["next_action"][0]
    assert outcomes(assessment) == [("P3-5", "replaced", "still hot")]


@pytest.mark.parametrize(("heat", "stands"), [(10, ("lone", "G3-5", "assembly")), (0, ("plate", "P3-5", "supplier"))])
def test_a_replacement_that_is_as_hot_clears_the_plate_that_was_blamed(fleet, heat, stands):
    fleet.add_plate("SPARE", "B1")
    fleet.run("2026-01-10", {"G3-5": 10}).mount("P3-5", "G3-5", "2026-01-12")
    fleet.run("2026-01-14", {"G3-5": 10}, only=["G3-5"]).mount("SPARE", "G3-5", "2026-01-16")
    assessment = fleet.run("2026-01-18", {"G3-5": heat}, only=["G3-5"]).assessed()
    assert (current_findings(assessment), verdict(assessment, "A1")) == ([stands], "accept" if heat else "hold")


def test_a_lot_that_is_hot_only_in_a_small_run_of_its_own_is_not_blamed(fleet):
    three_hosts = fleet.gpus_of(lot="B1")[:24]
    assessment = fleet.run("2026-01-10").run("2026-04-10", only=three_hosts, everyone=8).assessed()
    assert current_findings(assessment) == [("undetermined", "lot B1 or burn-in run 2026-04-10", "undetermined")]
    assert verdict(assessment, "B1") == "accept"
    assert "24 of the 24 are above normal" in " ".join(assessment.findings["evidence"][0])
    beside = three_hosts + HOST_3[:5]
    assessment = fleet.run("2026-04-10", dict.fromkeys(three_hosts, 8), only=beside).assessed()
    assert current_findings(assessment) == [("plate_lot", "B1", "supplier")]


def test_heat_that_moves_with_a_plate_is_the_plates(fleet):
    fleet.run("2026-01-10", {"G3-5": 10})
    fleet.mount("P3-5", "G4-0", "2026-01-12")
    fleet.mount("P4-0", "G3-5", "2026-01-12")
    assessment = fleet.run("2026-01-14", {"G4-0": 10}, only=["G3-5", "G4-0"]).assessed()
    assert current_findings(assessment) == [("plate", "P3-5", "supplier")]


def test_the_latest_run_decides_a_lots_finding(fleet):
    heat = dict.fromkeys(fleet.gpus_of(lot="B1"), 5)
    first = fleet.run("2026-01-10", heat).assessed()
    assert current_findings(first) == [("plate_lot", "B1", "supplier")]
    again = fleet.run("2026-04-10", heat).assessed()
    assert current_findings(again) == current_findings(first)
    assert first.findings["id"][0] in again.findings["id"]
    assert current_findings(fleet.run("2026-07-10").assessed()) == []


def test_a_hot_lot_measured_again_alone_does_not_look_cured(fleet):
    heat = dict.fromkeys(fleet.gpus_of(lot="B1"), 5)
    assessment = fleet.run("2026-01-10", heat).run("2026-01-20", heat, only=list(heat)).assessed()
    assert current_findings(assessment) == [("plate_lot", "B1", "supplier")]


def test_one_fouling_plate_is_told_from_fleet_wide_creep(fleet):
    fleet.run("2026-01-10").run("2026-04-10", {"G2-2": 3}, everyone=1).run("2026-07-10", {"G2-2": 6}, everyone=2)
    assessment = fleet.assessed()
    drifted = drift(assessment.gpus)
    assert drifted.creeping
    assert drifted.runs["change_mk_per_w"].to_list() == pytest.approx([0, 1, 2], abs=0.1)
    (plate,) = drifted.plates.drop_nulls("pattern").to_dicts()
    assert (plate["plate_serial"], plate["pattern"]) == ("P2-2", "plate")
    assert (plate["beyond_fleet_mk_per_w"], plate["mk_per_w_a_year"]) == pytest.approx((6, 16), rel=0.1)
    assert not drifted.lots["rising"].any()
    assert "risen in service" in assessment.findings["next_action"][0]


def test_a_rising_lot_and_a_rising_host_are_no_fouling_plates(fleet):
    heat = dict.fromkeys(fleet.gpus_of(lot="B1"), 3) | dict.fromkeys(HOST_3, 5)
    drifted = drift(fleet.run("2026-01-10").run("2026-07-10", heat).assessed().gpus)
    assert not drifted.creeping
    assert drifted.lots.filter("rising")["plate_lot"].to_list() == ["B1"]
    assert dict(drifted.plates["pattern"].value_counts().rows()) == {"lot": 32, "host": 8, None: 56}


def test_with_no_inlet_log_the_slopes_drift(fleet):
    fleet.run("2026-01-10").run("2026-07-10", dict.fromkeys(fleet.gpus_of(lot="B1"), 3)).with_slopes_only()
    drifted = drift(fleet.assessed().gpus)
    assert drifted.lots.filter("rising")["plate_lot"].to_list() == ["B1"]


def test_a_reseat_or_a_rerun_in_the_same_month_is_no_drift(fleet):
    fleet.run("2026-01-10", {"G3-5": 10}).run("2026-01-20", {"G3-5": 10})
    assert drift(fleet.assessed().gpus).plates.is_empty()
    fleet.mount("P3-5", "G3-5", "2026-03-01")
    plates = drift(fleet.run("2026-04-10").assessed().gpus).plates
    assert set(fleet.plates) - set(plates["plate_serial"]) == {"P3-5"}


@pytest.mark.parametrize("effect", [4, 12])
@pytest.mark.parametrize(("cooled", "cause"), [(True, ("tim_lot", "TX")), (False, ("plate_lot", "B1"))])
@pytest.mark.parametrize("remounted", [["G1-0", "G4-1", "G7-2", "G10-3"], ["G1-0", "G1-1", "G1-2", "G1-3"]])
def test_the_swap_that_an_undetermined_finding_asks_for_settles_it(fleet, effect, cooled, cause, remounted):
    heat = dict.fromkeys(fleet.gpus_of(lot="B1"), effect)
    for mount in fleet.mounts:
        mount["tim_lot"] = "TX" if mount["gpu_serial"] in heat else mount["tim_lot"]
    fleet.run("2026-01-10", heat)
    for gpu in remounted:
        fleet.mount(f"P{gpu[1:]}", gpu, "2026-01-12", tim_lot="T0")
    assessment = fleet.run("2026-01-14", None if cooled else heat, only=remounted).assessed()
    assert [finding[:2] for finding in current_findings(assessment)] == [cause]
    assert assessment.findings.filter(current=False)["cause"].to_list() == ["undetermined"]
