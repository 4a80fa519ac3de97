import re
from pathlib import Path

import pytest
import typer.main

from portal.cli.command_list import COMMAND_MODULES
from portal.cli.main import app
from tests.generated import generated

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def commands(group=None, words="portal"):
    group = group or typer.main.get_command(app)
    yield words, group
    if hasattr(group, "commands"):
        for name in group.list_commands(None):
            yield from commands(group.get_command(None, name), f"{words} {name}")


COMMANDS = dict(commands())


def options(command):
    return {name for parameter in command.params for name in parameter.opts if name.startswith("-")}


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("words", COMMANDS)
def test_the_manual_names_every_command_and_option(words):
    manual = "\n".join(PAGES.values())
    assert words in manual
    assert [name for name in options(COMMANDS[words]) if not re.search(rf"{name}(?![\w-])", manual)] == []


def test_the_list_of_commands_has_all_that_its_modules_define():
    assert list(COMMANDS["portal"].commands) == list(COMMAND_MODULES)


def test_every_command_has_an_example_in_its_help():
    leaves = {words: command for words, command in COMMANDS.items() if not hasattr(command, "commands")}
    assert [words for words, command in leaves.items() if "Example" not in command.help] == []


def test_the_manual_uses_only_options_that_exist():
    lines = re.findall(r"(?:^|`)(portal [^`\n#|>]*)", "\n".join(PAGES.values()), re.MULTILINE)
    assert len(lines) > len(COMMANDS)
    for line in lines:
        plain = re.sub(r'"[^"]*"| -C \S+', "", line)
        words = max((words for words in COMMANDS if f"{plain} ".startswith(f"{words} ")), key=len)
        known = options(COMMANDS[words]) | options(COMMANDS["portal"]) | {"--help"}
        assert set(re.findall(r"(?<= )--[\w-]+", plain)) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(PAGES[target]), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in PAGES[ROOT / "README.md"]] == []


def test_generated_files_are_current():
    stale = [name for name, text in generated().items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert stale == [], "run `make generated`"
