import io
import json
import pickle
import re
from dataclasses import replace

import openpyxl
import polars as pl
import pypdf
import pytest

from portal.redact.scores import suppliers_scores
from portal.render.kit.audience import Audience
from portal.render.kit.html import view_digest
from portal.render.review.report import review_view
from portal.render.supplier.scorecard import supplier_html, supplier_pdf, supplier_views, supplier_workbook
from portal.score.period import ALL, parse_period
from tests.helpers.scores import Lot, assess, burn_in, complain, decide, deliver

NAME = "<b>Acme</b> & Söhne"


@pytest.fixture(scope="module")
def assessment(tmp_path_factory):
    root = tmp_path_factory.mktemp("suppliers")
    lots = [
        Lot("L1", "." * 31 + "L", "2026-05-10", "2026-05-01", "100,EUR"),
        Lot("H", "." * 16, "2026-07-10", "2026-07-10", "100,EUR"),
        Lot("RIVAL7", "." * 40, supplier="baltic", price="77.77,USD"),
    ]
    more = burn_in(lots, {f"H-{at}": 60 for at in range(16)})
    more |= {"suppliers/acme.toml": f'name = "{NAME}"\n[targets]\nppm = 1000', "suppliers/idle.toml": ""}
    settings = '[costs]\ncurrency = "USD"\nsorting = 4.44\nexchange_rates = { EUR = 1.0987 }'
    deliver(root, *lots, settings=settings, more=more)
    decide(root, "dispute", "L1", serials=["L1-31"])
    complain(root, "H")
    return assess(root)


def text_of(view):
    return " ".join(re.sub(r"<[^>]+>", " ", supplier_html(view)).split())


def test_the_page_shows_the_grade_its_arithmetic_and_what_is_disputed(assessment):
    text = text_of(supplier_views(assessment)["acme"])
    for expected in (
        "a critical failure in lot L1",
        "1 of 48 units at most 95,059 (95%)",
        "1 nonconforming in 48 received; 100 × (1 − 2.083% / 5%)",
        "7,708.3 / 100 = 77.1",
        "Leak critical disputed 1e-3 mbar*L/s records/acme/0.csv, row 33",
        "Nonconforming PPM ≤ 1,000 PPM 20,833 PPM ■ Missed",
        "L1 2026-05-10 Nonconforming units 1 100.00 EUR 100.00 EUR Not claimed",
        "L1 2026-05-10 Sorting 32 4.44 USD 142.08 USD",
        "32 100.00 EUR 3,200.00 EUR receipts/receipts.csv, row 2",
        "32 2026-05-01 2026-05-10 9 ■ Late H – 16 2026-07-10 2026-07-10 0 ● On time",
        "Within chance: too few lots",
        "&lt;b&gt;Acme&lt;/b&gt; &amp; Söhne",
    ):
        assert expected in text


def test_a_period_holds_only_its_own_lots(assessment):
    text = text_of(supplier_views(assessment, period=parse_period("2026-07"))["acme"])
    assert "0 of 16 units" in text
    assert "L1-31" not in text


def test_a_supplier_with_nothing_is_not_rated(assessment):
    text = text_of(supplier_views(assessment)["idle"])
    assert "Not rated" in text
    assert "100" not in text


def test_the_suppliers_copy_has_the_same_score_and_nothing_of_others_or_the_buyers_terms(assessment):
    buyers = supplier_views(assessment)["acme"]
    cut = replace(assessment, scores_of=lambda: suppliers_scores(assessment.scores, "acme", lambda frame: frame))
    (own,) = supplier_views(cut, Audience("acme")).values()
    assert own.statement.figures == buyers.statement.figures
    assert "4,800.00 EUR" in text_of(own)
    for secret in ("baltic", "77.77", "1.0987", "4.44", "node0", "receipts.csv"):
        assert secret.encode() not in pickle.dumps(own) + supplier_html(own).encode()
        assert secret.encode() in pickle.dumps(buyers) + supplier_html(buyers).encode()


def test_the_scorecard_and_the_review_share_one_calculation_of_the_trend(assessment):
    on_scorecard = supplier_views(assessment)["acme"].trend
    in_review = review_view(assessment, ALL).trends["acme"]
    assert len(on_scorecard) == len(in_review) > 1
    assert all(one is other for one, other in zip(on_scorecard, in_review, strict=True))


def test_the_pdf_is_archival_and_carries_its_data(assessment):
    reader = pypdf.PdfReader(io.BytesIO(supplier_pdf(supplier_views(assessment)["acme"])))
    assert re.search(rb'pdfaid:part(="|>)3', reader.xmp_metadata.stream.get_data())
    assert "Grade C" in reader.pages[0].extract_text()
    figures, (expected,) = json.loads(reader.attachments["figures.json"][0]), assessment.suppliers.head(1).to_dicts()
    assert {name: figures[name] for name in expected} == expected
    assert pl.read_csv(reader.attachments["defects.csv"][0]).select("serial", "row").rows() == [("L1-31", 33)]


def test_the_workbook_holds_the_figures_and_their_rows(assessment):
    book = openpyxl.load_workbook(io.BytesIO(supplier_workbook(supplier_views(assessment)["acme"])))
    assert dict(zip(*book["Figures"].values, strict=True))["Score"] == 77.1
    assert book["Escapes"].max_row == 17


def test_the_same_workspace_gives_the_same_view(assessment):
    again = assess(assessment.workspace.root)
    assert view_digest(supplier_views(again)["acme"]) == view_digest(supplier_views(assessment)["acme"])
