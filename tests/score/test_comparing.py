import numpy as np
import pytest
from scipy import stats

from portal.score.compare import chance
from tests.helpers.scores import Lot, deliver, period_scores, statement
from tests.helpers.workspaces import SPEC

GOOD, BAD = "." * 20, "." * 16 + "ffff"


def lots_of(supplier, *units, **terms):
    return [Lot(f"{supplier}{at}", one, supplier=supplier, **terms) for at, one in enumerate(units)]


def defects_differ(root):
    (comparison,) = period_scores(root).comparisons
    return comparison.differences[0]


def test_many_defects_in_one_lot_are_one_observation(tmp_path):
    deliver(tmp_path, *lots_of("acme", *[GOOD] * 6), *lots_of("baltic", "f" * 20, *[GOOD] * 5))
    assert stats.fisher_exact([[0, 120], [20, 100]]).pvalue < 1e-5
    difference = defects_differ(tmp_path)
    assert (difference.better, difference.p, difference.reading) == ("acme", 1, "within chance")


def test_defects_in_lot_after_lot_are_beyond_chance(tmp_path):
    difference = defects_differ(deliver(tmp_path, *lots_of("acme", *[BAD] * 5), *lots_of("baltic", *[GOOD] * 5)))
    assert (difference.better, difference.reading) == ("baltic", "beyond chance")
    assert difference.p == pytest.approx(2 / 252)


def test_a_handful_of_lots_can_show_nothing(tmp_path):
    difference = defects_differ(deliver(tmp_path, *lots_of("acme", *[BAD] * 3), *lots_of("baltic", *[GOOD] * 3)))
    assert difference.reading == "within chance: too few lots"


@pytest.mark.parametrize(("count", "tolerance"), [(6, 1e-9), (30, 0.02)])
def test_the_permutation_test_agrees_with_scipys(count, tolerance):
    random = np.random.default_rng(1)
    sizes = random.integers(20, 90, 2 * count)
    lots = np.column_stack([random.binomial(sizes, np.repeat([0.02, 0.03], count)), sizes]).astype(float)

    def apart(first, second, axis):
        rates = (lots[at, 0].sum(axis) / lots[at, 1].sum(axis) for at in (first, second))
        return abs(next(rates) - next(rates))

    sides = np.arange(count), np.arange(count, 2 * count)
    expected = stats.permutation_test(
        sides, lambda a, b, axis: apart(a.astype(int), b.astype(int), axis), alternative="greater", rng=random
    ).pvalue
    assert chance(lots[:count], lots[count:]) == pytest.approx(expected, abs=tolerance)


def test_equal_suppliers_with_uneven_lots_seldom_differ():
    random = np.random.default_rng(2)
    trials = [np.column_stack([random.binomial(60, random.beta(0.3, 10, 12)), [60.0] * 12]) for _ in range(400)]
    assert np.mean([chance(lots[:6], lots[6:]) < 0.05 for lots in trials]) <= 0.06


def test_ranks_are_within_a_part_and_a_cap_cannot_be_outscored(tmp_path):
    deliver(
        tmp_path,
        *lots_of("leaky", *["." * 40] * 9, "." * 39 + "L"),
        *lots_of("late", "." * 60, promised="2026-07-01"),
        *lots_of("small", "..."),
        *lots_of("boards", "." * 50 + "f" * 9, part="GB-8"),
        more={"specs/b.toml": SPEC.replace("CP-700", "GB-8")},
    )
    found = period_scores(tmp_path)
    scores = {name: own.figures.rating.score for name, own in found.statements.items()}
    assert scores["small"] > scores["leaky"] > scores["late"]
    assert found.ranks == {"late": 1, "leaky": 2}
    assert {c.part: set(c.suppliers) for c in found.comparisons} == {
        "CP-700": {"leaky", "late", "small"},
        "GB-8": {"boards"},
    }


@pytest.mark.parametrize(
    ("target", "units", "outcome"),
    [
        ("ppm = 50000", "." * 59, "met"),
        ("ppm = 50000", "." * 58, "too early to tell"),
        ("ppm = 50000", "." * 18 + "f", "missed"),
        ("ppm = 50000", "." * 18 + "_", "missed"),
        ("ppm = 0", "...", "met"),
        ("lot_acceptance = 0.9", "...", "too early to tell"),
        ("lot_acceptance = 0.9", "..f", "missed"),
        ("record_completeness = 0.9", "." * 9 + "_", "met"),
        ("on_time = 0.9", "...", "too early to tell"),
        ("response_days = 10", "...", "too early to tell"),
    ],
)
def test_a_target_is_met_missed_or_too_early_to_tell(tmp_path, target, units, outcome):
    deliver(tmp_path, Lot("L1", units), more={"suppliers/acme.toml": f"[targets]\n{target}"})
    assert [one.outcome for one in statement(tmp_path).targets] == [outcome]


def test_a_provisional_score_does_not_head_the_comparison(tmp_path):
    lots = Lot("L1", "." * 59 + "f"), Lot("L1", "..", supplier="baltic")
    assert period_scores(deliver(tmp_path, *lots)).comparisons[0].suppliers == ["acme", "baltic"]
