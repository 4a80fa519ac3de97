import datetime as dt
import io
import json
import re
import tomllib
from importlib.resources import files

import openpyxl
import pytest

from portal.model.config.settings import Profile
from portal.model.config.spec import Spec
from portal.render.forms.records import form_workbook
from tests.helpers.sent import HEADER, ROWS, SPEC_TEXT, checked, saved, spec_of, xlsx
from tests.helpers.workspaces import statuses


def test_read_lists_each_reading_with_its_place(cli, tmp_path):
    path = saved(tmp_path, xlsx([["Lot:", "L7"], ["S/N", "Ra (µin)", "gap"], ["001", "<8", 3], [None, 9, "=A1"]]))
    result = cli("read", path, "--json")
    keys = ("serial", "lot", "characteristic", "bound", "value", "unit", "sheet", "row", "column")
    assert result.exit_code == 0
    assert [tuple(map(reading.get, keys)) for reading in json.loads(result.stdout)["readings"]] == [
        ("001", "L7", "Ra", "<", 8, "µin", "Test", 3, "Ra (µin)"),
        ("001", "L7", "gap", None, 3, None, "Test", 3, "gap"),
        (None, "L7", "Ra", None, 9, "µin", "Test", 4, "Ra (µin)"),
        (None, "L7", "gap", None, None, None, "Test", 4, "gap"),
    ]


def test_read_shows_which_columns_a_spec_takes(cli, tmp_path):
    path = saved(tmp_path, xlsx([[*HEADER, "weight [g]"], *([*row, 5] for row in ROWS)]))
    shown = cli("read", path, "--spec", saved(tmp_path, SPEC_TEXT, "spec.toml")).stdout
    assert "6 readings of 2 serials, lot L7." in shown
    assert re.search(r"weight +g .* not used", shown)


def test_a_refusal_is_a_document_too(cli, tmp_path):
    path = saved(tmp_path, "serial,gap (µm)\n1,2\n".encode("windows-1252"))
    result = cli("read", path, "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["readings"], document["problems"][0]["code"]) == (4, [], "encoding-wrong")
    assert '# encoding = "windows-1252"' in cli("read", path, "--draft-profile").stdout
    assert cli("read", path, "--encoding", "windows-1252").exit_code == 0


def test_a_drafted_profile_guesses_nothing_until_a_person_agrees(cli, tmp_path):
    path = saved(tmp_path, 'Seriall;Charge;Lekrate (mbar l/s);"Flat ""ness"""\n001;L7;1e-8;0,03\n'.encode("gbk"))
    spec = saved(tmp_path, SPEC_TEXT, "spec.toml")
    draft = cli("read", path, "--spec", spec, "--encoding", "gbk", "--draft-profile").stdout
    assert Profile.model_validate(tomllib.loads(draft)) == Profile(encoding="gbk")
    agreed = re.sub(r"(?m)^# (serial|leak|flatness) ", r"\1 ", draft).replace("<unit>", "mm")
    profile = saved(tmp_path, agreed, "profile.toml")
    units = json.loads(cli("check", path, "--spec", spec, "--profile", profile, "--json").stdout)["units"]
    assert [(unit["serial"], unit["failed"]) for unit in units] == [("001", ["flatness"])]
    again = cli("read", path, "--profile", profile, "--draft-profile").stdout
    assert Profile.model_validate(tomllib.loads(again)) == Profile.model_validate(tomllib.loads(agreed))


def filled(form, rows_by_sheet):
    book = openpyxl.load_workbook(io.BytesIO(form))
    for name, rows in rows_by_sheet.items():
        for number, row in enumerate(rows, 7):
            for column, value in enumerate(row, 1):
                book[name].cell(number, column, value)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def starter(name):
    return Spec.model_validate(tomllib.loads((files("portal.schemas") / name).read_text(encoding="utf-8")))


def test_a_filled_form_reads_back_with_no_profile(tmp_path):
    spec, day = starter("cold-plate.toml"), dt.datetime(2026, 3, 4, 8)
    plates = [
        ["001", "L7", day, "<1E-9", 7, 10, 20, 1.5, 12, 0.4],
        ["002", "L7", day, 1e-8, 7, 10, 20, 1.5, 26, 0.4, "no"],
    ]
    form = filled(form_workbook(spec, 5), {"Plates": plates, "Whole lot": [["L7", day, 5, "17/15/12", 60, "copper"]]})
    document = checked(tmp_path, form, spec)
    assert statuses(document) == {"001": "pass", "002": "fail"}
    assert [lot["verdict"] for lot in document["lots"]] == ["accept"]
    assert {problem["severity"] for problem in document["problems"]} == {"note"}


@pytest.mark.parametrize("name", ["cold-plate.toml", "gpu-board.toml"])
def test_every_column_of_a_form_is_one_that_the_spec_takes(tmp_path, name):
    spec = starter(name)
    form = form_workbook(spec, 5)
    book = openpyxl.load_workbook(io.BytesIO(form))
    own = {"Tested at": None, "Shipped": None}
    rows = {s.title: [[own.get(cell.value, "1") for cell in s[5]]] for s in book if s["A6"].value == "Limit"}
    codes = {problem["code"] for problem in checked(tmp_path, filled(form, rows), spec)["problems"]}
    assert not codes & {"column-unused", "unit-absent", "unit-wrong"}
    assert "no-rows" in {problem["code"] for problem in checked(tmp_path, form, spec)["problems"]}


def test_a_form_has_units_limits_choices_and_red_cells():
    spec = spec_of('capped = { equals = "yes" }\n"=cmd" = { equals = "=1+1" }')
    book = openpyxl.load_workbook(io.BytesIO(form_workbook(spec, 5)))
    sheet = book["Plates"]
    assert [(sheet[f"{c}5"].value, sheet[f"{c}6"].value) for c in "EF"] == [
        ("Flatness (µm)", "≤ 25 µm"),
        ("Capped", "yes"),
    ]
    rules = {str(area.sqref): area.rules[0].formula for area in sheet.conditional_formatting}
    assert rules["E7:E11"] == ["AND(ISNUMBER(E7),OR(E7>25))"]
    assert {str(v.sqref): v.formula1 for v in sheet.data_validations.dataValidation}["F7:F11"] == "Choices!$A$1:$A$2"
    assert [book["Choices"][cell].value for cell in ("A1", "A2")] == ["yes", "no"]
    assert sheet["A7"].number_format == "@"
    assert not [cell for own in book for row in own for cell in row if cell.data_type == "f"]


def test_form_never_replaces_a_file_unasked(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = saved(tmp_path, SPEC_TEXT, "spec.toml")
    kept = saved(tmp_path, "filled in", "CP-700-B-form.xlsx")
    assert (cli("form", spec).exit_code, kept.read_text()) == (2, "filled in")
    assert cli("form", spec, "--force", "--rows", 3).exit_code == 0
    assert openpyxl.load_workbook(kept).sheetnames[0] == "Plates"
