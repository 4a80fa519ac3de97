"""QIF and DFQ by their own rules."""

import datetime as dt

import pytest

from portal.model.config.dialect import Dialect
from portal.model.evidence import Doubt
from portal.read.formats.registry import sheets_of
from tests.helpers.sent import read, refusal, values

FLATNESS = "K0100 1\nK1001 CP-700\nK2002/1 Flatness\nK2142/1 um\n"
TWO = "K0100 2\nK2002/1 Flatness\nK2142/1 um\nK2002/2 Leak\nK2142/2 mbar l/s\n"


def times(found):
    return [time.replace(tzinfo=None) for time in found.records["tested_at"]]


@pytest.mark.parametrize(
    "written", ["04.03.2026/14:05:00", "4.3.26/14:5", "03/04/2026/14:05:00", "3/4/26/2:05:00pm", "26-03-04/14:05:00"]
)
def test_a_dfq_date_shows_its_order_by_its_marks(tmp_path, written):
    found = read(tmp_path, f"{FLATNESS}K0001/1 10\nK0004/1 {written}\n", date_order="dmy")
    assert times(found) == [dt.datetime(2026, 3, 4, 14, 5)]


def test_a_dfq_that_shows_its_days_to_be_first_is_read_so(tmp_path):
    found = read(tmp_path, f"{FLATNESS}10\x140\x1403/04/2026\n11\x140\x1417/04/2026\n")
    assert times(found) == [dt.datetime(2026, 4, 3), dt.datetime(2026, 4, 17)]


@pytest.mark.parametrize(
    "keys",
    [
        "K0001/1/2 40\nK0014/1/2 S2\nK0001/1/1 10\nK0014/1/1 S1\n",
        "K0014/1/1 S1\nK0014/1/2 S2\nK0001/1/2 40\nK0001/1/1 10\n",
        "K0014/0/2 S2\nK0001/1/1 10\nK0001/1/2 40\nK0014/0/1 S1\n",
        "K0001/1/1 40\nK0014/1/1 S2\nK0001/1/1 10\nK0014/1/1 S1\n",
        "10\n40\nK0014/1/2 S2\nK0014/1/1 S1\n",
    ],
)
def test_a_dfq_value_number_is_a_key(tmp_path, keys):
    assert values(read(tmp_path, FLATNESS + keys)) == [(None, "S1", "flatness", 10), (None, "S2", "flatness", 40)]


def test_a_dfq_key_with_0_speaks_for_all_characteristics(tmp_path):
    counted = "K0100 1\nK2002/1 Dents\nK2004/0 1\n50000\x143\x140\x140\nK0004/0 04.03.2026/08:00\n"
    found = read(tmp_path, counted)
    assert found.readings.select("value", "unit").rows() == [(3, "count")]
    assert times(found) == [dt.datetime(2026, 3, 4, 8)]


@pytest.mark.parametrize(
    "body",
    [
        "10\x140\x144.3.2026/8:00:00\x141e-3\x140\x144.3.2026/8:00:00\x14\n",
        "10\x140.001\n",
        "10\x0f1e-8\n1",
        "K0001/1 10\nK00",
        "K0001/1 10.25\nK0001/1 12.50\nK0001/1 4",
        "K0001/0 10\n",
        "K0001/3 10\n",
        "",
    ],
)
def test_a_dfq_is_read_whole_or_refused(tmp_path, body):
    assert refusal(tmp_path, TWO + body).code == "file-unreadable"


def unit(tag, name, factor):
    return f"<{tag}><UnitName>{name}</UnitName><UnitConversion><Factor>{factor}</Factor></UnitConversion></{tag}>"


def qif(*measurements, units=None, pieces=("1",), name="Flatness", encoding="UTF-8"):
    units = units or unit("LinearUnit", "mm", 0.001)
    measured = "".join(
        f"<FlatnessCharacteristicMeasurement><CharacteristicItemId>5</CharacteristicItemId>{text}"
        "</FlatnessCharacteristicMeasurement>"
        for text in measurements
    )
    components = "".join(f'<ActualComponent id="{n}"><SerialNumber>S{n}</SerialNumber></ActualComponent>' for n in "12")
    return (
        f'<?xml version="1.0" encoding="{encoding}"?><QIFDocument><FileUnits><PrimaryUnits>{units}</PrimaryUnits>'
        f'</FileUnits><Characteristics><CharacteristicItems><FlatnessCharacteristicItem id="5"><Name>{name}</Name>'
        "</FlatnessCharacteristicItem></CharacteristicItems></Characteristics><Results><MeasurementResults>"
        f"<MeasuredCharacteristics><CharacteristicMeasurements>{measured}</CharacteristicMeasurements>"
        f"</MeasuredCharacteristics><ActualComponentIds>{''.join(f'<Id>{n}</Id>' for n in pieces)}"
        f"</ActualComponentIds></MeasurementResults>{components}</Results></QIFDocument>"
    )


@pytest.mark.parametrize(
    ("units", "microns"),
    [
        (unit("LinearUnit", "mm", 0.001) + unit("PMILinearUnit", "inch", 0.0254), 50.8),
        (unit("LinearUnit", "Zoll (engl.)", 0.0254), 50.8),
        (unit("LinearUnit", "tenth", 0.0001), 0.2),
    ],
)
def test_qif_units_go_by_their_rank_and_their_factor(tmp_path, units, microns):
    assert values(read(tmp_path, qif("<Value>0.002</Value>", units=units)))[0][3] == microns


def test_qif_extremes_are_readings(tmp_path):
    found = read(tmp_path, qif("<Value>0.01</Value><MaxValue>0.04</MaxValue><MinValue>0.005</MinValue>"))
    assert sorted(row[3] for row in values(found)) == [5, 10, 40]
    assert found.records["location"].n_unique() == 3


def test_a_qif_measurement_has_its_own_piece_time_and_verdict(tmp_path):
    second = (
        "<Status><CharacteristicStatusEnum>FAIL</CharacteristicStatusEnum></Status><ActualComponentId>2"
        "</ActualComponentId><TimeStamp>2026-03-04T09:00:00+01:00</TimeStamp><Value>0.04</Value>"
    )
    found = read(tmp_path, qif("<ActualComponentId>1</ActualComponentId><Value>0.01</Value>", second, pieces="12"))
    assert found.records.select("serial", "tested_at", "result").rows() == [
        ("S1", None, None),
        ("S2", dt.datetime(2026, 3, 4, 8, tzinfo=dt.UTC), "fail"),
    ]


def test_a_qif_measurement_of_no_certain_piece_is_not_understood():
    (part,) = sheets_of(qif("<Value>0.04</Value>", pieces="12").encode(), Dialect())[0].parts
    assert (part.rule, part.text.split()) == (Doubt.PART_UNREAD, ["S1", "S2"])


@pytest.mark.parametrize(("declared", "actual"), [("GB2312", "gbk"), ("Shift_JIS", "shift_jis"), ("utf-16", "utf-8")])
def test_a_qif_is_in_the_encoding_that_it_declares(tmp_path, declared, actual):
    content = qif("<Value>0.01</Value>", name="平面度", encoding=declared).encode(actual)
    assert values(read(tmp_path, content, encoding="windows-1252")) == [(None, "S1", "flatness", 10)]
