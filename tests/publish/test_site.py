import datetime as dt
import json
import shutil

import pytest

import portal
from portal.publish.site.folder import MANIFEST
from tests.helpers.sites import (
    HOSTILE_LOTS,
    LOTS,
    MARKUP,
    Parsed,
    broken_links,
    build,
    contents,
    hostile,
    receipts,
    records,
    three_lots,
)
from tests.helpers.workspaces import HEADER, SPEC, TODAY, write

LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="9"/>'


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    root = three_lots(tmp_path_factory.mktemp("first"))
    build(root)
    return root


@pytest.fixture
def root(first_build, tmp_path):
    return shutil.copytree(first_build, tmp_path / "workspace")


def clean_build(root, as_of=TODAY):
    copy = shutil.copytree(root, root.with_name("clean"), ignore=shutil.ignore_patterns("site", ".cache"))
    return contents(build(copy, as_of).site)


def drop_lot(root):
    (root / "records/borea/L1.csv").unlink()
    (root / "records/borea").rmdir()
    write(root, {"receipts/receipts.csv": receipts(LOTS[:2])})


def test_the_site_has_the_promised_files_and_no_broken_link(first_build):
    site = first_build / "site"
    promised = {f"lots/{supplier}/{lot}.{kind}" for supplier, lot in LOTS for kind in ("html", "xlsx")}
    assert promised | {"index.html", "suppliers/acme.html", "suppliers/borea.html"} <= contents(site).keys()
    assert (site / "assessment.json").read_text() == portal.assess(first_build, as_of=TODAY).to_json()
    assert broken_links(site) == []


def test_a_new_workspace_builds(cli, tmp_path):
    cli("init", tmp_path)
    built = build(tmp_path)
    assert "No lots yet" in Parsed(built.site / "index.html").text
    assert (built.problems, broken_links(built.site)) == ([], [])


CHANGES = {
    "a reading fails": lambda root: write(root, {"records/acme/L1.csv": records("L1", 24)}),
    "a file is unreadable": lambda root: write(
        root, {"records/acme/L2.csv": HEADER.replace("(um)", "(kg)") + "S,L2,0,1"}
    ),
    "a limit moves": lambda root: write(root, {"specs/a.toml": SPEC.replace("25", "11")}),
    "a supplier is named": lambda root: write(root, {"suppliers/acme.toml": 'name = "Acme Kühler"'}),
    "a lot gets a twin in lower case": lambda root: write(root, {"records/acme/twin.csv": records("l1", 5)}),
    "burn-in arrives": lambda root: write(
        root,
        {
            "inventory/a.csv": "host,slot,gpu_serial,plate_serial,plate_lot,supplier\nh1,0,G1,S1,L1,borea\n",
            "burnin/2026-10-01/results.csv": "gpu_serial,r_mk_per_w\nG1,45.2\n",
        },
    ),
    "a lot goes": drop_lot,
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_incremental_build_equals_a_clean_one(root, change):
    CHANGES[change](root)
    built = build(root)
    assert built.written
    assert contents(built.site) == clean_build(root)
    assert broken_links(built.site) == []


def test_a_decision_reaches_the_front_page(root, cli):
    write(root, {"records/acme/L1.csv": records("L1", 24)})
    assert "Decide whether to return" in Parsed(build(root).site / "index.html").text
    assert "S3" in (root / "site/lists/quarantine.csv").read_text(encoding="utf-8-sig")
    assert (
        cli("-C", root, "--as-of", TODAY, "decide", "acme", "L1", "--action", "return", "--why", "Warped.").exit_code
        == 0
    )
    assert "Decide whether to return" not in Parsed(build(root).site / "index.html").text
    assert "The list is empty" in Parsed(root / "site/lists/quarantine.html").text
    assert "D-0001" in Parsed(root / "site/lists/return.html").text


def test_new_readings_rewrite_only_the_pages_that_show_them(root):
    write(root, {"records/acme/L1.csv": records("L1", 11)})
    written = build(root).written
    shards = [name for name in written if name.startswith("search/")]
    assert len(shards) == 1
    assert set(written) - {*shards, "suppliers/acme.html"} == {
        "assessment.json",
        "lots/acme/L1.html",
        "lots/acme/L1.xlsx",
    }


def test_an_unchanged_view_is_not_rendered_again(root):
    steps = []
    write(root, {"records/acme/L1.csv": records("L1")})
    assert build(root, progress=lambda task, *_: steps.append(task)).written == []
    assert "Preparing the pages" in steps
    assert "Writing the site" not in steps


def test_a_new_day_rewrites_no_lot(root):
    written = build(root, TODAY + dt.timedelta(days=1)).written
    assert "index.html" in written
    assert not [name for name in written if name.startswith("lots/")]


def test_a_changed_logo_is_noticed(root):
    write(root, {"portal.toml": 'logo = "art/logo.svg"', "art/logo.svg": LOGO.format(9)})
    assert "assets/logo.svg" in Parsed(build(root).site / "index.html").links
    write(root, {"art/logo.svg": LOGO.format(8)})
    assert (build(root).site / "assets/logo.svg").read_text() == LOGO.format(8)


def test_an_input_that_a_run_names_outside_its_folder_is_watched(root):
    def mount(supplier):
        write(root, {"cmdb/export.csv": f"host,slot,gpu_serial,plate_lot,supplier\nh1,0,G1,L1,{supplier}\n"})
        return [gpu["supplier"] for gpu in json.loads((build(root).site / "assessment.json").read_text())["gpus"]]

    options = 'inventory = "../../cmdb/export.csv"'
    write(root, {"burnin/first/run.toml": options, "burnin/first/results.csv": "gpu_serial,r_mk_per_w\nG1,45.2\n"})
    assert (mount("acme"), mount("borea")) == (["acme"], ["borea"])


def test_only_the_portals_own_files_are_removed(root):
    theirs = {"site/lots/borea/notes.txt": b"Call them.", "site/lots/acme/L9.html": b"Mine", "site/CNAME": b"x"}
    write(root, theirs | {"site/lots/borea/L1.xlsx": b"With my remarks"})
    drop_lot(root)
    shutil.rmtree(root / ".cache")
    removed = build(root).removed
    assert [name for name in removed if not name.startswith("search/")] == [
        "lots/borea/L1.html",
        "suppliers/borea.html",
    ]
    assert {name: (root / name).read_bytes() for name in theirs} == theirs
    assert (root / "site/lots/borea/L1.xlsx").read_bytes() == b"With my remarks"


def test_a_page_that_was_deleted_or_spoilt_comes_back(root):
    build(root)
    before = contents(root / "site")
    (root / "site/lots/acme/L1.html").unlink()
    (root / "site/index.html").write_text("<p>")
    assert build(root).written == ["index.html", "lots/acme/L1.html"]
    shutil.rmtree(root / "site")
    assert contents(build(root).site) == before


@pytest.mark.parametrize(
    "damage", [lambda old: old[: len(old) // 2], lambda old: b"[]", lambda old: old.replace(b"a", b"b")]
)
def test_a_damaged_cache_and_manifest_are_rebuilt(root, damage):
    before = contents(root / "site")
    for path in [root / "site" / MANIFEST, *(root / ".cache").rglob("*")]:
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    built = build(root)
    assert (built.problems, contents(built.site)) == ([], before)


def test_a_refused_file_is_on_the_front_page_and_is_reported_every_time(root, cli):
    CHANGES["a file is unreadable"](root)
    for _ in range(2):
        result = cli("-C", root, "--as-of", TODAY, "build", "--no-pdf", "--json")
        assert result.exit_code == 4
        assert [problem["file"] for problem in json.loads(result.stdout)["problems"]] == ["records/acme/L2.csv"]
    text = Parsed(root / "site/index.html").text
    assert "Fix these files" in text
    assert "records/acme/L2.csv" in text


def test_notes_are_counted_and_stand_on_their_page(root, cli):
    write(root, {"receipts/more.csv": receipts(LOTS[:1]).replace("L1,CP-700", "X,M4X12")})
    result = cli("-C", root, "--as-of", TODAY, "build", "--no-pdf")
    assert f"1 note is in {root / 'site/problems.html'}" in result.stdout
    assert "M4X12" not in result.output
    assert "M4X12" in Parsed(root / "site/problems.html").text


def test_a_folder_that_is_no_workspace_stays_untouched(cli, tmp_path):
    result = cli("-C", tmp_path, "build")
    assert (result.exit_code, list(tmp_path.iterdir())) == (4, [])
    assert "no-workspace" in result.stderr


def test_hostile_names_stay_text_and_get_pages_of_their_own(tmp_path):
    root = hostile(tmp_path / "deep" / "workspace")
    before = set(tmp_path.rglob("*"))
    built = build(root)
    made = set(tmp_path.rglob("*")) - before - {root / "ledger.sqlite"}  # a build records the verdicts
    assert all(path.is_relative_to(built.site) or path.is_relative_to(root / ".cache") for path in made)
    names = list(contents(built.site))
    assert len({name.lower() for name in names}) == len(names)
    assert sum(name.endswith(".xlsx") for name in names) == len(HOSTILE_LOTS)
    assert broken_links(built.site) == []
    pages = list(built.site.rglob("*.html"))
    assert len(pages) > len(HOSTILE_LOTS)
    for path in pages:
        page = Parsed(path)
        assert "img" not in page.tags, path
        assert MARKUP in page.text
    assert all(lot in Parsed(built.site / "lots/index.html").text for lot in HOSTILE_LOTS)
