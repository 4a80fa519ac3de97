"""PC-DMIS, Calypso and OpenHTF."""

import datetime as dt

import pytest

from portal.model.config.dialect import Dialect
from portal.model.evidence import Doubt, Harmless
from portal.read.formats.registry import sheets_of
from tests.helpers.machines import calypso, openhtf, pcdmis_rows, pcdmis_text, phase
from tests.helpers.sent import SPEC, checked, read, refusal, values, xlsx
from tests.helpers.workspaces import statuses

FLAT = SPEC.model_copy(update={"characteristics": {"flatness": SPEC.characteristics["flatness"]}})
POSITION = """\
#7POS1 = POSITION OF CIR1      FIT TO DATUMS=ON  UNITS=IN
AX    NOMINAL       +TOL       -TOL      BONUS       MEAS         DEV     OUTTOL
X      -1.000                                      -1.002      -0.002
D1                                                        PLANE PLN2 AT RFS
D2      3.000      0.010      0.010                 3.004 CIRCLE CIR4 AT RFS
PART NUMBER=PLATE    DATE=04-Mar-26     TIME=2:05:01 PM           PAGE#=2
TP        RFS      0.010                 0.000      0.004       0.004      0.000 ---#---
DIM ANGL1= 2D ANGLE FROM LINE LIN1 TO LINE LIN2
AX       MEAS    NOMINAL       +TOL       -TOL
A    44°30'00"  45°00'00"   1°00'00"   1°00'00"
"""


def listed(found):
    cells = found.readings.join(found.records, on="record", maintain_order="left")
    return cells.select("serial", "characteristic", "location", "value", "unit").rows()


def parts(text):
    return [part.rule for part in sheets_of(text.encode(), Dialect())[0].parts]


def test_pcdmis_text_gives_what_stands_under_meas(tmp_path):
    found = read(tmp_path, pcdmis_text("A101", {"FLATNESS": {"M": 0.014}}) + POSITION)
    assert listed(found) == [
        ("A101", "FLATNESS", None, 0.014, "mm"),
        ("A101", "#7POS1", "X", -1.002, "in"),
        ("A101", "#7POS1", "TP", 0.004, "in"),
        ("A101", "ANGL1", "A", 44.5, "deg"),
    ]
    assert found.readings["row"].to_list() == [8, 11, 15, 18]
    assert set(found.records["tested_at"]) == {dt.datetime(2026, 3, 4, 14, 5, tzinfo=dt.UTC)}


def test_a_pcdmis_report_may_hold_several_runs(tmp_path):
    text = pcdmis_text("A101", {"FLATNESS": {"M": 0.014}}) + pcdmis_text("A102", {"FLATNESS": {"M": 0.041}})
    assert statuses(checked(tmp_path, text.replace("\r\n", "\r"), FLAT)) == {"A101": "pass", "A102": "fail"}


def test_a_pcdmis_line_that_does_not_line_up_is_not_understood():
    assert parts(pcdmis_text("A101", {"FLATNESS": {"M": 0.014}}) + "M 0.000 0.050 0.041\n") == [Doubt.PART_UNREAD]


def test_pcdmis_excel_has_a_block_for_each_dimension(tmp_path):
    found = read(tmp_path, xlsx(pcdmis_rows("A101", {"FLATNESS": {"M": 0.014}, "LOC1": {"X": 1.5, "Y": -2.5}})))
    assert listed(found) == [
        ("A101", "FLATNESS", None, 0.014, "mm"),
        ("A101", "LOC1", "X", 1.5, "mm"),
        ("A101", "LOC1", "Y", -2.5, "mm"),
    ]
    assert found.readings["row"].to_list() == [7, 11, 12]


def test_a_plain_table_with_the_headers_of_pcdmis_names_its_pieces_in_each_row(tmp_path):
    text = "Serial,Dimension,Axis,Units,MEAS,OUTTOL\nA1,Flatness,M,mm,0.01,0\nA2,Flatness,M,um,41,16\n"
    assert values(read(tmp_path, text)) == [(None, "A1", "flatness", 10), (None, "A2", "flatness", 41)]


def test_calypso_gives_the_actual_of_each_piece(tmp_path):
    text = calypso({"815": {"Flatness": "0.0140000"}, "816": {"Flatness": "0,041"}})
    assert values(read(tmp_path, text)) == [(None, "815", "flatness", 14), (None, "816", "flatness", 41)]
    assert parts(text) == []


def test_calypso_without_its_last_line_may_be_cut_short():
    assert parts(calypso({"815": {"Flatness": 0.014}}, end="")) == [Doubt.PART_UNREAD]


def test_the_other_tables_of_calypso_hold_no_readings():
    assert parts("planid\tpartnb\toperid\nplate\t815\tMaster\nEND\n") == [Harmless.NO_READINGS]


GOOD = {"flatness": 0.014}
BAD = {"flatness": 0.041}


@pytest.mark.parametrize(
    ("phases", "status"),
    [
        ([phase("scan", GOOD)], "pass"),
        ([phase("scan", BAD, outcome="SKIP", result="REPEAT"), phase("scan", GOOD, second=9)], "pass"),
        ([phase("scan", BAD), phase("scan", GOOD, second=9)], "fail"),
        ([phase("top", BAD), phase("bottom", GOOD, second=9)], "fail"),
        ([phase("top", GOOD), phase("bottom", {"flatness": None}, outcome="UNSET")], "incomplete"),
        ([phase("scan", GOOD, outcome="ERROR")], "incomplete"),
        ([phase("scan", {"flatness": [[1, 0.041], [2, 0.014]]}, dimensions=[{"suffix": ""}])], "fail"),
    ],
)
def test_in_openhtf_only_a_repeated_phase_is_a_retest(tmp_path, phases, status):
    assert statuses(checked(tmp_path, openhtf("A101", *phases), FLAT)) == {"A101": status}


def test_an_openhtf_run_that_failed_is_believed(tmp_path):
    document = checked(tmp_path, openhtf("A101", phase("scan", GOOD), outcome="FAIL"), FLAT)
    assert document["lots"][0]["verdict"] == "hold"


def test_openhtf_names_the_line_of_each_measurement(tmp_path):
    text = openhtf("A101", phase("scan", GOOD))
    assert '"flatness": {' in text.splitlines()[read(tmp_path, text).readings["row"][0] - 1]


def test_a_damaged_openhtf_record_is_refused(tmp_path):
    assert "OpenHTF" in refusal(tmp_path, '{"dut_id": "A1", "start_time_millis": 1, "phases": [7]}').message
