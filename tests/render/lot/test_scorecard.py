import pickle
import re
from dataclasses import replace
from html import unescape

import polars as pl
import pytest

import portal
from portal.render.kit.audience import Audience
from portal.render.kit.html import view_digest
from portal.render.lot.scorecard import lot_html, lot_views
from portal.render.lot.workbook import lot_workbook
from tests.helpers.scorecards import board_lot, plate_fleet, rows_of, section, view_of, words
from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, TODAY, one_lot, spec_with, write

GOOD = "".join(f"S{n},L1,{n + 1}.0e-8,{10 + n}.5\n" for n in range(1, 7))
AS_SUPPLIER = Audience(supplier="acme")


def page(root, audience=None, *, pdf=False):
    return lot_html(view_of(root, audience=audience), pdf=pdf)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    root = plate_fleet(tmp_path_factory.mktemp("fleet"), {"GOOD": (240, 0, 0), "BAD": (80, 0.5, 0.3)})
    return portal.assess(root, as_of=TODAY)


def test_the_verdict_its_reasons_and_who_acts_come_before_the_evidence(tmp_path):
    html = page(one_lot(tmp_path, HEADER + GOOD + "S7,L1,1e-8,31.5\n", quantity=7))
    text = words(html)
    told = [
        "Lot L1",
        "CP-700 revision A",
        "■ Reject Of 7 units: 6 usable and 1 in quarantine.",
        "Flatness fails on 1 shipped unit",
        "Next, buyer Quarantine S7",
        "Next, supplier The supplier replaces S7",
        "Readings against the limits",
    ]
    places = [text.index(part) for part in told]
    assert places == sorted(places)
    assert rows_of(section(html, "characteristics"))[0][:3] == ["Flatness", "■ Fail 1 of 7", "≤ 25 µm"]
    assert rows_of(section(html, "characteristics"))[0][4:] == ["11.5", "14.5", "31.5"]


def test_an_exception_gives_its_cell_what_was_written_and_the_digits_that_fail(tmp_path):
    records = "serial,lot,leak (mbar*L/s),flatness (mil),result\nS1,L1,1e-8,0.51,PASS\nS2,L1,1e-8,0.9843,PASS\n"
    (row,) = rows_of(section(page(one_lot(tmp_path, records, quantity=2)), "exceptions"))
    assert row[:5] == ["S2", "■ Fail", "Flatness", "25.001 µm", "≤ 25 µm"]
    assert row[5] == "L1.csv, row 3, column flatness (mil): 0.9843 mil; marked PASS"


def test_missing_evidence_never_shows_as_a_pass(tmp_path):
    html = page(one_lot(tmp_path, HEADER + "S1,L1,1e-8,10\nS2,L1,1e-8,\n", quantity=3))
    results = {row[0].split()[0]: row[1] for row in rows_of(section(html, "characteristics"))}
    assert results == {"Leak": "▲ Incomplete 1 of 3", "Flatness": "▲ Incomplete 2 of 3"}
    assert rows_of(section(html, "exceptions")) == [["S2", "▲ Incomplete", "Flatness", "No reading", "L1.csv, row 3"]]
    assert "No record for 1 of the 3 units received" in words(html)


def test_a_refused_file_is_named_with_its_cause_and_no_exception_is_denied(tmp_path):
    html = page(one_lot(tmp_path, "serial,lot,leak (mbar*L/s),flatness\nS1,L1,1e-8,10\n"))
    assert "flatness" in words(section(html, "problems"))
    assert "records/acme/L1.csv" in words(section(html, "problems"))
    assert "● Pass" not in words(html)
    assert "no reading is missing" not in words(html)


def test_scrap_and_earlier_attempts_are_told_but_not_drawn(tmp_path):
    records = "serial,lot,leak (mbar*L/s),flatness (um),shipped,attempt\nS1,L1,1e-8,40,yes,1\nS1,L1,1e-8,12,yes,2\n"
    html = page(one_lot(tmp_path, records + "S2,L1,1e-8,14,yes,1\nS3,L1,1e-8,90,no,1\n", quantity=2))
    assert rows_of(section(html, "characteristics"))[1][4:] == ["12", "13", "14"]
    assert [row[:4] for row in rows_of(section(html, "exceptions"))] == [
        ["S1", "Tested again", "Flatness", "40 µm"],
        ["S3", "Kept back", "Flatness", "90 µm"],
    ]


def test_the_pdf_lists_25_exceptions_among_them_the_rare_and_the_worst(tmp_path):
    rows = "".join(f"S{n:02},L1,1e-8,{26 + n}\n" for n in range(60)) + "Z1,L1,3e-6,10\nZ2,L1,,10\n"
    view = view_of(one_lot(tmp_path, HEADER + rows, quantity=62))
    printed = section(lot_html(view, pdf=True), "exceptions")
    serials = [row[0] for row in rows_of(printed) if len(row) > 1]
    assert len(serials) == 25
    assert {"Z1", "Z2", "S59"} <= set(serials)
    assert "25 of 62" in words(printed)
    assert len(rows_of(section(lot_html(view), "exceptions"))) == 62


def test_on_paper_the_steps_that_lose_no_unit_are_one_sentence(tmp_path):
    printed = section(page(one_lot(tmp_path, HEADER + GOOD + "S7,L1,1e-8,31.5\n", quantity=7), pdf=True), "process")
    assert [row[:4] for row in rows_of(printed)] == [["Flatness", "7", "1", "85.7%"]]
    assert "First-pass yield is 100% at leak." in words(printed)


def test_a_sampled_characteristic_shows_its_plan(tmp_path):
    spec = spec_with('[characteristics.flatness]\nunit = "um"\nmax = 25\nper = "sample"\nsampling = { aql = 4.0 }\n')
    html = page(one_lot(tmp_path, "serial,lot,flatness (um)\nS1,L1,10\nS2,L1,11\n", quantity=100, spec=spec))
    assert rows_of(section(html, "characteristics"))[0][:2] == [
        "Flatness normal sample of 20, up to 2 may fail",
        "▲ Incomplete 2 tested, 0 failed",
    ]
    assert "Sample too small" in words(section(html, "exceptions"))


def test_limits_that_depend_on_the_location_get_a_picture_each(tmp_path):
    html = page(board_lot(tmp_path, 12, locations=30))
    first, second = rows_of(section(html, "characteristics"))[:2]
    assert first[:3] == ["Solder void area clause 4.2", "■ Fail 1 of 12", "≤ 15 % at GPU-PWR"]
    assert second[0] == "≤ 25 % at GPU"
    assert "85 to 115 % at 30 locations" in words(html)
    what = "Solder void area at GPU-PWR the worst of 2 locations found at X-ray"
    assert rows_of(section(html, "exceptions"))[0][2:5] == [what, "18.0 %", "≤ 15 %"]


def test_burn_in_stands_against_the_fleet_with_its_finding(fleet):
    html = section(lot_html(lot_views(fleet)["acme", "BAD"]), "burn-in")
    median = fleet.gpus["r_mk_per_w"].median()
    assert f"against {median:.1f} over the fleet’s 320 plates" in words(html)
    assert "Points to the supplier" in words(html)
    assert "Thermal resistance of each plate, by slot" in html
    flagged = fleet.gpus.filter("flagged", plate_lot="BAD")
    assert flagged.height > 0
    assert {row[0] for row in rows_of(html)[: flagged.height]} == set(flagged["plate_serial"])


def test_a_suppliers_copy_has_only_the_fleet_that_it_is_given_and_no_finding_of_others(fleet):
    others = replace(fleet, findings=fleet.findings.with_columns(owner=pl.lit("facility"), summary=pl.lit("MARKER")))
    assert "MARKER" in lot_html(lot_views(others)["acme", "BAD"])
    html = lot_html(lot_views(others, AS_SUPPLIER)["acme", "BAD"])
    assert "MARKER" not in html
    assert "fleet’s" not in html
    assert "<script" not in html
    given = Audience(supplier="acme", fleet=fleet.fleet.baselines)
    assert "fleet’s 320 plates" in lot_html(lot_views(fleet, given)["acme", "BAD"])
    assert not lot_views(fleet, Audience(supplier="another"))


def test_every_link_within_the_page_finds_its_row(fleet):
    views = lot_views(fleet).values()
    assert len(views) == fleet.lots.height > 1
    for view in views:
        html = lot_html(view)
        ids, wanted = re.findall(r' id="([^"]+)"', html), set(re.findall(r'href="#([^"]+)"', html))
        assert len(ids) == len(set(ids))
        assert wanted <= set(ids)
        assert any(name.startswith("unit-") for name in wanted)


def test_a_question_and_the_paired_plot_reach_the_supplier_only_once_released(tmp_path, cli):
    factory = "".join(f"S{n},L1,{1 + n % 7}e-8,{10 + 0.37 * n:.1f}\n" for n in range(14))
    retests = "".join(f"S{n},L1,{15 + 0.37 * n + 0.1 * (n % 3):.1f}\n" for n in range(14))
    more = {"incoming/acme/L1.csv": "serial,lot,flatness (um)\n" + retests}
    root = one_lot(tmp_path, HEADER + factory, quantity=14, more=more)
    (question,) = (question for question in view_of(root).questions if question["code"] == "retest-bias")
    signs = (question["id"], "Re-test against factory value")
    assert all(sign in page(root) for sign in signs)
    assert not any(sign in page(root, AS_SUPPLIER) for sign in signs)
    released = cli("-C", root, "decide", "acme", "L1", "--action", "ask", "--question", question["id"], "--why", "Bias")
    assert released.exit_code == 0
    assert all(sign in page(root, AS_SUPPLIER) for sign in signs)


def test_decisions_and_complaints_stand_beside_the_verdict_and_go_stale(tmp_path, cli):
    root = one_lot(tmp_path, HEADER + "S1,L1,1e-8,10\nS2,L1,1e-8,27\n", quantity=2)
    day = ("--as-of", "2026-09-02")
    assert cli("-C", root, "complaint", "open", "acme", "L1", *day).exit_code == 0
    concession = ("--action", "concession", "--characteristic", "flatness", "--serial", "S2", "--why", "PRIVATE")
    assert cli("-C", root, "decide", "acme", "L1", *concession, *day).exit_code == 0
    text = words(page(root))
    for part in ("■ Reject", "D-0001 Use as is", "PRIVATE", "SCAR-0001 ■ Overdue", "■ Fail conceded, D-0001"):
        assert part in text
    assert "All 2 units are usable." in text
    assert "Stale" not in text
    assert "PRIVATE" not in page(root, AS_SUPPLIER)
    write(root, {"records/acme/L1.csv": HEADER + "S1,L1,1e-8,10\nS2,L1,1e-8,12\n"})
    text = words(page(root))
    assert "D-0001 ▲ Stale" in text
    assert "the verdict was reject and is now accept" in text
    assert "Next, buyer" in text


def test_a_view_changes_with_its_own_readings_and_with_nothing_else(tmp_path):
    def digests(flatness, as_of=TODAY):
        receipts = f"{RECEIPTS}acme,L1,CP-700,A,1,2026-09-01\nacme,L2,CP-700,A,1,2026-09-02\n"
        records = f"{HEADER}S1,L1,1e-8,{flatness}\nS2,L2,2e-8,11\n"
        write(tmp_path, {"specs/a.toml": SPEC, "receipts/r.csv": receipts, "records/acme/both.csv": records})
        views = lot_views(portal.assess(tmp_path, as_of=as_of, cache=False))
        return [view_digest(pickle.loads(pickle.dumps(views["acme", lot]))) for lot in ("L1", "L2")]

    before, after = digests(10), digests(30)
    assert before[0] != after[0]
    assert before[1] == after[1]
    assert digests(10, TODAY.replace(year=2027)) == before


def test_users_text_stays_text(tmp_path):
    lot, serial = "../<b>24/07", '<script>"=1+1'
    spec = SPEC.replace("max = 25", 'max = 25\nlabel = "<i>flat</i> {{ 7 * 7 }}"')
    files = {"specs/a.toml": spec, "receipts/r.csv": f"{RECEIPTS}acme,{lot},CP-700,A,1,2026-09-01\n"}
    view = view_of(write(tmp_path, files | {"records/acme/a.csv": f'{HEADER}"<script>""=1+1",{lot},1e-8,40\n'}), lot)
    assert re.fullmatch(r"lots/acme/[\w-]+\.html", view.page.path)
    for html in (lot_html(view), lot_html(view, pdf=True)):
        assert not any(markup in html for markup in ("<b>24", "<script>", "<i>"))
        assert all(text in unescape(html) for text in (lot, serial, "<i>flat</i> {{ 7 * 7 }}"))


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"receipts/r.csv": f"{RECEIPTS}acme,L1,CP-700,A,5,2026-09-01\n"}, "no usable factory record"),
        ({"receipts/r.csv": f"{RECEIPTS}acme,L1,CP-700,Z,5,2026-09-01\n"}, "no usable spec"),
        ({"records/acme/a.csv": HEADER + GOOD}, "records sent ahead"),
        (
            {
                "inventory/a.csv": "host,slot,gpu_serial,plate_lot\nn1,0,G1,L1\n",
                "burnin/one/r.csv": "gpu_serial,r_mk_per_w\nG1,45\n",
            },
            "no receipt",
        ),
    ],
)
def test_a_lot_of_which_little_is_known_still_has_a_scorecard(tmp_path, files, says):
    view = view_of(write(tmp_path, {"specs/a.toml": SPEC} | files))
    assert says in words(lot_html(view))
    assert says in words(lot_html(view, pdf=True))
    assert "None" not in words(lot_html(view)).replace("None:", "").replace("None is flagged", "")
    assert lot_workbook(view).startswith(b"PK")


def test_no_link_leads_to_a_pdf_that_is_not_written(tmp_path):
    root = one_lot(tmp_path, HEADER + GOOD, quantity=6)
    assert 'href="L1.pdf"' in page(root)
    assert ".pdf" not in page(root, Audience(pdfs=False))
