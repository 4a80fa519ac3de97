import json

import pytest

from portal.commands.complaint.complaints import close, credit, open_complaint, respond
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.publish.complaint.documents import complaint_jobs
from portal.render.codes import PANGO_MISSING
from portal.render.kit.audience import Audience
from tests.helpers.deliveries import HEADER, RECEIPTS, assessed, factory, fleet, later, runner, sound
from tests.helpers.packs import found, unzipped
from tests.helpers.workspaces import TODAY, write


def site(root, on=TODAY):
    jobs = complaint_jobs(assessed(root, on), Audience(pdfs=False))
    return {path: make(job.view) for job in jobs for path, make in job.makers.items()}


def test_the_buyers_page_has_real_hosts_documents_and_the_next_step(tmp_path):
    open_complaint(assessed(fleet(tmp_path)), "acme", "L2", ComplaintOptions(note="notemark"))
    sent = {"8D.txt": b"A report", "8D.html": b"<script></script>"}
    respond(tmp_path, "1", on=TODAY, documents=sent, unread=True)
    files = site(tmp_path)
    page = files.pop("complaints/SCAR-0001.html")
    assert "search.html?q=hostmark1" in page and "portal complaint respond SCAR-0001 --complete" in page
    assert "What we ask of you" not in page
    assert [path for path in files if f'href="{path.removeprefix("complaints/")}"' not in page] == []
    assert [content for content in files.values() if content in sent.values()] == [b"A report"]
    assert [found(content, ["hostmark", "notemark"]) for content in files.values()] == [set()] * 3


def test_a_closed_complaint_asks_nothing_until_its_money_is_overdue(tmp_path):
    open_complaint(assessed(factory(tmp_path)), "acme", "L1")
    close(tmp_path, "1", "upheld", on=later(1))

    def asks(on):
        page = site(tmp_path, on)["complaints/SCAR-0001.html"]
        assert "contain it" not in page and "8D" not in page
        return 'id="next"' in page, "follow-up" in assessed(tmp_path, on).actions["kind"]

    assert (asks(later(31)), asks(later(32))) == ((False, False), (True, True))
    credit(tmp_path, "1", 540, "CN-1", on=later(33))
    assert asks(later(33)) == (False, False)


@pytest.fixture
def publish(tmp_path, cli, monkeypatch):
    for module in ("pack.pages", "review"):
        monkeypatch.setattr(f"portal.publish.{module}.pango_problem", lambda: PANGO_MISSING("No Pango."))

    def run(*options):
        runner(cli, tmp_path)("publish", "acme", "--out", tmp_path / "pack.zip", *options, on=later(5))
        files = unzipped(tmp_path / "pack.zip")
        return " ".join(files["index.html"].decode().split()), json.loads(files["manifest.json"])

    return run


def test_the_cover_says_what_is_owed(tmp_path, publish):
    receipts = RECEIPTS + "acme,,CP-700,A,9,,2026-10-20,PO-4,180,USD\n"
    write(factory(tmp_path), {"receipts/filemark.csv": receipts, "records/acme/L3.csv": sound("C-", "L3", 6)})
    open_complaint(assessed(tmp_path), "acme", "L1")
    owed = publish()[0].partition("What we need from you")[2].partition("</ul>")[0]
    assert "containment by 2026-11-03" in owed and "We have no record of 2 units." in owed
    assert "Deliver 9 units of CP-700 on order PO-4, promised for 2026-10-20 (17 days ago)." in owed
    assert "Credit the 540.00 USD" in owed
    credit(tmp_path, "1", 40, "CN-1", on=later(5))
    assert publish()[1]["changes"] == ["The open sum of SCAR-0001 was 540.00 USD and is 500.00 USD."]


def test_the_pack_of_a_closed_quarter_has_its_stored_score(tmp_path, cli, publish):
    run = runner(cli, factory(tmp_path))
    reviewed = run("review", "--period", "2026-Q3", "--close")["suppliers"]
    (closed,) = (row for row in reviewed if row["supplier"] == "acme")
    write(tmp_path, {"records/acme/L3.csv": HEADER + "".join(f"C-{n},L3,9e-6,12\n" for n in range(8))})
    cover, manifest = publish("--period", "2026-Q3")
    assert manifest["period"] == "2026-Q3" and "was closed on 2026-11-01" in cover
    assert f"<dd>{closed['score']:.1f}<small>" in cover
    assert f"<dd>{closed['score']:.1f}<small>" not in publish()[0]
    refused = run("publish", "acme", "--period", "2027", "--out", tmp_path / "pack.zip", status=4)
    assert "has no scorecard yet" in refused["problems"][0]["message"]
