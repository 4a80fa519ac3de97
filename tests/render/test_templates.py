import re

import pytest

from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import environment, templates_folder
from portal.render.kit.links import known_names
from portal.workbench.layout import offer_to_templates

MAX_LINE = 120
SOURCES = sorted(path for kind in ("j2", "css", "js") for path in templates_folder().rglob(f"*.{kind}"))
SENTENCE = "Pull CV-061 and 12 more from h1.a <b>: see F-1a2b, SCAR-0001 and CV-0611."
KNOWN = known_names(["CV-061", "12", "h1.a", None], ["F-1a2b"], ["SCAR-0001"])


def test_no_line_of_a_template_is_too_long():
    assert {path.suffix for path in SOURCES} == {".j2", ".css", ".js"}
    too_long = [
        f"{path.relative_to(templates_folder())}:{number}"
        for path in SOURCES
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if len(line) > MAX_LINE
    ]
    assert too_long == []


def test_each_member_that_a_template_names_exists():
    offer_to_templates()
    texts = [path.read_text(encoding="utf-8") for path in SOURCES if path.suffix == ".j2"]
    named = {pair for text in texts for pair in re.findall(r"\b([A-Z][a-z]\w+)\.([A-Z][A-Z_]+)\b", text)}
    assert ("Verdict", "ACCEPT") in named
    known = environment().globals
    assert [(kind, member) for kind, member in named if not hasattr(known.get(kind), member)] == []


def linked(*, internal=True, pdf=False, known=KNOWN):
    page = Page(Masthead(internal=internal), "lists/pull.html", "")
    template = environment().from_string("{{ with_links(text, known) }}")
    return template.render(text=SENTENCE, known=known, page=page, pdf=pdf)


def test_a_sentence_links_whole_names_and_no_counts():
    assert linked() == (
        'Pull <a href="../search.html?q=CV-061">CV-061</a> and 12 more from <a href="../search.html?q=h1.a">h1.a</a> '
        '&lt;b&gt;: see <a href="../fleet.html#finding-F-1a2b">F-1a2b</a>, '
        '<a href="../complaints/SCAR-0001.html">SCAR-0001</a> and CV-0611.'
    )


@pytest.mark.parametrize("where", [{"pdf": True}, {"internal": False, "known": known_names(["CV-061"])}])
def test_a_pdf_and_a_pack_have_no_link_to_the_search(where):
    assert linked(**where) == SENTENCE.replace("<b>", "&lt;b&gt;")
