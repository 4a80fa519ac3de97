"""The cost of poor quality, what could still be claimed, and what a good part came to."""

import pytest

from portal.commands.complaint import complaints
from tests.helpers.scores import Lot, complain, day, decide, deliver, period_scores, row
from tests.helpers.workspaces import SPEC

RATES = '[costs]\ncurrency = "USD"\nreseat = 140\nsorting = 6\ngpu_hour = 2.5'
WITH_LOT_TEST = SPEC + '[characteristics.particle]\nunit = "um"\nmax = 50\nper = "lot"\n'
DIRTY = {"records/acme/cert.csv": "lot,particle (um)\nL1,90\nL2,10\n"}
PRICE = {"price": "100,USD"}


def money(root, period="all"):
    found = row(root, period)
    return [found[key] for key in ("cost_of_poor_quality", "cost_unclaimed", "total_cost_per_good_part")]


def test_with_no_fault_a_good_part_costs_its_price(tmp_path):
    assert money(deliver(tmp_path, Lot("L1", "....", **PRICE), settings=RATES)) == [0, 0, 100]


def test_the_price_of_a_bad_unit_counts_once_and_a_paid_claim_restores_the_price(tmp_path):
    deliver(tmp_path, Lot("L1", "ff" + "." * 98, **PRICE), settings=RATES)
    assert money(tmp_path) == [800, 800, round(10_600 / 98, 2)]
    number = complain(tmp_path, "L1")
    assert money(tmp_path) == [800, 0, round(10_600 / 98, 2)]
    complaints.close(tmp_path, number, "upheld", on=day("2026-09-02"), cost_recovered=800)
    assert money(tmp_path) == [800, 0, 100]


@pytest.mark.parametrize(
    ("details", "cost", "unclaimed"),
    [({"defect": "crushed box", "quantity": 1, "cost": 50}, 1050, 1000), ({"cost": 50}, 1000, 950), ({}, 1000, 0)],
)
def test_a_small_complaint_covers_only_what_it_claims(tmp_path, details, cost, unclaimed):
    deliver(tmp_path, Lot("L1", "." * 10, **PRICE), settings=RATES, spec=WITH_LOT_TEST, more=DIRTY)
    complain(tmp_path, "L1", **details)
    assert money(tmp_path) == [cost, unclaimed, None]


def test_a_free_replacement_makes_the_lot_good_and_leaves_its_price_unclaimable(tmp_path):
    lots = Lot("L1", "." * 10, **PRICE), Lot("L2", "." * 10, "2026-10-02", kind="replacement")
    deliver(tmp_path, *lots, settings=RATES, spec=WITH_LOT_TEST, more=DIRTY)
    decide(tmp_path, "return", "L1")
    assert row(tmp_path, "2026-Q3")["price_per_good_part"] == 100
    assert money(tmp_path, "2026-Q3") == [0, 0, 100]


def test_a_rejected_lot_that_went_back_whole_leaves_no_good_part(tmp_path):
    deliver(tmp_path, Lot("L1", "f" + "." * 9, **PRICE), Lot("L2", "." * 10, **PRICE), settings=RATES)
    decide(tmp_path, "return", "L1")
    assert (row(tmp_path)["price_per_good_part"], money(tmp_path)) == (200, [1000, 1000, 200])


def test_the_cost_of_an_escape_falls_in_the_period_in_which_it_was_found(tmp_path):
    more = {"field/tickets.csv": "serial,found,failure\nL1-0,2026-10-05,leak\n"}
    deliver(
        tmp_path, Lot("L1", "." * 10, **PRICE), Lot("L2", "." * 10, "2026-10-01", **PRICE), settings=RATES, more=more
    )
    assert [money(tmp_path, period)[0] for period in ("2026-Q3", "2026-Q4")] == [0, 100 + 140 + 20]


def test_the_cheaper_price_is_not_the_lower_cost(tmp_path):
    more = {"field/tickets.csv": "serial,found,failure\nL1-0,2026-08-05,leak\n"}
    lots = Lot("L1", "." * 20, price="90,USD"), Lot("B1", "." * 60, supplier="baltic", **PRICE)
    scores = period_scores(deliver(tmp_path, *lots, settings=RATES, more=more))
    entrants = scores.comparisons[0].entrants
    assert [(e.figures.supplier, e.price_rank) for e in entrants] == [("baltic", 1), ("acme", 2)]
    assert scores.statements["acme"].row()["price_per_good_part"] < 100
    assert [scores.statements[name].share_of_volume for name in ("acme", "baltic")] == [0.25, 0.75]


def test_one_bad_lot_gives_a_wider_outlook_than_the_same_defects_in_every_lot(tmp_path):
    spread = [Lot(f"A{n}", "f" + "." * 9) for n in range(10)]
    bunched = [Lot(f"B{n}", "." * 10 if n else "f" * 10, supplier="baltic") for n in range(10)]
    even, uneven = period_scores(deliver(tmp_path, *spread, *bunched)).outlooks
    assert (even.low, even.high) == pytest.approx((0.049, 0.176), abs=0.001)
    assert uneven.bad == even.bad
    assert uneven.high > 2 * even.high
