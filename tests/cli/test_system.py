"""Windows cannot be run here, so its shell and its code page are injected."""

import json
import os
import shlex
import signal
import sys
from types import SimpleNamespace

import pytest
import typer.core
from typer.testing import CliRunner

from portal.cli import system
from portal.cli.main import app
from portal.ledger.state import read_ledger
from portal.ledger.store import Store
from portal.model.text import shell
from portal.workspace.disk.atomic import PARTIAL
from tests.helpers.workspaces import HEADER, TODAY, one_lot, write


@pytest.fixture
def on_windows(tmp_path, monkeypatch):
    """Runs `portal` from sys.argv, which is where Typer would expand the arguments."""
    monkeypatch.chdir(one_lot(tmp_path, HEADER + "A1,L1,1e-8,40\n"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(system, "shell_expands_arguments", lambda: False)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["portal", "--as-of", str(TODAY), *arguments])
        with pytest.raises(SystemExit) as stop:
            app()
        return stop.value.code

    return run


@pytest.mark.parametrize("text", ["~/20 plates leak", "*", "$HOME"])
def test_typed_text_reaches_the_ledger_as_typed(on_windows, tmp_path, text):
    assert on_windows("-C", "~", "decide", "acme", "L1", "--action", "sort", "--why", text) == 0
    assert read_ledger(tmp_path).decisions[0].why == text


def test_file_arguments_are_expanded(on_windows, tmp_path, capsys):
    write(tmp_path, {"records/acme/L2.csv": HEADER + "A2,L2,1e-8,10\n"})
    assert on_windows("check", "records/acme/*.csv", "--spec", "~/specs/*.toml", "--json") == 3
    assert [unit["serial"] for unit in json.loads(capsys.readouterr().out)["units"]] == ["A1", "A2"]
    assert on_windows("read", "records/acme/*.csv") == 2


def test_output_in_a_code_page_keeps_its_meaning(tmp_path):
    one_lot(tmp_path, HEADER + "板1,L1,1e-8,40\n")
    result = CliRunner(charset="cp1252").invoke(app, ["-C", str(tmp_path), "assess"], catch_exceptions=False)
    assert result.exit_code == 3
    assert "<=" in result.stdout and "\\u677f1" in result.stdout


def test_a_long_cell_does_not_flood_the_terminal(cli, tmp_path):
    one_lot(tmp_path, HEADER + f"A1,L1,1e-8,{'word ' * 20_000}\n")
    for command in (["assess"], ["read", tmp_path / "records/acme/L1.csv"], ["sql", "SELECT text FROM readings"]):
        assert 0 < len(cli("-C", tmp_path, *command).output) < 10_000


def test_a_publish_that_is_terminated_leaves_no_file(cli, tmp_path, monkeypatch):
    one_lot(tmp_path, HEADER + "A1,L1,1e-8,10\n")
    monkeypatch.setattr("portal.publish.pack.issue.pack_pages", lambda *_, **__: ({}, []))
    monkeypatch.setattr(Store, "append", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert cli("-C", tmp_path, "publish", "acme", "--out", tmp_path / "p.zip").exit_code == 143
    assert [*tmp_path.glob(f".*{PARTIAL}"), *tmp_path.glob("*.zip"), *read_ledger(tmp_path).packs] == []


@pytest.mark.parametrize("word", ["L7", "Müller & Söhne", "a;b", "$(x)", 'say "no"', "it's", "a\\b", ""])
def test_a_suggested_command_can_be_pasted(word):
    assert shlex.split(shell.command("trace", word)) == ["portal", "trace", word]


def test_a_windows_path_is_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(shell, "os", SimpleNamespace(name="nt"))
    assert shell.quoted("C:\\R&D\\form.xlsx") == '"C:\\R&D\\form.xlsx"'


def test_a_misspelt_command_gets_a_suggestion():
    result = CliRunner().invoke(app, ["asses"])
    assert (result.exit_code, "Did you mean 'assess'?" in result.stderr) == (2, True)
