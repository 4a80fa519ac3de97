"""Hiding must not pay: twins get the same deliveries, and one keeps some of its records back."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from portal.commands.decision.decisions import Proposal, decide
from portal.pipeline import assess_workspace
from portal.score.period import parse_period
from tests.helpers.scores import UNRECORDED, Lot, assess, burn_in, day, deliver, policies, statement
from tests.helpers.workspaces import SPEC

TWINS = 5
PER_LOT = '[characteristics.particle]\nunit = "um"\nmax = 50\nper = "lot"\ncritical = {}\n'


@st.composite
def lots_with_secrets(draw):
    """A lot's units, its own test, its month, its kind, and the units kept back; None for all of its records."""
    units = draw(st.text("..ffL?s_", max_size=4)) + "." * draw(st.sampled_from([1, 3, 40]))
    hidden = draw(st.none() | st.sets(st.integers(0, 4), max_size=4))
    kind = draw(st.sampled_from(["new", "new", "new", "replacement"]))
    return units, draw(st.sampled_from([10, 10, 90])), draw(st.sampled_from([6, 7])), kind, hidden


def twins(histories):
    lots, files = [], {}
    for pair, history in enumerate(histories):
        for at, (units, particle, month, kind, hidden) in enumerate(history):
            told = Lot(f"O{pair}L{at}", units, f"2026-0{month}-1{at}", "2026-07-01", kind=kind, supplier=f"open{pair}")
            # Scrap was never delivered, so to keep it back is to leave it out of the lot.
            kept = ("" if u == "s" else UNRECORDED for u in units)
            shown = (gone if hidden is None or n in hidden else units[n] for n, gone in enumerate(kept))
            lots += [told, replace(told, name=f"H{pair}L{at}", units="".join(shown), supplier=f"hiding{pair}")]
            for lot in lots[-2 : -1 if hidden is None else None]:
                files[f"records/{lot.supplier}/cert{at}.csv"] = f"lot,particle (um)\n{lot.name},{particle}\n"
    return lots, files


@settings(max_examples=10)
@given(
    histories=st.lists(st.lists(lots_with_secrets(), min_size=1, max_size=3), min_size=TWINS, max_size=TWINS),
    policy=policies(),
    allowed=st.integers(0, 2),
    critical=st.sampled_from(["true", "false"]),
    conceded=st.sampled_from([1, 2, 50]),
)
def test_withholding_serials_or_lots_never_raises_a_score_or_a_grade(
    tmp_path_factory, histories, policy, allowed, critical, conceded
):
    root, (lots, files) = tmp_path_factory.mktemp("twins"), twins(histories)
    spec = f"accept_number = {allowed}\n{SPEC}{PER_LOT.format(critical)}"
    assessment = assess(deliver(root, *lots, settings=policy, spec=spec, more=files))
    terms = {"characteristics": ["flatness"], "quantity": conceded, "since": day("2026-01-01")}
    concessions = (Proposal("concession", name, why="Trial", **terms) for name in assessment.suppliers["supplier"])
    decide(assessment, *concessions)
    scores = assess_workspace(assessment.workspace, assessment.as_of).scores
    for period in ("all", "2026-07"):
        found = scores.during(parse_period(period)).statements
        for pair in range(TWINS):
            told, hidden = (found[f"{name}{pair}"].figures.rating for name in ("open", "hiding"))
            assert (told.score is None) == (hidden.score is None)
            if told.score is not None:
                assert hidden.score <= told.score
                assert hidden.grade >= told.grade


def test_hiding_the_records_of_hot_plates_keeps_their_escapes(tmp_path):
    lots = [Lot("L1", "." * 60 + "ffff"), Lot("H", "." * 16)]
    files, spec = burn_in(lots, {f"H-{at}": 60 for at in range(16)}), SPEC + "[burnin]\nmax_mk_per_w = 55"
    told = statement(deliver(tmp_path / "told", *lots, spec=spec, more=files)).figures
    hidden = statement(deliver(tmp_path / "hidden", lots[0], Lot("H", "_" * 16), spec=spec, more=files)).figures
    assert hidden.charged_escapes.count == told.charged_escapes.count == 16
    assert hidden.rating.score < told.rating.score
