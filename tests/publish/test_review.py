import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pypdf
import pytest

from portal.ledger.state import read_ledger
from portal.render.review.report import review_view
from portal.score.period import parse_period
from portal.score.results.figures import MEASURES
from tests.helpers.scores import RECORDS, Lot, assess, deliver
from tests.helpers.workspaces import SPEC, TODAY, codes, write

FORMULA = '=HYPERLINK("x")'
SPLIT = {"acme": 0.25, "baltic": 0.75, "capped": 0, "dateless": 0, "few": 0}
LOTS = [
    *(Lot(f"A{n}", "." * 30, promised="2026-07-01", price="100,USD") for n in range(2)),
    *(Lot(f"B{n}", "." * 59 + "f."[n], promised="2026-07-10", supplier="baltic", price="90,USD") for n in range(2)),
    *(Lot(f"C{n}", "." * 39 + "L........"[n], promised="2026-07-10", supplier="capped") for n in range(9)),
    Lot("D1", "." * 60, supplier="dateless"),
    Lot("F1", "..._", supplier="few"),
    Lot("G1", "." * 60, supplier="boards", part="GB-8"),
    Lot("A9", "ff", "2026-10-01"),
]


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    more = {"specs/b.toml": SPEC.replace("CP-700", "GB-8"), "suppliers/idle.toml": f"name = '{FORMULA}'"}
    return deliver(tmp_path_factory.mktemp("market"), *LOTS, more=more)


@pytest.fixture(scope="module")
def review(cli):
    def run(root, *arguments, status=0):
        result = cli("-C", root, "--as-of", TODAY, "review", "--json", *arguments)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="module")
def written(review, market):
    return review(market, "--period", "2026-Q3")


def rows_of(sheet, header):
    """The table whose header row holds `header`, as dicts."""
    rows = iter(sheet.values)
    names = next(row for row in rows if header in row)
    found = []
    while (row := next(rows, None)) and row[0]:
        found.append(dict(zip(names, row, strict=True)))
    return found


def test_the_workbook_has_native_tables_and_charts_and_two_sheets_of_formulas(written):
    book = openpyxl.load_workbook(written["files"][0])
    wanted = {"Summary", "Comparison", "Lots", "Characteristics", "Complaints", "Costs", "Definitions", "Units"}
    assert wanted <= set(book.sheetnames)
    assert {sheet.title for sheet in book if not sheet.tables} == {"Sourcing", "Weights", "Definitions"}
    assert {sheet.title for sheet in book if sheet._charts} == {"Summary", "Weights"}
    live = {sheet.title for sheet in book for row in sheet.rows for cell in row if cell.data_type == "f"}
    assert live == {"Sourcing", "Weights"}
    summary = {row["Supplier"]: (row["Grade"], row["Score"]) for row in rows_of(book["Summary"], "Supplier")}
    assert (summary["acme"], summary[FORMULA]) == (("B", 85), ("not rated", None))


def test_the_rows_add_up_to_the_figures(written):
    book = openpyxl.load_workbook(written["files"][0])
    assert len(written["suppliers"]) == 7
    assert sum(figures["units_defective"] for figures in written["suppliers"]) == 2
    for figures in written["suppliers"]:
        lots, units, defects, deliveries = (
            [row for row in rows_of(book[name], "Supplier") if row["Supplier"] == figures["supplier"]]
            for name in ("Lots", "Units", "Defects", "Deliveries")
        )
        assert sum(lot["Judged"] for lot in lots) == len(units) == figures["units_judged"]
        assert len(defects) == [unit["Status"] for unit in units].count("fail") == figures["units_defective"]
        assert sum(delivery["Quantity"] for delivery in deliveries) == figures["units_received"]


def test_the_pdf_is_short_and_carries_the_workbook(written):
    workbook, pdf = map(Path, written["files"])
    reader = pypdf.PdfReader(pdf)
    assert len(reader.pages) <= 4
    first_page = " ".join(reader.pages[0].extract_text().split())
    assert "C, capped" in first_page
    assert "90.76 USD" in first_page  # baltic's 120 units at 90, over its 119 good ones
    assert reader.attachments["review.xlsx"] == [workbook.read_bytes()]


@pytest.mark.skipif(not shutil.which("soffice") and not os.environ.get("CI"), reason="needs LibreOffice")
def test_libreoffice_recalculates_the_live_sheets(market, written, tmp_path):
    trials = [(30, 20, 10, 15, 15, 10), (1, 0.5, 0, 0, 7, 0), (50, 45, 3, 1, 0, 1), (0, 0, 0, 0, 1, 0)]
    for number, weights in enumerate(trials):
        # Saved by openpyxl, the formulas have no stored results that could be mistaken for new ones.
        book = openpyxl.load_workbook(written["files"][0])
        cells = next(row for row in book["Weights"].rows if row[0].value == "Your weight")
        for cell, weight in zip(cells[2:], weights, strict=False):
            cell.value = weight
        sourcing = book["Sourcing"]
        next(row for row in sourcing.rows if row[0].value == "Units to order")[1].value = 6000
        for row in sourcing.rows:
            if row[0].value in SPLIT:
                row[1].value = SPLIT[row[0].value]
        book.save(tmp_path / f"{number}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "calculated"]
    subprocess.run([*convert, *tmp_path.glob("*.xlsx")], check=True, capture_output=True, timeout=300)
    sourcing = openpyxl.load_workbook(tmp_path / "calculated" / "0.xlsx", data_only=True)["Sourcing"]
    planned = {row["Supplier"]: row for row in rows_of(sourcing, "Supplier")}
    # baltic had 1 bad unit in 120, at 90 USD each.
    assert (planned["Total"]["Units"], planned["Total"]["Bad units, expected"]) == pytest.approx((6000, 4500 / 120))
    assert planned["Total"]["Cost, expected"] == pytest.approx(1500 * 100 + 4500 * 90 + 4500 / 120 * 90)
    assert planned["Total"]["Cost, low"] < planned["Total"]["Cost, expected"] < planned["Total"]["Cost, high"]
    rankings = set()
    for number, weights in enumerate(trials):
        policy = "".join(f"{name} = {weight}\n" for name, weight in zip(MEASURES, weights, strict=True))
        root = write(shutil.copytree(market, tmp_path / f"w{number}"), {"portal.toml": f"[scoring.weights]\n{policy}"})
        view = review_view(assess(root), parse_period("2026-Q3"))
        expected = {
            s.supplier: (s.figures.rating.score, s.figures.rating.grade or "not rated", view.ranks.get(s.supplier))
            for s in view.statements
            if s.figures.received
        }
        sheet = openpyxl.load_workbook(tmp_path / "calculated" / f"{number}.xlsx", data_only=True)["Weights"]
        found = {row["Supplier"]: (row["Score"], row["Grade"], row["Rank"]) for row in rows_of(sheet, "Supplier")}
        assert found == expected
        rankings.add(tuple(sorted(view.ranks.items())))
    assert len(rankings) == len(trials)


def test_a_closed_period_keeps_its_figures_and_policy_and_shows_later_changes(review, tmp_path):
    deliver(tmp_path, Lot("L1", "." * 58 + "__", price="10,USD"), Lot("L2", "." * 60), Lot("L3", ".", "2026-10-02"))
    closed = review(tmp_path, "--period", "2026-Q3", "--close")
    assert (closed["closed_on"], closed["adjustments"]) == (str(TODAY), [])
    write(tmp_path, {"portal.toml": "[scoring]\nzero_points_ppm = 20000\nbands = { good = 99, bad = 0 }"})
    same_days = review(tmp_path, "--period", "2026-07-01..2026-09-30")
    assert (same_days["suppliers"], same_days["adjustments"]) == (closed["suppliers"], [])

    write(tmp_path, {"records/acme/0.csv": RECORDS + Lot("L1", "." * 60).records()})
    later = review(tmp_path, "--period", "2026-Q3", "--scorecards", tmp_path / "cards")
    assert later["suppliers"] == closed["suppliers"]
    changes = {change["figure"]: (change["closed"], change["today"], change["lots"]) for change in later["adjustments"]}
    assert (changes["grade"], changes["units_judged"]) == (("C", "A", "L1"), (118, 120, "L1"))
    assert "on_time" not in changes
    assert "as closed on" in (tmp_path / "cards" / "acme.html").read_text(encoding="utf-8")
    following = review(tmp_path, "--period", "2026-Q4")
    assert (following["suppliers"][0]["grade"], following["adjustments"]) == ("good", later["adjustments"])
    sheet = openpyxl.load_workbook(following["files"][0])["Adjustments"]
    assert ("2026-Q3", "acme", "Grade", "C", "A", "L1") in list(sheet.values)

    assert "was closed on" in review(tmp_path, "--period", "2026-Q3", "--close", status=4)["problems"][0]["message"]
    assert len(read_ledger(tmp_path).closed_periods) == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--period", "third quarter"], "period-invalid"),
        (["--period", "2026-Q4"], "period-not-over"),
        ([], "period-not-over"),
        (["--period", "2026-Q3", "--out", "review.pdf"], "review-not-xlsx"),
        (["--period", "2026-Q3", "--out", "receipts/review.xlsx"], "output-among-inputs"),
        (["--period", "2026-Q3", "--scorecards", "suppliers"], "output-among-inputs"),
    ],
)
def test_a_refused_review_closes_and_writes_nothing(review, tmp_path, monkeypatch, arguments, code):
    monkeypatch.chdir(deliver(tmp_path, Lot("L1", ".")))
    assert codes(review(tmp_path, "--close", *arguments, status=4)["problems"]) == [code]
    assert not [*tmp_path.rglob("*.xlsx"), *tmp_path.rglob("*.sqlite")]


def test_a_place_that_cannot_be_written_is_found_before_the_close(cli, tmp_path):
    (deliver(tmp_path, Lot("L1", ".")) / "q3.pdf").mkdir()
    result = cli(
        "-C", tmp_path, "--as-of", TODAY, "review", "--period", "2026-Q3", "--close", "--out", tmp_path / "q3.xlsx"
    )
    assert (result.exit_code, read_ledger(tmp_path).entries) == (1, ())
    assert "q3.pdf" in result.stderr


def test_a_refused_input_is_named_in_the_review_and_stops_a_close(review, tmp_path):
    deliver(tmp_path, Lot("L1", "_"), more={"records/acme/L1.csv": "serial,lot,flatness\nA,L1,9\n"})
    assert codes(review(tmp_path, "--period", "2026-Q3", "--close", status=4)["problems"])[-1] == "close-with-refusals"
    document = review(tmp_path, "--period", "2026-Q3", status=4)
    assert document["closed_on"] is None
    assert "records/acme/L1.csv" in pypdf.PdfReader(document["files"][1]).pages[0].extract_text()


def test_a_period_with_no_deliveries_rates_nobody(review, market):
    document = review(market, "--period", "2025")
    assert codes(document["problems"]) == ["period-empty"]
    assert {supplier["score"] for supplier in document["suppliers"]} == {None}


def test_scorecards_for_a_period_link_only_to_files_beside_them(cli, tmp_path):
    deliver(tmp_path, Lot("L1", ".f", price="1,USD"), Lot("L2", ".", price="1,EUR"))
    result = cli("-C", tmp_path, "review", "--period", "2026-07", "--scorecards", tmp_path / "cards")
    assert (result.exit_code, "no-exchange-rate" in result.stderr, "1 of 3" in result.stdout) == (0, True, True)
    links = re.findall(r'(?:href|src)="([^"#:]+)"', (tmp_path / "cards" / "acme.html").read_text(encoding="utf-8"))
    assert "acme.pdf" in links
    assert all((tmp_path / "cards" / link).is_file() for link in links)
