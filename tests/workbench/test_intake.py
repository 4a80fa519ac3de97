import tomllib

import pytest

from portal.commands.files.edits import Edit, edited_texts
from tests.helpers.workbench import Visitor, words
from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, verdicts, write

PREVIEW = "Show what would change"
THEIRS = "Outgoing inspection\nKennung;Los;leak (mbar*L/s);Planheit\nB1;{0};1e-8;12\nB2;{0};2e-8;13\nMean;;;12,5\n"
MAPPING = {"meaning:Kennung": "serial", "meaning:Planheit": "flatness", "unit:Planheit": "um"}


def test_a_mapping_goes_into_the_profile_with_its_comments_and_the_next_file_needs_nothing(visitor, root, ask):
    page = visitor.drop("L2.csv", THEIRS.format("L2"), supplier="Acme Thermal")
    assert "Hold" in page.text
    page = page.send(PREVIEW, MAPPING)
    assert "Lot L2 of Acme Thermal: ● Accept" in page.text
    assert "5 skipped Mean" in page.text
    assert "Lot L2: accept" in page.send("File it").part("done")
    profile = (root / "suppliers/acme.toml").read_text()
    assert profile.startswith('# Ask Quality first\nname = "Acme Thermal"  # as on the order\n')
    assert tomllib.loads(profile)["columns"] == {"serial": "Kennung", "flatness": "Planheit"}
    visitor.drop("L3.csv", THEIRS.format("L3").replace("B", "C"), supplier="acme").send("File it")
    assert verdicts(ask("assess")) == {"L1": "reject", "L2": "accept", "L3": "accept", "Z1": "accept"}


def test_a_file_with_no_known_header_and_another_encoding_can_be_explained(visitor):
    content = "板号,箱号,氦检,平面\nB1,L2,1e-8,12\nB2,L2,1e-8,40\n".encode("gbk")
    page = visitor.drop("出货.csv", content, supplier="新厂")
    assert "板号, 箱号, 氦检, 平面 Simplified Chinese" in page.text
    page = page.send(PREVIEW, {"encoding": "gbk"})
    form, _ = page.form(PREVIEW)
    fields = [each.get("name") for each in form.iter("select") if each.get("name").startswith("meaning:")]
    typed = dict(zip(fields, ("serial", "lot", "leak", "flatness"), strict=True))
    units = {fields[2].replace("meaning", "unit"): "mbar*L/s", fields[3].replace("meaning", "unit"): "um"}
    assert "Lot L2: reject" in page.send(PREVIEW, typed | units).send("File it").part("done")


def test_another_header_for_the_same_thing_leaves_the_earlier_files_readable(visitor, root, ask):
    visitor.drop("L2.csv", THEIRS.format("L2"), supplier="acme").send(PREVIEW, MAPPING).send("File it")
    other = "Werkst,Los,leak (mbar*L/s),Welle (um),Form (um)\nC1,L3,1e-8,10,40\n"
    typed = {"meaning:Werkst": "serial", "meaning:Welle%20%28um%29": "flatness"}
    visitor.drop("L3.csv", other, supplier="acme").send(PREVIEW, typed).send("File it")
    assert verdicts(ask("assess")) == {"L1": "reject", "L2": "accept", "L3": "accept", "Z1": "accept"}
    page = visitor.get("/work/file?path=records/acme/L3.csv")
    assert "Lot L3: reject" in page.send(PREVIEW, {"meaning:Form%20%28um%29": "flatness"}).send("Save it").part("done")
    columns = tomllib.loads((root / "suppliers/acme.toml").read_text())["columns"]
    assert columns == {"serial": ["Kennung", "Werkst"], "flatness": ["Planheit", "Form (um)"]}


@pytest.mark.parametrize("more_specs", [{}, {"specs/b.toml": SPEC.replace("CP-700", "CP-900")}])
def test_a_report_with_no_lot_and_the_suppliers_own_part_number(visitor, root, ask, more_specs):
    write(root, more_specs)
    report = "serial,part,leak (mbar*L/s),flatness (um)\n007,AT-55,1e-8,12\n008,AT-55,2e-8,13\n"
    page = visitor.drop("cmm.csv", report, supplier="acme")
    assert "File it anyway" in page.text
    page = page.send(PREVIEW, {"lot": "L2"})
    assert "Lot L2 of Acme Thermal: ▲ Hold" in page.text
    page.send(PREVIEW, {"part:acme:AT-55": "CP-700"}).send("File it")
    assert (root / "records/acme/cmm.csv").read_text() == report
    document = ask("assess")
    assert verdicts(document)["L2"] == "accept"
    assert [unit["serial"] for unit in document["units"] if unit["lot"] == "L2"] == ["007", "008"]


def test_a_unit_that_is_lacking_is_asked_for_and_no_plate_is_offered_to_ignore(visitor):
    page = visitor.drop("L2.csv", "serial,lot,leak (mbar*L/s),flatness\nB1,L2,1e-8,0.04\n", supplier="acme")
    assert page.tree.find(".//input[@name='ignore']") is None
    assert "Lot L2: reject" in page.send(PREVIEW, {"unit:flatness": "mm"}).send("File it").part("done")


def test_a_setting_that_would_harm_an_earlier_file_is_not_the_easy_choice(visitor, root):
    header = HEADER.replace("um", "µm")
    write(root, {"records/zenith/Z1.csv": header + "Z-1,Z1,2e-8,11\nZ-2,Z1,3e-8,12\n"})
    page = visitor.drop("Z2.csv", (header + "Z-3,Z2,1e-8,9\n").encode("windows-1252"), supplier="zenith")
    text = page.send(PREVIEW, {"encoding": "windows-1252"}).text
    assert "Lot Z1 of zenith: ● Accept becomes ▲ Hold" in text
    assert "File it anyway" in text


def test_only_the_hold_that_repeats_a_shown_error_refers_to_it(visitor, root):
    unreadable = (HEADER.replace("um", "µm") + "A3,L1,1e-8,9\n").encode("windows-1252")
    write(root, {"records/acme/L1-first.csv": unreadable})
    page = visitor.drop("L1-second.csv", unreadable.replace(b"A3", b"A4"), supplier="acme")
    reasons = [words(item) for item in page.tree.iterfind(".//ul[@class='reasons']/li")]
    assert reasons[0].startswith("Flatness fails")
    assert reasons[1].startswith("records/acme/L1-first.csv, row 1: This could not be read.")
    assert reasons[2] == "The error above holds this lot."


def test_an_export_that_was_dropped_as_a_report_is_noticed(visitor):
    page = visitor.drop("erp.csv", RECEIPTS + "acme,L2,CP-700,A,3,2026-10-01\n", supplier="acme")
    assert "Filed receipts/erp.csv" in page.follow("Read it as an ERP export").send("File it").part("done")


def test_a_hold_is_settled_from_its_action(visitor, root, ask):
    write(root, {"records/zenith/note.csv": "Please look at Z-1 again,it may be bent\n"})
    assert verdicts(ask("assess"))["Z1"] == "hold"
    page = visitor.get("/").follow("Settle").send(PREVIEW, {"ignore": "note.csv"})
    assert "Lot Z1 of zenith: ▲ Hold becomes ● Accept" in page.text
    page.send("Save it")
    assert verdicts(ask("assess"))["Z1"] == "accept"


def test_a_wider_limit_frees_no_plate_unnoticed(visitor, ask):
    page = visitor.get("/work/spec?name=specs/a.toml").send(PREVIEW, {"max:flatness": "35"})
    assert "4 usable and 2 in quarantine" in page.text
    page.send("Save it")
    assert [unit["material_reason"] for unit in ask("status", "A1")["units"]] == ["verdict-changed"]
    visitor.get("/").follow("Decide").send(PREVIEW, {"why": "Drawing change"}).send("Record it")
    assert [unit["material"] for unit in ask("status", "A1")["units"]] == ["usable"]


def test_a_corrected_file_supersedes_the_earlier_one(visitor, root, ask):
    page = visitor.drop("Z1.csv", HEADER + "Z-1,Z1,2e-8,11\nZ-2,Z1,3e-8,52\n", supplier="zenith")
    page.send(PREVIEW, {"supersede": "records/zenith/Z1.csv"}).send("File it")
    assert sorted(path.name for path in root.glob("records/zenith/**/*.csv")) == ["Z1-2.csv", "Z1.csv"]
    assert (root / "records/zenith/superseded/Z1.csv").exists()
    assert verdicts(ask("assess"))["Z1"] == "reject"


def test_a_copy_is_not_filed_again(visitor, root):
    page = visitor.drop("again.csv", (root / "records/acme/L1.csv").read_bytes(), supplier="acme")
    assert "filed already, as records/acme/L1.csv" in page.part("errors")


def test_an_export_is_told_its_vendor_part_and_column(visitor, root, ask):
    export = "Vendor,Batch,Material,Got,Posting date\n100482,L7,770012,5,2026-10-01\n"
    page = visitor.drop("erp.csv", export, kind="receipts").send(PREVIEW, {"meaning:Got": "quantity"})
    page = page.send(PREVIEW, {"vendor:100482": "acme", "part:100482:770012": "CP-700"})
    page.send("File it")
    lot = next(lot for lot in ask("assess")["lots"] if lot["lot"] == "L7")
    assert (lot["supplier"], lot["part"], lot["quantity"]) == ("acme", "CP-700", 5)
    assert (root / "portal.toml").read_text().startswith("# Made up\n")


def test_an_inventory_and_a_burn_in_log(visitor, ask):
    inventory = "host,slot,gpu_serial,Kühler\nn1,0,G1,Z-1\n"
    page = visitor.drop("racks.csv", inventory, kind="inventory")
    page.send(PREVIEW, {"meaning:K%C3%BChler": "plate_serial"}).send("File it")
    samples = "".join(f"2026-10-01 10:{minute:02d}:00,G1,65,700\n" for minute in range(60))
    for run, typed in (("first", {"meaning:Core": "gpu_temp_c"}), ("second", {})):
        page = visitor.drop("n1.csv", "timestamp,serial,Core,power.draw\n" + samples, kind="burnin", run=run)
        page = page.send(PREVIEW, typed | {"inlet_c": "30"})
        assert "1 GPU in this run: 1 measured" in page.text
        page.send("File it")
        samples = samples.replace("10-01", "10-02")
    assert [(gpu["plate_serial"], gpu["r_mk_per_w"]) for gpu in ask("assess")["gpus"]] == [("Z-1", 50)] * 2


def test_an_empty_folder_leads_to_the_first_scorecard(tmp_path):
    (tmp_path / "new").mkdir()
    visitor = Visitor(tmp_path / "new", tmp_path / "uploads")
    page = visitor.get("/").send("Start a workspace here").follow("Edit CP-700 revision A")
    typed = {
        "keep": ["leak", "flatness"],
        "condition:leak": [],
        "max:flatness": "20",
        "illustrative": [],
        "added": "Weight",
        "unit:": "g",
        "max:": "900",
    }
    page = page.send(PREVIEW, typed).send("Save it").follow("Drop a report")
    report = ("L1.csv", "serial,lot,flatness (um),Weight (kg),leak (mbar*L/s)\nA1,L1,19,0.85,1e-8\n")
    page.send("Read it", {"supplier": "acme"}, file=report).send("File it")
    page = visitor.get("/work/setup").follow("Type a delivery").send(PREVIEW, {"quantity": "1", "unit_price": "180,50"})
    scorecard = page.send("File the delivery").follow("Lot L1: accept").text
    assert "Accept" in scorecard
    assert "llustrative" not in scorecard


def test_a_wrong_settings_file_can_be_fixed_as_text(visitor, root):
    write(root, {"portal.toml": 'byer = "X"\n'})
    page = visitor.get("/")
    assert "Did you mean `buyer`" in page.part("errors")
    page = page.follow("portal.toml").send(PREVIEW, {"text": "buyer = X"})
    assert page.form(PREVIEW)[1]["text"] == "buyer = X"
    page.send(PREVIEW, {"text": 'buyer = "X"'}).send("Save it")
    assert "What needs you today" in visitor.get("/").text


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_keeps_comments_tables_and_line_ends(tmp_path, end):
    old = "\ufeff# top\nignore = ['a']  # why\n\n[columns]  # theirs\nlot = 'Los'\n"
    write(tmp_path, {"p.toml": old.replace("\n", end).encode()})
    edits = [Edit("p.toml", ("decimal",), ","), Edit("p.toml", ("ignore",), "b", True)]
    text = edited_texts(tmp_path, [*edits, Edit("p.toml", ("columns", "serial"), 'S"N')])["p.toml"]
    assert tomllib.loads(text) == {"ignore": ["a", "b"], "decimal": ",", "columns": {"lot": "Los", "serial": 'S"N'}}
    assert all(comment in text for comment in ("# top", "# why", "# theirs"))
    assert text.count("\n") == text.count(end)
