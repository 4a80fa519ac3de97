import html
import io
import json
import posixpath
import re
from types import SimpleNamespace

import openpyxl
import pytest

from portal.commands.complaint.complaints import open_complaint
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.ledger.state import read_ledger
from portal.publish.complaint import documents as complaint
from portal.publish.pack import pages as pack_pages
from portal.publish.pack.evidence import pack_evidence
from portal.redact.assessment import cut_down
from portal.redact.redactor import Redactor
from portal.render.codes import PANGO_MISSING
from tests.helpers.deliveries import HEADER, L1, MARKERS, assessed, factory, fill, fleet, later, runner, sound
from tests.helpers.packs import found, unzipped
from tests.helpers.workspaces import RECEIPTS, codes, write

INTERNAL = ("--note", "notemark", "--by", "bymark")
BUYERS_FILES = {
    "incoming/acme/filemark.csv": (
        "serial,lot,flatness (mm),station,remarkmark\n"
        "ZSER-71,ZLOT77,0.012,stationmark,fine\n"
        "A-1,L1,0.013,stationmark,remarkmark\n"
        "A-2,L1,0.026,stationmark,worse than zorblax\n"
    ),
    "field/filemark.csv": "serial,found,failure,host,note\nB-3,2026-10-20,leak at hostmark1,hostmark1,fieldmark\n",
}


@pytest.fixture(scope="module")
def story(tmp_path_factory, cli):
    """A rejected lot goes through complaint, filled form, concession and closure to a pack."""
    root = write(fleet(tmp_path_factory.mktemp("pathmark")), BUYERS_FILES)
    run = runner(cli, root)
    run("complaint", "open", "acme", "L1", "--text", "Unlike ZLOT77 of Quuxite Thermal, on hostmark3.", *INTERNAL)
    answers = {"D3 Containment": "Stock is held.", "D4 Root cause": "A cold braze.", "D5 Corrective action": "Reflow."}
    form = fill(root / "complaints/SCAR-0001/SCAR-0001-8D.xlsx", answers, root / "answer.xlsx")
    run("complaint", "respond", "SCAR-0001", form, *INTERNAL, on=later(2))
    concession = ("--action", "concession", "--characteristic", "flatness", "--serial", "A-4")
    run("decide", "acme", "L1", *concession, "--why", "whymark", *INTERNAL, on=later(3))
    run("decide", "acme", "L1", "--action", "uphold", "--serial", "A-5", "--why", "zorblax can do it", on=later(3))
    run("decide", "zorblax", "L1", "--action", "return", "--why", "whymark", on=later(3))
    run("complaint", "close", "SCAR-0001", "--outcome", "upheld", "--recovered", "360", *INTERNAL, on=later(4))
    run("complaint", "open", "acme", "L2", on=later(4))
    pack = root / "out/acme.zip"
    told = run("publish", "acme", "--out", pack, "--by", "bymark", on=later(5))
    return SimpleNamespace(root=root, run=run, pack=pack, told=told, files=unzipped(pack))


@pytest.fixture
def publish(tmp_path, cli, monkeypatch):
    """Publishes as on a machine without Pango, which is quick. Gives the problems' codes and the files."""
    for module in (pack_pages, complaint):
        monkeypatch.setattr(module, "pango_problem", lambda: PANGO_MISSING("No Pango."))

    def run(supplier="acme"):
        told = runner(cli, tmp_path)("publish", supplier, "--out", tmp_path / "pack.zip")
        assert runner(cli, tmp_path)("verify", tmp_path / "pack.zip")["verified"]
        return told, unzipped(tmp_path / "pack.zip")

    return run


def test_the_pack_verifies_in_the_workspace_and_without_one(story, cli, tmp_path):
    assert codes(story.told["problems"]) == []
    assert story.run("verify", story.pack)["checks"] == {"files": True, "verdicts": True, "ledger": True}
    alone = runner(cli, tmp_path)("verify", story.pack)
    assert alone["checks"] == {"files": True, "verdicts": True, "ledger": None}
    lots = [(lot["lot"], lot["verdict"], lot["factory_verdict"], lot["failed"]) for lot in alone["lots"]]
    assert lots == [("L1", "reject", "reject", 4), ("L2", "hold", "accept", 0), ("L3", "accept", "accept", 0)]
    assert all(lot["checkable"] for lot in alone["lots"])
    assert list(tmp_path.iterdir()) == []


def test_the_pack_holds_the_scorecards_the_complaints_and_the_evidence(story):
    scorecards = [f"{stem}.{kind}" for stem in ("lots/acme/L1", "suppliers/acme") for kind in ("html", "pdf", "xlsx")]
    others = ["complaints/SCAR-0001.pdf", "dispute-form.xlsx", "specs/CP-700-A.toml", "receipts/receipts.xlsx"]
    assert {*scorecards, *others} <= set(story.files)
    assert story.files["records/acme/L1.csv"] == (HEADER + L1).encode()
    retests = openpyxl.load_workbook(io.BytesIO(story.files["incoming/acme/re-tests-01.xlsx"])).active
    assert list(retests.values) == [("lot", "serial", "flatness (mm)"), ("L1", "A-1", 0.013), ("L1", "A-2", 0.026)]
    assert "re-tests-01.xlsx" in story.files["lots/acme/L1.html"].decode()
    cover = story.files["index.html"].decode()
    assert "concession on flatness" in cover and "[another supplier] can do it" in cover
    assert "A cold braze." in story.files["complaints/SCAR-0001.html"].decode()


def test_no_byte_of_the_pack_holds_a_marker(story):
    question = assessed(story.root).questions.filter(supplier="acme").row(0, named=True)
    secrets = (*MARKERS, "pathmark", question["id"], question["message"][:40])
    assert found(story.pack.read_bytes(), secrets) == set()
    sent = list(story.root.glob("complaints/*/*"))
    assert {".pdf", ".eml", ".xlsx"} <= {path.suffix for path in sent}
    for path in sent:
        assert found(path.read_bytes(), secrets) == set()
    # The search would find them: it reads a mail's attachments, a PDF's pages, and the workbook inside it.
    mail = (story.root / "complaints/SCAR-0001/SCAR-0001.eml").read_bytes()
    assert found(mail, ["xl/sharedStrings.xml"])
    inside = {"AcmeCooling", "Acme Cooling", "xl/sharedStrings.xml"}
    assert found(story.files["lots/acme/L1.pdf"], inside) == inside


def test_the_pack_opens_offline(story):
    targets = set()
    for name in (name for name in story.files if name.endswith(".html")):
        links = re.findall(r'(?:href|src)="(?!data:)([^"#?]+)', story.files[name].decode())
        targets |= {posixpath.normpath(posixpath.join(posixpath.dirname(name), link)) for link in links}
    assert {"lots/acme/L1.html", "complaints/SCAR-0001.pdf"} <= targets <= story.files.keys()


def test_a_host_has_one_pseudonym_for_each_supplier(story):
    in_complaint = {plate.host for plate in read_ledger(story.root).complaint("2").request.findings[0].plates}
    assert len(in_complaint) > 1
    assert found(story.files["lots/acme/L2.xlsx"], in_complaint) == in_complaint
    assessment = assessed(story.root)
    redactors = (
        Redactor(assessment, "acme", b"a"),
        Redactor(assessment, "zorblax", b"a"),
        Redactor(assessment, "acme", b"b"),
    )
    assert len({redactor.text("hostmark1") for redactor in redactors}) == 3


def test_the_cut_itself_holds_no_marker_and_gives_the_buyers_figures(story):
    whole = assessed(story.root, later(5))
    redactor = Redactor(whole, "acme", b"")
    cut = cut_down(whole, redactor, pack_evidence(redactor))
    parts = (vars(cut) | vars(cut.workspace) | {"workspace": None}).values()
    everything = "".join(part.write_json() if hasattr(part, "write_json") else repr(part) for part in parts)
    assert found(everything.encode(), MARKERS) == set()
    buyers_own = ["share_of_volume", "total_cost_per_good_part", "cost_of_poor_quality", "cost_unclaimed"]
    assert cut.suppliers.drop(buyers_own).equals(whole.suppliers.filter(supplier="acme").drop(buyers_own))
    assert cut.suppliers.select(buyers_own).row(0) == (None,) * 4


def test_a_filled_dispute_form_is_recorded_once(tmp_path, cli, publish):
    run = runner(cli, fleet(tmp_path))
    form = write(tmp_path, {"form.xlsx": publish()[1]["dispute-form.xlsx"]}) / "form.xlsx"
    assert "No row has" in run("decide", "acme", "--form", form, status=4)["problems"][0]["message"]
    book = openpyxl.load_workbook(form)
    for _, _, lot, serial, _, finding, *_, reason in book.worksheets[0].iter_rows(min_row=2):
        if serial.value == "A-4" or finding.value or (lot.value, serial.value) == ("L1", None):
            reason.value = "Our gauge says otherwise."
    book.save(form)
    assert "is from acme" in run("decide", "zorblax", "--form", form, status=4)["problems"][0]["message"]
    made = run("decide", "acme", "--form", form)["decisions"]
    assert [(d["lot"], d["serials"], bool(d["finding"])) for d in made] == [
        ("L1", [], False),
        ("L1", ["A-4"], False),
        ("L2", [], True),
    ]
    assert "recorded already" in run("decide", "acme", "--form", form, status=4)["problems"][0]["message"]


def test_a_reissue_says_what_changed_and_asks_what_was_released(tmp_path, cli, publish):
    run = runner(cli, factory(tmp_path))
    assert publish()[0]["changes"] == []
    first = (tmp_path / "pack.zip").rename(tmp_path / "first.zip")
    write(tmp_path, {"records/acme/L1.csv": sound("A-", "L1", 5)})
    assert "published-changed" in assessed(tmp_path).problems["code"]
    question = assessed(tmp_path).questions.filter(supplier="acme", lot="L3").row(0, named=True)
    run("decide", "acme", "--action", "ask", "--question", question["id"], "--why", "x")
    told, files = publish()
    assert told["issue"] == 2
    assert told["changes"][0].startswith("The score was")
    assert told["changes"][1] == "Lot L1: its records have changed and its verdict was reject and is accept."
    cover = html.unescape(files["index.html"].decode())
    assert told["changes"][1] in cover and question["message"] in cover
    assert codes(run("verify", first)["problems"]) == ["pack-reissued"]


def test_whatever_bears_on_a_factory_verdict_travels_with_it(tmp_path, publish):
    files = {
        "suppliers/acme.toml": 'encoding = "windows-1252"\ndecimal = ","\n[columns]\nflatness = "Ebenheit"\n',
        "records/acme/L1.csv": "serial;lot;leak (mbar*L/s);Ebenheit (µm)\nA-1;L1;1e-7;24,125\n".encode("cp1252"),
        "records/acme/superseded/L1.csv": HEADER + L1,
        "records/acme/L2.csv": "serial,lot,leak (mbar*L/s),flatness (um),shipped\nB-1,L2,5e-6,12,no\n",
        "records/acme/L3.csv": "serial,lot,leak,flatness\nC-1,L3,1e-7,12\n",
        "records/acme/ahead.csv": sound("D-", "L4", 2),
        "incoming/acme/a.csv": (
            "serial,lot,tested_at,leak (mbar*L/s),flatness\n"
            "D-0,L4,2026-10-02 08:00,<1e-7,0.024 mm\nD-0,L4,2026-10-01 08:00,9e-6,30 um\nD-1,L4,,#DIV/0!,26 um\n"
        ),
        "inventory/a.csv": "supplier,plate_serial,host,slot,gpu_index\nacme,B-1,hostmark1,0,0\n",
    }
    write(factory(tmp_path), files)
    lots = [(lot["passed"], lot["failed"], lot["incomplete"], lot["checkable"]) for lot in publish()[0]["lots"]]
    assert lots == [(1, 0, 0, True), (0, 1, 0, True), (0, 0, 0, True), (1, 1, 0, True)]
    assert found((tmp_path / "pack.zip").read_bytes(), MARKERS) == set()


def test_a_file_that_is_not_as_the_supplier_sent_it_stays_with_the_buyer(tmp_path, publish):
    book = openpyxl.Workbook()
    for row in sound("C-", "L3", 8).splitlines():
        book.active.append(row.split(","))
    book.active["A2"].comment = openpyxl.comments.Comment("Worse than Quuxite Thermal", "bymark")
    book.save(factory(tmp_path) / "records/acme/L3.xlsx")
    (tmp_path / "records/acme/L3.csv").unlink()
    write(tmp_path, {"records/acme/misfiled.csv": sound("ZSER-7", "ZLOT77", 40)})
    told, files = publish()
    assert codes(told["problems"])[:2] == ["file-withheld", "file-withheld"]
    assert {lot["lot"]: lot["checkable"] for lot in told["lots"]} == {"L1": True, "L2": True, "L3": True}
    assert {name for name in files if name.startswith("records/")} == {
        f"records/acme/{name}" for name in ("L1.csv", "L2.csv", "L3-own-rows.xlsx")
    }
    assert found((tmp_path / "pack.zip").read_bytes(), MARKERS) == set()


def test_a_complaint_leaves_out_a_retest_of_anothers_plate_even_where_the_records_are_short(tmp_path):
    retests = "serial,lot,flatness (um),location\nC-7,L3,40,as zorblax\nZSER-1,L3,41,\n"
    files = {"records/acme/L3.csv": sound("C-", "L3", 7), "incoming/acme/a.csv": retests}
    write(factory(tmp_path), files | {"suppliers/zorblax.toml": 'name = "Quuxite Co., Ltd."'})
    options = ComplaintOptions(characteristics=["flatness"], rma="Quuxite 7")
    request = open_complaint(assessed(tmp_path), "acme", "L3", options)[0].request
    failed = [(line.serial, line.location) for line in request.lines if line.status == "fail"]
    assert failed == [("C-7", "as [another supplier]")]
    assert request.rma == "[another supplier] 7"


def test_a_scorecard_does_not_ask_for_a_complaint_that_has_been_made(story):
    assert "SCAR-0002" in assessed(story.root).lots.filter(supplier="acme", lot="L2")["next_action"].item()
    pages = {lot: story.files[f"lots/acme/{lot}.html"].decode() for lot in ("L1", "L2")}
    assert ">SCAR-0002</a>, due on" in pages["L2"]
    assert "The supplier replaces" in pages["L1"]
    assert "portal decide" not in pages["L1"]
    assert not found(story.files["lots/acme/L2.xlsx"], ["open a complaint", "Open a complaint"])


def test_odd_names_stay_inside_the_pack(tmp_path, publish):
    files = {
        "receipts/odd.csv": RECEIPTS + "Müller & Söhne,../=x,CP-700,A,1,2026-09-01\n",
        "records/Müller & Söhne/a:b.csv": HEADER + "1,../=x,1e-7,12\n",
        "suppliers/idle.toml": "",
    }
    write(factory(tmp_path), files)
    told, files = publish("Müller & Söhne")
    assert [(lot["lot"], lot["verdict"], lot["checkable"]) for lot in told["lots"]] == [("../=x", "accept", True)]
    assert not [name for name in files if ".." in name or ":" in name]
    assert json.loads(publish("idle")[1]["manifest.json"])["lots"] == []


def test_a_pack_that_cannot_be_written_is_not_recorded(tmp_path, cli, publish):
    result = cli(
        "-C", write(factory(tmp_path), {"a-file": ""}), "publish", "acme", "--out", tmp_path / "a-file/pack.zip"
    )
    assert (result.exit_code, "pack.zip" in result.stderr) == (1, True)
    assert read_ledger(tmp_path).packs == ()
    runner(cli, tmp_path)("publish", "acme", "--out", tmp_path / "ledger.sqlite", status=4)
