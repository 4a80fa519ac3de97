"""Each unit's material status, from its evidence and from what was decided."""

import pytest

from portal.commands.attachments import frozen_contents
from portal.commands.decision.decisions import Proposal, preview
from portal.ledger import store
from portal.ledger.entries import Decision, LotSnapshot
from portal.model.problems import Refused
from tests.helpers.material import ALL_PASS, MOUNTS, RECORDS, Desk, october, receipt, records, spec

USABLE = "usable passed"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_failed_unit_waits_in_quarantine_for_a_decision(desk, cli):
    assert desk.statuses() == {"A1": USABLE, "A2": "quarantine failed", "A3": USABLE}
    assert (desk.lot()["quarantine"], desk.lot()["usable"], desk.lot()["scope"]) == (["A2"], 2, "serials")
    assert desk.kinds() == ["decide", "complain", "replace"]
    desk.run(cli, desk.action("decide")["command"])
    desk.run(cli, desk.action("complain")["command"])
    assert desk.lot()["material"] == {"usable": 2, "quarantine": 0, "returned": 1, "scrapped": 0}
    assert (desk.kinds(), desk.lot()["verdict"]) == (["follow-up"], "reject")


def test_a_good_lot_that_is_returned_is_not_to_be_released(tmp_path):
    desk = Desk(tmp_path, ALL_PASS)
    assert (desk.kinds(), desk.lot()["next_action"]) == ([], "Release the lot.")
    desk.decide("return")
    assert (desk.lot()["usable"], desk.lot()["next_action"]) == (0, "Nothing is left to do.")


def test_a_concession_frees_only_what_it_covers(tmp_path):
    desk = Desk(tmp_path, {"A1": 26, "A2": 31, "A3": 15})
    desk.decide("concession", characteristics=["flatness"], max=28, quantity=5)
    assert desk.statuses() == {"A1": "usable conceded", "A2": "quarantine failed", "A3": USABLE}


def test_a_struck_reading_frees_its_unit_only_with_a_release(desk):
    (strike,) = desk.decide("strike", serials=["A2"])
    assert desk.statuses()["A2"] == "quarantine struck"
    desk.decide("release")
    assert desk.statuses()["A2"] == "usable released"
    desk.decide("void", replaces=strike.number)
    assert desk.statuses()["A2"] == "quarantine failed"


def test_a_release_does_not_cover_what_comes_after_it(tmp_path):
    desk = Desk(tmp_path, {"A1": 12, "A2": "", "A3": 15}, quantity=4)
    desk.decide("release")
    assert desk.lot()["usable"] == 4
    desk.write({"records/acme/L7.csv": records({"A1": "", "A2": "", "A3": 15})})
    assert desk.lot()["quarantine"] == ["A1"]
    desk.write({"receipts/more.csv": receipt(2, 9, "new")})
    assert desk.lot()["material"]["quarantine"] == 1 + 3


def test_a_release_of_ledger_format_1_lifts_the_holds_that_it_knew(tmp_path):
    desk = Desk(tmp_path, {"A1": 12, "A2": "", "A3": 15})
    then = LotSnapshot(lot="L7", verdict="hold", reasons=("units-incomplete",), quantity=3, incomplete=1)
    with store.writing(tmp_path) as ledger:
        ledger.append(Decision(on=october(2), number="D-0001", action="release", supplier="acme", lot="L7", basis=then))
    assert desk.statuses()["A2"] == "usable released"
    desk.write({"records/acme/L7.csv": records({"A1": 27, "A2": "", "A3": 15})})
    assert desk.lot()["quarantine"] == ["A1"]


def test_a_ledger_that_cannot_be_read_leaves_nothing_usable(tmp_path, cli):
    desk = Desk(tmp_path, ALL_PASS).write({"ledger.sqlite": b"not a database " * 100})
    (unit,) = desk.run(cli, "status A1", status=4)["units"]
    assert (unit["material"], unit["material_reason"]) == ("quarantine", "ledger-unread")
    assert desk.kinds() == ["fix-file"]


def test_a_unit_that_the_factory_kept_is_not_usable_and_not_counted(tmp_path):
    shipped = "serial,lot,flatness (um),shipped\nA1,L7,12,yes\nA2,L7,14,no\n"
    desk = Desk(tmp_path, None, quantity=1).write({"records/acme/L7.csv": shipped})
    assert desk.statuses()["A2"] == "quarantine not-shipped"
    assert (desk.lot()["usable"], desk.lot()["quarantine"], desk.kinds()) == (1, [], [])


@pytest.mark.parametrize(
    ("line", "found", "status"),
    [
        ("A1 a3", [("A1", "usable"), ("A3", "usable")], 0),
        ("A1 A2", [("A1", "usable"), ("A2", "quarantine")], 3),
        ("Z9 A1", [("Z9", "unknown"), ("A1", "usable")], 3),
        ("A1 --lot L8", [("A1", "unknown")], 3),
    ],
)
def test_status_exits_with_3_unless_all_are_usable(desk, cli, line, found, status):
    units = desk.run(cli, f"status {line}", status)["units"]
    assert [(unit["serial"], unit["material"]) for unit in units] == found


def test_a_serial_that_two_suppliers_use_must_be_usable_for_both(desk, cli):
    desk.write({"receipts/b.csv": receipt(1, 1, "new", "M1", "bolt"), "records/bolt/M1.csv": records({"A2": 9}, "M1")})
    assert len(desk.run(cli, "status A2", status=3)["units"]) == 2
    assert desk.run(cli, "status A2 --supplier bolt")["actions"] == []


def test_only_what_is_known_to_be_bad_or_was_decided_against_is_pulled(tmp_path):
    desk = Desk(tmp_path, {"A1": 12, "A2": 27, "A3": "", "A4": 13}, quantity=4)
    desk.write({"inventory/i.csv": MOUNTS + "".join(f"n{n},0,G{n},A{n},2026-10-10\n" for n in range(1, 5))})
    desk.decide("scrap", serials=["A4"])
    pulls = desk.assess().actions.filter(kind="pull")
    assert sorted(pulls.select("serials", "hosts").rows()) == [(["A2"], ["n2"]), (["A4"], ["n4"])]
    desk.write({"inventory/later.csv": MOUNTS + "n2,0,G2,A1,2026-10-20\n"})
    assert desk.action("pull")["hosts"] == ["n4"]


def test_plates_with_no_serial_are_pulled_with_their_lot(tmp_path):
    desk = Desk(tmp_path, ALL_PASS).write({"inventory/i.csv": "host,slot,gpu_serial,plate_lot\nn1,0,G1,L7\n"})
    assert "pull" not in desk.kinds()
    desk.decide("return")
    assert desk.action("pull")["hosts"] == ["n1"]


def test_two_leaks_in_one_joining_run_send_the_others_to_inspection(tmp_path):
    rows = "".join(f"A{n},L7,2026-09-28,12,R{n // 4}\n" for n in range(6))
    desk = Desk(tmp_path, None, quantity=6).write({"records/acme/L7.csv": RECORDS[:-1] + ",joining_run\n" + rows})
    desk.write({"field/f.csv": "serial,found,failure\nA0,2026-10-20,leak\nA1,2026-10-21,leak\n"})
    assert desk.lot()["quarantine"] == ["A0", "A1"]
    assert desk.action("inspect")["serials"] == ["A0", "A1", "A2", "A3"]
    assert "leak" in desk.action("decide")["message"]
    desk.write({"incoming/acme/look.csv": records({"A2": 12}, day="2026-10-25")})
    assert desk.action("inspect")["serials"] == ["A0", "A1", "A3"]
    desk.decide("release", day=26)
    assert "inspect" not in desk.kinds()
    assert desk.lot()["quarantine"] == ["A0", "A1"]


@pytest.mark.parametrize(("cause", "material", "kinds"), [
    ("supplier", "quarantine field-failure", ["decide", "complain"]),
    ("buyer", "quarantine field-failure", ["decide"]),
    ("", "quarantine field-failure", ["decide", "inspect"]),
    ("no fault found", USABLE, []),
])  # fmt: skip
def test_a_failure_in_service_goes_by_its_owner(tmp_path, cause, material, kinds):
    desk = Desk(tmp_path, ALL_PASS).write({"field/f.csv": f"serial,found,failure,owner\nA1,2026-10-20,leak,{cause}\n"})
    assert (desk.statuses()["A1"], desk.kinds()) == (material, kinds)


def test_one_approval_frees_that_suppliers_lots_of_that_revision(desk, cli):
    desk.write({"specs/s.toml": spec(top="first_article = true")})
    for supplier, lot in (("acme", "L8"), ("bolt", "M1")):
        files = {f"receipts/{lot}.csv": receipt(1, 2, "new", lot, supplier)}
        desk.write(files | {f"records/{supplier}/{lot}.csv": records({f"{lot}-1": 9}, lot)})
    assert desk.assess().lots["usable"].sum() == 0
    with pytest.raises(Refused, match="--action approve"):
        desk.decide("release", "L8")
    approval = desk.assess().actions.filter(kind="approve", supplier="acme").row(0, named=True)
    assert approval["lots"] == ["L8", "L7"]
    desk.run(cli, approval["command"])
    assert dict(desk.assess().lots.select("lot", "usable").rows()) == {"L7": 2, "L8": 1, "M1": 0}
    with pytest.raises(Refused, match="already approved"):
        desk.decide("approve")


def test_a_certificate_stands_for_missing_readings_and_is_kept(tmp_path):
    desk = Desk(tmp_path, None).write({"signed.pdf": b"%PDF signed"})
    (decision,) = desk.decide("certify", file=tmp_path / "signed.pdf")
    assert (desk.lot()["usable"], desk.lot()["certified"], desk.kinds()) == (3, 3, [])
    assert desk.assess().suppliers["units_without_evidence"].item() == 0
    assert list(frozen_contents(tmp_path, decision.files).values()) == [b"%PDF signed"]
    desk.write({"records/acme/L7.csv": records({"A1": 12, "A2": 27})})
    assert desk.statuses() == {"A1": USABLE, "A2": "quarantine failed", None: "usable certified"}
    desk.write({"receipts/more.csv": receipt(5, 9, "new")})
    assert desk.lot()["usable"] == 1


@pytest.mark.parametrize("value", [27, "<30", "see note"], ids=["failed", "open bound", "unreadable"])
def test_a_certificate_covers_no_failure_and_nothing_unclear(tmp_path, value):
    desk = Desk(tmp_path, {"A1": "", "A2": value, "A3": 15}).write({"signed.pdf": b"%PDF signed"})
    with pytest.raises(Refused, match="covers no failure"):
        desk.decide("certify", serials=["A2"], file=tmp_path / "signed.pdf")
    desk.decide("certify", file=tmp_path / "signed.pdf")
    assert (desk.statuses()["A1"], desk.lot()["quarantine"]) == ("usable certified", ["A2"])


@pytest.mark.parametrize(
    ("folder", "day", "value", "expected"),
    [
        ("records", "2026-10-05", 14, "usable reworked"),
        ("incoming", "2026-10-05", 14, "usable reworked"),
        ("incoming", "2026-10-02", 14, "usable reworked"),
        ("incoming", "2026-10-01", 14, "quarantine rework"),
        ("incoming", "2026-10-05", 26, "quarantine rework"),
    ],
)
def test_rework_ends_with_a_later_passing_test(desk, folder, day, value, expected):
    desk.decide("rework", serials=["A2"])
    assert (desk.statuses()["A2"], desk.action("rework")["serials"]) == ("quarantine rework", ["A2"])
    assert "decide" not in desk.kinds()
    desk.write({f"{folder}/acme/again.csv": records({"A2": value}, day=day)})
    assert desk.statuses()["A2"] == expected
    assert "decision-stale" not in desk.assess().problems["code"]


def test_a_test_that_was_there_before_the_rework_does_not_end_it(desk):
    desk.write({"incoming/acme/before.csv": records({"A2": 14}, day="2026-10-02")})
    desk.decide("rework", serials=["A2"])
    assert desk.statuses()["A2"] == "quarantine rework"


def test_sorting_frees_each_unit_as_it_passes(tmp_path):
    desk = Desk(tmp_path, ALL_PASS)
    desk.decide("sort")
    desk.write({"incoming/acme/sorted.csv": records({"A1": 12, "A2": 29}, day="2026-10-05")})
    assert desk.lot()["quarantine"] == ["A2", "A3"]
    desk.decide("scrap", serials=["A2"], day=6)
    desk.decide("release", day=6)
    assert desk.lot()["material"] == {"usable": 2, "quarantine": 0, "returned": 0, "scrapped": 1}


def test_many_units_are_named_by_their_reason(tmp_path, cli):
    desk = Desk(tmp_path, {f"A{n}": 30 if n < 20 else 12 for n in range(25)}, quantity=25)
    command = desk.action("decide")["command"]
    assert "--held-for failed" in command
    desk.run(cli, command)
    assert desk.lot()["material"] == {"usable": 5, "quarantine": 0, "returned": 20, "scrapped": 0}


def test_a_preview_says_what_would_change_and_records_nothing(desk, cli):
    would = preview(desk.assess(), Proposal("return", "acme", "L7", "Wrong fittings"))
    assert would.changes["was"].to_list() == ["usable", "quarantine", "usable"]
    assert would.lots["material"].item()["returned"] == 3
    changes = desk.run(cli, "decide acme L7 --action scrap --serial A1 --why bent --dry-run")["changes"]
    assert [(change["serial"], change["was"], change["material"]) for change in changes] == [
        ("A1", "usable", "scrapped")
    ]
    assert not (desk.root / "ledger.sqlite").exists()


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("acme L7 --action certify --why x", "with --file"),
        ("acme L7 --action certify --why x --file nowhere.pdf", "Cannot open"),
        ("acme L7 --action approve --why x", "asks for no first article"),
        ("acme L7 --action return --why x --held-for finding", "not a reason for which"),
        ("acme L7 --action return --why x --held-for failed --serial A1", "do not go together"),
        ("acme L7 --action release --why x --serial A2", "A2 failed the spec"),
        ("acme --action release --why x", "Name the lot to release"),
        ("--change V-1 --action release --why x", "not a change"),
    ],
)
def test_a_decision_that_makes_no_sense_is_explained(desk, cli, line, says):
    assert says in desk.run(cli, f"decide {line}", status=4)["problems"][0]["message"]
