"""Made-up delivery histories for the tests of scores and reviews."""

import datetime as dt
from dataclasses import dataclass

from hypothesis import strategies as st

import portal
from portal.commands.complaint import complaints
from portal.commands.decision import decisions
from portal.score.period import parse_period
from portal.score.results.figures import MEASURES
from tests.helpers.workspaces import SPEC, TODAY, write

# One letter a unit: its leak rate, its flatness and whether it shipped.
UNITS = {".": "1e-8,10,yes", "f": "1e-8,40,yes", "L": "1e-3,10,yes", "?": "1e-8,,yes", "s": "1e-3,10,no"}
UNRECORDED = "_"
RECORDS = "serial,lot,leak (mbar*L/s),flatness (um),shipped\n"
RECEIPTS = "supplier,lot,part,revision,quantity,received,promised,unit_price,currency,kind\n"


@dataclass
class Lot:
    """`units` has a letter of UNITS, or UNRECORDED, for each of the serials <name>-0, <name>-1 and so on."""

    name: str
    units: str
    received: str = "2026-07-10"
    promised: str = ""
    price: str = ","
    kind: str = "new"
    supplier: str = "acme"
    part: str = "CP-700"

    def receipt(self):
        quantity = len(self.units.replace("s", ""))
        days = f"{self.received},{self.promised}"
        return f"{self.supplier},{self.name},{self.part},A,{quantity},{days},{self.price},{self.kind}\n"

    def records(self):
        recorded = ((at, letter) for at, letter in enumerate(self.units) if letter != UNRECORDED)
        return "".join(f"{self.name}-{at},{self.name},{UNITS[letter]}\n" for at, letter in recorded)


def deliver(root, *lots, settings="", spec=SPEC, more=None):
    files = {"portal.toml": settings, "specs/a.toml": spec}
    files["receipts/receipts.csv"] = RECEIPTS + "".join(lot.receipt() for lot in lots)
    for at, lot in enumerate(lots):
        if lot.records():
            files[f"records/{lot.supplier}/{at}.csv"] = RECORDS + lot.records()
    return write(root, files | (more or {}))


def burn_in(lots, hot, run="2026-08-20"):
    """Files that mount each unit of `lots`, mixed over hosts and slots. `hot` maps serials to their resistance."""
    plates = sorted(((at, lot) for lot in lots for at in range(len(lot.units))), key=lambda plate: plate[0])
    inventory, results = ["host,slot,gpu_serial,supplier,plate_lot,plate_serial,tim_lot"], ["gpu_serial,r_mk_per_w"]
    for number, (at, lot) in enumerate(plates):
        host, serial = number // 8, f"{lot.name}-{at}"
        inventory.append(f"node{host},{(number + host) % 8},G{number},{lot.supplier},{lot.name},{serial},T1")
        results.append(f"G{number},{hot.get(serial, 45) + number * 7 % 11 / 10}")
    return {"inventory/racks.csv": "\n".join([*inventory, ""]), f"burnin/{run}/results.csv": "\n".join([*results, ""])}


@st.composite
def policies(draw):
    weights = draw(st.lists(st.integers(0, 9), min_size=6, max_size=6).filter(any))
    return f"""
        [scoring]
        concessions = "{draw(st.sampled_from(["waive", "half", "count"]))}"
        zero_points_ppm = {draw(st.sampled_from([50_000, 1_000_000]))}
        weights = {{ {", ".join(f"{name} = {weight}" for name, weight in zip(MEASURES, weights, strict=True))} }}
    """


def assess(root, as_of=TODAY):
    assessment = portal.assess(root, as_of=day(as_of), cache=False)
    assert not [problem for problem in assessment.problem_list if problem.severity == "error"]
    return assessment


def day(text):
    return dt.date.fromisoformat(str(text))


def period_scores(root, period="all", as_of=TODAY):
    return assess(root, as_of).scores.during(parse_period(period))


def statement(root, period="all", supplier="acme"):
    return period_scores(root, period).statements[supplier]


def row(root, period="all", supplier="acme"):
    return statement(root, period, supplier).row()


def points(root, period="all", supplier="acme"):
    return {measure.name: measure.points for measure in statement(root, period, supplier).figures.rating.measures}


def decide(root, action, lot=None, supplier="acme", **details):
    decisions.decide(assess(root), decisions.Proposal(action, supplier, lot, "A reason", **details))


def complain(root, lot, on="2026-09-01", supplier="acme", **details):
    return complaints.open_complaint(assess(root, on), supplier, lot, complaints.ComplaintOptions(**details))[0].number
