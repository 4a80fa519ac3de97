"""A finding is current plate by plate, and keeps its id."""

import pytest

from portal.blame.ids import with_ledger_ids
from portal.in_service.history import remounts
from tests.helpers.fleets import Fleet, current_findings


def on_hosts(*hosts):
    return [f"G{host}-{slot}" for host in hosts for slot in range(8)]


TIM_1 = on_hosts(4, 5, 6, 7)


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def remount(fleet, gpus, tim_lot="T0"):
    for gpu in gpus:
        fleet.mount(f"P{gpu[1:]}", gpu, "2026-01-12", tim_lot=tim_lot)


def counts(assessment):
    return assessment.findings.select("cause", "current", "gpus_hot", "gpus_changed", "gpus_cool").rows()


@pytest.mark.parametrize(("hosts", "offset"), [([4], 0), ([4, 5, 6, 7], 1), (range(2, 10), 0), (range(2, 10), 3)])
def test_a_remounted_host_leaves_its_finding_once_it_is_measured_cool(fleet, hosts, offset):
    before = fleet.run("2026-01-10", dict.fromkeys(TIM_1, 4)).assessed()
    remount(fleet, on_hosts(4))
    assert counts(fleet.assessed()) == [("tim_lot", True, 24, 8, 0)]
    after = fleet.run("2026-01-14", dict.fromkeys(on_hosts(5, 6, 7), 4), on_hosts(*hosts), offset).assessed()
    assert counts(after) == [("tim_lot", True, 24, 0, 8)]
    (finding,) = after.findings.to_dicts()
    assert finding["id"] == before.findings["id"][0]
    assert {gpu["host"] for gpu in finding["gpus"] if gpu["state"] == "cool"} == {"h4"}
    assert finding["summary"].endswith("Its GPUs today: 24 still hot, 8 measured cool.")
    assert remounts(after.workspace.inventory, after.gpus, after.findings)["outcome"].to_list() == ["cured"] * 8


def test_the_last_host_of_a_tim_lot_is_still_the_tim_lots(fleet):
    fleet.run("2026-01-10", dict.fromkeys(TIM_1, 4))
    remount(fleet, on_hosts(4, 5, 6))
    assessment = fleet.run("2026-01-14", dict.fromkeys(on_hosts(7), 4)).assessed()
    assert counts(assessment) == [("tim_lot", True, 8, 0, 24)]


@pytest.mark.parametrize("measured", [TIM_1, None])
def test_a_finding_waits_for_a_run_when_all_is_remounted_and_ends_when_all_is_cool(fleet, measured):
    fleet.run("2026-01-10", dict.fromkeys(TIM_1, 4))
    remount(fleet, TIM_1)
    assert counts(fleet.assessed()) == [("tim_lot", True, 0, 32, 0)]
    assert counts(fleet.run("2026-01-14", only=measured).assessed()) == [("tim_lot", False, 0, 0, 32)]


def test_a_remount_that_did_not_help_does_not_read_cured(fleet):
    heat = dict.fromkeys(TIM_1, 4)
    fleet.run("2026-01-10", heat)
    remount(fleet, on_hosts(4), "T1")
    after = fleet.run("2026-01-14", heat, on_hosts(4)).assessed()
    assert counts(after) == [("tim_lot", True, 32, 0, 0)]
    assert set(remounts(after.workspace.inventory, after.gpus, after.findings)["outcome"]) == {"still hot"}


def test_half_a_loop_that_was_cured_leaves_the_other_half_with_the_loop(fleet):
    fleet.run("2026-01-10", dict.fromkeys(on_hosts(6, 7, 8, 9, 10, 11), 6))
    assessment = fleet.run("2026-01-14", only=on_hosts(6, 8, 9, 11)).assessed()
    assert counts(assessment) == [("loop", True, 16, 0, 32)]


@pytest.mark.parametrize("whole_fleet", [False, True])
def test_replaced_plates_free_their_hosts_and_still_count_against_the_supplier(fleet, whole_fleet):
    hot = fleet.gpus_of(joining_run="VB10")
    fleet.run("2026-01-10", dict.fromkeys(hot, 7))
    for gpu in hot:
        fleet.add_plate(f"NEW{gpu}", "A1")
        fleet.mount(f"NEW{gpu}", gpu, "2026-01-12")
    assert counts(fleet.assessed()) == [("joining_run", True, 0, 8, 0)]
    assessment = fleet.run("2026-01-14", only=None if whole_fleet else hot).assessed()
    assert counts(assessment) == [("joining_run", True, 0, 0, 8)]
    assert {gpu["replaced"] for gpu in assessment.findings["gpus"][0]} == {True}


@pytest.mark.parametrize("plates", [{"lot": "B1"}, {"joining_run": "VB10"}])
def test_hot_plates_that_a_later_run_leaves_out_are_not_cleared_by_it(fleet, plates):
    hot = fleet.gpus_of(**plates)
    before = current_findings(fleet.run("2026-01-10", dict.fromkeys(hot, 7)).assessed())
    others = [gpu for gpu in on_hosts(*range(12)) if gpu not in hot]
    assert current_findings(fleet.run("2026-04-10", only=others).assessed()) == before
    assert [owner for *_, owner in before] == ["supplier"]


def test_a_tim_lot_that_a_later_run_leaves_out_is_still_named(fleet):
    fleet.run("2026-01-10", dict.fromkeys(TIM_1, 5))
    assessment = fleet.run("2026-04-10", only=on_hosts(0, 1, 2, 3, 8, 9, 10, 11)).assessed()
    assert current_findings(assessment) == [("tim_lot", "T1", "assembly")]


def test_plates_that_a_reseat_cures_clear_their_supplier(fleet):
    hot = fleet.gpus_of(joining_run="VB10")
    fleet.run("2026-01-10", dict.fromkeys(hot, 7))
    remount(fleet, hot)
    assert current_findings(fleet.run("2026-01-14", only=hot).assessed()) == []


@pytest.mark.parametrize(("cooled", "owner"), [(True, "undetermined"), (False, "supplier")])
def test_with_no_tim_recorded_a_remount_shows_whether_it_is_the_lot(fleet, cooled, owner):
    for mount in fleet.mounts:
        host = int(mount["host"][1:])
        mount["tim_lot"] = ""
        fleet.plates[mount["plate_serial"]]["lot"] = ["A1", "B1", "A2"][host // 4]
    heat = dict.fromkeys(TIM_1, 5)
    assert fleet.run("2026-01-10", heat).assessed().findings["owner"].to_list() == ["undetermined"]
    remounted = ["G4-0", "G5-1", "G6-2", "G7-3"]
    remount(fleet, remounted)
    assessment = fleet.run("2026-01-14", None if cooled else heat, remounted).assessed()
    assert [finding[2] for finding in current_findings(assessment)] == [owner]


def test_a_lone_gpu_that_was_reseated_waits_for_a_run(fleet):
    fleet.run("2026-01-10", {"G3-5": 10})
    remount(fleet, ["G3-5"])
    assert counts(fleet.assessed()) == [("lone", True, 0, 1, 0)]


def test_the_ids_of_the_released_program_still_match(fleet):
    """That program gave this lot one finding per full run, under these two ids."""
    of_january = "F-aa46ee19eb"
    of_april = "F-77d4f115c2"
    heat = dict.fromkeys(fleet.gpus_of(lot="B1"), 5)
    assessment = fleet.run("2026-01-10", heat).run("2026-04-10", heat).assessed()

    def ids(*known):
        return with_ledger_ids(assessment.findings, assessment.gpus, set(known)).select("id", "current").rows()

    assert ids() == ids(of_january) == ids("F-0000000000") == [(of_january, True)]
    assert ids(of_april) == [(of_april, True)]
    assert ids(of_january, of_april) == [(of_april, True), (of_january, False)]
