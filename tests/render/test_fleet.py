import pickle
import re

import polars as pl
import pytest

import portal
from portal.render.fleet import heat_map as fleet_map
from portal.render.fleet.page import fleet_html, fleet_view
from portal.render.kit.audience import Audience
from portal.render.kit.html import environment, view_digest
from portal.render.kit.names import anchor
from portal.render.lot.in_service import service_views
from tests.helpers.fleets import Fleet
from tests.helpers.workspaces import HEADER, TODAY, one_lot

MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("fleet"))
    heat = dict.fromkeys(fleet.gpus_of(joining_run="VB10"), 7)
    for mount in fleet.mounts[:8]:
        mount["host"] = MARKUP
    fleet.run("2026-01-10", heat | {"G4-5": 10}).mount("P4-5", "G4-5", "2026-01-12")
    fleet.run("2026-04-10", heat | {"G1-7": 3}).run("2026-07-10", heat | {"G1-7": 8})
    fleet.files["field/leaks.csv"] = f"serial,found,failure,host\nP1-0,2026-06-01,{MARKUP},h1\n"
    fleet.files["loop/filter.csv"] = "date,loop,dp (kPa)\n2026-01-04,cdu0,8\n2026-01-09,cdu0,15\n2026-01-14,cdu0,22\n"
    return fleet


@pytest.fixture(scope="module")
def assessment(fleet):
    return fleet.assessed()


def section(view):
    return str(
        environment().get_template("lot/in_service.html.j2").make_module({"page": None, "pdf": True}).section(view)
    )


def test_the_page_holds_every_finding_and_a_cell_a_gpu(assessment):
    html = fleet_html(fleet_view(assessment))
    assert assessment.findings.height > 0
    assert all(f'id="{anchor("finding", each)}"' in html for each in assessment.findings["id"])
    assert len(re.findall(r'<td class="shade-\d', html)) == 96
    assert len(re.findall(r'<td class="shade-\d flag', html)) == 9
    for words in ("Joining run VB10", "Cured", "One fouling plate", "The filter of cdu0 loaded fast", "1 of 32"):
        assert words in html
    assert MARKUP not in html


def test_the_view_is_the_same_from_one_build_to_the_next(fleet, assessment):
    again = fleet.assessed()
    assert view_digest(pickle.loads(pickle.dumps(fleet_view(again)))) == view_digest(fleet_view(assessment))
    assert view_digest(service_views(again)["bolt", "B1"]) == view_digest(service_views(assessment)["bolt", "B1"])


def test_a_large_fleets_map_keeps_the_hottest_hosts(assessment, monkeypatch):
    monkeypatch.setattr(fleet_map, "MAX_CELLS", 32)
    heat_map = fleet_map.heat_map(assessment.in_service.positions)
    assert ([row.host for row in heat_map.blocks[0]], heat_map.hosts) == (["h1", "h4", "h7", "h10"], 12)


def test_gpus_of_no_known_slot_still_get_a_cell(assessment):
    heat_map = fleet_map.heat_map(assessment.in_service.positions.with_columns(slot=pl.lit(None, pl.String)))
    assert sum(cell is not None for block in heat_map.blocks for row in block for cell in row.cells) == 96


def test_a_workspace_with_no_burn_in_says_so(tmp_path):
    assessment = portal.assess(one_lot(tmp_path, HEADER + "S1,L1,1e-8,10\n"), as_of=TODAY)
    assert "No burn-in yet" in fleet_html(fleet_view(assessment))
    assert service_views(assessment) == {}
    assert section(None).strip() == ""


def test_a_lots_section_names_no_machine_and_a_suppliers_no_fleet_figure(assessment):
    buyers = section(service_views(assessment)["bolt", "B1"])
    for words in (
        "suggests braze voids",
        "Tighter limit",
        "P1-7 rose on its own",
        "against the fleet",
        "Coolant filter",
    ):
        assert words in buyers
    assert not re.search(r"(?<![</])\b(h\d|G\d|cdu|acme|A1|A2)", buyers)
    assert MARKUP not in buyers
    suppliers = section(service_views(assessment, Audience("bolt"))["bolt", "B1"])
    assert "suggests braze voids" in suppliers
    assert not re.search("fleet|Coolant filter", suppliers)
