import datetime as dt

import openpyxl
import pytest

from portal.commands.decision.decisions import Proposal, decide
from portal.commands.decision.disputable import disputable
from portal.model.problems import Refused
from portal.render.forms.replies import dispute_form
from tests.helpers.deliveries import RECEIPTS, assessed, factory, later, runner
from tests.helpers.workspaces import codes, write

TICKETS = """
supplier,lot,serial,found,failure,Resolution
acme,L2,B-1,2026-10-01,leak,Manufacturing defect
acme,L2,B-2,2026-10-02,noise,
acme,L1,A-4,2026-10-03,noise,Manufacturing defect
"""
OPEN_ORDER = "acme,,CP-700,A,9,,2026-10-20,PO-4,180,USD\n"


@pytest.fixture
def root(tmp_path):
    """L3 came three days late on 2026-09-15, and PO-4 is overdue."""
    return write(factory(tmp_path), {"field/f.csv": TICKETS, "receipts/filemark.csv": RECEIPTS + OPEN_ORDER})


def charged(root):
    return set(assessed(root).complaints.field_failures.filter("charged")["serial"])


def excused(root, on):
    return assessed(root, on).complaints.deliveries.filter("excused")["po"].to_list()


def test_a_failure_in_service_is_struck_or_upheld(root, cli):
    run = runner(cli, root)
    assert charged(root) == {"B-1", "A-4"}
    run("decide", "acme", "L2", "--action", "strike", "--serial", "B-1", "--why", "Our hose")
    run("decide", "acme", "L2", "--action", "uphold", "--found", "2026-10-02", "--why", "A loose fin")
    run("decide", "acme", "L2", "--action", "dispute", "--serial", "B-2", "--why", "It left us sound")
    assert charged(root) == {"B-2", "A-4"}
    run("decide", "acme", "--action", "void", "--replaces", "D-0001", "--why", "Wrong ticket")
    assert charged(root) == {"B-1", "B-2", "A-4"}


def test_in_service_alone_names_all_failures_of_the_lot(root, cli):
    runner(cli, root)("decide", "acme", "L2", "--action", "strike", "--in-service", "--why", "Our hose")
    assert charged(root) == {"A-4"}


def test_a_serial_with_a_failed_reading_means_that_reading(root):
    strike = {"action": "strike", "supplier": "acme", "lot": "L1", "why": "x", "serials": ["A-4"]}
    reading, failure = decide(assessed(root), Proposal(**strike), Proposal(**strike, in_service=True))
    assert (len(reading.readings), len(reading.failures)) == (1, 0)
    assert (len(failure.readings), len(failure.failures)) == (0, 1)


def test_a_struck_delivery_is_excused_until_it_is_upheld(root, cli):
    for action, orders in (("dispute", []), ("strike", ["PO-3"]), ("uphold", [])):
        told = runner(cli, root)("decide", "acme", "--action", action, "--delivery", "2026-09-15", "--why", "x")
        assert (told["decisions"][0]["lot"], excused(root, later(0))) == ("L3", orders)
    with pytest.raises(Refused, match="The days of the late ones are 2026-10-20 and 2026-09-15"):
        decide(assessed(root), Proposal("strike", "acme", why="x", delivery=dt.date(2026, 9, 1)))


def test_a_struck_order_stays_excused_when_its_goods_come(root):
    decide(assessed(root), Proposal("strike", "acme", why="We put it off", delivery=dt.date(2026, 10, 20)))
    write(root, {"receipts/filemark.csv": RECEIPTS + "acme,L4,CP-700,A,9,2026-11-05,2026-10-20,PO-4,180,USD\n"})
    assert excused(root, later(9)) == ["PO-4"]


def test_the_form_takes_deliveries_and_failures_and_a_bad_row_stops_no_other(root, cli):
    form = write(root, {"form.xlsx": dispute_form(disputable(assessed(root)).filter(supplier="acme"))}) / "form.xlsx"
    book = openpyxl.load_workbook(form)
    sheet = book.worksheets[0]
    for _, item, *_, reason in sheet.iter_rows(min_row=2):
        if item.value in ("Delivery", "Failure in service"):
            reason.value = "It was not our fault."
    first_added = sheet.max_row + 1
    sheet.append(["acme", None, "L9", None, None, None, None, None, None, "No such lot."])
    sheet.append(["acme", "Delivery", "L3", None, None, None, None, "10/09/2026", None, "No such day."])
    book.save(form)
    told = runner(cli, root)("decide", "acme", "--form", form)
    assert sorted(decision["text"].removeprefix("The supplier disputes the ") for decision in told["decisions"]) == [
        "delay of order PO-4, promised for 2026-10-20.",
        "delay of the delivery of 2026-09-15.",
        "failure in service of A-4 on 2026-10-03.",
        "failure in service of B-1 on 2026-10-01.",
    ]
    assert [(p["code"], p["row"] - first_added) for p in told["problems"]] == [
        ("dispute-row-skipped", n) for n in (0, 1)
    ]
    again = runner(cli, root)("decide", "acme", "--form", form, status=4)
    assert codes(again["problems"]) == ["form-refused"] * 2


def test_the_form_of_pack_format_1_is_still_read(root, cli):
    header = "Supplier,Lot,Serial,Characteristic,Finding,What counts against you,Your reason\n"
    write(root, {"form.csv": header + "acme,L1,A-4,flatness,,Fails,Our gauge reads 24\n"})
    (decision,) = runner(cli, root)("decide", "acme", "--form", root / "form.csv")["decisions"]
    assert decision["readings"] == [["A-4", "flatness", "27"]]
