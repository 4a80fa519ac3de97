"""A slope differs from R by the sensors' offsets, so one is never shown or counted as if it were the other."""

import polars as pl
import pytest

from portal.render.fleet.page import fleet_html, fleet_view
from portal.render.lot.scorecard import lot_html, lot_views
from portal.render.supplier.scorecard import supplier_html, supplier_views
from portal.score.escapes import lots_too_hot
from tests.helpers.fleets import Fleet
from tests.helpers.scorecards import rows_of, section, words


def pages(fleet, lot):
    assessment = fleet.assessed()
    return fleet_html(fleet_view(assessment)), lot_html(lot_views(assessment)[lot])


def test_a_reseat_says_which_of_its_figures_is_a_slope(tmp_path):
    fleet = Fleet(tmp_path).run("2026-01-10", {"G3-5": 10}).with_slopes_only()
    fleet.mount("P3-5", "G3-5", "2026-01-12")
    of_fleet, of_lot = pages(fleet.run("2026-01-15"), ("acme", "A1"))
    for table in (section(of_fleet, "remounts"), section(of_lot, "in-service")):
        *_, before, after, _ = rows_of(table)[0]
        assert (before.endswith(" (slope)"), float(after)) == (True, pytest.approx(45, abs=1.5))


def test_a_plate_that_rises_is_listed_with_its_slopes(tmp_path):
    fleet = Fleet(tmp_path).run("2026-01-10").run("2026-07-10", {"G3-5": 10}).with_slopes_only()
    of_fleet, of_lot = pages(fleet, ("acme", "A1"))
    (rising,) = (row for row in rows_of(section(of_fleet, "drift")) if "P3-5" in row)
    assert sum(cell.endswith(" (slope)") for cell in rising) == 2
    assert "mK/W (slope) over 2 runs" in words(of_lot)
    (hot,) = (row for row in rows_of(of_lot) if row[0] == "P3-5" and row[1].endswith(" (slope)"))
    assert float(hot[1].split()[0]) == pytest.approx(55, abs=1.5)


@pytest.mark.parametrize(("resistances", "is_too_hot"), [([54, 54, 56], False), ([54, 56, 56], True)])
def test_the_score_holds_the_verdicts_median_against_the_limit(resistances, is_too_hot):
    lot = {"supplier": "acme", "plate_lot": "L1"}
    slope = 50.0 if is_too_hot else 60.0
    figures = {"r_mk_per_w": [*resistances, None, None], "r_step_mk_per_w": [None] * 3 + [slope] * 2}
    gpus = pl.DataFrame(lot | figures | {"latest": True, "max_mk_per_w": 55.0})
    blamed = pl.DataFrame(lot | {"current": True, "cause": "plate_lot"})
    lots = pl.DataFrame({"supplier": "acme", "lot": "L1"})
    assert lots_too_hot(lots, gpus, blamed).height == is_too_hot


@pytest.mark.parametrize("has_inlet", [True, False])
def test_a_plate_that_rises_is_drawn_by_either_measure(tmp_path, has_inlet):
    fleet = Fleet(tmp_path).run("2026-01-10").run("2026-07-10", {"G3-5": 10})
    if not has_inlet:
        fleet.with_slopes_only()
    assert "warn" in {mark.ink for mark in fleet_view(fleet.assessed()).drift.chart.marks}


def test_an_escape_with_no_r_shows_its_slope_as_one(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.run("2026-01-10", dict.fromkeys(fleet.gpus_of(joining_run="VB10"), 9)).with_slopes_only()
    escapes = rows_of(section(supplier_html(supplier_views(fleet.assessed())["bolt"]), "escapes"))
    assert [row[4].endswith(" (slope)") for row in escapes] == [True] * 8
