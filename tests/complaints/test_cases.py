import datetime as dt
import email.policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from portal.commands.complaint.complaints import close, credit, open_complaint, reject, respond
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.complaints.cases import case_of
from portal.complaints.debit_notes import debit_note
from portal.complaints.due_dates import due_after
from portal.complaints.statements import claim_statements
from portal.ledger.complaint import Complaint
from portal.ledger.entries import Amendment, Closure, CostItem, Credit, Request, Response
from portal.ledger.state import read_ledger
from portal.model.problems import Refused
from portal.publish.complaint.views import complaint_views
from portal.render.codes import PANGO_MISSING
from portal.render.complaint.page import complaint_html
from portal.render.forms.replies import response_form
from tests.helpers.deliveries import assessed, factory, fill, later, runner
from tests.helpers.workspaces import TODAY, codes, write

WEAK = {"root_cause": "Operator error.", "corrective_action": "Retrained."}


@pytest.fixture
def root(tmp_path):
    """SCAR-0001 claims 540 USD."""
    complaint, _ = open_complaint(assessed(factory(tmp_path)), "acme", "L1")
    return write(tmp_path, {"form.xlsx": response_form(complaint), "answer.txt": "Out of office."})


@pytest.fixture
def run(root, cli, monkeypatch):
    monkeypatch.setattr("portal.publish.complaint.documents.pango_problem", lambda: PANGO_MISSING("No Pango."))
    return lambda *arguments, **options: runner(cli, root)("complaint", *arguments, **options)


def letter(path):
    mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    return f"{mail['Subject']}\n{mail.get_body().get_content()}"


@pytest.mark.parametrize(("days", "due"), [(1, 30), (2, 2), (3, 2), (4, 2), (5, 3)])
def test_a_due_date_moves_from_a_weekend_to_monday(days, due):
    assert due_after(dt.date(2026, 10, 29), days).day == due


def test_an_unread_file_is_no_answer_until_somebody_says_so(root, run):
    told = run("respond", "1", root / "answer.txt", on=later(3))
    assert (told["status"], told["next_step"], told["move"]) == ("open", "read-file", "buyer")
    assert run("respond", "1", "--interim", on=later(4))["move"] == "supplier"
    run("respond", "1", root / "answer.txt", on=later(10))
    told = run("respond", "1", "--complete", on=later(30))
    assert (told["status"], told["responded"]) == ("answered", str(later(10)))


def test_a_rejected_answer_opens_the_complaint_again(root, run):
    respond(root, "1", on=later(5), answers=WEAK, contained=later(1), fixed=later(6))
    told = run("reject", "1", "--why", "No root cause. Quuxite Thermal does better.", on=later(20))
    assert (told["status"], told["responded"], told["fixed"]) == ("open", None, None)
    assert (told["next_step"], told["response_due"], told["overdue"]) == ("answer", "2026-12-07", [])
    assert "No root cause. [another supplier] does better." in letter(root / "complaints/SCAR-0001/SCAR-0001.eml")
    form = fill(root / "form.xlsx", {"D4 Root cause": "Operator error", "D5 Corrective action": "Retrained."})
    told = run("respond", "1", form, on=later(21))
    assert (told["status"], codes(told["problems"])) == ("open", ["answer-unchanged"])
    told = run("respond", "1", fill(form, {"D4 Root cause": "A cold braze."}), on=later(22))
    assert (told["status"], told["responded"]) == ("answered", str(later(22)))


def test_an_objection_is_the_buyers_move(root, run):
    assert run("respond", "1", fill(root / "form.xlsx", {"D1 Team": "Q", "Objection": "None."}))["move"] == "supplier"
    told = run("respond", "1", fill(root / "form.xlsx", {"Objection": "Your gauge is out."}), on=later(40))
    assert (told["next_step"], told["move"], told["overdue"]) == ("answer-objection", "buyer", [])
    assert "The supplier objects" in run("remind", "1", status=4, on=later(40))["problems"][0]["message"]
    assert "Your gauge is out." in complaint_html(complaint_views(assessed(root, later(40)))["SCAR-0001"])
    rejected = reject(assessed(root, later(41)), "1", "The gauge was checked.")
    assert (rejected.objection, case_of(rejected, later(41)).move) == (None, "supplier")


def test_a_reminder_says_what_is_overdue(root, run):
    path = root / "complaints/SCAR-0001/SCAR-0001-reminder.eml"
    run("remind", "1", "--note", "notemark", on=later(5))
    assert "(D3): due on 2026-11-03, 3 days overdue." in letter(path)
    assert "(D4, D5): due on 2026-11-16." in letter(path)
    close(root, "1", "upheld", on=later(8))
    credit(root, "1", 40, "CN-1", on=later(9))
    run("remind", "1", on=later(40))
    text = letter(path)
    assert text.startswith("Overdue: SCAR-0001") and "already reminded you on 2026-11-06" in text
    assert "Your credit note for 500.00 USD: due on 2026-12-09, 2 days overdue." in text
    assert "root cause" not in text and "notemark" not in text


def test_a_credit_is_booked_once_and_can_be_corrected(root, run):
    told = run("credit", "1", "2000", "--reference", "CN-77")
    assert (told["status"], told["cost_open"], codes(told["problems"])) == ("open", -1460, ["claim-overpaid"])
    assert "--correct" in run("credit", "1", "200", "--reference", "cn-77", status=4)["problems"][0]["message"]
    assert run("credit", "1", "200", "--reference", "cn-77", "--correct")["cost_recovered"] == 200
    with pytest.raises(Refused, match=r"credits of 200\.00 USD are booked"):
        close(root, "1", "upheld", on=TODAY, cost_recovered=100)
    assert close(root, "1", "upheld", on=later(1), cost_recovered=300).cost_recovered == 300
    paid = credit(root, "1", 240, "CN-78", on=later(9))
    assert (paid.cost_recovered, paid.closed, case_of(paid, later(99)).step) == (540, later(1), None)


def test_a_statement_is_that_of_its_day(root, run):
    credit(root, "1", 200, "CN-77", on=later(9))
    open_complaint(assessed(root, later(9)), "acme", "L3", ComplaintOptions(defect="dents", cost=70, currency="eur"))
    totals = [run("statement", on=later(days))["statements"][0]["totals"] for days in (8, 9)]
    assert [[(total["open"], total["currency"]) for total in each] for each in totals] == [
        [(540, "USD")],
        [(340, "USD"), (70, "EUR")],
    ]


def test_a_complaint_needs_no_lot(root, run):
    told = run("open", "acme", "--defect", "braze alloy changed without notice", "--part", "cp-700")
    assert (told["lots"], told["subject"], told["cost_claimed"]) == ([], "Braze alloy changed without notice", None)
    assert " lot " not in letter(root / "complaints/SCAR-0002/SCAR-0002.eml")
    run("close", "2", "--outcome", "upheld")
    assert run("open", "acme", "--defect", "Braze alloy changed without notice")["repeat_of"] == "SCAR-0002"
    assert "CP-700" in complaint_html(complaint_views(assessed(root))["SCAR-0002"])


def test_a_changed_document_is_kept_and_the_change_is_recorded(root, run):
    run("write", "1")
    form = fill(root / "complaints/SCAR-0001/SCAR-0001-8D.xlsx", {"D1 Team": "Q"}).read_bytes()
    told = run("amend", "1", "--add", "Freight=60")
    assert (told["cost_claimed"], codes(told["problems"])) == (600, ["documents-outdated"])
    assert (root / "complaints/SCAR-0001/SCAR-0001-8D.xlsx").read_bytes() == form


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("reject", "1", "--why", "Weak"), "No answer to SCAR-0001 is waiting"),
        (("reject", "1", "--why", " "), "Give your reason"),
        (("credit", "1", "0", "--reference", "CN-1"), "books nothing"),
        (("credit", "1", "5", "--reference", "CN-1", "--correct"), "No credit CN-1 is booked"),
        (("credit", "1", "9" * 13, "--reference", "CN-1"), "is not an amount of money"),
        (("amend", "1", "--drop", "2"), "has no line 2"),
        (("amend", "1", "--drop", "1", "--change", "1=5"), "named twice"),
        (("amend", "1", "--add", "Freight=5", "--cost", "9"), "replaces every line"),
        (("open", "acme", "--defect", "dents", "--serial", "A-1"), "Name the lot"),
    ],
)
def test_a_wrong_request_records_nothing(root, run, arguments, says):
    assert says in run(*arguments, status=4)["problems"][0]["message"]
    assert len(read_ledger(root).entries) == 1


@pytest.mark.parametrize("amount", ["1.200", "1,200", "12 USD", "nan"])
def test_an_amount_that_reads_two_ways_is_refused(tmp_path, cli, amount):
    for arguments in (("credit", "1", amount, "--reference", "CN-1"), ("amend", "1", "--add", f"Freight={amount}")):
        assert cli("-C", tmp_path, "complaint", *arguments).exit_code == 2


REQUEST = Request(
    **dict.fromkeys(("on", "containment_due", "response_due"), TODAY),
    **dict.fromkeys(("supplier", "supplier_name", "subject"), "acme"),
    number="SCAR-0001",
    severity="minor",
    defects=(),
    lots=(),
    costs=(CostItem(what="100 rejected units at 180.00 USD", amount=18_000),),
)
ENTRY = {"on": st.just(TODAY), "number": st.just("SCAR-0001")}
AMOUNTS = st.integers(0, 10**7).map(lambda cents: cents / 100)
OUTCOMES = st.sampled_from(["upheld", "withdrawn"])
SEQUELS = st.one_of(
    st.builds(Amendment, **ENTRY, cost_claimed=AMOUNTS),
    st.builds(
        Amendment, **ENTRY, costs=st.lists(st.builds(CostItem, what=st.just("Freight"), amount=AMOUNTS)).map(tuple)
    ),
    st.builds(Response, **ENTRY, answers=st.just({}), cost_agreed=AMOUNTS),
    st.builds(Credit, **ENTRY, amount=AMOUNTS, reference=st.sampled_from("AB")),
    st.builds(Closure, **ENTRY, outcome=OUTCOMES, cost_agreed=st.none() | AMOUNTS, cost_recovered=st.none() | AMOUNTS),
)


@given(st.lists(st.lists(SEQUELS, max_size=6), max_size=3))
def test_every_balance_and_total_adds_up(histories):
    cases = [case_of(Complaint(REQUEST, tuple(follow_ups)), TODAY) for follow_ups in histories]
    totals = [total for statement in claim_statements(cases).values() for total in statement.totals]
    for balance in (*(case.balance for case in cases), *totals):
        assert (balance.claimed or 0) - balance.waived - (balance.paid or 0) == pytest.approx(balance.open, abs=1e-6)
    assert sum(total.open for total in totals) == pytest.approx(sum(case.balance.open for case in cases), abs=1e-6)


def test_a_total_amended_in_format_1_becomes_the_only_line():
    complaint = Complaint(REQUEST, (Amendment(on=later(2), number="SCAR-0001", cost_claimed=180),))
    assert [line.amount for line in complaint.claim] == [180]
    assert (debit_note(complaint).revision, debit_note(complaint).issued) == (2, later(2))


def test_what_the_supplier_accepts_binds_only_at_closure():
    accepted = Response(on=TODAY, number="SCAR-0001", cost_agreed=0)
    upheld = Closure(on=TODAY, number="SCAR-0001", outcome="upheld", cost_agreed=15_000)
    balances = [
        case_of(Complaint(REQUEST, follow_ups), TODAY).balance for follow_ups in ((accepted,), (accepted, upheld))
    ]
    assert [(balance.waived, balance.open) for balance in balances] == [(0, 18_000), (3_000, 15_000)]
    assert debit_note(Complaint(REQUEST, (accepted, upheld))).revision == 2
