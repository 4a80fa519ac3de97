import io
import json
from pathlib import Path

import openpyxl
import pytest

from portal.commands.periods import record_closed_period
from portal.model.problems import Refused
from portal.render.review.report import review_view
from portal.render.review.workbook import review_workbook
from portal.render.supplier.scorecard import supplier_html, supplier_views
from portal.score.period import parse_period
from tests.helpers.scores import Lot, assess, day, deliver, period_scores
from tests.helpers.workspaces import TODAY

# Written by the first release. It is never regenerated: every later one must read it.
STORED = json.loads(Path(__file__).with_name("closed_format_1.json").read_text(encoding="utf-8"))
Q3 = {"period": "2026-Q3", "start": day("2026-07-01"), "end": day("2026-09-30"), "on": TODAY}


def test_a_period_closed_in_format_1_stands_though_suppliers_have_come_and_gone(tmp_path):
    record_closed_period(
        deliver(tmp_path, Lot("L1", "." * 59 + "f", price="10,USD"), Lot("N", ".", supplier="new")), **Q3, **STORED
    )
    found = period_scores(tmp_path, "2026-Q3")
    assert {name: own.figures.rating.score for name, own in found.statements.items()} == {
        "acme": 64.7,
        "baltic": 100,
        "new": None,
    }
    assert found.comparisons[0].suppliers == ["baltic", "acme"]
    received = {a.supplier: (a.closed, a.today) for a in found.adjustments if a.figure == "units_received"}
    assert received == {"baltic": (60, 0), "new": (0, 1)}
    # Today's rules would score acme's same rows otherwise, which is no adjustment.
    assert found.today["acme"].figures.rating.score != 64.7
    assert "acme" not in {adjustment.supplier for adjustment in found.adjustments}


def test_the_pages_of_a_period_closed_in_format_1_show_its_figures_under_their_old_names(tmp_path):
    record_closed_period(deliver(tmp_path, Lot("L1", "." * 59 + "f", price="10,USD")), **Q3, **STORED)
    assessment = assess(tmp_path)
    page = supplier_html(supplier_views(assessment, period=parse_period("2026-Q3"))["acme"])
    assert [word for word in ("earlier rules", "Defective PPM", "Lots on spec", "64.7") if word not in page] == []
    book = openpyxl.load_workbook(io.BytesIO(review_workbook(review_view(assessment, parse_period("2026-Q3")))))
    assert next(row[4] for row in book["Summary"].values if row[0] == "acme") == 64.7


def test_a_period_closed_by_a_newer_portal_is_refused(tmp_path):
    newer = STORED | {"figures": STORED["figures"] | {"format": 3}}
    record_closed_period(deliver(tmp_path, Lot("L1", ".")), **Q3, **newer)
    with pytest.raises(Refused, match="Upgrade"):
        period_scores(tmp_path, "2026-Q3")
