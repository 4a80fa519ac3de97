"""The one writer, alone and through the commands. Windows' refusal to replace an open file is injected."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from portal.ledger.state import read_ledger
from portal.model.problems import Refused
from portal.workspace.disk import outputs
from portal.workspace.disk.atomic import PARTIAL
from portal.workspace.disk.outputs import Writer
from tests.helpers.workspaces import HEADER, TODAY, codes, one_lot, write


@pytest.fixture
def root(tmp_path):
    return one_lot(tmp_path / "workspace", HEADER + "A1,L1,1e-8,40\n")


@pytest.fixture
def run(cli, root, monkeypatch):
    for module in ("review", "pack.pages", "complaint.documents"):
        monkeypatch.setattr(f"portal.publish.{module}.pango_problem", lambda: NO_PDFS)

    def run(*arguments):
        result = cli("-C", root, "--as-of", TODAY, *arguments, "--json")
        return result.exit_code, json.loads(result.stdout)

    return run


NO_PDFS = outputs.Problem("pango-missing", "warning", "PDFs are slow.")


def open_in_excel(monkeypatch, name, after=0):
    """Renaming to `name` fails as on Windows, from the attempt after the first `after`."""
    real = Path.replace
    attempts = []

    def replace(source, target):
        if Path(target).name == name:
            attempts.append(target)
            if len(attempts) > after:
                raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)


def refusal(writer, files):
    with pytest.raises(Refused) as caught:
        writer.write(files)
    return [problem.code for problem in caught.value.problems]


def test_own_output_is_replaced_until_somebody_edits_it(root):
    path = root / "out" / "a.csv"
    for content in (b"monday", b"tuesday"):
        assert Writer(root).write({path: content}).files == [path]
    path.write_bytes(b"edited")
    assert refusal(Writer(root), {root / "out" / "b.csv": b"new", path: b"wednesday"}) == ["output-exists"]
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"edited"]
    Writer(root, force=True).write({path: b"thursday"})
    assert path.read_bytes() == b"thursday"


def test_a_copy_of_an_output_is_the_users(root):
    Writer(root).write({root / "a.csv": b"monday"})
    shutil.copy(root / "a.csv", root / "sent.csv")
    assert refusal(Writer(root), {root / "sent.csv": b"tuesday"}) == ["output-exists"]


def test_outputs_are_still_known_in_a_moved_workspace(root, tmp_path):
    Writer(root).write({root / "out" / "a.csv": b"monday", tmp_path / "b.csv": b"monday"})
    moved = root.rename(tmp_path / "moved")
    assert len(Writer(moved).write({moved / "out" / "a.csv": b"tuesday", tmp_path / "b.csv": b"tuesday"}).files) == 2


def test_without_a_workspace_the_register_lies_beside_the_output(tmp_path):
    for content in (b"monday", b"tuesday"):
        assert Writer(tmp_path / "nowhere").write({tmp_path / "out" / "a.csv": content}).files
    assert not (tmp_path / "nowhere").exists()


@pytest.mark.parametrize(
    "name", ["records/acme/x.csv", "Records/x.csv", "out/../field/x.csv", "ledger.sqlite", "portal.toml", "../share/x"]
)
def test_nothing_goes_among_the_inputs_even_by_force(root, tmp_path, name):
    (tmp_path / "share").mkdir()
    (root / "records" / "linked").symlink_to(tmp_path / "share")
    assert refusal(Writer(root, force=True), {root / name: b"x"}) == ["output-among-inputs"]


def test_the_next_write_removes_what_a_killed_one_left(root):
    with Writer(root).staged(root / "out" / "a.zip", b"half") as partial:
        name = partial.name
    write(root / "out", {name: b"half", f".others{PARTIAL}": b"in progress", f".old{PARTIAL}": b"abandoned"})
    os.utime(root / "out" / f".old{PARTIAL}", (0, 0))
    Writer(root).write({root / "out" / "b.zip": b"whole"})
    assert sorted(path.name for path in (root / "out").iterdir()) == [f".others{PARTIAL}", "b.zip"]


def test_a_lock_that_times_out_is_called_that(root, monkeypatch):
    monkeypatch.setattr(outputs, "WAIT_S", 0.01)
    with FileLock(root / outputs.REGISTER / "lock"):
        (problem,) = Writer(root).write({root / "a.csv": b"x"}).problems
    assert "timed out" in problem.message


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("export", "--out", "{out}"), "lots.csv"),
        (("publish", "acme", "--out", "{out}/p.zip"), "p.zip"),
        (("review", "--out", "{out}/Q3.xlsx"), "Q3.xlsx"),
        (("complaint", "write", "1", "--out", "{out}"), "SCAR-0001-8D.xlsx"),
    ],
)
def test_each_command_keeps_a_users_file_and_replaces_its_own(run, root, command, name):
    run("complaint", "open", "acme", "L1")
    mine = write(root / "mine", {name: "mine"}) / name
    arguments = [word.format(out=mine.parent) for word in command]
    status, told = run(*arguments)
    assert (status, codes(told["problems"]), mine.read_text()) == (4, ["output-exists"], "mine")
    assert not read_ledger(root).packs
    assert run(*arguments, "--force")[0] == 0
    run("complaint", "amend", "1", "--rma", "R-1")
    assert run(*arguments)[0] == 0
    status, told = run(*(word.format(out=root / "records" / "acme") for word in command), "--force")
    assert (status, set(codes(told["problems"]))) == (4, {"output-among-inputs"})


def test_an_open_file_stops_no_other_page_and_is_written_by_the_next_build(run, root, monkeypatch):
    run("build", "--no-pdf")
    write(root, {"records/acme/L1.csv": HEADER + "A1,L1,1e-8,10\n"})
    with monkeypatch.context() as patch:
        open_in_excel(patch, "L1.xlsx")
        status, told = run("build", "--no-pdf")
    (failure,) = (problem for problem in told["problems"] if problem["code"] == "output-in-use")
    assert (status, Path(failure["file"]).name) == (1, "L1.xlsx")
    assert {"index.html", "lots/acme/L1.html"} <= set(told["written"])
    assert run("build", "--no-pdf")[1]["written"] == ["lots/acme/L1.xlsx"]


def test_a_pack_whose_file_is_open_is_not_recorded(run, root, monkeypatch):
    run("publish", "acme", "--out", root / "p.zip")
    open_in_excel(monkeypatch, "p.zip")
    status, told = run("publish", "acme", "--out", root / "p.zip")
    assert (status, codes(told["problems"]), len(read_ledger(root).packs)) == (1, ["output-in-use"], 1)


def test_a_pack_whose_file_is_opened_at_the_last_moment_is_kept(run, root, monkeypatch):
    run("publish", "acme", "--out", root / "p.zip")
    open_in_excel(monkeypatch, "p.zip", after=1)
    _, told = run("publish", "acme", "--out", root / "p.zip")
    assert (Path(told["file"]).name, told["issue"]) == ("p-2.zip", 2)
    assert run("verify", told["file"])[0] == 0


def test_on_a_full_disk_a_close_says_what_it_recorded(run, root, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run("decide", "acme", "L1", "--action", "return", "--why", "Starts the ledger while there is room.")
    monkeypatch.setattr(Path, "write_bytes", full)
    status, told = run("review", "--period", "2026-Q3", "--close", "--out", root / "Q3.xlsx")
    found = {problem["code"]: problem for problem in told["problems"]}
    assert (status, told["files"], len(read_ledger(root).closed_periods)) == (1, [], 1)
    assert found["output-unwritten"]["file"] == str(root / "Q3.xlsx")
    assert "is closed" in found["closed-unwritten"]["message"]
