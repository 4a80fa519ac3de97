import pytest

from portal.commands.complaint import complaints
from tests.helpers.scores import RECORDS, Lot, complain, day, deliver, period_scores, points, statement
from tests.helpers.workspaces import SPEC, write


def test_response_times_repeats_and_money(tmp_path):
    deliver(tmp_path, Lot("L1", "........ff", price="100,USD"), Lot("L2", ".........f", price="100,USD"))
    first = complain(tmp_path, "L1", "2026-08-01")
    complaints.respond(tmp_path, first, on=day("2026-08-11"), contained=day("2026-08-02"), complete=True)
    complaints.close(tmp_path, first, "upheld", on=day("2026-08-20"), cost_agreed=150, cost_recovered=120)
    complain(tmp_path, "L2", "2026-09-01")
    found = statement(tmp_path)
    assert (found.figures.complaints, found.figures.repeats, found.figures.response_days) == (2, 1, 10)
    # The first met both of its steps. The second has missed both, and is a repeat.
    assert points(tmp_path)["response"] == pytest.approx(100 * 2 / 5)
    cost = found.cost
    sums = [money.within("USD") for money in (cost.spend, cost.claimed, cost.agreed, cost.recovered, cost.unclaimed)]
    assert sums == [2000, 300, 150, 120, 0]
    assert cost.price_per_good.within("USD") == pytest.approx(2000 / 17)


def test_a_withdrawn_complaint_counts_for_nothing(tmp_path):
    deliver(tmp_path, Lot("L1", ".........f", price="100,USD"), settings="[costs]\nsorting = 5")
    before = statement(tmp_path)
    complaints.close(tmp_path, complain(tmp_path, "L1"), "withdrawn", on=day("2026-10-30"))
    after = statement(tmp_path)
    assert after == before
    assert after.cost.unclaimed.within("USD") == 100


def test_a_new_file_does_not_erase_a_defect_that_was_complained_of(tmp_path):
    deliver(tmp_path, Lot("L1", ".........L"))
    complain(tmp_path, "L1")
    write(tmp_path, {"records/acme/0.csv": RECORDS + Lot("L1", "." * 10).records()})
    found = statement(tmp_path).figures
    assert (found.defective.count, found.defective.of, found.rating.caps) == (1, 10, ("a critical failure in lot L1",))


@pytest.mark.parametrize(("particle", "claim"), [(10, 2 * 100 + 10 * 5), (90, 10 * 100)])
def test_what_could_be_claimed_is_what_a_complaint_would_claim(tmp_path, particle, claim):
    spec = SPEC + '[characteristics.particle]\nunit = "um"\nmax = 50\nper = "lot"'
    more = {"records/acme/cert.csv": f"lot,particle (um)\nL1,{particle}\n"}
    settings = '[costs]\ncurrency = "USD"\nsorting = 5'
    deliver(tmp_path, Lot("L1", "........ff", price="100,USD"), settings=settings, spec=spec, more=more)
    assert statement(tmp_path).cost.unclaimed.amounts == ((claim, "USD"),)
    complain(tmp_path, "L1")
    cost = statement(tmp_path).cost
    assert (cost.claimed.amounts, cost.unclaimed.amounts) == (((claim, "USD"),), ((0, "USD"),))


@pytest.mark.parametrize(("certificate", "good"), [("L1,10", 8), ("L1,90", 4), ("", 4)])
def test_to_hide_a_failed_certificate_makes_no_part_good(tmp_path, certificate, good):
    spec = SPEC + '[characteristics.particle]\nunit = "um"\nmax = 50\nper = "lot"'
    lots = [Lot(name, "....", price="100,USD") for name in ("L1", "L2")]
    deliver(tmp_path, *lots, spec=spec, more={"records/acme/cert.csv": f"lot,particle (um)\nL2,10\n{certificate}\n"})
    assert statement(tmp_path).cost.price_per_good.amounts == ((800 / good, "USD"),)


PRICED = [Lot("L1", "..", price="100,USD"), Lot("L2", "..", price="95,eur", supplier="baltic")]


def test_two_currencies_with_no_rate_are_never_added_or_ranked(tmp_path):
    found = period_scores(deliver(tmp_path, *PRICED, Lot("L3", "..", price="90,EUR")))
    cost = found.statements["acme"].cost
    assert (cost.spend.amounts, cost.price_per_good.amounts) == (((180, "EUR"), (200, "USD")), ())
    assert [entrant.price_rank for entrant in found.comparisons[0].entrants] == [None, None]


def test_an_exchange_rate_makes_prices_comparable(tmp_path):
    found = period_scores(
        deliver(tmp_path, *PRICED, settings='[costs]\ncurrency = "USD"\nexchange_rates = { EUR = 1.25 }')
    )
    prices = [(entrant.cost.price_per_good.amounts, entrant.price_rank) for entrant in found.comparisons[0].entrants]
    assert prices == [(((100, "USD"),), 1), (((118.75, "USD"),), 2)]


def test_a_lot_with_no_price_does_not_make_good_parts_cheaper(tmp_path):
    cost = statement(deliver(tmp_path, Lot("L1", "....", price="100,USD"), Lot("L2", "...."))).cost
    assert cost.price_per_good.amounts == ((100, "USD"),)
