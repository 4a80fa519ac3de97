"""Limits as drawings give them: nominal and tolerance, curves and a least Cpk."""

import io
import tomllib

import openpyxl
import pytest

from portal.model.config.base import load_toml
from portal.model.config.spec import Spec
from portal.model.problems import Refused
from portal.render.forms.records import form_workbook
from tests.helpers.workspaces import codes, document, one_lot, spec_with, statuses, verdicts, write

CURVE = spec_with(
    """
    [characteristics.pressure_drop]
    unit = "kPa"
    curve = { over = "flow", unit = "L/min", points = [
        { at = 1, nominal = 8, tolerance = "10%" },
        { at = 2, max = 29 },
    ] }
    """
)


def loaded(root, text):
    return load_toml(Spec, write(root, {"a.toml": text}) / "a.toml")


def gap(root, keys):
    return loaded(root, spec_with(f'[characteristics.gap]\nunit = "mm"\n{keys}'))


@pytest.mark.parametrize(
    ("keys", "limits"),
    [
        ("nominal = 12.5\ntolerance = 0.05", (12.45, 12.55)),
        ('nominal = 26.5\ntolerance = "±10 %"', (23.85, 29.15)),
        ('nominal = -20\ntolerance = "10%"', (-22, -18)),
        ("nominal = 0.3\ntolerance = [-0.1, 0.2]", (0.2, 0.5)),
        ("nominal = 6\ntolerance = [0.012, 0]", (6, 6.012)),
        ('nominal = 10\ntolerance = ["-5%", "+10%"]', (9.5, 11)),
    ],
)
def test_a_tolerance_gives_the_limits_and_is_written_back_as_given(tmp_path, keys, limits):
    spec = gap(tmp_path, keys)
    assert (spec.characteristics["gap"].min, spec.characteristics["gap"].max) == limits
    assert Spec.model_validate(spec.model_dump(exclude_defaults=True)) == spec


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ("nominal = 1", "add `tolerance`"),
        ("tolerance = 1", "needs a `nominal`"),
        ("nominal = 1\ntolerance = 1\nmax = 3", "give either"),
        ("nominal = 1\ntolerance = -1", "below zero"),
        ("nominal = 1\ntolerance = [0.1, 0.1]", "its sign"),
        ('nominal = 1\ntolerance = "H7"', "a share such as"),
        ("nominal = 1\ntolerance = nan", "a share such as"),
        ('nominal = 0\ntolerance = "5%"', "of zero"),
        ("min_cpk = 1.33", "needs a number with limits"),
        ('max = 1\ncurve = { over = "flow", unit = "L/min", points = [{ at = 1, max = 2 }] }', "does not fit"),
        ('curve = { over = "flow", unit = "L/min", points = [{ at = 1 }] }', "give the point"),
        ('curve = { over = "f", unit = "L/min", points = [{ at = 1, max = 2 }, { at = 1.01, max = 3 }] }', "overlap"),
        ('curve = { over = "f", unit = "L/min", points = [{ at = 1, mxa = 2 }] }', "Did you mean `max`?"),
        ("max = 1\nmin_ppk = 1.33", "Remove it, or use one of the keys"),
        ("max = 1\naccept_number = 1", "top of the file"),
        ("max\u00a0= 1", "line 6 has a no-break space (U+00A0) at position 4"),
        ("label = “Gap”", "curly quotation mark"),
        ("max = 0,5", "decimal comma"),
        ('label = "a\u00a0b" x', "Fix that line"),
    ],
)
def test_a_wrong_spec_names_the_cause(tmp_path, keys, named):
    with pytest.raises(Refused) as refusal:
        gap(tmp_path, keys)
    assert named in str(refusal.value)


def test_a_curve_is_written_back_as_given():
    spec = Spec.model_validate(tomllib.loads(CURVE))
    assert Spec.model_validate(spec.model_dump(exclude_defaults=True)) == spec


LAYOUTS = {
    "a column per point": "serial,lot,Pressure drop @ 1 L/min (kPa),Pressure drop (kPa) at 2.0 LPM\n"
    "A,L1,8,26\nB,L1,9,26\nC,L1,8,\n",
    "a station's names": "serial,lot,pressure_drop_1lpm_kpa,pressure_drop_2lpm_kpa\nA,L1,8,26\nB,L1,9,26\nC,L1,8,\n",
    "points under one header": "serial,lot,Pressure drop (kPa),\n,,1.0 LPM,2.0 LPM\nA,L1,8,26\nB,L1,9,26\nC,L1,8,\n",
    "a row per point": "serial,lot,Point,flow (gpm),pressure drop (kPa)\n"
    "A,L1,1,0.264,8\nA,L1,2,0.53,26\nA,L1,3,0.8,70\nB,L1,1,0.265,9\nB,L1,2,0.528,26\nC,L1,1,0.264,8\nC,L1,2,0.5,24\n",
    "a row per reading": "serial,lot,characteristic,value,unit\n"
    "A,L1,Pressure drop at 1 L/min,8,kPa\nA,L1,Pressure drop at 2 L/min,26,kPa\n"
    "B,L1,Pressure drop at 1 L/min,9,kPa\nB,L1,Pressure drop at 2 L/min,26,kPa\nC,L1,Pressure drop at 1 L/min,8,kPa\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_point_of_a_curve_has_its_limits_and_needs_a_reading(tmp_path, layout):
    doc = document(one_lot(tmp_path, LAYOUTS[layout], quantity=3, spec=CURVE))
    assert statuses(doc) == {"A": "pass", "B": "fail", "C": "incomplete"}
    message = doc["lots"][0]["reasons"][0]["message"]
    assert "B with 9 kPa at 1 L/min" in message
    assert "required 7.2 to 8.8 kPa" in message


def test_a_reading_with_no_test_point_passes_nothing(tmp_path):
    doc = document(one_lot(tmp_path, "serial,lot,pressure drop (kPa)\nA,L1,8\n", spec=CURVE))
    assert verdicts(doc) == {"L1": "hold"}


def test_a_second_channel_is_no_retest_of_the_first(tmp_path):
    records = """
        serial,lot,location,tested_at,flow (L/min),pressure drop (kPa)
        A,L1,left,2026-08-01 10:00,1,9
        A,L1,right,2026-08-01 10:01,1,8
        A,L1,left,2026-08-01 10:02,2,26
    """
    assert statuses(document(one_lot(tmp_path, records, spec=CURVE))) == {"A": "fail"}


def test_the_form_has_a_column_per_point_and_reads_back(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(form_workbook(loaded(tmp_path, CURVE), rows=5)))
    sheet = book["Plates"]
    assert [(sheet.cell(5, column).value, sheet.cell(6, column).value) for column in (4, 5)] == [
        ("Pressure drop at 1 L/min (kPa)", "7.2 to 8.8 kPa"),
        ("Pressure drop at 2 L/min (kPa)", "≤ 29 kPa"),
    ]
    for row, cells in enumerate([("A", "L1", None, 8, 26), ("B", "L1", None, 8, 30)], 7):
        for column, cell in enumerate(cells, 1):
            sheet.cell(row, column, cell)
    book.save(filled := io.BytesIO())
    root = one_lot(
        tmp_path, b"serial,lot\n", quantity=2, spec=CURVE, more={"records/acme/form.xlsx": filled.getvalue()}
    )
    assert statuses(document(root)) == {"A": "pass", "B": "fail"}


def test_a_condition_may_have_a_tolerance(tmp_path):
    keys = 'unit = "kPa"\nmax = 9\nconditions.flow = { unit = "L/min", nominal = 1.5, tolerance = "2%" }'
    records = "serial,lot,flow (L/min),dp (kPa)\nA,L1,1.47,9\nB,L1,1.46,8\n"
    doc = document(one_lot(tmp_path, records, quantity=2, spec=spec_with(f"[characteristics.dp]\n{keys}")))
    assert statuses(doc) == {"A": "pass", "B": "incomplete"}


@pytest.mark.parametrize(
    ("count", "step", "keys", "verdict", "code"),
    [
        (30, 1.0, "", "hold", "cpk-low"),
        (29, 1.0, "", "accept", "cpk-not-judged"),
        (30, 0.1, "", "accept", "conforms"),
        (30, 1.0, 'per = "lot"', "hold", "cpk-low"),
    ],
)
def test_a_low_cpk_holds_a_lot_with_thirty_readings(tmp_path, count, step, keys, verdict, code):
    spec = spec_with(f'[characteristics.gap]\nunit = "mm"\nnominal = 10\ntolerance = 3\nmin_cpk = 1.33\n{keys}')
    rows = "".join(f"S{n},L1,{10 + step * (n * 2 % 5 - 2)}\n" for n in range(count))
    (lot,) = document(one_lot(tmp_path, f"serial,lot,gap (mm)\n{rows}", quantity=count, spec=spec))["lots"]
    assert (lot["verdict"], lot["failed"]) == (verdict, 0)
    assert code in codes(lot["reasons"])
