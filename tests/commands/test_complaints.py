import io
import shutil

import pytest
from PIL import Image

from portal.commands.attachments import frozen_contents
from portal.commands.complaint.complaints import amend, close, open_complaint, respond
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.commands.decision.decisions import Proposal, decide
from portal.ledger.state import read_ledger
from portal.model.problems import Refused
from portal.publish.complaint.views import complaint_views
from portal.render.complaint.page import complaint_html
from tests.helpers.deliveries import HEADER, L1, SPEC, assessed, factory, fleet, later, runner, sound
from tests.helpers.workspaces import TODAY, codes, write


@pytest.fixture
def root(tmp_path):
    return factory(tmp_path)


def opened(root, lot="L1", on=TODAY, **options):
    complaint, problems = open_complaint(assessed(root, on), "acme", lot, ComplaintOptions(**options))
    return complaint, [problem.code for problem in problems]


def deliver(root, lot, on, records):
    receipt = f"supplier,lot,part,revision,quantity,received\nacme,{lot},CP-700,A,1,{on}\n"
    write(root, {f"receipts/{lot}.csv": receipt} | ({f"records/acme/{lot}.csv": records} if records else {}))


def test_a_complaint_says_what_failed_what_is_asked_and_what_it_costs(root):
    write(root, {"portal.toml": '[costs]\ncurrency = "USD"\nsorting = 6\n'})
    complaint, problems = opened(root)
    request = complaint.request
    assert (request.number, request.severity, request.orders, problems) == (
        "SCAR-0001",
        "critical",
        ("PO-1",),
        ["sorting-assumed"],
    )
    assert [(line.serial, line.measured, line.required, line.clause, line.row) for line in request.lines] == [
        ("A-3", "3.2e-6 mbar·L/s", "≤ 1e-6 mbar·L/s", "4.2", 4),
        ("A-4", "27 µm", "≤ 25 µm", None, 5),
        ("A-5", "31 µm", "≤ 25 µm", None, 6),
    ]
    assert (request.subject, request.quantity) == ("Leak and flatness out of spec", 3)
    assert (complaint.cost_claimed, complaint.currency) == (3 * 180 + 5 * 6, "USD")
    assert (complaint.containment_due, complaint.response_due) == (later(2), later(15))  # not on Sunday


def test_a_lot_that_fails_as_a_whole_is_claimed_whole(root):
    spec = SPEC + '[characteristics.cleanliness]\niso4406 = "17/15/12"\nper = "lot"\n'
    write(root, {"specs/a.toml": spec, "records/acme/flush.csv": "lot,cleanliness\nL3,17/16/11\n"})
    complaint, _ = opened(root, "L3")
    assert (complaint.request.quantity, complaint.cost_claimed) == (8, 8 * 180)


def test_what_was_struck_is_left_out_and_what_was_conceded_is_not_claimed(root):
    concession = Proposal("concession", "acme", "L1", "x", serials=["A-4"], characteristics=["flatness"])
    decide(assessed(root), concession, Proposal("strike", "acme", "L1", "x", serials=["A-5"]))
    complaint, _ = opened(root)
    assert ([line.serial for line in complaint.request.lines], complaint.cost_claimed) == (["A-3", "A-4"], 180)


def test_a_retest_of_another_suppliers_plate_is_left_out(root):
    write(root, {"incoming/acme/all.csv": HEADER + "ZSER-1,L1,9e-6,12\nA-1,L1,9e-6,12\n"})
    assert [serial for _, serial in opened(root, characteristics=["leak"])[0].request.units] == ["A-1", "A-3"]


def test_a_refused_file_is_named_and_frozen(root):
    write(root, {"records/acme/L3.csv": "serial,lot,leak,flatness\nC-1,L3,1e-7,12\n"})
    assert "records/acme/L3.csv" in [file.name for file in opened(root, "L3")[0].request.files]
    complaint, problems = opened(root, "L3")
    assert "We could not read all of L3.csv." in complaint.request.statements
    assert "complaint-unread" in problems


def test_a_slot_pattern_asks_for_the_joining_and_flow_test_records(tmp_path):
    request = opened(fleet(tmp_path), "L2")[0].request
    (finding,), (asked,) = request.findings, request.records_asked
    assert ({plate.slot for plate in finding.plates}, request.quantity) == ({"2", "5"}, 8)
    assert "joining" in asked and "flow-test records of lot L2" in asked
    assert "hostmark" not in request.model_dump_json()
    again, problems = opened(tmp_path, None, findings=[finding.id])
    assert (again.lots, again.request.findings, problems) == (
        ("L2",),
        request.findings,
        ["already-claimed", "complaint-duplicate"],
    )


def test_a_finding_that_spans_lots_is_one_complaint(tmp_path):
    hot = {"L2": ["B-1", "B-6", "B-11", "B-12", "B-19", "B-22"], "L3": ["C-1", "C-3", "C-6"]}
    fleet(tmp_path, hot=[*hot["L2"], *hot["L3"]])
    for lot, prefix, count in (("L2", "B-", 32), ("L3", "C-", 8)):
        rows = [f"{prefix}{n},{lot},{'F-7' if f'{prefix}{n}' in hot[lot] else 'F-8'}\n" for n in range(count)]
        write(tmp_path, {f"records/acme/{lot}-furnace.csv": "serial,lot,joining_run\n" + "".join(rows)})
    finding = assessed(tmp_path).findings.filter(cause="joining_run")["id"].item()
    complaint, _ = opened(tmp_path, None, findings=[finding])
    assert complaint.request.units == tuple(sorted((lot, serial) for lot in hot for serial in hot[lot]))
    assert (complaint.lots, complaint.request.orders, complaint.cost_claimed) == (("L2", "L3"), ("PO-2", "PO-3"), 1620)
    assert "<th>Lot</th>" in complaint_html(complaint_views(assessed(tmp_path))["SCAR-0001"])


def test_heat_that_points_at_assembly_is_declined_unless_told_why(tmp_path):
    with pytest.raises(Refused, match="points at assembly"):
        opened(fleet(tmp_path), "L3")
    complaint, _ = opened(tmp_path, "L3", why="It was reseated twice.")
    assert (complaint.request.override, complaint.cost_claimed) == ("It was reseated twice.", None)
    assert "gpumark" not in complaint.request.model_dump_json()
    assert opened(tmp_path, "L1", why="It leaks.")[0].request.override is None


def test_a_defect_with_no_reading_takes_photos_without_their_metadata(root):
    exif = Image.Exif()
    exif[0x013B] = "bymark"
    Image.new("RGB", (4000, 2000), "red").save(root / "box.jpg", exif=exif)
    complaint, _ = opened(root, "L3", defect="crushed boxes", quantity=4, photos=[root / "box.jpg"], rma="R-1")
    assert complaint.request.statements == ("Seen on inspection, crushed boxes: 4 of 8 units of lot L3.",)
    (photo,) = frozen_contents(root, [file for file in complaint.request.files if file.kind == "photo"]).values()
    assert (Image.open(io.BytesIO(photo)).size, b"bymark" in photo) == ((1600, 800), False)
    with pytest.raises(Refused, match="not a picture"):
        opened(root, "L3", defect="caps", photos=[root / "portal.toml"])
    assert len(read_ledger(root).complaints) == 1


def test_a_complaint_reads_the_same_after_its_records_are_replaced_or_deleted(root, cli):
    run = runner(cli, root)
    opened(root)
    before = run("complaint", "show", "1")
    assert before["problems"] == []
    write(root, {"records/acme/L1.csv": HEADER + L1.replace("3.2e-6", "3.2e-7")})
    write(root, {"specs/a.toml": SPEC.replace("max = 25", "max = 35")})
    after = run("complaint", "show", "scar-1")
    assert after["evidence"] == before["evidence"]
    for change in ("its records have changed", "the spec of CP-700 revision A has changed", "was reject and is accept"):
        assert change in after["problems"][0]["message"]
    assert "evidence-changed" in codes(run("assess", status=3)["problems"])
    for folder in ("records", "specs", "receipts"):
        shutil.rmtree(root / folder)
    assert run("complaint", "show", "1")["evidence"] == before["evidence"]
    assert (HEADER + L1).encode() in frozen_contents(root, read_ledger(root).complaint("1").request.files).values()


def test_the_same_readings_in_another_file_are_no_change(root):
    opened(root)
    (root / "records/acme/L1.csv").unlink()
    write(
        root, {"records/acme/again.csv": HEADER + "".join(reversed(L1.splitlines(True))), "specs/a.toml": f"#\n{SPEC}"}
    )
    assert "evidence-changed" not in assessed(root).problems["code"]


def test_what_is_overdue_comes_first(root, cli):
    run = runner(cli, root)
    opened(root, characteristics=["leak"], containment_due=later(30), response_due=later(30))
    opened(root, characteristics=["Flatness"])

    def overdue(days):
        return [(c["number"], c["overdue"]) for c in run("complaint", "list", on=later(days))["complaints"]]

    assert overdue(2) == [("SCAR-0001", []), ("SCAR-0002", [])]
    assert overdue(3) == [("SCAR-0002", ["containment"]), ("SCAR-0001", [])]
    respond(root, "2", on=later(3), answers={"containment": "Stock is held."})
    assert overdue(16)[0] == ("SCAR-0002", ["response"])
    amend(root, "2", on=later(15), response_due=later(20))
    assert run("complaint", "list", "--overdue", on=later(20))["complaints"] == []


@pytest.mark.parametrize(
    ("outcome", "days", "characteristic", "repeats"),
    [
        ("upheld", 90, "leak", "SCAR-0001"),
        ("upheld", 91, "leak", None),
        ("upheld", 10, "flatness", None),
        ("withdrawn", 10, "leak", None),
    ],
)
def test_the_same_defect_within_90_days_of_closure_is_a_repeat(root, outcome, days, characteristic, repeats):
    opened(root, characteristics=["leak"])
    close(root, "1", outcome, on=later(5))
    deliver(root, "L4", later(8), HEADER + "D-1,L4,5e-6,40\n")
    assert opened(root, "L4", later(5 + days), characteristics=[characteristic])[0].request.repeat_of == repeats


def test_the_next_three_lots_show_whether_the_fix_held(root):
    opened(root, characteristics=["leak"])
    complaint = close(root, "1", "upheld", on=TODAY)

    def fix():
        found = assessed(root, later(30)).complaints.case(complaint.number).fix
        return found.state, [lot.result for lot in found.lots]

    deliver(root, "L4", later(1), sound("D-", "L4", 1))
    deliver(root, "L5", later(2), HEADER + "E-1,L5,1e-7,99\n")
    deliver(root, "L6", later(3), None)
    deliver(root, "L7", later(4), HEADER + "G-1,L7,5e-6,12\n")
    assert fix() == ("watching", ["clear", "clear", "unproven"])
    deliver(root, "L6", later(3), sound("F-", "L6", 1))
    assert fix() == ("held", ["clear"] * 3)
    deliver(root, "L6", later(3), HEADER + "F-1,L6,5e-6,12\n")
    assert fix()[0] == "recurred"


def test_a_correction_is_a_new_entry(root):
    opened(root)
    close(root, "1", "upheld", on=later(5))
    complaint = close(root, "1", "upheld", on=later(40), cost_recovered=500)
    assert (complaint.closed, complaint.cost_recovered) == (later(5), 500)
    complaint = close(root, "1", "withdrawn", on=later(50))
    assert (complaint.status, complaint.closed, complaint.cost_recovered) == ("withdrawn", later(50), None)
    assert len(read_ledger(root).entries) == 4


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("open", "acne", "L1"), "Did you mean acme?"),
        (("open", "acme", "ZLOT77"), "is not a lot of acme"),
        (("open", "acme"), "Name the lot"),
        (("open", "acme", "L1", "--serial", "A-9"), "is not a serial"),
        (("open", "acme", "L1", "--serial", "A-1"), "No defect of acme lot L1 matches"),
        (("open", "acme", "L1", "--due", "2026-01-01"), "is before"),
        (("respond", "1"), "Give the supplier's file"),
        (("respond", "1", "absent.xlsx"), "Cannot open"),
        (("close", "1", "--outcome", "withdrawn", "--recovered", "5"), "recovers nothing"),
        (("amend", "1"), "Say what to change"),
        (("show", "SCAR-0009"), "There is no complaint"),
    ],
)
def test_a_wrong_request_is_explained_and_records_nothing(root, cli, arguments, says):
    opened(root)
    assert says in runner(cli, root)("complaint", *arguments, status=4)["problems"][0]["message"]
    assert len(read_ledger(root).entries) == 1


def test_terms_that_cannot_be_true_are_refused(root):
    with pytest.raises(Refused, match="more than the 8 units received"):
        opened(root, "L3", defect="dents", quantity=9)
    with pytest.raises(Refused, match="Containment would be due after the answer"):
        opened(root, "L1", containment_due=later(30))
