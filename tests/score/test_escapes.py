import pytest

from portal.commands.complaint import complaints
from tests.helpers.scores import Lot, assess, burn_in, complain, day, deliver, period_scores, points, row, statement
from tests.helpers.workspaces import SPEC

LOTS = [Lot("L1", "." * 32, "2026-06-10"), Lot("L2", "." * 32, "2026-06-10"), Lot("H", "." * 16, "2026-06-10")]
HOT = {f"H-{at}": 60 for at in range(16)}


def test_a_statistical_finding_holds_the_lot_and_costs_no_points_until_a_complaint_is_upheld(tmp_path):
    deliver(tmp_path, *LOTS, more=burn_in(LOTS, HOT), settings="[costs]\nreseat = 100")
    held = statement(tmp_path)
    assert (held.figures.held, held.figures.burnin_escapes, held.figures.rating.score) == (1, 16, 100)
    assert held.cost.unclaimed.amounts == ((1600, None),)
    number = complain(tmp_path, "H")
    waiting = statement(tmp_path)
    assert (waiting.figures.rating.score, waiting.cost.claimed.amounts) == (100, ())
    assert waiting.cost.pending.amounts == ((1600, None),)
    complaints.close(tmp_path, number, "upheld", on=day("2026-09-02"))
    upheld = statement(tmp_path)
    assert (upheld.figures.charged_escapes.count, upheld.cost.claimed.amounts) == (16, ((1600, None),))
    found = points(tmp_path)
    assert (found["escapes"], found["acceptance"]) == pytest.approx((0, 80))


def test_plates_above_the_specs_limit_are_charged_at_the_cost_rates(tmp_path):
    settings = '[costs]\ncurrency = "USD"\nreseat = 100\ngpu_hour = 2.5\nreseat_gpu_hours = 4'
    deliver(tmp_path, *LOTS, spec=SPEC + "[burnin]\nmax_mk_per_w = 55", more=burn_in(LOTS, HOT), settings=settings)
    found = statement(tmp_path)
    assert (found.figures.charged_escapes.count, found.cost.unclaimed.amounts) == (16, ((16 * 110, "USD"),))
    assert period_scores(tmp_path).rows.lots.select("lot", "good").rows() == [("H", 0), ("L1", 32), ("L2", 32)]


def test_a_lone_hot_gpu_is_no_escape(tmp_path):
    deliver(tmp_path, *LOTS, spec=SPEC + "[burnin]\nmax_mk_per_w = 55", more=burn_in(LOTS, {"L1-3": 70}))
    assert assess(tmp_path).gpus["flagged"].sum() == 1
    assert (row(tmp_path)["burnin_escapes"], row(tmp_path)["score"]) == (0, 100)


def test_each_serial_escapes_once_in_the_period_when_it_was_found(tmp_path):
    field = "serial,found,failure\nH-0,2026-10-05,leak\nL1-0,2026-10-05,leak\nL1-0,2026-10-09,leak\n"
    runs = burn_in(LOTS, HOT) | burn_in(LOTS, HOT, "2026-10-02")
    deliver(tmp_path, *LOTS, more=runs | {"field/failures.csv": field})
    found = {period: statement(tmp_path, period).figures for period in ("2026-Q2", "2026-Q3", "2026-Q4", "all")}
    counts = {period: (own.burnin_escapes, own.field_escapes) for period, own in found.items()}
    assert counts == {"2026-Q2": (0, 0), "2026-Q3": (16, 0), "2026-Q4": (0, 1), "all": (16, 1)}
