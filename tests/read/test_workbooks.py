"""What XLSX, XLS and ODS have in common: number formats, and what is hidden or struck through."""

import datetime as dt
import io
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from portal.model.config.dialect import Dialect
from portal.read.formats.grid import STRUCK
from portal.read.formats.registry import sheets_of
from tests.helpers.sent import ods, xlsx, zipped

SHOWN = [
    (0.012345, "0.00", "0.012345"),
    (7, "000", "007"),
    (7, '"SN"0000', "SN0007"),
    (1234, "00\\-00", "12-34"),
    (0.62, "0.0%", "62%"),
    (62, "0.0\\%", "62%"),
    (62, '0.0" %"', "62 %"),
    (5000, '0.0,\\ "bar"', "5 bar"),
    (5_000_000, '0.0,,"MPa"', "5MPa"),
    (5000, '#,##0,"K"', "5000"),
    (1234.5, "#,##0.00", "1234.5"),
    (0.002, '0.0000\\"', '0.002"'),
    (12.5, 'General" µm"', "12.5 µm"),
    (0.012, "\\+0.000;\\-0.000;0", "+0.012"),
    (-0.012, "\\+0.000;\\-0.000;0", "-0.012"),
    (0, "\\+0.000;\\-0.000;0", "0"),
    (-0.012, "\\+0.000", "-0.012"),
    (0.05, "\\-0.00", "-0.05"),
    (-0.5, "0.00;[Red]0.00", "-0.5"),
    (-0.5, '0.00" mm";\\(0.00" mm"\\)', "-0.5 mm"),
    (-3, '0;"▲"0', "-3"),
    (0, '0;\\-0;"-"', "0"),
    (0.5, '[<1]0.000" mm";0.0" µm"', "0.5 mm"),
    (41, '[<1]0.000" mm";0.0" µm"', "41 µm"),
    (41_000, '[>=1000]0.0," kPa";0" Pa"', "41 kPa"),
    (0.0004, '[<0.001]"<0.001";0.000', "0.0004"),
    (0, '[=1]"OK";[=0]"NG";General', "NG"),
    (41, ";;;", "41"),
    (1e-9, '"<"0.0E+00', "<1e-09"),
    (1.25, "# ?/4", "1.25"),
    (46085.5, "hh:mm", "2026-03-04 12:00:00"),
    (46085, "dd.mm.yyyy", "2026-03-04"),
    (0.25, "hh:mm", "06:00:00"),
]


def workbook():
    book = openpyxl.Workbook()
    formats = book.active
    for row, (number, code, _) in enumerate(SHOWN, 1):
        formats.cell(row, 1, number).number_format = code
    marks = book.create_sheet("Marks")
    marks.append(["plain", 41, CellRichText(TextBlock(InlineFont(strike=True), "41"), " 12"), "in a hidden column"])
    marks.append(["in a hidden row"])
    marks["B1"].font = Font(strike=True)
    marks.row_dimensions[2].hidden = True
    marks.column_dimensions["D"].hidden = True
    marks.column_dimensions["F"].hidden = True
    book.create_sheet("Hidden").append(["x"])
    book["Hidden"].sheet_state = "hidden"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.fixture(scope="module", params=["xlsx", "xls", "ods"])
def sheets(request, tmp_path_factory):
    if request.param == "xlsx":
        return sheets_of(workbook(), Dialect())
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    folder = tmp_path_factory.getbasetemp() / "converted"
    folder.mkdir(exist_ok=True)
    (folder / "book.xlsx").write_bytes(workbook())
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", request.param, "book.xlsx"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
    return sheets_of((folder / f"book.{request.param}").read_bytes(), Dialect())


def test_a_number_keeps_its_digits_and_what_its_format_adds(sheets):
    found = [(number, code, text) for (number, code, _), text in zip(SHOWN, sheets[0].cells["text"], strict=True)]
    assert [row for row in found if row not in SHOWN] == []


def test_what_is_hidden_or_struck_through_is_handed_over_as_such(sheets):
    assert [sheet.hidden for sheet in sheets] == [False, False, True]
    assert (sheets[1].hidden_rows, sheets[1].hidden_columns) == ({2}, {3})
    assert sheets[1].cells["flaw"].to_list() == [None, STRUCK, STRUCK, None, None]


def test_an_escaped_string_is_unescaped_once():
    with zipfile.ZipFile(io.BytesIO(xlsx([["one!", "two!"]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    escaped = {
        name: part.replace(b"one!", b"A_x005F_x0031_").replace(b"two!", b"B_x0031_") for name, part in parts.items()
    }
    assert sheets_of(zipped(escaped), Dialect())[0].cells["text"].to_list() == ["A_x0031_", "B1"]


def test_an_ods_moment_that_is_shown_as_a_time_keeps_its_day():
    hours = (dt.date(2026, 3, 4) - dt.date(1899, 12, 30)).days * 24 + 8
    cell = f'<table:table-cell office:value-type="time" office:time-value="PT{hours}H30M00S"/>'
    assert sheets_of(ods([[cell]]), Dialect())[0].cells["text"].to_list() == ["2026-03-04 08:30:00"]
