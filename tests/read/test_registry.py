"""The contract that every reader keeps. A new format needs a sample here."""

import json
import subprocess
import sys
from functools import cache

import polars as pl
import pytest

from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.read.formats.grid import GRID
from portal.read.formats.raw_file import RawFile
from portal.read.formats.registry import FORMATS, SHEET_FORMATS, format_of, sheets_of
from tests.helpers import machines
from tests.helpers.sent import ods, read, values, xls, xlsx

ROWS = [["serial", "lot", "flatness (mm)"], ["A101", "L7", 0.0415]]
QIF = (
    '<QIFDocument><Characteristics><CharacteristicItems><FlatnessCharacteristicItem id="1"><Name>Flatness</Name>'
    "</FlatnessCharacteristicItem></CharacteristicItems></Characteristics><MeasurementResults>"
    "<MeasuredCharacteristics><CharacteristicMeasurements><FlatnessCharacteristicMeasurement>"
    '<CharacteristicItemId>1</CharacteristicItemId><ActualComponentId>2</ActualComponentId><Value linearUnit="mm">'
    "0.0415</Value></FlatnessCharacteristicMeasurement></CharacteristicMeasurements></MeasuredCharacteristics>"
    '</MeasurementResults><ActualComponent id="2"><SerialNumber>A101</SerialNumber></ActualComponent></QIFDocument>'
)
SAMPLES = {
    "PDF": lambda: machines.pdf(machines.html_table(ROWS)),
    "XLS": lambda: xls(ROWS),
    "ODS": lambda: ods(ROWS),
    "XLSX": lambda: xlsx(ROWS),
    "OpenHTF": lambda: machines.openhtf("A101", machines.phase("scan", {"flatness": 0.0415})),
    "JSON": lambda: json.dumps(ROWS),
    "Q-DAS DFQ": lambda: "K0100 1\nK2002/1 Flatness\nK2142/1 mm\nK0001/1 0.0415\nK0014/1 A101\n",
    "QIF": lambda: QIF,
    "PC-DMIS text": lambda: machines.pcdmis_text("A101", {"FLATNESS": {"M": 0.0415}}),
    "CSV": lambda: "serial,lot,flatness (mm),result\nA101,L7,0.0415,OK\n",
    "PC-DMIS Excel": lambda: xlsx(machines.pcdmis_rows("A101", {"FLATNESS": {"M": 0.0415}})),
    "Calypso": lambda: machines.calypso({"A101": {"Flatness": 0.0415}}),
}
every_format = pytest.mark.parametrize("name", [entry.name for entry in (*FORMATS, *SHEET_FORMATS)])


@cache
def sample(name):
    content = SAMPLES[name]()
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("entry", FORMATS, ids=lambda entry: entry.name)
def test_it_knows_its_files_by_their_content(entry):
    assert format_of(RawFile(sample(entry.name))) is entry


@every_format
def test_it_gives_sorted_cells_with_their_places(name):
    (sheet,) = sheets_of(sample(name), Dialect())
    assert sheet.cells.schema == pl.Schema(GRID)
    assert sheet.cells.equals(sheet.cells.unique(["row", "col"]).sort("row", "col"))
    assert sheet.cells["line"].min() >= 1


@every_format
def test_it_gives_the_reading(tmp_path, name):
    assert [row[1:] for row in values(read(tmp_path, sample(name)))] == [("A101", "flatness", 41.5)]


@every_format
def test_cut_short_it_is_refused_or_gives_no_other_value(tmp_path, name):
    content = sample(name)
    for end in (len(content) // 3, len(content) * 2 // 3, len(content) - 3):
        try:
            found = values(read(tmp_path, content[:end]))
        except Refused as refused:
            assert refused.problems[0].severity == "error"
        else:
            assert {row[3] for row in found} <= {41.5, None}


def test_a_reader_and_its_library_are_imported_only_when_needed():
    program = "import sys, portal.read.records.file; print({'pdfplumber', 'openpyxl', 'xlrd'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
