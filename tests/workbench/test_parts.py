"""Disposition, the dock, complaints and the quarter. Each must leave what its command leaves."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import portal
from portal.ledger.state import read_ledger
from portal.workbench import state
from portal.workbench.forms import options_as_labels
from portal.workspace.load import load_workspace
from tests.helpers.workbench import Visitor
from tests.helpers.workspaces import HEADER, SPEC, TODAY, write

PREVIEW = "Show what would change"


def test_an_actions_button_ticks_its_units_and_the_pages_follow(visitor, replay):
    page = visitor.get("/lots/acme/L1.html").follow("Decide").send(PREVIEW, {"action": "return", "why": 'Not "flat"'})
    assert "2 ▲ Quarantine ■ Returned" in page.text
    done = replay(page.send("Record it"))
    assert "4 usable and 2 returned" in done.follow("Lot L1").text


def test_pages_after_a_decision_are_those_of_a_new_start(visitor, root, tmp_path):
    addresses = ("/lots/acme/L1.html", "/suppliers/acme.html", "/")
    before = [visitor.get(address).text for address in addresses]
    visitor.get("/work/decide").send(PREVIEW, {"action": "return", "why": "Bent", "serial": "A1 A3"}).send("Record it")
    after = [visitor.get(address).text for address in addresses]
    restarted = Visitor(root, tmp_path / "later")
    assert before != after == [restarted.get(address).text for address in addresses]


def test_units_with_no_record_lead_to_a_certificate(visitor, root):
    write(root, {"records/zenith/Z1.csv": HEADER + "Z-1,Z1,2e-8,11\n"})
    page = visitor.get("/lots/zenith/Z1.html").follow("Decide")
    page = page.send(PREVIEW, {"why": "Signed"}, file=("CoC.pdf", "%PDF"))
    assert "Z1 1 ▲ Quarantine ● Usable" in page.text


def test_pasted_serials_of_several_lots(visitor, replay, root):
    typed = {"action": "scrap", "why": "Dropped", "serial": "a3\r\nZ-1, A4\tA3\r\n"}
    replay(visitor.get("/work/decide").send(PREVIEW, typed).send("Record it"))
    assert [(d.lot, d.serials) for d in read_ledger(root).decisions] == [("L1", ("A3", "A4")), ("Z1", ("Z-1",))]


def test_a_concession_and_its_voiding(visitor, replay):
    address = "/work/decide?supplier=acme&lot=L1"
    typed = {"action": "concession", "why": "Trial", "units": "lot", "characteristic": "flatness", "quantity": "2"}
    replay(visitor.get(address).send(PREVIEW, typed | {"max": "30,5"}).send("Record it"))
    assert "NOT" not in visitor.get("/work/dock?serial=A1").part("answer")
    replay(visitor.get(address).send(PREVIEW, {"action": "void", "why": "No", "replaces": "D-0001"}).send("Record it"))
    assert "NOT USABLE" in visitor.get("/work/dock?serial=A1").part("answer")


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"action": "scrap"}, "No unit is chosen"),
        ({"action": "scrap", "serial": "A9"}, "'A9' is not a serial"),
        ({"action": "release", "ticked": "A1"}, "cannot be released"),
        ({"action": "concession", "ticked": "A1"}, "Give “Characteristic”"),
        ({"action": "concession", "ticked": "A1", "max": "1,250"}, "cannot be read"),
    ],
)
def test_an_error_keeps_what_was_typed(visitor, typed, error):
    page = visitor.get("/work/decide?supplier=acme&lot=L1").send(PREVIEW, typed | {"why": "<b>Bent</b>"})
    assert error in page.part("errors")
    fields = page.form(PREVIEW)[1]
    assert {name: fields[name] for name in (*typed, "why")} == typed | {"why": "<b>Bent</b>"}


@pytest.mark.parametrize(
    ("serial", "answer"),
    [
        ("+a3+", "● USABLE A3 Passed."),
        ("A1", "■ NOT USABLE A1 In quarantine: failed the spec. Flatness: 30 µm; required ≤ 25 µm."),
        ("X", "■ NOT USABLE X No record has this serial."),
    ],
)
def test_the_dock_answers(visitor, serial, answer):
    assert visitor.get(f"/work/dock?serial={serial}").part("answer").startswith(answer)


def test_a_serial_of_two_lots_is_usable_only_if_both_are(visitor, root):
    write(root, {"records/zenith/Z1.csv": HEADER + "A1,Z1,2e-8,11\nZ-2,Z1,3e-8,12\n"})
    assert visitor.get("/work/dock?serial=A1").part("answer").startswith("■ NOT USABLE A1 2 lots have this serial")
    assert (
        "More than one lot"
        in visitor.get("/work/decide").send(PREVIEW, {"action": "scrap", "why": "x", "serial": "A1"}).text
    )


def test_a_typed_retest_counts_whatever_the_folders_decimal_mark(visitor, root, ask):
    condition = 'critical = true\nconditions.pressure = { unit = "bar", min = 6 }'
    write(
        root,
        {
            "portal.toml": '[files.incoming]\ndecimal = ","\n',
            "specs/a.toml": SPEC.replace("critical = true", condition),
        },
    )
    page = visitor.get("/work/dock?serial=A3").follow("Type a re-test")
    page = page.send("File the re-test", {"reading:flatness::flatness": "25.125", "reading:leak::leak": "1e-8"})
    assert "Also give pressure" in page.part("errors")
    assert "NOT USABLE" in page.send("File the re-test", {"reading:leak::pressure": "7"}).part("answer")
    unit = next(unit for unit in ask("assess")["units"] if unit["serial"] == "A3")
    assert (unit["failed"], unit["values"]["flatness"]) == (["flatness"], 25.125)
    assert "No record has the serial" in visitor.get("/work/retest?serial=A9").part("errors")


def test_rework_ends_with_a_passing_retest(visitor):
    visitor.get("/work/decide").send(PREVIEW, {"action": "rework", "why": "Lap it", "serial": "A1"}).send("Record it")
    page = visitor.get("/").follow("Type the re-tests").follow("A1")
    answer = page.send("File the re-test", {"reading:flatness::flatness": "12"}).part("answer")
    assert answer.startswith("● USABLE A1"), answer


def test_a_pull_ends_with_the_swaps_that_are_typed(visitor, root, ask):
    write(root, {"inventory/racks.csv": "host,slot,gpu_serial,plate_serial\nn1,0,G1,A1\nn1,1,G2,A2\nn1,2,G3,A3\n"})
    page = visitor.get("/").follow("Record the swaps")
    first, second = (field.get("name") for field in page.tree.iterfind(".//input[@data-scanned]"))
    for serial, error in (("A2", "not usable: failed"), ("A3", "mounted in n1"), ("A9", "no record"), ("A4", "two")):
        assert error in page.send(PREVIEW, {first: serial, second: "A4"}).part("errors")
    preview = page.send(PREVIEW, {first: "z-1", "tim_lot": "T7"})
    assert [preview.send("File it").part("done")[:21] for _ in range(2)] == ["Filed inventory/typed"] * 2
    assert [action["serials"] for action in ask("actions", "--kind", "pull")["actions"]] == [["A2"]]
    mounted = portal.assess(root, as_of=TODAY).workspace.inventory.filter(plate_serial="Z-1")
    assert mounted.select("gpu_serial", "supplier", "plate_lot", "tim_lot").rows() == [("G1", "zenith", "Z1", "T7")]
    assert page.send(PREVIEW, {second: "A5"}).send("File it").part("done")
    assert ask("actions", "--kind", "pull")["actions"] == []


def test_a_complaint_from_draft_to_closure(visitor, replay, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (40, 30), "red").save("dent.png")
    page = visitor.get("/").follow("Draft it")
    typed = {"text": "See the photo", "add": "Freight", "add-amount": "1.200"}
    page = page.send("Show the draft", typed, photo=("dent.png", (tmp_path / "dent.png").read_bytes()))
    assert "cannot be read" in page.part("errors")
    page = replay(page.send("Show the draft", {"add-amount": "120"}).send("Open the complaint"))
    assert [file.name for file in read_ledger(root).complaints[0].request.files if file.kind == "photo"] == [
        "photo-1.jpg"
    ]
    page = replay(page.send("Save the claim", {"units-1": "1", "amount-2": "80.50"}))
    assert page.follow("Debit note").response.data.startswith(b"%PDF")
    assert b"180.50" in page.follow("Mail draft").response.data
    page = replay(page.send("Record the answer", {"objection": "Not ours"}))
    page = replay(page.send("Turn it down", {"why": "It is yours"}))
    (tmp_path / "8D.txt").write_text("Their report")
    page = replay(page.send("Record the answer", {"complete": "complete"}, file=("8D.txt", "Their report")))
    page = replay(page.send("Book it", {"amount": "180,5", "reference": "CN-7"}))
    assert "was booked on" in page.send("Book it", {"amount": "1", "reference": "CN-7"}).part("errors")
    replay(page.send("Close it", {"outcome": "upheld"}))
    complaint = read_ledger(root).complaints[0]
    assert (complaint.status, complaint.cost_recovered) == ("upheld", 180.5)


def test_the_queue_answers_just_what_was_disputed(visitor, root, cli, ask):
    write(root, {"field/tickets.csv": "serial,found,failure,resolution\nZ-1,2026-09-20,Leak,\n"})
    cli("-C", root, "--as-of", TODAY, "decide", "acme", "L1", "--action", "dispute", "--serial", "A1", "--why", "Gauge")
    page = visitor.get("/").follow("Answer").send("Record the answer", {"action": "strike", "why": "Agreed"})
    page = page.send("Record the answer", {"action": "uphold", "why": "A void in the joint"})
    assert "No dispute and no failure waits" in page.text
    _, strike, upholding = read_ledger(root).decisions
    assert (strike.action, strike.serials, strike.characteristics) == ("strike", ("A1",), ("flatness",))
    assert (upholding.action, [failure.serial for failure in upholding.failures]) == ("uphold", ["Z-1"])


def test_a_dispute_and_a_failure_of_unknown_cause_each_lead_to_the_queue(visitor, root, cli, ask):
    write(root, {"field/tickets.csv": "serial,found,failure,resolution\nZ-1,2026-09-20,Leak,\n"})
    cli("-C", root, "--as-of", TODAY, "decide", "acme", "L1", "--action", "dispute", "--serial", "A1", "--why", "Gauge")
    buttons = visitor.get("/").tree.findall(".//a[@href='/work/quarter#queue']")
    assert [button.text for button in buttons] == ["Answer", "Answer"]
    assert "needs_ruling" not in ask("actions")["actions"][0]
    assert "needs_ruling" not in ask("sql", "SELECT * FROM actions")["rows"][0]


def test_the_review_is_read_written_and_closed(visitor, replay):
    page = visitor.get("/work/quarter")
    assert "Acme Thermal" in page.follow("Read the review").text
    page = replay(page.send("Write the workbook and PDF", {"close": "yes"}))
    assert "It was closed on" in page.text
    assert page.follow("Download 2026-Q3.xlsx").response.data.startswith(b"PK")


def test_a_pack_is_seen_as_it_will_be_issued(visitor, root, ask):
    page = visitor.get("/work/quarter").follow("See the pack for Acme Thermal")
    cover = page.follow("Read it as the supplier will")
    scorecard = page.follow("lots/acme/L1.html")
    assert "zenith" not in (cover.text + scorecard.text).lower()
    assert read_ledger(root).packs == ()
    content = page.send("Issue the pack").follow("Download acme-1.zip").response.data
    with zipfile.ZipFile(io.BytesIO(content)) as pack:
        for name, seen in (("index.html", cover), ("lots/acme/L1.html", scorecard)):
            assert pack.read(name).decode().partition("<main")[2] == seen.response.text.partition("<main")[2]
            assert b"workbench" not in pack.read(name)
    assert ask("verify", root / "packs/acme-1.zip")["verified"]


def test_progress_is_answered_while_the_workspace_is_being_read(visitor, monkeypatch):
    answers = []

    def load_and_ask(root, progress, **options):
        progress("Reading records", 3, 10)
        with ThreadPoolExecutor() as other_thread:
            answers.append(other_thread.submit(visitor.client.get, "/work/progress").result().json)
        return load_workspace(root, progress, **options)

    monkeypatch.setattr(state, "load_workspace", load_and_ask)
    visitor.get("/work/dock")
    assert answers == [{"task": "Reading records", "done": 3, "total": 10}]
    assert visitor.client.get("/work/progress").json["task"] is None


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Lower --min-power, or leave out --close.", "Lower “Under load from (W)”, or leave out --close."),
        ("The buyer's reply needs --why as the lot's did.", "The buyer's reply needs “Reason” as the lot's did."),
        ("Run `portal decide --why X`, or give --note.", "Run `portal decide --why X`, or give “Internal note”."),
        ("'see --note' is no serial. Check --serial.", "'see --note' is no serial. Check “Serials”."),
    ],
)
def test_an_option_becomes_its_label_except_in_a_quotation(message, shown):
    assert options_as_labels(message) == shown
