from collections import Counter

import pytest

from portal.stats.sampling import (
    Plan,
    aql_plan,
    code_letter,
    discontinued,
    draw,
    inspection_after,
    letter_plan,
    zero_acceptance_plan,
)


@pytest.mark.parametrize(
    ("size", "level", "letter"),
    [(2, "II", "A"), (8, "II", "A"), (9, "II", "B"), (500, "II", "H"), (501, "II", "J"), (10**7, "III", "R")],
)
def test_code_letters(size, level, letter):
    assert code_letter(size, level) == letter


@pytest.mark.parametrize(
    ("letter", "aql", "severity", "size", "accept"),
    [
        ("H", 1.0, "normal", 50, 1),
        ("L", 2.5, "normal", 200, 10),
        ("F", 1.0, "normal", 13, 0),  # an arrow up
        ("G", 1.0, "normal", 50, 1),  # an arrow down
        ("A", 0.01, "normal", 1250, 0),
        ("R", 10, "normal", 125, 21),
        ("J", 1.0, "tightened", 80, 1),
        ("L", 2.5, "tightened", 200, 8),
        ("G", 1.0, "tightened", 80, 1),
        ("R", 0.025, "tightened", 3150, 1),
    ],
)
def test_plans_follow_the_arrows(letter, aql, severity, size, accept):
    assert letter_plan(letter, aql, severity) == Plan(size, accept, accept + 1)


def test_a_sample_is_never_larger_than_its_lot():
    assert aql_plan(20, 0.1) == zero_acceptance_plan(20, 0.95, 0.99) == Plan(20, 0, 1)


@pytest.mark.parametrize(
    ("confidence", "reliability", "size"), [(0.95, 0.95, 59), (0.95, 0.99, 299), (0.9, 0.9, 22), (0.75, 0.5, 2)]
)
def test_zero_acceptance(confidence, reliability, size):
    assert zero_acceptance_plan(None, confidence, reliability) == Plan(size, 0, 1)


def history(text):
    return [letter == "a" for letter in text]


@pytest.mark.parametrize(
    ("lots", "severity"),
    [
        ("", "normal"),
        ("R", "normal"),
        ("RR", "tightened"),
        ("RaaaR", "tightened"),
        ("RaaaaR", "normal"),
        ("RRaaaa", "tightened"),
        ("RRaaaaa", "normal"),
        ("RRaaaaRaaaa", "tightened"),
        ("RRaaaaaR", "normal"),
    ],
)
def test_switching(lots, severity):
    assert inspection_after(history(lots)) == severity


@pytest.mark.parametrize(
    ("lots", "stopped"), [("RR" + "aR" * 4, False), ("RR" + "aR" * 5, True), ("RRRRRRaaaaaRRR", False)]
)
def test_inspection_stops_at_five_lots_not_accepted_while_tightened(lots, stopped):
    assert discontinued(history(lots)) == stopped


def test_a_draw_covers_each_stratum_in_proportion_whatever_the_order():
    strata = {f"S{n}": "big" if n < 80 else "small" if n < 99 else None for n in range(100)}
    drawn = draw(strata, 11, "L1")
    assert Counter(strata[item] for item in drawn) == {"big": 8, "small": 2, None: 1}
    assert drawn == draw(dict(reversed(strata.items())), 11, "L1") != draw(strata, 11, "L2")
    assert set(drawn) < set(draw(strata, 20, "L1"))
