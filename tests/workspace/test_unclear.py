"""What was not read holds the lots that it may concern, and what is harmless holds none."""

import gzip
import json
from email.message import EmailMessage

import pytest

from portal.read import archives
from portal.read.limits import Limit
from tests.helpers.lots import GOOD, PROFILE, RETEST, ROWS, doubt, judged, suggested_ignore, zipped
from tests.helpers.sent import xlsx
from tests.helpers.workspaces import HEADER, RECEIPTS, codes, document, one_lot, verdicts, write

TABLE = [line.split(",") for line in GOOD.splitlines()]
FAILING = HEADER + "A103,L1,1e-8,41\n"
PICTURE = b"\xff\xd8\xff\xe0 A103 41.5"
BROKEN = b"PK\x03\x04 cut short"
TWO_LOTS = {
    "receipts/receipts.csv": f"{RECEIPTS}acme,L1,CP-700,A,3,2026-09-01\nacme,L2,CP-700,A,1,2026-09-02\n",
    "records/acme/L2.csv": HEADER + "B201,L2,1e-8,11\n",
}
MOUNTS = "host,slot,gpu_serial,plate_serial\nnode1,0,G1,A101\nnode2,0,G2,B201\n"


def mail(name, text):
    message = EmailMessage()
    message.set_content("Please find the results attached.")
    message.add_attachment(text, filename=name)
    return message.as_bytes()


def two_lots(root, more):
    return verdicts(document(one_lot(root, GOOD, more=TWO_LOTS | more)))


@pytest.mark.parametrize(
    "records",
    [
        xlsx({"Data": TABLE, "Old": [TABLE[0], ["A103", "L1", 1e-8, 41]]}, hidden=["Old"]),
        xlsx({"Data": TABLE, "More": [["A103", 41]]}),
        xlsx({"Data": TABLE, "Retest": [["Serial: A103"], ["Flatness: 41 um"]]}),
        "A103,L1,1e-8,41\n\n" + GOOD,
        GOOD + "Note: A103 measured again with flatness 41\n",
        GOOD + "Remark: A103 leaks at the outlet\n",
    ],
    ids=range(6),
)
def test_a_part_that_reports_on_a_plate_holds_until_it_is_ignored(tmp_path, records):
    lot = judged(tmp_path, records)
    assert "A103" in doubt(lot)
    assert judged(tmp_path, records, {PROFILE: suggested_ignore(lot)})["verdict"] == "accept"


def test_a_sheet_that_the_profile_does_not_choose_still_holds(tmp_path):
    book = xlsx({"Data": TABLE, "Retest": [TABLE[0], ["A103", "L1", 1e-8, 41]]})
    assert "sheet Retest" in doubt(judged(tmp_path, book, {PROFILE: 'sheet = "Data"'}))


def test_a_fail_above_the_table_holds_the_lot(tmp_path):
    assert "FAIL" in doubt(judged(tmp_path, "Overall result: FAIL\n" + GOOD))


def test_covers_notes_and_pictures_hold_nothing(tmp_path):
    cover = [["Certificate"], ["Lot", "L1"], ["Serials", "A101 - A103", "Quantity", 3], ["Net weight", "2.4 kg"]]
    book = xlsx(
        {"Cover": cover, "Data": [*TABLE, ["Note: the label of A102 was replaced"]], "Lists": [["L1"]]},
        hidden=["Lists"],
    )
    more = {
        "records/acme/L1 A103.jpg": PICTURE,
        "records/acme/IMG_1": PICTURE,
        "records/acme/note.txt": "Dear buyer,\nlot L1 left on 2026-08-28 with 3 plates, A101 to A103.\n",
        "records/acme/photos.zip": zipped({"L1/A103.jpg": PICTURE, "__MACOSX/._A103.jpg": "x"}),
    }
    doc = document(one_lot(tmp_path, book, quantity=3, more=more))
    assert verdicts(doc) == {"L1": "accept"}
    assert {problem["severity"] for problem in doc["problems"]} == {"note"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.zip", zipped({"in/r.csv": FAILING})),
        ("r.zip", zipped({"inner.zip": zipped({"r.xlsx": xlsx([TABLE[0], ["A103", "L1", 1e-8, 41]])})})),
        ("r.csv.gz", gzip.compress(FAILING.encode())),
        ("r.eml", mail("r.csv", FAILING)),
        ("r.jpg", FAILING),
        (".r.csv", FAILING),
    ],
    ids=range(6),
)
def test_a_table_is_read_however_it_is_packed_or_named(tmp_path, name, content):
    assert "“41” fails" in doubt(judged(tmp_path, more={f"records/acme/{name}": content}))


def test_a_zipped_receipt_is_read(tmp_path):
    receipts = zipped({"r.csv": f"{RECEIPTS}acme,L1,CP-700,A,3,2026-09-01\n"})
    assert judged(tmp_path, more={"receipts/receipts.csv": receipts})["quantity"] == 3


@pytest.mark.parametrize("limit", ["_MEMBERS", "_UNPACKED_BYTES", "_DEPTH"])
def test_an_archive_past_a_limit_is_refused_and_holds(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, Limit(1, "of them"))
    archive = zipped({"a.csv": GOOD, "b.zip": zipped({"b.csv": FAILING})})
    assert "limit of 1 of them" in doubt(judged(tmp_path, more={"records/acme/r.zip": archive}))


def test_a_refused_member_holds_and_the_others_are_read(tmp_path):
    lot = judged(tmp_path, zipped({"a.csv": GOOD, "b.xlsx": BROKEN}))
    assert lot["passed"] == 3
    assert "b.xlsx" in doubt(lot)


@pytest.mark.parametrize("entry", ["retest.csv", "ret*", "acme/retest.csv"])
def test_the_profile_ignores_a_file(tmp_path, entry):
    assert judged(tmp_path, more={RETEST: BROKEN, PROFILE: f'ignore = ["{entry}"]'})["verdict"] == "accept"


def test_a_refused_file_is_searched_whatever_its_size_and_the_supplier_s(tmp_path):
    many = HEADER + "".join(f"B{n},L2,1e-8,11\n" for n in range(20_001))
    refused = b"\xff\n" + b"nothing of note\n" * 200_000 + b"A103,41\n"
    assert two_lots(tmp_path, {"records/acme/L2.csv": many, RETEST: refused}) == {"L1": "hold", "L2": "accept"}


def test_a_refused_file_that_names_nothing_spares_what_is_mounted_or_released(tmp_path, cli):
    assert two_lots(tmp_path, {RETEST: BROKEN, "inventory/i.csv": MOUNTS}) == {"L1": "hold", "L2": "accept"}
    assert cli("-C", tmp_path, "decide", "acme", "L1", "--action", "release", "--why", "Checked").exit_code in (0, 4)
    assert verdicts(document(tmp_path)) == {"L1": "accept", "L2": "accept"}


def test_a_misplaced_file_holds_the_lots_that_it_names(tmp_path):
    assert two_lots(tmp_path, {"records/retest.csv": FAILING}) == {"L1": "hold", "L2": "accept"}


@pytest.mark.parametrize(
    ("more", "held"),
    [
        ({"inventory/i.csv": "where,cooler\nnode1,A101\n"}, {"L1"}),
        ({"inventory/i.csv": BROKEN}, {"L1", "L2"}),
        ({"inventory/i.csv": MOUNTS, "burnin/run/node2.csv": "nothing,here\n1,2\n"}, {"L2"}),
        ({"inventory/i.csv": MOUNTS, "burnin/run/log.csv": "nothing,here\n1,2\n"}, {"L1", "L2"}),
    ],
)
def test_a_refused_inventory_or_log_holds_the_lots_that_it_could_concern(tmp_path, more, held):
    lots = document(one_lot(tmp_path, GOOD, more=TWO_LOTS | more))["lots"]
    assert {lot["lot"] for lot in lots if lot["verdict"] == "hold"} == held
    assert {lot["factory_verdict"] for lot in lots} == {"accept"}


@pytest.mark.parametrize(("serial", "verdict"), [("A1O2", "accept"), ("A012", "accept"), ("Z-7734", "hold")])
def test_a_mounted_plate_with_no_record_holds_unless_it_is_mistyped(tmp_path, serial, verdict):
    inventory = f"host,slot,gpu_serial,plate_serial,plate_lot\nnode1,0,G1,{serial},L1\n"
    assert judged(tmp_path, more={"inventory/i.csv": inventory})["verdict"] == verdict


def test_a_file_that_ends_inside_its_last_number_is_not_trusted(tmp_path):
    assert "cut short" in doubt(judged(tmp_path, GOOD.replace("12.0\n", "4")))
    assert judged(tmp_path, GOOD.replace("12.0\n", "12"))["verdict"] == "accept"


def test_labels_count_however_many_rows_stand_above_them(tmp_path):
    records = "A remark\n" * 300 + "Lot: L1\n" + GOOD.replace(",lot", "").replace(",L1", "")
    assert judged(tmp_path, records)["verdict"] == "accept"


def test_read_accounts_for_every_part(tmp_path, cli):
    sheets = {"Data": [["Final test"], *TABLE, ["Average", None, 1, 1]], "Old": [["A103", 41]]}
    write(tmp_path, {"r.zip": zipped({"r.xlsx": xlsx(sheets, hidden=["Old"]), "a.jpg": PICTURE})})
    doc = json.loads(cli("read", tmp_path / "r.zip", "--json").stdout)
    assert len(doc["readings"]) == len(ROWS.splitlines()) * 2
    assert [(part["sheet"], part["row"], part["rule"], part["lots"]) for part in doc["parts"]] == [
        ("a.jpg", None, "document", []),
        ("r.xlsx/Data", 1, "remark", []),
        ("r.xlsx/Data", 6, "summary", []),
        ("r.xlsx/Old", None, "part-unread", ["L1"]),
    ]
    assert "file-unreadable" not in codes(doc["problems"])
    assert "Not understood" in cli("read", tmp_path / "r.zip").stdout


def test_a_record_with_no_lot_does_not_take_the_lot_from_a_receipt(tmp_path):
    assert judged(tmp_path, HEADER + "A101,,1e-8,12\n")["verdict"] == "hold"


@pytest.mark.parametrize("content", [HEADER[:-8], xlsx([["List"], ["Item", "Qty"], ["CP-700", 3]])], ids=range(2))
def test_a_file_with_no_rows_to_read_holds_until_it_is_ignored(tmp_path, content):
    line = suggested_ignore(judged(tmp_path, more={RETEST: content}))
    assert judged(tmp_path, more={RETEST: content, PROFILE: line})["verdict"] == "accept"


INVOICE = [["Commercial Invoice"], ["Item", "Lot", "Qty", "Unit price", "Amount"], ["CP-700", "L1", 3, 185.5, 556.5]]
GAUGES = [["Equipment", "Serial No.", "Cal due"], ["CMM", "Z-88112", "2027-01-01"]]


def test_the_papers_of_a_delivery_hold_nothing(tmp_path):
    note = [["Lieferschein"], ["Pos", "Artikel", "Charge", "Menge"], [1, "CP-700", "L1", 3]]
    book = xlsx({"Data": TABLE, "Invoice": INVOICE, "Gauges": GAUGES})
    lot = judged(tmp_path, book, {"records/acme/invoice.xlsx": xlsx(INVOICE), "records/acme/note.xlsx": xlsx(note)})
    assert (lot["verdict"], lot["passed"]) == ("accept", 3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("invoice.xlsx", xlsx([*INVOICE, ["Note: A103 leaks"]])),
        ("note.xlsx", xlsx([["Delivery note"], ["Teil", "Planheit"], ["A103", 41.5]])),
        ("note.txt", "Dear buyer,\nplate A103 was measured again.\nIts flatness is 41 um.\n"),
        ("A103.txt", "This plate leaks at the outlet.\n"),
    ],
    ids=range(4),
)
def test_a_paper_that_reports_on_a_plate_holds_its_lot(tmp_path, name, content):
    assert "A103" in doubt(judged(tmp_path, more={f"records/acme/{name}": content}))


TURNED = "Serial,A101,A102,A103\nLot,L1,L1,L1\nflatness (um),12,11,41\n"


@pytest.mark.parametrize(
    "records",
    [GOOD + "A remark\n" * 300 + TURNED, f"{TURNED}\n{GOOD}", GOOD + "\nSerial,A103\nflatness (um),41\n"],
    ids=range(3),
)
def test_a_turned_block_counts_wherever_it_stands(tmp_path, records):
    assert judged(tmp_path, records)["verdict"] in ("hold", "reject")


@pytest.mark.parametrize("folder", ["specs", "suppliers"])
def test_a_toml_file_saved_as_text_holds_the_lots_that_it_names(tmp_path, folder):
    root = one_lot(tmp_path, HEADER + "A,L1,1e-7,10\n", more={f"{folder}/acme.toml.txt": "# since lot L1\n"})
    doc = document(root)
    assert "file-misplaced" in codes(doc["problems"])
    assert doc["lots"][0]["verdict"] == "hold"
