import numpy as np
import pytest
from scipy import stats

from portal.stats.binomial import interval, upper_bound
from portal.stats.means import difference_interval, mean_interval


def test_no_defect_in_64_still_allows_45730_ppm():
    assert upper_bound(0, 64) == pytest.approx(0.045730, abs=1e-6)


@pytest.mark.parametrize(("x", "n"), [(0, 7), (1, 90), (12, 40), (30, 30), (3, 250_000)])
def test_exact_bounds_agree_with_scipy(x, n):
    assert interval(x, n) == pytest.approx(tuple(stats.binomtest(x, n).proportion_ci()), 1e-6)
    assert upper_bound(x, n) == pytest.approx(stats.binomtest(x, n, alternative="less").proportion_ci().high, 1e-6)


def test_more_events_than_trials_is_an_error():
    with pytest.raises(ValueError, match="3 events"):
        upper_bound(3, 2)


def test_t_intervals_agree_with_scipy():
    before, after = np.array([1.0, 2.5, 2, 1.2]), np.array([3.9, 3.1, 4.4])
    mean, shift = mean_interval(before), difference_interval(before, after)
    assert (mean.low, mean.high) == pytest.approx(tuple(stats.ttest_1samp(before, 0).confidence_interval()))
    assert (shift.low, shift.high) == pytest.approx(tuple(stats.ttest_ind(after, before).confidence_interval()))
    assert shift.beyond_chance


def test_one_value_a_side_has_no_interval():
    shift = difference_interval(np.array([1.0]), np.array([9.0]))
    assert (shift.value, shift.low, shift.beyond_chance) == (8, None, False)
