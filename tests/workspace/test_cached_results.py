"""After any change, an assessment that uses the cache and other shortcuts equals one that does not."""

import random

import portal
from portal.model import frames
from portal.read.records import many_files
from tests.helpers.fleets import Fleet
from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, TODAY, write

LOTS = [("acme", "A1"), ("acme", "A2"), ("acme", "A3"), ("acme", "A4"), ("bolt", "B1")]


def records(rng, lot, flatness=None):
    rows = (
        f"{lot}-{n:02},{lot},{rng.uniform(1, 9):.2f}e-8,{flatness or rng.gauss(14, 2):.2f}\n" for n in range(10, 40)
    )
    return HEADER + "".join(rows)


def receipts(lots):
    return RECEIPTS + "".join(f"{s},{lot},CP-700,A,30,2026-09-{day:02}\n" for day, (s, lot) in enumerate(lots, 1))


def test_the_cache_changes_no_result(tmp_path):
    rng = random.Random(1)
    files = {f"records/{supplier}/{lot}.csv": records(rng, lot) for supplier, lot in LOTS}
    files["records/acme/A2.csv"] = files["records/acme/A1.csv"].replace("A1", "A2")
    changes = [
        files | {"specs/a.toml": SPEC, "receipts/receipts.csv": receipts(LOTS)},
        {"records/bolt/B1.csv": records(rng, "B1", flatness=13.37)},
        {"receipts/receipts.csv": receipts(LOTS[::-1])},  # the copy is now the earlier lot
        {"specs/a.toml": SPEC.replace("max = 25", 'max = 25\nlabel = "Base flatness"')},
        {"records/acme/A1.csv": records(rng, "A1") + "Checked by Li\n"},
    ]
    questions = []
    for change in changes:
        write(tmp_path, change)
        cached = portal.assess(tmp_path, as_of=TODAY).document()
        assert cached == portal.assess(tmp_path, as_of=TODAY, cache=False).document()
        assert cached["questions"] not in questions[-1:]
        questions.append(cached["questions"])


def test_a_cached_digest_changes_when_two_plates_swap_their_readings(tmp_path):
    write(tmp_path, {"specs/a.toml": SPEC, "records/acme/A2.csv": f"{HEADER}A2-10,A2,1e-8,12\n"})
    digests = []
    for first, second in ((11, 12), (12, 11), (11, 12)):
        write(tmp_path, {"records/acme/A1.csv": f"{HEADER}A1-10,A1,2e-8,{first}\nA1-11,A1,2e-8,{second}\n"})
        cached = portal.assess(tmp_path, as_of=TODAY).lots["digest"].to_list()
        assert cached == portal.assess(tmp_path, as_of=TODAY, cache=False).lots["digest"].to_list()
        digests.append(cached)
    assert digests[0] == digests[2] != digests[1]


def test_the_shortcuts_for_large_workspaces_change_no_result(tmp_path, monkeypatch):
    rng = random.Random(2)
    files = {f"records/{supplier}/{lot}.csv": records(rng, lot) for supplier, lot in LOTS}
    files["records/acme/A2.csv"] += "A2-10,A2,2e-8,31.5\nA2-50,A2,,12.5\n"
    files["incoming/acme/retest.csv"] = f"{HEADER}A3-11,A3,3e-6,12.5\n"
    write(tmp_path, files | {"specs/a.toml": SPEC, "receipts/receipts.csv": receipts(LOTS)})
    monkeypatch.setattr(many_files, "MIN_FILES", len(files))
    plain = portal.assess(tmp_path, as_of=TODAY, cache=False).document()
    assert {lot["verdict"] for lot in plain["lots"]} == {"accept", "hold", "reject"}
    monkeypatch.setattr(many_files, "MIN_FILES", 2)
    monkeypatch.setattr(frames, "MIN_LARGE_ROWS", 1)
    for _ in ("first", "from the cache"):
        assert portal.assess(tmp_path, as_of=TODAY).document() == plain


def test_findings_from_the_cache_follow_the_inventory_and_the_results(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.run("2026-01-10", dict.fromkeys(fleet.gpus_of(joining_run="VB10"), 7))
    changes = (
        lambda: None,
        lambda: fleet.mount("P1-0", "G1-0", "2026-02-01", tim_lot="T9"),
        lambda: fleet.run("2026-03-10", {}),
    )
    seen = []
    for change in changes:
        change()
        plain = portal.assess(fleet.written(), as_of=TODAY, cache=False).document()
        assert plain["findings"] not in seen
        seen.append(plain["findings"])
        assert portal.assess(tmp_path, as_of=TODAY).document() == plain
    assert portal.assess(tmp_path, as_of=TODAY).document() == plain  # now all comes from the cache
