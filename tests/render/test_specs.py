import tomllib

import portal
from portal.model.config.spec import Spec
from portal.render.kit.audience import Masthead
from portal.render.site.specs import Change, changes, specs_html, specs_view
from tests.helpers.workspaces import HEADER, SPEC, TODAY, one_lot


def spec(text):
    return Spec.model_validate(tomllib.loads(text))


def test_changes_name_what_was_tightened_added_and_removed():
    new = SPEC.replace("characteristics.leak", "characteristics.seep").replace("max = 25", "max = 20\ncritical = true")
    assert list(changes(spec(SPEC), spec(f"accept_number = 1\n{new}"))) == [
        Change("seep", "Added", None, "≤ 1e-6 mbar·L/s"),
        Change("flatness", "Requirement", "≤ 25 µm", "≤ 20 µm"),
        Change("flatness", "Critical", "no", "yes"),
        Change("leak", "Removed", "≤ 1e-6 mbar·L/s", None),
        Change("The spec", "Failed units allowed", "0", "1"),
    ]
    assert list(changes(spec(SPEC), spec(SPEC))) == []
    assert list(changes(spec(SPEC), spec(f"first_article = true\n{SPEC}"))) == [
        Change("The spec", "First article", None, "must be approved")
    ]


def test_each_revision_is_compared_with_the_one_before(tmp_path):
    more = {f"specs/rev-{name}.toml": SPEC.replace('"A"', f'"{name}"') for name in ("AA", "Z")}
    assessment = portal.assess(one_lot(tmp_path, f"{HEADER}S1,L1,1e-8,10", more=more), as_of=TODAY)
    view = specs_view(assessment, Masthead())
    assert [(r.spec.revision, r.previous, r.lots) for r in view.revisions] == [
        ("AA", "Z", 0),
        ("Z", "A", 0),
        ("A", None, 1),
    ]
    assert "lots/index.html?filter=" in specs_html(view)
    assert "lots/index.html" not in specs_html(specs_view(assessment, Masthead(internal=False)))
