import datetime as dt
import email.policy
import io
import shutil

import openpyxl
import pypdf
import pytest
from PIL import Image

from portal.commands.complaint.complaints import open_complaint
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.complaints.cases import balance_of
from portal.ledger.complaint import Complaint
from portal.ledger.state import read_ledger
from portal.publish.complaint.mail import mail_draft
from portal.publish.complaint.views import complaint_view, complaint_views
from portal.render.complaint.page import complaint_html, complaint_pdf
from portal.render.complaint.workbook import evidence_workbook
from portal.render.forms.replies import response_form
from portal.render.kit.audience import Masthead
from tests.helpers.deliveries import HEADER, assessed, factory, fill, later, runner
from tests.helpers.workspaces import codes, write

ANSWER = {"D3 Containment": "Stock is held.", "D4 Root cause": "A cold braze.", "D5 Corrective action": "- New profile"}


@pytest.fixture
def root(tmp_path):
    complaint, _ = open_complaint(assessed(factory(tmp_path)), "acme", "L1")
    return write(tmp_path, {"form.xlsx": response_form(complaint)})


@pytest.fixture
def respond(root, cli):
    return lambda *arguments, **options: runner(cli, root)("complaint", "respond", *arguments, on=later(9), **options)


def test_the_documents_are_written_again_the_same_from_the_ledger_alone(tmp_path, cli):
    run, folder = runner(cli, factory(tmp_path)), tmp_path / "complaints/SCAR-0001"
    run("complaint", "open", "acme", "L1", "--note", "notemark", "--text", "It was found on arrival.")
    pdf = pypdf.PdfReader(folder / "SCAR-0001.pdf")
    text = " ".join(" ".join(page.extract_text() for page in pdf.pages).split())
    for fact in ("PO-1", "CP-700 revision A", "A-3", "3.2e-6", "clause 4.2", "540.00 USD", "2026-11-16", "on arrival"):
        assert fact in text
    assert "notemark" not in text
    assert (pdf.xmp_metadata.pdfaid_part, pdf.xmp_metadata.pdfaid_conformance) == ("3", "B")
    assert set(pdf.attachments) == {"SCAR-0001-evidence.xlsx", "SCAR-0001-8D.xlsx"}
    mail = email.message_from_bytes((folder / "SCAR-0001.eml").read_bytes(), policy=email.policy.default)
    assert (mail["To"], mail["From"]) == ("quality@acme.example", "quality@buyer.example")
    sent = {part.get_filename(): part.get_content() for part in mail.iter_attachments()}
    assert sent == {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".eml"}
    original = (tmp_path / "records/acme/L1.csv").read_bytes()
    for name in ("records", "specs", "receipts", "complaints"):
        shutil.rmtree(tmp_path / name)
    run("complaint", "write", "1", "--originals")
    assert {name: (folder / name).read_bytes() for name in sent} == sent
    assert [path.read_bytes() for path in folder.glob("originals/*L1.csv")] == [original]


def test_a_complaint_whose_files_cannot_be_written_says_how_to_get_them(root, cli):
    told = runner(cli, root)(
        "complaint", "open", "acme", "L1", "--out", write(root, {"a-file": ""}) / "a-file", status=1
    )
    assert "`portal complaint write SCAR-0002`" in told["problems"][-1]["message"]


def test_text_stays_text(tmp_path):
    records = {"records/acme/L1.csv": HEADER + "=1+1,L1,5e-6,12\n<b>x</b>,L1,5e-6,12\n"}
    write(factory(tmp_path), records | {"suppliers/acme.toml": 'email = "a@acme.example\\nBcc: b@acme.example"'})
    options = ComplaintOptions(characteristics=["leak"], defect="dents\r\nBcc: c@acme.example", description="<script>")
    complaint, _ = open_complaint(assessed(tmp_path), "acme", "L1", options)
    page = complaint_html(complaint_views(assessed(tmp_path))["SCAR-0001"])
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "<script>" not in page
    cells = openpyxl.load_workbook(io.BytesIO(evidence_workbook(complaint, balance_of(complaint))))["Readings"]["A"]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]
    assert "Bcc" not in email.message_from_bytes(mail_draft(complaint, {}))


@pytest.mark.parametrize(
    ("typed", "to"),
    [("quality@", None), ("Quality <q@acme.example>; b@acme.example", "q@acme.example, b@acme.example")],
)
def test_the_draft_goes_to_the_addresses_that_are_well_formed(root, typed, to):
    request = read_ledger(root).complaint("1").request.model_copy(update={"to": typed, "currency": None})
    mail = email.message_from_bytes(mail_draft(Complaint(request), {}), policy=email.policy.default)
    assert mail["To"] == to
    assert "We claim 540.00, in the currency of the order." in mail.get_content()


def test_a_photo_is_embedded_as_pdf_a_allows(tmp_path):
    Image.new("RGB", (40, 30), "red").save(tmp_path / "box.png")
    options = ComplaintOptions(defect="dents", photos=[tmp_path / "box.png"])
    complaint, _ = open_complaint(assessed(factory(tmp_path)), "acme", "L3", options)
    pdf = pypdf.PdfReader(io.BytesIO(complaint_pdf(complaint_view(complaint, tmp_path, Masthead()), [])))
    images = [image.indirect_reference.get_object() for page in pdf.pages for image in page.images]
    assert [image["/Interpolate"].value for image in images] == [False]


def test_a_filled_form_is_read_and_kept(root, respond):
    dates = {"D3 Contained on": dt.datetime(2026, 11, 2), "D6 In force from": "20 Nov 2026", "Cost accepted": 360}
    told = respond("1", fill(root / "form.xlsx", ANSWER | dates))
    assert (told["status"], told["responded"], told["problems"]) == ("answered", "2026-11-10", [])
    assert (told["contained"], told["fixed"], told["cost_agreed"]) == ("2026-11-02", "2026-11-20", 360)
    complaint = read_ledger(root).complaint("1")
    assert complaint.answers["corrective_action"] == "- New profile"
    assert [file.name for file in complaint.responses[0].files] == ["form.xlsx"]


def test_a_form_may_come_in_parts_and_be_rearranged(root, respond):
    assert (
        respond("1", fill(root / "form.xlsx", {"D4 Root cause": "A cold braze."}, root / "a.xlsx"))["status"] == "open"
    )
    book = openpyxl.load_workbook(fill(root / "form.xlsx", {"D5 Corrective action": "First,", "D4 Escape": "TBD"}))
    sheet = book.active
    below = next(cell.row for cell in sheet["A"] if cell.value == "D5 Corrective action") + 1
    sheet.insert_rows(below)
    sheet.cell(below, 2, "second.")
    sheet.cell(below - 1, 4, "checked")
    sheet.insert_cols(1)
    book.create_sheet("Photos", 0)["A1"] = "Complaint"
    book.save(root / "b.xlsx")
    assert respond("1", root / "b.xlsx")["status"] == "answered"
    answers = read_ledger(root).complaint("1").answers
    assert answers == {"root_cause": "A cold braze.", "corrective_action": "First,\nsecond."}


@pytest.mark.parametrize(
    ("typed", "amount"),
    [("$1,250.50", 1250.5), ("1.250,50 usd", 1250.5), ("0", 0), ("1.250", None), ("300 EUR", None), ("half", None)],
)
def test_an_amount_is_read_only_where_it_is_clear(root, respond, typed, amount):
    told = respond("1", fill(root / "form.xlsx", ANSWER | {"Cost accepted": typed}))
    assert (told["status"], told["cost_agreed"]) == ("answered", amount)
    assert codes(told["problems"]) == ["answer-unread"] * (amount is None)


def test_a_date_that_reads_two_ways_is_settled_by_the_profile_or_the_engineer(root, respond):
    form = fill(root / "form.xlsx", ANSWER | {"D6 In force from": "11/12/2026"})
    told = respond("1", form)
    assert (told["fixed"], "--fixed YYYY-MM-DD" in told["problems"][0]["message"]) == (None, True)
    assert respond("1", "--fixed", "2026-11-12")["fixed"] == "2026-11-12"
    write(root, {"suppliers/acme.toml": 'date_order = "dmy"'})
    assert respond("1", form)["fixed"] == "2026-12-11"


def test_the_suppliers_own_report_is_filed_with_the_dates_given(root, respond):
    write(root, {"8D.pdf": b"%PDF-1.7 a report"})
    assert respond("1", root / "8D.pdf", "--interim")["status"] == "open"
    told = respond("1", root / "8D.pdf", "--received", "2026-11-06", "--contained", "2026-11-02", "--complete")
    assert (told["status"], told["responded"], told["contained"]) == ("answered", "2026-11-06", "2026-11-02")


@pytest.mark.parametrize(
    ("answers", "says"),
    [
        ({}, "has not been filled in"),
        (ANSWER | {"Complaint": "SCAR-0007"}, "answers SCAR-0007, not SCAR-0001"),
        ({"D4 Root cause": "=B1"}, "never calculated"),
        (None, "damaged"),
    ],
)
def test_a_form_that_is_no_answer_is_refused(root, respond, answers, says):
    form = fill(root / "form.xlsx", answers or {})
    if answers is None:
        form.write_bytes(form.read_bytes()[:2000])
    assert says in respond("1", form, status=4)["problems"][0]["message"]
    assert read_ledger(root).complaint("1").responses == ()
