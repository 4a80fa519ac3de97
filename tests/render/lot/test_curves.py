"""A characteristic that the spec gives as a curve, on the scorecard."""

from portal.render.lot.curves import curve_chart
from portal.render.lot.readings import Readings
from portal.render.lot.scorecard import lot_html
from tests.helpers.scorecards import rows_of, view_of
from tests.helpers.workspaces import one_lot, spec_with

SPEC = spec_with(
    '[characteristics.pressure_drop]\nunit = "kPa"\n'
    'curve = { over = "flow", unit = "L/min", points = [{ at = 1, min = 7, max = 9 }, { at = 2, max = 29 }] }\n'
)
HEADER = "serial,lot,Pressure drop at 1 L/min (kPa),Pressure drop at 2 L/min (kPa)\n"


def lot_with(root, last_at_1):
    return view_of(one_lot(root, HEADER + f"A,L1,7.5,24\nB,L1,8.0,26\nC,L1,{last_at_1},27\n", quantity=3, spec=SPEC))


def inks(view):
    curve = view.spec.characteristics["pressure_drop"].curve
    return {mark.ink for mark in curve_chart(Readings(view), "pressure_drop", curve).marks}


def test_only_a_failure_is_drawn_as_bad(tmp_path):
    assert "bad" not in inks(lot_with(tmp_path / "good", 8.5))
    assert "bad" in inks(lot_with(tmp_path / "bad", 9.5))


def test_each_point_has_its_lowest_median_and_highest_reading(tmp_path):
    html = lot_html(lot_with(tmp_path, 9.5))
    assert "Pressure drop over flow, at 1, 2, with its limits" in html
    table = html.partition('id="locations"')[2].partition("</details>")[0]
    assert [row[-3:] for row in rows_of(table)] == [["7.5", "8.0", "9.5"], ["24.0", "26.0", "27.0"]]
