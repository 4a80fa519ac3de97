"""A made-up lot of three plates, one of them not flat, and a desk at which to decide about it."""

import datetime as dt
import json
import shlex

import portal
from portal.commands.decision.decisions import Proposal, decide
from portal.commands.verdicts import record_verdicts
from tests.helpers.workspaces import write

SPEC = 'part = "CP-700"\nrevision = "B"\n{top}\n[characteristics.flatness]\nunit = "um"\nmax = {limit}\n'
RECEIPTS = "supplier,lot,part,revision,quantity,received,kind\n"
RECORDS = "serial,lot,tested_at,flatness (um)\n"
MOUNTS = "host,slot,gpu_serial,plate_serial,installed_at\n"
ONE_FAILS = {"A1": 12, "A2": 27, "A3": 15}
ALL_PASS = {"A1": 12, "A2": 14, "A3": 15}


def october(day):
    return dt.date(2026, 10, day)


def spec(limit=25, top=""):
    return SPEC.format(limit=limit, top=top)


def records(values, lot="L7", day="2026-09-28"):
    return RECORDS + "".join(f"{serial},{lot},{day},{value}\n" for serial, value in values.items())


def receipt(quantity, day, kind="replacement", lot="L7", supplier="acme"):
    return f"{RECEIPTS}{supplier},{lot},CP-700,B,{quantity},{october(day)},{kind}\n"


class Desk:
    """Lot L7 of acme came on 1 October. Decisions are of the 2nd unless a `day` is given, and today is the 31st."""

    def __init__(self, root, values=ONE_FAILS, quantity=3):
        self.root = root
        self.write({"specs/s.toml": spec(), "receipts/r.csv": receipt(quantity, 1, "new")})
        if values:
            self.write({"records/acme/L7.csv": records(values)})

    def write(self, files):
        write(self.root, files)
        return self

    def assess(self, day=31):
        return portal.assess(self.root, as_of=october(day))

    def decide(self, action, lot="L7", *, supplier="acme", day=2, **details):
        return decide(self.assess(day), Proposal(action, supplier, lot, "a reason", **details))

    def record(self, day=2):
        """What a build does to the ledger."""
        return record_verdicts(self.assess(day))

    def statuses(self, lot="L7"):
        """Such as "usable passed", by serial."""
        rows = self.assess().material.filter(lot=lot).select("serial", "material", "reason").rows()
        return {serial: f"{material} {reason}" for serial, material, reason in rows}

    def lot(self, name="L7"):
        return self.assess().lots.filter(lot=name).row(0, named=True)

    def kinds(self):
        return self.assess().actions["kind"].to_list()

    def action(self, kind):
        (row,) = self.assess().actions.filter(kind=kind).to_dicts()
        return row

    def run(self, cli, line, status=0):
        """Runs a command as the portal suggests it, and gives its JSON document."""
        result = cli("-C", self.root, "--as-of", october(31), *shlex.split(line.removeprefix("portal ")), "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)
