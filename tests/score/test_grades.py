"""Grades that a buyer can defend: units are scored, and only the supplier's own faults count."""

import pytest

from portal.commands.complaint import complaints
from tests.helpers.scores import Lot, assess, burn_in, complain, day, decide, deliver, points, row, statement
from tests.helpers.workspaces import SPEC, write

ON_TIME = {"promised": "2026-07-10"}
WITH_LOT_TEST = SPEC + '[characteristics.particle]\nunit = "um"\nmax = 50\nper = "lot"\n'
WITH_LIMIT = SPEC + "[burnin]\nmax_mk_per_w = 55"


def certificate(particle, lot="L1"):
    return {"records/acme/cert.csv": f"lot,particle (um)\n{lot},{particle}\n"}


def tickets(*rows):
    return {"field/tickets.csv": "serial,found,failure,Resolution\n" + "".join(f"{text}\n" for text in rows)}


def test_a_supplier_whose_only_lot_is_too_dirty_gets_a_d(tmp_path):
    found = row(deliver(tmp_path, Lot("L1", "." * 100, **ON_TIME), spec=WITH_LOT_TEST, more=certificate(90)))
    assert (found["units_nonconforming"], found["units_defective"], found["score"], found["grade"]) == (100, 0, 50, "D")


def test_a_missing_lot_test_costs_as_much_as_a_failed_one(tmp_path):
    found = row(deliver(tmp_path, Lot("L1", "." * 100, **ON_TIME), spec=WITH_LOT_TEST))
    assert (found["units_nonconforming"], found["record_completeness"], found["score"]) == (0, 1, 50)


@pytest.mark.parametrize("on_the_shelf", [0, 984])
def test_a_supplier_whose_only_lot_is_too_hot_gets_a_d(tmp_path, on_the_shelf):
    rivals = [Lot(name, "." * 32, supplier="baltic") for name in ("B1", "B2")]
    files = burn_in([*rivals, Lot("H", "." * 16)], {f"H-{at}": 60 for at in range(16)})
    found = row(deliver(tmp_path, *rivals, Lot("H", "." * (16 + on_the_shelf), **ON_TIME), spec=WITH_LIMIT, more=files))
    assert (found["units_nonconforming"], found["burnin_escapes"], found["grade"]) == (16 + on_the_shelf, 16, "D")


def test_heat_of_unknown_cause_costs_no_points_and_is_named(tmp_path):
    lots = [Lot("H", "." * 64)]
    found = statement(deliver(tmp_path, *lots, spec=WITH_LIMIT, more=burn_in(lots, {f"H-{n}": 60 for n in range(64)})))
    assert (found.figures.held, found.figures.heat_unsettled, found.figures.rating.score) == (1, 1, 100)


def test_a_struck_finding_costs_nothing(tmp_path):
    lots = [Lot("L1", "." * 32), Lot("L2", "." * 32), Lot("H", "." * 16, price="100,USD")]
    deliver(tmp_path, *lots, spec=WITH_LIMIT, more=burn_in(lots, {f"H-{at}": 60 for at in range(16)}))
    decide(tmp_path, "strike", finding=assess(tmp_path).findings["id"][0])
    found = row(tmp_path)
    keys = ("units_nonconforming", "burnin_escapes", "lots_held", "cost_of_poor_quality", "score")
    assert [found[key] for key in keys] == [0, 0, 0, 0, 100]
    decide(tmp_path, "dispute", finding=assess(tmp_path).findings["id"][0])
    assert row(tmp_path) == found


@pytest.mark.parametrize(("failure", "grade"), [("Leak at the barb", "C"), ("Bent bracket", "A")])
def test_a_leak_in_service_is_a_critical_failure(tmp_path, failure, grade):
    found = row(deliver(tmp_path, Lot("L1", "." * 500), more=tickets(f"L1-7,2026-08-20,{failure},Supplier defect")))
    assert (found["units_nonconforming"], found["field_escapes"], found["grade"]) == (1, 1, grade)


def test_a_leak_caps_the_period_in_which_it_was_found(tmp_path):
    lots = Lot("L1", "." * 500, "2026-05-01"), Lot("L2", "." * 500)
    deliver(tmp_path, *lots, more=tickets("L1-7,2026-08-20,leak,Supplier defect"))
    assert [row(tmp_path, period)["grade"] for period in ("2026-Q2", "2026-Q3")] == ["A", "C"]


@pytest.mark.parametrize("resolution", ["Customer induced damage", "No fault found", ""])
def test_a_failure_in_service_that_is_not_the_suppliers_changes_no_figure(tmp_path, resolution):
    before = row(deliver(tmp_path, Lot("L1", "." * 60, price="100,USD")))
    assert row(write(tmp_path, tickets(f"L1-7,2026-08-20,leak,{resolution}"))) == before


def test_a_struck_reading_changes_no_figure(tmp_path):
    before = row(deliver(tmp_path, Lot("L1", "." * 60, price="100,USD"), settings="[costs]\nsorting = 6"))
    write(tmp_path, {"incoming/acme/dock.csv": "serial,lot,flatness (um)\nL1-2,L1,34\n"})
    assert row(tmp_path)["lot_acceptance"] == 0
    decide(tmp_path, "strike", "L1", serials=["L1-2"])
    assert row(tmp_path) == before


def test_a_struck_delivery_is_on_time(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 60, "2026-07-20", "2026-07-10"))
    decide(tmp_path, "strike", "L1", delivery=day("2026-07-20"))
    found = row(tmp_path)
    assert (found["on_time"], found["on_time_units"], found["score"]) == (1, 1, 100)


def test_token_deliveries_do_not_make_a_late_order_punctual(tmp_path):
    tokens = [Lot(f"T{n}", ".", f"2026-07-0{n}", "2026-07-10") for n in range(1, 10)]
    deliver(tmp_path, *tokens, Lot("L1", "." * 91, "2026-09-10", "2026-07-10"))
    assert (row(tmp_path)["on_time"], row(tmp_path)["on_time_units"], points(tmp_path)["delivery"]) == (0.9, 0.09, 9)


def test_a_unit_is_late_in_the_period_in_which_it_was_due(tmp_path):
    deliver(tmp_path, Lot("L1", "." * 10, "2026-09-01", "2026-09-01"), Lot("L2", "." * 90, "2026-10-02", "2026-09-01"))
    assert row(tmp_path, "2026-Q3")["on_time_units"] == 0.1


def test_each_unit_is_nonconforming_once(tmp_path):
    deliver(tmp_path, Lot("L1", "fL" + "." * 58), more=tickets("L1-1,2026-08-20,leak,Supplier defect"))
    for details in ({}, {"defect": "bent barb", "serials": ["L1-0", "L1-5"]}, {"defect": "scratch", "quantity": 3}):
        complaints.close(tmp_path, complain(tmp_path, "L1", **details), "upheld", on=day("2026-09-02"))
    assert row(tmp_path)["units_nonconforming"] == 2 + 1 + 3


def test_a_lot_that_was_cleaned_after_delivery_stays_rejected_in_the_figures(tmp_path):
    more = {
        "records/acme/superseded/cert.csv": "lot,particle (um),tested_at\nL1,90,2026-07-01\n",
        "records/acme/cert.csv": "lot,particle (um),tested_at\nL1,10,2026-08-01\n",
    }
    deliver(tmp_path, Lot("L1", "." * 60), spec=WITH_LOT_TEST, more=more)
    assert assess(tmp_path).lots["verdict"].to_list() == ["accept"]
    assert (row(tmp_path)["lots_rejected"], row(tmp_path)["units_nonconforming"]) == (1, 60)


@pytest.mark.parametrize(("failed", "nonconforming"), [(1, 1), (2, 200)])
def test_a_failed_sample_fails_its_whole_lot(tmp_path, failed, nonconforming):
    spec = SPEC + '[characteristics.fin]\nunit = "um"\nmax = 5\nper = "sample"\nsampling = { aql = 1.5 }'
    sample = "serial,lot,fin (um)\n" + "".join(f"L1-{n},L1,{9 if n < failed else 2}\n" for n in range(32))
    found = row(deliver(tmp_path, Lot("L1", "." * 200), spec=spec, more={"records/acme/sample.csv": sample}))
    assert (found["units_defective"], found["units_nonconforming"]) == (failed, nonconforming)


@pytest.mark.parametrize("units", ["." * 60, "_" * 60])
def test_a_certificate_counts_as_evidence(tmp_path, units):
    deliver(tmp_path, Lot("L1", units), spec=WITH_LOT_TEST, more={"coc.txt": "All units conform."})
    decide(tmp_path, "certify", "L1", file=tmp_path / "coc.txt")
    found = row(tmp_path)
    assert (found["record_completeness"], found["score"], found["grade"]) == (1, 100, "A")


def test_the_score_and_the_targets_go_by_the_figures_that_are_shown(tmp_path):
    lots = Lot("L1", "f__" + "." * 97, **ON_TIME), Lot("L2", "." * 50, "2026-07-11", "2026-07-10")
    again = Lot("L1R", ".", "2026-07-20", "2026-07-20", kind="replacement")
    targets = {"suppliers/acme.toml": "[targets]\nppm = 10000\nrecord_completeness = 1.0\non_time = 0.9"}
    found = statement(deliver(tmp_path, *lots, again, more=targets))
    shown = found.row()
    scored = {measure.name: measure.points for measure in found.figures.rating.measures}
    assert (shown["record_completeness"], shown["on_time_units"]) == (148 / 150, 100 / 150)
    assert (scored["records"], scored["delivery"]) == pytest.approx((100 * 148 / 150, 100 * 100 / 150))
    keys = ("nonconforming_ppm", "record_completeness", "on_time_units")
    assert [target.actual for target in found.targets] == [shown[key] for key in keys]
    assert {target.outcome for target in found.targets} == {"missed"}
