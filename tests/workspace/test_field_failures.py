import pytest

import portal
from portal.workspace.failure_owners import owner_named
from tests.helpers.workspaces import HEADER, one_lot


@pytest.mark.parametrize(
    ("words", "owner"),
    [
        ("Customer induced damage", "buyer"),
        ("CID - bent barb", "buyer"),
        ("Damaged during installation", "buyer"),
        ("Montagefehler", "buyer"),
        ("人为损坏", "buyer"),
        ("NFF", "none"),
        ("N.F.F.", "none"),
        ("Closed: no trouble found", "none"),
        ("Could not reproduce", "none"),
        ("Kein Fehler festgestellt", "none"),
        ("Vendor", "supplier"),
        ("Manufacturing defect (braze void)", "supplier"),
        ("Herstellerfehler", "supplier"),
        ("供应商责任", "supplier"),
        ("Suspected supplier defect", "pending"),
        ("Supplier?", "pending"),
        ("Not a supplier defect", None),
        ("Returned to supplier", None),
        ("Customer complaint", None),
        ("Supplier defect or handling damage", None),
        ("Citric acid in the loop", None),
    ],
)
def test_the_words_of_a_ticket_name_the_owner(words, owner):
    assert owner_named(words, {}) == owner


def assessed(root, files):
    assessment = portal.assess(one_lot(root, f"{HEADER}A,L1,1e-8,10\n", more=files))
    return assessment.workspace.field_failures["owner"].to_list(), assessment.problems["code"].to_list()


def test_a_file_with_no_such_column_lists_the_supplier_s_failures_and_a_blank_is_pending(tmp_path):
    files = {
        "field/a.csv": "serial,found,failure\nA,2026-09-20,leak\n",
        "field/b.csv": "serial,found,failure,Resolution\nA,2026-09-21,leak,\n",
    }
    assert assessed(tmp_path, files) == (["supplier", "pending"], [])


def test_columns_are_read_together_and_pending_where_they_disagree(tmp_path):
    tickets = """
        serial,found,failure,Root cause,Resolution
        A,2026-09-20,leak,Braze void,Replaced
        A,2026-09-21,leak,Supplier,NFF
        A,2026-09-22,leak,ACME,
    """
    owners, problems = assessed(tmp_path, {"field/a.csv": tickets})
    assert (owners, problems) == (["supplier", "pending", "supplier"], ["failure-owner-unknown"])


def test_the_buyer_s_own_words_are_settings(tmp_path):
    files = {
        "field/a.csv": "serial,found,failure,Close code\nA,2026-09-20,leak,RC-7\n",
        "portal.toml": '[failure_owners]\n"rc 7" = "buyer"',
    }
    assert assessed(tmp_path, files) == (["buyer"], [])


def test_a_failure_whose_cause_is_still_sought_is_not_the_suppliers_yet(tmp_path):
    tickets = """
        serial,found,failure,Status
        A,2026-09-20,leak,Under investigation
        A,2026-09-21,leak,FA in progress
        A,2026-09-22,leak,分析中
        A,2026-09-23,leak,Root cause pending
        A,2026-09-24,leak,Awaiting spare part
        A,2026-09-25,leak,Analysis complete
        A,2026-09-26,leak,Closed - confirmed in FA
    """
    assert assessed(tmp_path, {"field/a.csv": tickets}) == (["pending"] * 4 + ["supplier"] * 3, [])


def test_a_status_counts_only_where_it_clears_the_supplier(tmp_path):
    tickets = """
        serial,found,failure,Status
        A,2026-09-20,leak,Closed - NFF
        A,2026-09-21,leak,Customer induced
        A,2026-09-22,leak,Closed
        A,2026-09-23,leak,Open
    """
    assert assessed(tmp_path, {"field/a.csv": tickets}) == (["none", "buyer", "supplier", "supplier"], [])
