import dataclasses

import polars as pl
import pytest

from portal.assessment import Assessment
from portal.model.text.names import NameFinder, short_forms, visible
from portal.publish.pack.evidence import evidence_files, pack_evidence
from portal.publish.pack.verify import rejudge
from portal.redact import assessment as cutting
from portal.redact.frames import Cutter
from portal.redact.redactor import Redactor
from portal.workspace.contents import Workspace
from tests.helpers.deliveries import HEADER, MARKERS, assessed, factory, sound
from tests.helpers.packs import found
from tests.helpers.rivals import workbook
from tests.helpers.workspaces import write


@pytest.fixture(scope="module")
def redactor(tmp_path_factory):
    return Redactor(assessed(factory(tmp_path_factory.mktemp("workspace"))), "acme", b"")


@pytest.mark.parametrize(("model", "left_behind"), [(Workspace, cutting.LEFT_BEHIND), (Assessment, ())])
def test_each_field_is_cut_down_or_left_behind(redactor, monkeypatch, model, left_behind):
    """If this fails, say in portal/redact/assessment.py what a supplier may see of the new field."""
    given = {}

    def build(**fields):
        given.update(fields)
        return model(**fields)

    monkeypatch.setattr(cutting, model.__name__, build)
    whole = redactor.assessment
    cutting.cut_down(whole, redactor, pack_evidence(redactor))
    assert sorted([*given, *left_behind]) == sorted(field.name for field in dataclasses.fields(model))
    source = whole if model is Assessment else whole.workspace
    assert {name for name, value in given.items() if value is getattr(source, name) and value != ()} <= {
        "root",
        "as_of",
    }


def test_a_sentence_is_searched_whatever_its_column_is_called(redactor):
    frame = pl.DataFrame({"supplier": "acme", "reason": ["units-fail", "as ZLOT77 of zorblax"], "novel": "zorblax"})
    assert found(Cutter(redactor, pack_evidence(redactor)).frame(frame).write_csv().encode(), MARKERS) == set()


def test_a_frame_that_does_not_say_whose_its_rows_are_cannot_be_cut(redactor):
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        Cutter(redactor, pack_evidence(redactor)).frame(pl.DataFrame({"price": [1.0]}))


@pytest.mark.parametrize(
    ("name", "text", "is_found"),
    [
        ("真力科技", "平面度比真力科技的差", True),
        ("Zenith", "比Zenith的差", True),
        ("260914", "的２６０９１４批次", True),
        ("삼화", "삼화보다 나쁘다", True),
        ("ไทยคูล", "แย่กว่าไทยคูลมาก", True),
        ("Zenith Thermal", "ZENITH\u00a0ther\u00admal", True),
        ("4711", "as in lot 4711.", True),
        ("LG", "worse than LG", True),
        ("4711", "4711 plates", False),
        ("260914", "1.260914 mm", False),
        ("Zenith", "zenithal", False),
    ],
)
def test_a_name_is_found_in_any_script(name, text, is_found):
    assert bool(list(NameFinder([(name, None)]).mentions(visible(text)))) == is_found


def test_a_company_is_known_by_its_short_name():
    assert {"真力科技", "真力"} <= set(short_forms("深圳市真力科技有限公司"))
    assert "Nordwerk" in short_forms("Nordwerk Thermal GmbH & Co. KG")


def test_a_workbook_that_is_all_the_suppliers_leaves_byte_for_byte(tmp_path):
    rows = [line.split(",") for line in (HEADER + "A-6,L1,1e-7,12\nMean,,1e-7,12").splitlines()]
    content = workbook({"Data": rows, "Limits": [["flatness", "max", 25]], "Old": rows}, hidden=["Old"])
    write(factory(tmp_path), {"records/acme/more.xlsx": content})
    assert pack_evidence(Redactor(assessed(tmp_path), "acme", b"")).files["records/acme/more.xlsx"] == content


def test_notes_and_ignored_files_among_the_records_stay_with_the_buyer(tmp_path):
    files = {
        "suppliers/acme.toml": 'ignore = ["prices.csv"]',
        "records/acme/prices.csv": "offer,price\nfirst,140\n",
        "records/acme/call.md": "We would go up to 190 a plate.",
        "records/acme/superseded/call.txt": "We would go up to 180 a plate.",
    }
    evidence = pack_evidence(Redactor(assessed(write(factory(tmp_path), files)), "acme", b""))
    assert set(evidence.renamed) == {f"records/acme/{lot}.csv" for lot in ("L1", "L2", "L3")}


def test_own_rows_are_written_so_that_the_profile_still_reads_them(tmp_path):

    files = {
        "suppliers/acme.toml": 'decimal = ","\nsheet = "Werte"\ntimezone = "Asia/Tokyo"\n[columns]\nflatness = "Eben"',
        "records/acme/L1.csv": (
            "serial;lot;tested_at;leak (mbar*L/s);Eben (mm)\n"
            "A-1;L1;2026-08-02 09:00;<1,5e-7;0,024\nA-1;L1;2026-08-01 09:00;1e-7;0,031\nA-2;L1;;1e-7;0,026\n"
            "ZSER-71;ZLOT77;;1e-7;0,012\n"
        ),
    }
    assessment = assessed(write(factory(tmp_path), files))
    evidence = evidence_files(pack_evidence(Redactor(assessment, "acme", b"")))
    assert "records/acme/L1.csv" not in evidence
    lot = rejudge(evidence.items(), assessment.as_of)["L1"]
    assert (lot.passed, lot.failed, lot.incomplete) == (1, 1, 0)


def test_a_reason_does_not_quote_an_unread_row_of_a_file_that_stays_with_the_buyer(tmp_path):
    records = sound("C-", "L3", 8) + "\nC-3 leaked beside ZSER-7 at the Zebraton site\n"
    whole = assessed(write(factory(tmp_path), {"records/acme/L3.csv": records}))
    assert "Zebraton" in whole.to_json()
    redactor = Redactor(whole, "acme", b"")
    shown = cutting.cut_down(whole, redactor, pack_evidence(redactor)).to_json()
    assert "In a file that the buyer keeps: A part could not be read. The buyer will say what is needed." in shown
    assert "Zebraton" not in shown
