import pytest

from portal.model.problems import Refused
from portal.score.period import ALL, parse_period
from portal.score.trend import steps
from tests.helpers.scores import Lot, day, deliver, row


@pytest.mark.parametrize(
    ("text", "name", "start", "end"),
    [
        ("2028-02", "2028-02", "2028-02-01", "2028-02-29"),
        ("2026-Q3", "2026-Q3", "2026-07-01", "2026-09-30"),
        (" 2026q4 ", "2026-Q4", "2026-10-01", "2026-12-31"),
        ("Q3 2026", "2026-Q3", "2026-07-01", "2026-09-30"),
        ("2026", "2026", "2026-01-01", "2026-12-31"),
        ("2026-07-05..2026-08-15", "2026-07-05..2026-08-15", "2026-07-05", "2026-08-15"),
        ("2026-Q1 to 2026-05", "2026-01-01..2026-05-31", "2026-01-01", "2026-05-31"),
    ],
)
def test_periods_as_people_write_them(text, name, start, end):
    period = parse_period(text)
    assert (period.name, period.start, period.end) == (name, day(start), day(end))


@pytest.mark.parametrize("text", ["", "2026-Q5", "2026-13", "0000", "2026-02-30", "07/08/2026", "2026..", "2027..2026"])
def test_what_is_no_period_is_refused(text):
    with pytest.raises(Refused) as refusal:
        parse_period(text)
    assert refusal.value.problems[0].code == "period-invalid"


@pytest.mark.parametrize(
    ("first", "within", "names"),
    [
        ("2026-07-20", ALL, ["2026-07", "2026-08", "2026-09"]),
        ("2026-02-01", ALL, ["2026-Q1", "2026-Q2", "2026-Q3"]),
        ("2023-02-01", ALL, ["2023", "2024", "2025", "2026"]),
        ("2026-03-01", parse_period("2026-09"), [f"2026-0{month}" for month in range(3, 10)]),
    ],
)
def test_a_trend_takes_the_steps_that_suit_its_length(first, within, names):
    assert [step.name for step in steps(day(first), day("2026-09-30"), within)] == names


def test_a_lot_belongs_to_the_period_in_which_it_was_received(tmp_path):
    days = ("2026-06-30", "2026-07-01", "2026-09-30", "2026-10-01")
    deliver(tmp_path, *(Lot(f"L{at}", "." * 2**at, received) for at, received in enumerate(days)))
    judged = {period: row(tmp_path, period)["units_judged"] for period in ("2026-Q3", "2026-06", "2026", "2025")}
    assert judged == {"2026-Q3": 6, "2026-06": 1, "2026": 15, "2025": 0}
