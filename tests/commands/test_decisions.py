from dataclasses import replace

import pytest

from portal.commands.decision.decisions import Proposal, decide
from portal.ledger.marks import marks
from portal.ledger.state import read_ledger
from portal.model.problems import Refused
from tests.helpers.deliveries import HEADER, L1, SPEC, assessed, factory, fleet, later, runner
from tests.helpers.workspaces import write

FLATNESS = {"characteristics": ["flatness"]}


@pytest.fixture
def root(tmp_path):
    return factory(tmp_path)


def record(root, action, lot="L1", **details):
    return decide(assessed(root), Proposal(action, "acme", lot, "a reason", **details))[0]


def rulings(root, lot="L1"):
    now = assessed(root)
    return now.lot_decisions["acme", lot].dispositions


def marked(root):
    now = assessed(root, later(60))
    return dict(marks(now.ledger, now.lots, now.checks).select("serial", "mark").iter_rows())


def test_a_lot_is_split_by_serial_and_keeps_its_verdict(root):
    record(root, "return", serials=["A-3", "a-5"])
    record(root, "scrap", serials=["A-5"])
    record(root, "concession", quantity=1, max=28, **FLATNESS)
    record(root, "release")
    assert [ruling.text for ruling in rulings(root)] == [
        "Return 1 unit (A-3).",
        "Scrap 1 unit (A-5).",
        "Use as is under a concession on flatness, up to 28 µm for at most 1 unit. It covers 1 unit (A-4).",
        "Release the rest of the lot.",
    ]
    assert assessed(root).lots.filter(supplier="acme", lot="L1")["verdict"].item() == "reject"


def test_a_concession_leaves_the_sorting_of_the_lot_standing(root):
    record(root, "sort")
    record(root, "concession", quantity=1, **FLATNESS)
    assert [ruling.decision.action for ruling in rulings(root)] == ["sort", "concession"]


@pytest.mark.parametrize(
    ("bounds", "covered"),
    [
        ({"serials": ["A-5"]}, ["A-5"]),
        ({"quantity": 1}, ["A-4"]),
        ({"quantity": 9}, ["A-4", "A-5"]),
        ({"quantity": 9, "max": 27}, ["A-4"]),
    ],
)
def test_a_concession_covers_no_more_than_its_bounds(root, bounds, covered):
    record(root, "concession", **bounds, **FLATNESS)
    assert marked(root) == dict.fromkeys(covered, "conceded")


def test_a_test_of_the_whole_lot_uses_up_a_concession_by_all_its_units(root):
    particles = "[characteristics.particle]\nunit = 'um'\nmax = 100\nper = 'lot'\n"
    flush = "lot,particle (um)\nL1,120\nL2,120\nL3,120\n"
    now = assessed(write(root, {"specs/a.toml": SPEC + particles, "records/acme/flush.csv": flush}))
    concession = Proposal("concession", "acme", None, "x", characteristics=["particle"], quantity=13, since=later(-99))
    with pytest.raises(Refused, match="--quantity 32"):
        decide(now, replace(concession, lot="L2"))
    decide(now, concession)
    assert marks(read_ledger(root), now.lots, now.checks)["lot"].to_list() == ["L1", "L3"]  # of 5, 32 and 8 units


def test_text_that_cannot_be_stored_is_refused(root):
    with pytest.raises(Refused, match="not UTF-8"):
        record(root, "sort", note="Gr\udcfcn")
    assert read_ledger(root).entries == ()


def test_a_concession_is_not_used_up_by_units_that_were_sent_away(root):
    record(root, "return", serials=["A-4"])
    record(root, "concession", quantity=1, **FLATNESS)
    assert marked(root) == {"A-5": "conceded"}


def test_a_concession_in_advance_covers_the_failures_that_arrive_in_its_time(root):
    record(root, "concession", None, until=later(10), **FLATNESS)
    receipts = f"acme,L4,CP-700,A,3,{later(10)}\nacme,L5,CP-700,A,1,{later(11)}\nzorblax,L6,CP-700,A,1,{later(1)}\n"
    files = {
        "receipts/more.csv": "supplier,lot,part,revision,quantity,received\n" + receipts,
        "records/acme/more.csv": HEADER + "D-1,L4,1e-7,28\nD-2,L4,1e-7,\nD-3,L4,5e-6,12\nE-1,L5,1e-7,28\n",
        "records/zorblax/more.csv": HEADER + "F-1,L6,1e-7,28\n",
    }
    assert marked(write(root, files)) == {"D-1": "conceded"}


def test_a_decision_is_stale_when_new_evidence_changes_the_verdict(root, cli):
    write(root, {"records/acme/L1.csv": HEADER + "A-1,L1,2e-7,12\n"})
    record(root, "release")
    assert rulings(root)[0].stale is None
    write(root, {"records/acme/L1.csv": HEADER + L1})
    (listed,) = runner(cli, root)("decide", "acme", "L1")["decisions"]
    assert listed["stale"] == "the verdict was hold and is now reject"
    assert "decision-stale" in assessed(root).problems["code"]
    record(root, "return", replaces="d-0001")
    assert [(ruling.text, ruling.stale) for ruling in rulings(root)] == [("Return the whole lot.", None)]


def test_a_struck_reading_leaves_the_account_until_it_is_measured_again(root):
    def defective():
        return assessed(root).suppliers.filter(supplier="acme")["units_defective"].item()

    record(root, "dispute", serials=["A-5"])
    assert (marked(root), defective()) == ({"A-5": "disputed"}, 3)
    record(root, "strike", serials=["A-5"])
    assert (marked(root), defective()) == ({"A-5": "struck"}, 2)
    write(root, {"records/acme/L1.csv": HEADER + L1.replace(",31", ",33")})
    assert (marked(root), defective()) == ({}, 3)


def test_a_struck_finding_leaves_the_account_until_that_is_voided(tmp_path):
    def escapes():
        return assessed(tmp_path).suppliers.filter(supplier="acme")["burnin_escapes"].item()

    findings = assessed(fleet(tmp_path)).findings
    with pytest.raises(Refused, match="does not count against acme"):
        record(tmp_path, "strike", None, finding=findings.filter(cause="lone")["id"].item())
    struck = record(tmp_path, "strike", None, finding=findings.filter(cause="lot_slot")["id"].item())
    assert (struck.lot, escapes()) == ("L2", 0)
    record(tmp_path, "void", None, replaces=struck.number)
    assert (escapes(), len(read_ledger(tmp_path).entries)) == (8, 2)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("L1 --action return", "needs its reason"),
        ("L1 --why x", "Say what was decided"),
        ("--action return --why x", "Name the lot"),
        ("L1 --action release --why x", "A-3, A-4 and A-5 failed the spec"),
        ("L3 --action release --why x", "no hold to release"),
        ("L1 --action return --why x --quantity 2", "--quantity does not go with return"),
        ("L1 --action concession --why x --quantity 2", "Give --characteristic"),
        ("L1 --action concession --why x --characteristic flatness", "must be bounded"),
        ("L1 --action concession --why x --characteristic flatness --serial A-3", "nothing to concede"),
        ("--action concession --why x --characteristic flatness --until 2026-01-01", "before it begins"),
        ("L1 --action strike --why x", "Name what to strike"),
        ("L1 --action strike --why x --serial A-1", "No reading of anything on A-1"),
        ("--action void --why x --replaces D-0001", "not a current decision"),
    ],
)
def test_a_decision_that_makes_no_sense_is_explained(root, cli, arguments, says):
    assert says in runner(cli, root)("decide", "acme", *arguments.split(), status=4)["problems"][0]["message"]
