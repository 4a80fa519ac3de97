import datetime as dt
import json

import pytest

from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.read.records.file import read_records
from tests.helpers.sent import CLEAN, HEADER, ROWS, checked, ods, read, refusal, spec_of, values, xls, xlsx
from tests.helpers.workspaces import statuses

TEXT = "".join(",".join(map(str, row)) + "\n" for row in (HEADER, *ROWS))
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LEAK, FLATNESS = HEADER[2:]


def measured(row):
    return {"leak": {"value": row[2], "unit": "mbar*L/s", "max": 1}, "flatness": {"value": row[3], "unit": "um"}}


JSON = {
    "list": OBJECTS,
    "wrapped": {"lot": "L7", "units": [{k: v for k, v in row.items() if k != "lot"} for row in OBJECTS]},
    "header object": {"header": {"lot": "L7"}, "limits": {FLATNESS: 40}, "data": [o | {"lot": "L7"} for o in OBJECTS]},
    "grid": [HEADER, *ROWS],
    "split": {"columns": HEADER, "data": ROWS},
    "columns": {name: [row[name] for row in OBJECTS] for name in HEADER},
    "numbered columns": {name: {str(n): row[name] for n, row in enumerate(OBJECTS)} for name in HEADER},
    "by serial": {row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS},
    "value and unit": [{"serial": row[0], "lot": "L7", **measured(row)} for row in ROWS],
    "nested": [{"serial": row[0], "lot": {"id": "L7"}, "measurements": measured(row)} for row in ROWS],
    "list of tests": [
        {"sn": row[0], "lot": "L7", "tests": [{"name": name, **test} for name, test in measured(row).items()]}
        for row in ROWS
    ],
}
FILES = {
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "utf-16 with tabs": TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "xlsx": xlsx([HEADER, *ROWS]),
    "xls": xls([HEADER, *([int(row[0]), *row[1:]] for row in ROWS)], formats={0: "000"}),
    "ods": ods([HEADER, *ROWS]),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    **{f"json {kind}": json.dumps(document, indent=1) for kind, document in JSON.items()},
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_is_known_by_its_content(tmp_path, kind):
    assert values(read(tmp_path, FILES[kind])) == CLEAN


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_cut_short_gives_no_wrong_value_and_no_traceback(tmp_path, kind):
    content = FILES[kind] if isinstance(FILES[kind], bytes) else FILES[kind].encode()
    for share in (0.1, 0.5, 0.8):
        try:
            found = values(read(tmp_path, content[: int(len(content) * share)]))
        except Refused as refused:
            assert refused.problems[0].severity == "error"
        else:
            assert {row for row in found if row[3] is not None} <= set(CLEAN)


def test_an_encoding_is_never_guessed(tmp_path):
    problem = refusal(tmp_path, TEXT.encode("windows-1252"))
    assert (problem.code, problem.row) == ("encoding-wrong", 1)
    assert "encoding" in problem.message
    assert values(read(tmp_path, TEXT.encode("windows-1252"), encoding="windows-1252")) == CLEAN
    assert refusal(tmp_path, TEXT, encoding="klingon").code == "encoding-wrong"


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_workbooks_keep_dates_and_errors(tmp_path, write):
    when = dt.datetime(2026, 3, 4, 8, 30)
    found = read(tmp_path, write([[], [*HEADER[:3], "tested"], ["1", "L7", "#DIV/0!", when]]))
    assert found.records.select("row", "tested_at").row(0) == (3, when.replace(tzinfo=dt.UTC))
    assert found.readings["flaw"].to_list() == ["a spreadsheet error"]


def test_ods_repeats_padding_and_formulas(tmp_path):
    padded = '<table:table-cell office:value-type="float" office:value="7"><text:p>007</text:p></table:table-cell>'
    twice = '<table:table-cell table:number-columns-repeated="2" office:value-type="float" office:value="3"/>'
    formula = '<table:table-cell table:formula="of:=A1" office:value-type="float" office:value="0"/>'
    blank = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    found = read(tmp_path, ods([HEADER, [padded, "L7", twice], ["8", "L7", formula], blank]))
    assert values(found) == [("L7", "007", "flatness", 3), ("L7", "007", "leak", 3), ("L7", "8", "leak", None)]


def test_json_keeps_long_serials_and_names_lines(tmp_path):
    found = read(tmp_path, '{"serial": 12345678901234567890, "flatness (um)": NaN}\n\n{"serial": "2", "x": null}\n')
    assert found.records.select("serial", "row").rows() == [("12345678901234567890", 1), ("2", 3)]
    assert values(found) == [(None, "12345678901234567890", "flatness", None)]


def test_a_limit_in_json_does_not_stand_in_for_a_missing_reading(tmp_path):
    document = {"lot": "L7", "spec": {"flatness": {"value": 25, "unit": "um"}}, "units": [{"serial": "1"}]}
    assert values(read(tmp_path, json.dumps(document))) == []


DESCRIBED = "K0100 9\nK1001/1 CP-700\nK2002/1 Leak rate\nK2142/1 mbar l/s\nK2002/2 Ebenheit\nK2142/2 mm\nK2111/2 9\n"
STAMP = "\x140\x1403.04.2026/08:00:00\x14\x14#L7"
DFQ = {
    "separators": f"1.2E-0008{STAMP}\x0f0.0125{STAMP}\nK0014/0 001\n3.1E-6\x0f9.25E-0003\nK0014/0 002\n",
    "piece first": f"K0014/0 001\n1.2E-8{STAMP}\x0f0,0125{STAMP}\nK0014/0 002\n3.1E-6\x0f0,00925\n",
    "keys": "".join(
        f"K0001/{n} {value}\nK0006/{n} L7\nK0014/{n} {serial}\n"
        for n, serial, value in [(1, "001", 1.2e-8), (1, "002", 3.1e-6), (2, "001", 0.0125), (2, "002", 0.00925)]
    ),
    "keys by piece": "K0001/1 1.2e-8\nK0001/2 0.0125\nK0014/0 001\nK0006/0 #L7\n"
    "K0001/1 3.1e-6\nK0001/2 0.00925\nK0014/0 002\nK0006/0 #L7\n",
}


@pytest.mark.parametrize("kind", DFQ)
def test_dfq_notations(tmp_path, kind):
    assert values(read(tmp_path, (DESCRIBED + DFQ[kind]).replace("\n", "\r\n").encode())) == CLEAN


def test_dfq_attributes(tmp_path):
    found = read(tmp_path, DESCRIBED + "0.0\x14256\x0f0.0\x14255\nK0014/0 1\n0.0\x14290\x0f0.01\x140\nK0014/0 2\n")
    assert values(found) == [(None, "2", "flatness", 10), (None, "2", "leak", None)]
    assert found.readings["row"].to_list() == [10, 10]


def qif(*pieces, units="<LinearUnit><UnitName>mm</UnitName></LinearUnit>"):
    def results(number, texts):
        measurements = "".join(
            f"<FlatnessCharacteristicMeasurement><Status><CharacteristicStatusEnum>PASS</CharacteristicStatusEnum>"
            f"</Status><CharacteristicItemId>5</CharacteristicItemId>{text}</FlatnessCharacteristicMeasurement>\n"
            for text in texts
        )
        return (
            f"<MeasurementResults><MeasuredCharacteristics><CharacteristicMeasurements>{measurements}"
            f"</CharacteristicMeasurements></MeasuredCharacteristics><ActualComponentIds><Id>1{number}</Id>"
            "</ActualComponentIds></MeasurementResults>"
        )

    components = "".join(
        f'<ActualComponent id="1{n}"><SerialNumber>S{n}</SerialNumber><Traceability><LotNumber>L7</LotNumber>'
        "</Traceability></ActualComponent>"
        for n in range(len(pieces))
    )
    return (
        f'<?xml version="1.0"?><QIFDocument xmlns="http://qifstandards.org/xsd/qif3"><FileUnits><PrimaryUnits>{units}'
        '</PrimaryUnits></FileUnits><Characteristics><CharacteristicItems><FlatnessCharacteristicItem id="5">'
        "<Name>Flatness</Name></FlatnessCharacteristicItem></CharacteristicItems></Characteristics><Results>"
        f"{''.join(results(*piece) for piece in enumerate(pieces))}{components}</Results></QIFDocument>"
    )


def test_qif_values_and_units(tmp_path):
    found = read(tmp_path, qif(["<Value>0.0125</Value>"], ['<Value linearUnit="inch">0.001</Value>']))
    assert values(found) == [("L7", "S0", "flatness", 12.5), ("L7", "S1", "flatness", 25.4)]
    assert found.readings["row"].to_list() == [1, 2]
    assert values(read(tmp_path, qif(["<Value>1e-5</Value>"], units="")))[0][3] == 10


def test_two_values_of_one_piece_are_places_and_not_a_retest(tmp_path):
    assert statuses(checked(tmp_path, qif(["<Value>0.03</Value>", "<Value>0</Value>"]))) == {"S0": "fail"}
    twice = "K0100 2\nK2002/1 Flatness\nK2002/2 Flatness\nK2142/0 um\n30\x0f0\nK0014/0 S0\n"
    assert statuses(checked(tmp_path, twice)) == {"S0": "fail"}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"%PDF-1.7", "PDF"),
        (b"\0" * 100, "not text"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"\xd0\xcf\x11\xe0" + b"\1" * 600, "password"),
        ("<html><body><table></table></body></html>", "save it as .xlsx"),
        ('{"serial": "1", "flatness": 30, "flatness": 3}', "twice"),
        ('[{"serial": "1",]', "damaged"),
        ('// lot L7\n[{"serial": "1", "lot": "L7"}]', "JSON"),
        (qif(), "no measured"),
        ("K0100 1\n1.0\n", "does not describe"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_no_table_is_refused_with_its_cause(tmp_path, content, named):
    problem = refusal(tmp_path, content)
    assert problem.code == "file-unreadable"
    assert named in problem.message


def test_a_folder_or_a_lost_file(tmp_path):
    for path in (tmp_path, tmp_path / "lost.csv"):
        with pytest.raises(Refused, match="Cannot open"):
            read_records(path, "file", Dialect())


FLOW = spec_of("""
[characteristics.dp]
unit = "kPa"
max = 24
conditions.flow = { unit = "L/min", min = 1.4 }
""")


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        (["flow,1.5,", "dp,20,"], "pass"),
        (["dp,20,08:00", "flow,1.5,08:01"], "pass"),
        (["dp,20,"], "incomplete"),
        (["dp,20,", "flow,1.0,"], "incomplete"),
        (["dp,30,08:00", "flow,1.0,08:00", "dp,20,09:00", "flow,1.5,09:00"], "pass"),
        (["dp,30,", "flow,1.5,", "dp,20,", "flow,1.0,"], "fail"),
        (["dp,20,09:00", "dp,30,08:00", "flow,1.5,08:00", "flow,1.0,09:00"], "fail"),
        (["dp,20,", "flow,1.5,", "flow,1.0,"], "incomplete"),
    ],
)
def test_with_one_reading_a_row_each_finds_its_own_condition(tmp_path, rows, status):
    rows = [f"{row},2026-03-10" for row in ("leak,1e-8,", "flatness,1,", *rows)]
    text = "characteristic,value,time,date,serial\n" + "".join(f"{row},1\n" for row in rows)
    units = {"leak": "mbar*L/s", "flatness": "um", "dp": "kPa", "flow": "lpm"}
    assert statuses(checked(tmp_path, text, FLOW, units=units)) == {"1": status}


@pytest.mark.parametrize(("label", "status"), [("Flow: 1.5 L/min", "pass"), ("Flow (LPM),1.0", "incomplete")])
def test_a_condition_above_the_table_holds_for_its_rows(tmp_path, label, status):
    text = f"{label}\nserial,{LEAK},{FLATNESS},dp (kPa)\n1,1e-8,1,20\n2,1e-8,1,20\n"
    assert statuses(checked(tmp_path, text, FLOW)) == {"1": status, "2": status}
