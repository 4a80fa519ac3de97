import datetime as dt
import io
import struct

import pytest
import xlsxwriter
import xlwt

from portal.model.config.spec import Spec
from tests.helpers.sent import HEADER, checked, codes_of, read, refusal, spec_of, values, xls, xlsx
from tests.helpers.workspaces import statuses


def column(tmp_path, *cells, header="flatness (um)", separator="\t", **dialect):
    rows = [f"serial{separator}{header}", *(f"S{n}{separator}{cell}" for n, cell in enumerate(cells))]
    return read(tmp_path, "\n".join(rows) + "\n", **dialect)


@pytest.mark.parametrize(
    ("text", "value", "bound", "unit"),
    [
        *((text, 3.1e-7, None, "um") for text in ("3.1E-07", "3,1e-7", "3.1×10⁻⁷", "3.1 x 10^-7", "3.1*10-7")),
        *((text, 1234.5, None, "um") for text in ("1,234.5", "1.234,5", "1 234,5", "1'234.5", "1\u202f234.5")),
        *((text, -1.5, None, "um") for text in ("−1.5", "－１．５", "1.5-", "-1,5")),
        ("10⁻⁹", 1e-9, None, "um"),
        ("+.5", 0.5, None, "um"),
        ("0,013", 0.013, None, "um"),
        ("<1E-9", 1e-9, "<", "um"),
        ("＜ 1,0E-9", 1e-9, "<", "um"),
        ("≤5", 5, "<=", "um"),
        (">= 5", 5, ">=", "um"),
        ("0.0125mm", 0.0125, None, "mm"),
        ("12,5 µm", 12.5, None, "µm"),
        ("'12.5", 12.5, None, "um"),
        *(
            (text, None, None, "um")
            for text in ("NaN", "-inf", "1e999", "OK", "12-15", "12.5 13.1", "1.2.3", "12 or so")
        ),
        *((text, None, None, "um") for text in ("12,5,1", "2026-05-12", "1/2", "12.5±0.1", "(12.5)", "12²")),
    ],
)
def test_numbers(tmp_path, text, value, bound, unit):
    found = column(tmp_path, text).readings.row(0, named=True)
    assert (found["text"], found["value"], found["bound"]) == (text, value, bound)
    assert found["unit"].replace("μ", "µ") == unit


@pytest.mark.parametrize(
    ("cells", "dialect", "first"),
    [
        (["1,250", "12,5"], {}, 1.25),
        (["1,250", "0,013"], {}, 1.25),
        (["1,250", "12.5"], {}, 1250),
        (["1,250", "1,250,000"], {}, 1250),
        (["1.250", "12,5"], {}, 1250),
        (["1.250", "2.500"], {}, 1.25),
        (["1,250"], {"decimal": ","}, 1.25),
        (["1,250"], {"decimal": "."}, 1250),
        (["1.250"], {"decimal": ","}, 1250),
        (["1,250", "12,5"], {"decimal": "."}, 1.25),
    ],
)
def test_a_mark_is_settled_by_its_column_or_else_by_the_profile(tmp_path, cells, dialect, first):
    assert column(tmp_path, *cells, **dialect).readings["value"][0] == first


@pytest.mark.parametrize("text", ["serial;flatness (um)\n1;1,250\n2;2,500\n", "serial;flatness (um)\n1;1.250\n"])
def test_a_mark_that_stays_open_names_the_line_of_the_profile(tmp_path, text):
    problem = refusal(tmp_path, text)
    assert (problem.code, problem.row, problem.column) == ("decimal-ambiguous", 2, "flatness")
    assert 'decimal = ","' in problem.message


def test_an_open_mark_in_a_column_that_is_not_judged_refuses_nothing(tmp_path):
    assert values(read(tmp_path, 'serial,flatness (um),weight\n1,12,"1,250"\n')) == [(None, "1", "flatness", 12)]


@pytest.mark.parametrize("text", ["", " ", "N/A", "n.a.", "-", "—", "/", "NULL", "not tested", "k.A.", "未测"])
def test_a_missing_value_is_no_reading(tmp_path, text):
    assert column(tmp_path, text, "1").readings["value"].to_list() == [1]


@pytest.mark.parametrize(
    "header",
    [
        *("FLATNESS [UM]", "Flatness(μm)", "flatness_um", "Flatness, µm", "Flatness / µm", "Flatness in microns"),
        *("flatnessUm", "Flatness µm", "Flatness（μm）", "Ebenheit [µm]", "平面度(μm)", "平面度 Flatness (um)"),
        *('"Flatness\n(µm)"', "Flatness (µm):", "Flatness (µm)*", "Flatness (≤ 25 µm)", "Measured flatness (um)"),
    ],
)
def test_headers(tmp_path, header):
    assert values(column(tmp_path, "12.5", header=header)) == [(None, "S0", "flatness", 12.5)]


@pytest.mark.parametrize("header", ["Flatness max (um)", "Flatness limit (um)", "Flatness (max)", "flatness_min"])
def test_a_column_of_limits_is_not_the_characteristic(tmp_path, header):
    assert values(column(tmp_path, "12.5", header=header)) == []


@pytest.mark.parametrize(
    ("serial", "lot"),
    [
        ("S/N", "Lot #"),
        ("SERIAL_NO", "batchNumber"),
        ("Serien-Nr.", "Charge"),
        ("序列号", "批次"),
        ("序列号 SN", "批号/Lot"),
    ],
)
def test_names_of_serial_and_lot(tmp_path, serial, lot):
    assert values(read(tmp_path, f"{serial},{lot},flatness (um)\n01,07,1\n")) == [("07", "01", "flatness", 1)]


def test_the_profile_names_columns_and_units(tmp_path):
    text = "Teil,serial,Los-ID,Planheit,flatness (um)\n01,9,L7,0.0125,99\n"
    columns = {"serial": "Teil", "lot": "Los-ID", "flatness": "Planheit"}
    assert values(read(tmp_path, text, columns=columns, units={"flatness": "mm"})) == [("L7", "01", "flatness", 12.5)]


def test_a_unit_in_the_file_outranks_the_profile(tmp_path):
    assert column(tmp_path, "1", units={"flatness": "mm"}).readings["unit"][0] == "um"
    assert column(tmp_path, "1", header="flatness (?m)", units={"flatness": "mm"}).readings["unit"][0] == "?m"


def test_a_column_that_was_not_used_is_reported_with_the_nearest_name(tmp_path):
    problems = checked(tmp_path, "serial,lot,flatnes (um)\n1,L7,1\n")["problems"]
    assert 'flatness = "flatnes"' in next(p["message"] for p in problems if p["code"] == "column-unused")


def times(tmp_path, *cells, **dialect):
    return [
        time and f"{time:%Y-%m-%d %H:%M}"
        for time in column(tmp_path, *cells, header="Test date", **dialect).records["tested_at"]
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14 15:30", "2026-03-14T15:30:00Z", "2026-03-14T23:30:00+08:00", "2026/3/14 15:30:00.250"),
        *("14.03.2026 15:30", "14/03/26 15:30", "3/14/2026 3:30 PM", "14-Mar-2026 15:30", "March 14, 2026 3:30 pm"),
        *("2026年3月14日 下午3:30", "20260314153000", "14.03.2026/15:30:00", "46095.6458333333", "1773502200"),
        *("Sat, 14 Mar 2026 15:30:00 GMT", "14. März 2026 15:30"),
    ],
)
def test_times(tmp_path, text):
    assert times(tmp_path, text) == ["2026-03-14 15:30"]


def test_day_or_month_first(tmp_path):
    assert times(tmp_path, "03/04/2026", "13/04/2026")[0] == "2026-04-03 00:00"
    assert times(tmp_path, "03/04/2026", "03/14/2026")[0] == "2026-03-04 00:00"
    assert times(tmp_path, "03/04/2026", date_order="mdy") == ["2026-03-04 00:00"]
    assert times(tmp_path, "26/03/04", date_order="ymd") == ["2026-03-04 00:00"]
    problem = refusal(tmp_path, "serial,tested_at\n1,03/04/2026\n2,04/03/2026\n")
    assert (problem.code, problem.row) == ("date-ambiguous", 2)
    assert 'date_order = "dmy"' in problem.message


def test_day_and_clock_in_two_columns_and_the_suppliers_zone(tmp_path):
    book = xlsx([["Serial", "Date", "Time"], ["1", dt.date(2026, 3, 14), dt.time(15, 30)]])
    for content in (book, "Serial,Date,Time\n1,14.03.2026,15:30\n"):
        found = read(tmp_path, content, timezone="Asia/Shanghai")
        assert found.records["tested_at"][0] == dt.datetime(2026, 3, 14, 7, 30, tzinfo=dt.UTC)


def test_words_for_shipped_and_result(tmp_path):
    found = read(tmp_path, "serial,shipped,result\n1,Y,OK\n2,scrap,n.i.O.\n3,是,不合格\n4,perhaps,soon\n")
    expected = [(True, "pass"), (False, "fail"), (True, "fail"), (None, "unclear")]
    assert found.records.select("shipped", "result").rows() == expected
    assert codes_of(found) == ["cell-ignored"]


def test_serials_keep_their_form(tmp_path):
    book = xlsx([["serial"], [101], [102], [1650000000123], [104.0]], formats={"A2": "00000", "A3": '"SN-"0000'})
    assert read(tmp_path, book).records["serial"].to_list() == ["00101", "SN-0102", "1650000000123", "104"]
    found = read(tmp_path, 'serial,lot\n"=""001""",7.0\n\'002,7\n００３,7\n')
    assert found.records.select("serial", "lot").rows() == [("001", "7"), ("002", "7"), ("003", "7")]


@pytest.mark.parametrize(
    "content",
    [
        "serial,lot\n1.65E+12,L7\n",
        "serial;lot\n1,65432E+12;L7\n",
        xlsx([["serial", "lot"], [1234567890123456789, "L7"]]),
        xlsx([["serial", "lot"], [1650000000000, "L7"], [1650000000000, "L7"]]),
    ],
    ids=range(4),
)
def test_a_ruined_serial_is_refused(tmp_path, content):
    problem = refusal(tmp_path, content)
    assert (problem.code, problem.row, problem.column) == ("identifier-ruined", 2, "serial")


def test_errors_and_formulas_that_were_never_calculated_never_pass(tmp_path):
    rows = [["1", "L7", 1e-8, 1], ["2", "L7", "=H3/I3", 1], ["3", "L7", "#DIV/0!", 1], ["4", "L7", "#N/A", 1]]
    expected = {"1": "pass", "2": "incomplete", "3": "incomplete", "4": "incomplete"}
    assert statuses(checked(tmp_path, xlsx([HEADER, *rows]))) == expected
    assert refusal(tmp_path, xlsx([HEADER, ["=A1+1", "L7", 1e-8, 1]])).code == "cell-unreadable"


def test_a_formula_with_a_stored_zero_is_no_perfect_leak_rate(tmp_path):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER[:3], ["1", "L7", "=E2/F2"], ["2", "L7"], ["3", "L7", 0]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("C3", "=E3/F3", None, 2e-8)
    assert [value for *_, value in values(read(tmp_path, content.getvalue()))] == [None, 2e-8, 0]


@pytest.mark.parametrize(("other", "leak"), [(0, None), (7, 0)])
def test_a_stored_zero_that_nothing_marks_is_trusted_for_a_count_or_beside_a_result(tmp_path, other, leak):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.calc_on_load = False
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["serial", HEADER[2], "burrs", "other"])
        sheet.write_row(1, 0, ["1", "=F2", "=G2"])
        sheet.write_formula("D2", "=H2", None, other)
    spec = spec_of('burrs = { unit = "count", max = 0 }')
    assert [value for *_, value in values(read(tmp_path, content.getvalue(), spec), spec)] == [0, leak]


@pytest.mark.parametrize(("other", "leak"), [(0, None), (7, 0)])
def test_a_stored_zero_in_xls_is_trusted_only_beside_a_result(tmp_path, other, leak):
    rows = [["serial", HEADER[2], "other"], ["1", xlwt.Formula("F2"), xlwt.Formula("G2")], ["2", 0]]
    content = xls({"Cover": [["Final test"]], "Data": rows})
    for result in (0, other):  # xlwt stores an empty text
        content = content.replace(struct.pack("<Q", 0xFFFF000000000003), struct.pack("<d", result), 1)
    assert [value for *_, value in values(read(tmp_path, content))] == [leak, 0]


def test_a_stored_number_keeps_all_its_digits_and_the_unit_of_its_format(tmp_path):
    book = xlsx([["serial", "flatness"], ["1", 25.004], ["2", 0.0125]], formats={"B2": '0.0 "µm"', "B3": '0.00"mm"'})
    assert [value for *_, value in values(read(tmp_path, book))] == [25.004, 12.5]


ISO = Spec(part="CP-700", revision="B", characteristics={"cleanliness": {"iso4406": "17/15/12", "per": "lot"}})


@pytest.mark.parametrize(
    "text",
    [
        "lot,>4 µm(c) [1/100 mL],>6 µm(c) [1/100 mL],>14 µm(c) [1/100 mL]\nL7,52000,13000,{}00\n",
        "lot,Particles ≥4µm per mL,Particles ≥6µm per mL,Particles ≥14µm per mL\nL7,520,130,{}\n",
        "lot,item,value,unit\nL7,particles_4um,520,/mL\nL7,particles_6um,130,/mL\nL7,particles_14um,{},counts/ml\n",
    ],
)
def test_particle_counts_are_one_test(tmp_path, text):
    verdicts = [checked(tmp_path, text.format(count), ISO)["lots"][0]["verdict"] for count in (40, 41)]
    assert verdicts == ["accept", "reject"]


@pytest.mark.parametrize("time", ["09MAR2026:10:00:00", "Mon Mar  9 10:00:00 2026", "09.03.2026 - 10:00"])
def test_times_of_statistics_packages_and_test_stations(tmp_path, time):
    found = read(tmp_path, f"serial,tested_at,flatness (um)\n001,{time},12\n")
    assert str(found.records["tested_at"][0]) == "2026-03-09 10:00:00+00:00"


def test_a_retest_whose_time_cannot_be_read_is_not_ordered_by_its_row(tmp_path):
    problem = refusal(tmp_path, "serial,tested_at,flatness (um)\n001,day 2,99\n001,day 1,12\n", retests="in-order")
    assert (problem.code, problem.row, problem.column) == ("cell-unreadable", 2, "tested_at")
