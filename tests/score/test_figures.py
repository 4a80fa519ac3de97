import pytest

import portal
from tests.helpers.scores import RECEIPTS, RECORDS, Lot, assess, decide, deliver, points, row, statement
from tests.helpers.workspaces import SPEC, spec_with, write


def test_no_defect_in_64_still_allows_45730_ppm(tmp_path):
    found = row(deliver(tmp_path, Lot("L1", "." * 64)))
    assert (found["ppm"], round(found["ppm_upper_95"], -1)) == (0, 45_730)
    assert (found["score"], found["grade"], found["provisional"]) == (100, "A", False)


def test_each_figure_has_its_own_denominator(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 10 + "ss"), Lot("L2", "........ff"), Lot("L3", "......?___"))
    (found,) = assess(tmp_path).suppliers.to_dicts()
    assert (found["units_received"], found["units_judged"], found["units_defective"]) == (30, 26, 2)
    assert (found["units_rejected"], found["units_without_evidence"]) == (10, 4)
    assert found["ppm"] == pytest.approx(2e6 / 26)
    assert (found["lot_acceptance"], found["lots_held"]) == (0.5, 1)
    assert found["record_completeness"] == pytest.approx(26 / 30)
    assert found["first_pass_yield"] == pytest.approx(24 / 28)
    assert found["on_time"] is None


@pytest.mark.parametrize("lot", [None, Lot("L1", "...", kind="sample"), Lot("L1", "...", "", "2027-01-01")])
def test_a_supplier_with_no_deliveries_is_not_rated(tmp_path, lot):
    lots = [Lot("X", ".", supplier="other"), *filter(None, [lot])]
    found = row(deliver(tmp_path, *lots, more={"suppliers/acme.toml": 'name = "Acme"'}))
    nothing = ("score", "grade", "ppm", "ppm_upper_95", "lot_acceptance", "record_completeness", "on_time")
    assert [found[name] for name in nothing] == [None] * len(nothing)


def test_deliveries_with_no_records_get_the_worst_grade(tmp_path):
    found = row(deliver(tmp_path, Lot("L1", "_" * 60, promised="2026-07-10")))
    assert (found["ppm"], found["record_completeness"], found["score"], found["grade"]) == (None, 0, 40, "D")


def test_records_sent_ahead_are_left_out(tmp_path):
    ahead = {"records/acme/next.csv": RECORDS + Lot("L2", "LLL").records()}
    found = row(deliver(tmp_path, Lot("L1", "...."), more=ahead))
    assert (found["units_judged"], found["units_defective"], found["grade"]) == (4, 0, "A")


def test_a_lot_with_no_spec_counts_for_nothing(tmp_path):
    receipts = RECEIPTS + Lot("L1", "....").receipt() + Lot("L2", "____").receipt().replace(",A,", ",Z,")
    write(deliver(tmp_path, Lot("L1", "....")), {"receipts/receipts.csv": receipts})

    (found,) = portal.assess(tmp_path).suppliers.to_dicts()
    assert (found["score"], found["record_completeness"], found["lots_held"]) == (100, 1, 0)


@pytest.mark.parametrize(("grace", "share"), [(0, 1 / 4), (2, 2 / 4), (3, 3 / 4)])
def test_on_time_allows_the_grace_period_and_counts_overdue_orders(tmp_path, grace, share):
    promised = [Lot(f"L{late}", ".", f"2026-07-1{late}", "2026-07-10") for late in (0, 2, 3)]
    orders = [Lot("", "_", "", "2026-10-01"), Lot("", "_", "", "2026-11-01")]
    deliver(tmp_path, *promised, *orders, Lot("L9", "."), settings=f"[scoring]\ngrace_days = {grace}")
    figures = statement(tmp_path).figures
    assert (figures.on_time.value, figures.overdue_orders) == (share, 1)


def test_the_score_is_the_weighted_mean_of_the_measures_that_have_data(tmp_path):
    lots = [Lot("L1", "." * 50), Lot("L2", "." * 49 + "f"), Lot("L3", "." * 99 + "?")]
    deliver(tmp_path, *lots)
    expected = {"quality": 80, "acceptance": 99, "records": 99.5, "escapes": 100, "delivery": None}
    assert points(tmp_path) == pytest.approx(expected | {"response": 100})
    found = row(tmp_path)
    assert (found["score"], found["grade"]) == (round((2400 + 1980 + 995 + 1500 + 1000) / 85, 1), "A")


def test_weights_and_bands_come_from_the_settings(tmp_path):
    settings = """
        [scoring]
        bands = { preferred = 95, approved = 50, probation = 0 }
        weights = { quality = 0, acceptance = 1, records = 0, escapes = 0, delivery = 0, response = 0 }
    """
    found = row(deliver(tmp_path, Lot("L1", "."), Lot("L2", "f"), settings=settings))
    assert (found["score"], found["grade"]) == (50, "approved")


@pytest.mark.parametrize(("unit", "cause"), [("L", "a critical failure"), ("_", "critical evidence missing")])
def test_a_leak_or_a_missing_leak_test_caps_the_grade(tmp_path, unit, cause):
    lots = [Lot(f"L{n}", "." * 40) for n in range(9)]
    rating = statement(deliver(tmp_path, *lots, Lot("L9", "." * 39 + unit))).figures.rating
    assert (rating.band, rating.grade) == ("A", "C")
    assert [cap.startswith(cause) and cap.endswith("L9") for cap in rating.caps] == [True]


def test_owning_up_to_scrap_costs_nothing(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 10 + "s" * 10), Lot("L1", "." * 10, supplier="quiet"))
    honest, quiet = assess(tmp_path).suppliers.to_dicts()
    assert (honest["first_pass_yield"], quiet["first_pass_yield"]) == (0.5, 1)
    assert (honest["score"], honest["grade"]) == (quiet["score"], quiet["grade"]) == (100, "A")


@pytest.mark.parametrize(
    ("policy", "quality", "acceptance"), [("count", 60, 98), ("half", 80, 99), ("waive", 100, 100)]
)
def test_the_concession_policy_moves_the_score_and_not_the_ppm(tmp_path, policy, quality, acceptance):
    deliver(tmp_path, Lot("L1", "." * 49 + "f"), settings=f'[scoring]\nconcessions = "{policy}"')
    decide(tmp_path, "concession", "L1", characteristics=["flatness"], quantity=1)
    found = points(tmp_path)
    assert (found["quality"], found["acceptance"]) == pytest.approx((quality, acceptance))
    assert row(tmp_path)["ppm"] == 20_000


def test_a_disputed_reading_counts_until_it_is_struck(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 49 + "L"))
    before = row(tmp_path)
    decide(tmp_path, "dispute", "L1", serials=["L1-49"])
    disputed = statement(tmp_path).figures
    assert (disputed.disputed, row(tmp_path)) == (1, before)
    decide(tmp_path, "strike", "L1", serials=["L1-49"])
    struck = statement(tmp_path).figures
    assert (struck.disputed, struck.defective.count, struck.rating.score, struck.rating.grade) == (0, 0, 100, "A")


def test_a_new_dispute_does_not_undo_a_strike(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 49 + "L"))
    decide(tmp_path, "strike", "L1", serials=["L1-49"])
    decide(tmp_path, "dispute", "L1", serials=["L1-49"])
    figures = statement(tmp_path).figures
    assert (figures.disputed, figures.defective.count, figures.rating.score) == (1, 0, 100)
    decide(tmp_path, "uphold", "L1", serials=["L1-49"])
    assert statement(tmp_path).figures.defective.count == 1


def test_a_replacement_erases_no_defect_and_adds_no_spend_or_units(tmp_path):
    bought = Lot("L1", "." * 9 + "f", price="100,USD", promised="2026-07-01")
    before = statement(deliver(tmp_path / "before", bought))
    again = Lot("L1R", ".", "2026-07-20", "2026-07-20", "100,USD", "replacement")
    after = statement(deliver(tmp_path / "after", bought, again))
    assert (after.figures.defective.count, after.figures.defective.of) == (1, 10)
    assert after.cost.spend == before.cost.spend
    assert after.figures.rating.score == before.figures.rating.score


@pytest.mark.parametrize(("retested", "defective"), [("2026-07-05", 0), ("2026-07-25", 1)])
def test_rework_after_delivery_erases_no_defect(tmp_path, retested, defective):
    records = f"serial,lot,leak (mbar*L/s),flatness (um),tested_at\nA,L1,1e-8,40,2026-07-01\nA,L1,1e-8,9,{retested}\n"
    found = row(deliver(tmp_path, Lot("L1", "_"), more={"records/acme/L1.csv": records}))
    assert (found["units_defective"], found["units_judged"]) == (defective, 1)


@pytest.mark.parametrize(("retested", "without_full_record"), [(10, 0), (7, 3)])
def test_a_lot_that_went_back_and_came_again_owes_no_second_serials(tmp_path, retested, without_full_record):
    rows = [f"S{n},L1,1e-8,{10 if n else 40},2026-07-01" for n in range(10)]
    rows += [f"S{n},L1,1e-8,10,2026-08-01" for n in range(retested)]
    records = "\n".join(["serial,lot,leak (mbar*L/s),flatness (um),tested_at", *rows, ""])
    deliveries = Lot("L1", "_" * 10, price="100,USD"), Lot("L1", "_" * 10, "2026-08-05", kind="replacement")
    found = statement(deliver(tmp_path, *deliveries, more={"records/acme/L1.csv": records}))
    figures = found.figures
    assert (figures.defective.count, figures.defective.of, figures.unproven) == (1, 10, without_full_record)
    assert (figures.recorded.value, bool(figures.rating.caps)) == (
        1 - without_full_record / 10,
        bool(without_full_record),
    )
    assert not found.row()["cost_unclaimed"]


@pytest.mark.parametrize(("tested", "without_full_record", "score"), [(8, 0, 100), (7, 43, 31.1)])
def test_a_full_sample_speaks_for_the_units_that_were_not_tested(tmp_path, tested, without_full_record, score):
    spec = spec_with('[characteristics.flatness]\nunit = "um"\nmax = 25\nper = "sample"\nsampling = { aql = 1.5 }')
    records = "serial,lot,flatness (um)\n" + "".join(f"S{n},L1,10\n" for n in range(tested))
    found = row(deliver(tmp_path, Lot("L1", "_" * 50), spec=spec, more={"records/acme/L1.csv": records}))
    assert (found["units_without_evidence"], found["score"]) == (without_full_record, score)


def test_the_buyers_own_broken_file_costs_the_supplier_nothing(tmp_path):

    deliver(tmp_path, Lot("L1", "...."), spec=SPEC, more={"incoming/acme/L1.csv": "serial,lot,flatness\nL1-0,L1,9\n"})
    assessment = portal.assess(tmp_path)
    assert assessment.lots["verdict"].to_list() == ["hold"]
    assert assessment.suppliers["score"].to_list() == [100]
