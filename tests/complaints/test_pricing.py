import pytest

from portal.commands.complaint.claims import ClaimEdits
from portal.commands.complaint.complaints import amend, close, open_complaint
from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.commands.decision.decisions import Proposal, decide
from portal.ledger.entries import HotPlate
from portal.model.problems import Refused
from tests.helpers.deliveries import RECEIPTS, SPEC, assessed, factory, fleet
from tests.helpers.workspaces import TODAY, write

RATES = '[costs]\ncurrency = "USD"\nreseat = 140\nsorting = 6\ngpu_hour = 2.5\n'
MOUNTS = "supplier,plate_lot,plate_serial,host,slot,gpu_serial,installed_at\n"


@pytest.fixture
def root(tmp_path):
    """Three of the five plates of L1 fail, at 180 USD each."""
    return write(factory(tmp_path), {"portal.toml": RATES})


def opened(root, lot="L1", **options):
    return open_complaint(assessed(root), "acme", lot, ComplaintOptions(**options))


def billed(root, lot="L1", **options):
    return {line.kind: (line.units, line.amount) for line in opened(root, lot, **options)[0].claim}


def test_failed_plates_that_were_mounted_are_billed_with_their_remounting(root):
    rows = "acme,L1,A-3,n1,0,G1,2026-09-05\nacme,L1,A-1,n1,1,G2,2026-09-05\nacme,L1,A-4,n1,2,G3,2026-12-24\n"
    write(root, {"inventory/i.csv": MOUNTS + rows})
    assert billed(root) == {"parts": (3, 540), "remounting": (1, 140), "gpu-time": (1, 20), "sorting": (5, 30)}


@pytest.mark.parametrize(
    ("action", "serials", "lines"),
    [
        ("return", [], {"whole-lot": (5, 900)}),
        ("return", ["A-3", "A-4", "A-5"], {"parts": (3, 540)}),
        ("sort", [], {"parts": (3, 540), "sorting": (5, 30)}),
        ("sort", ["A-1", "A-2"], {"parts": (3, 540), "sorting": (2, 12)}),
    ],
)
def test_sorting_follows_what_was_decided(root, action, serials, lines):
    decide(assessed(root), Proposal(action, "acme", "L1", "x", serials=serials))
    assert billed(root) == lines


def test_the_claim_is_in_the_currency_of_the_order(root):
    write(root, {"receipts/filemark.csv": RECEIPTS.replace("180,USD", "180,EUR")})
    complaint, problems = opened(root)
    assert (complaint.cost_claimed, complaint.currency) == (540, "EUR")
    assert [problem.code for problem in problems] == ["cost-left-out"]
    close(root, "1", "withdrawn", on=TODAY)
    write(root, {"portal.toml": RATES + "exchange_rates = { EUR = 1.08 }\n"})
    complaint, _ = opened(root)
    assert [(line.rate, line.amount) for line in complaint.claim] == [(180, 540), (5.56, 27.8)]
    assert (complaint.cost_claimed, complaint.currency) == (567.8, "EUR")


def test_no_unit_is_billed_twice_but_a_withdrawn_complaint_bills_none(root):
    assert billed(root, characteristics=["leak"]) == {"parts": (1, 180), "sorting": (5, 30)}
    complaint, problems = opened(root)
    assert [(line.serials, line.amount) for line in complaint.claim] == [(("A-4", "A-5"), 360)]
    assert "already-claimed" in [problem.code for problem in problems]
    for number in "12":
        close(root, number, "withdrawn", on=TODAY)
    assert billed(root) == {"parts": (3, 540), "sorting": (5, 30)}


def test_a_small_lump_sum_leaves_the_plates_to_be_claimed(root):
    opened(root, cost=50)
    complaint, problems = opened(root)
    assert complaint.cost_claimed == 570
    assert "SCAR-0001 claims 50.00 USD for some of the same units" in problems[0].message


def test_only_the_suppliers_failures_in_service_are_billed(root):
    tickets = "B-1,2026-10-01,leak,Manufacturing defect\nB-2,2026-10-02,bent barb,Customer induced damage\n"
    write(root, {"field/f.csv": "serial,found,failure,Resolution\n" + tickets + "B-3,2026-10-03,noise,\n"})
    complaint, _ = opened(root, "L2")
    assert (complaint.request.units, complaint.cost_claimed) == ((("L2", "B-1"),), 180 + 140 + 20)
    assert complaint.request.severity == "critical"
    with pytest.raises(Refused, match="does not say that the fault is the supplier's"):
        opened(root, "L2", serials=["B-2"])


@pytest.mark.parametrize(
    ("limit", "kind", "statement"),
    [
        (70, "warm-parts", "8 plates are within the spec's limit of 70 mK/W, but above their peers."),
        (52, "parts", "8 plates are over the spec's limit of 52 mK/W."),
    ],
)
def test_a_hot_plate_is_defective_only_over_the_limit(tmp_path, limit, kind, statement):
    write(fleet(tmp_path), {"specs/a.toml": f"{SPEC}[burnin]\nmax_mk_per_w = {limit}\n"})
    complaint, _ = opened(tmp_path, "L2")
    assert statement in complaint.request.statements
    assert [line.kind for line in complaint.claim] == [kind]
    assert ("defective" in complaint.request.model_dump_json().lower()) == (kind == "parts")


def test_lines_are_added_changed_and_dropped(root):
    opened(root, add=[("Freight, as for ZLOT77", 99.999)])
    complaint = amend(root, "1", on=TODAY, edits=ClaimEdits(add=[("Customs", 12.5)], amounts={1: 500}, units={2: 2}))
    assert [(line.units, line.rate, line.amount) for line in complaint.claim] == [
        (3, None, 500),
        (2, 6, 12),
        (None, None, 100),
        (None, None, 12.5),
    ]
    assert "ZLOT77" not in complaint.claim[2].what
    assert amend(root, "1", on=TODAY, edits=ClaimEdits(drop=[1, 3])).cost_claimed == 24.5
    assert [line.amount for line in amend(root, "1", on=TODAY, cost=180).claim] == [180]
    assert amend(root, "1", on=TODAY, edits=ClaimEdits(drop=[1])).cost_claimed is None


def test_a_unit_that_is_struck_later_is_pointed_out_until_it_is_taken_out(root):
    write(root, {"inventory/i.csv": MOUNTS + "acme,L1,A-4,n1,2,G3,2026-09-05\n"})
    opened(root)
    decide(assessed(root), Proposal("strike", "acme", "L1", "Our gauge", serials=["A-4"]))
    (problem,) = assessed(root).complaints.problems
    assert problem in assessed(root).problem_list
    assert "`portal complaint amend SCAR-0001 --without A-4`" in problem.message
    complaint = amend(root, "1", on=TODAY, edits=ClaimEdits(without=["a-4"]))
    assert [(line.serials, line.amount) for line in complaint.claim] == [(("A-3", "A-5"), 360), ((), 30)]
    assert assessed(root).complaints.problems == []


def test_the_slope_meets_the_limit_only_where_no_inlet_was_logged():
    assert HotPlate(r_step_mk_per_w=60, max_mk_per_w=55).over_limit
    assert not HotPlate(r_mk_per_w=50, r_step_mk_per_w=60, max_mk_per_w=55).over_limit
