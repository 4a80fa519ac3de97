import numpy as np
import pytest
from scipy import stats

from portal.stats.capability import capability
from portal.stats.control import individuals_limits, moving_range_limits, p_limits, sigma_within
from portal.stats.normality import anderson_darling, unrounded

# Mean 10, every moving range 2, overall variance 10/9.
ZIGZAG = np.array([9.0, 11.0] * 5)


def test_indices_by_hand():
    found = capability(ZIGZAG, 4, 22)
    within, overall = 2 / 1.128, (10 / 9) ** 0.5
    values = [index.value for index in (found.cp, found.cpk, found.pp, found.ppk)]
    assert values == pytest.approx([3 / within, 2 / within, 3 / overall, 2 / overall])


def test_the_bounds_are_chi_square_for_pp_and_bissell_for_ppk():
    found = capability(ZIGZAG, 4, 22)
    assert [found.pp.low, found.pp.high] == pytest.approx(
        found.pp.value * np.sqrt(np.array([2.7004, 19.023]) / 9), 1e-4
    )
    error = (1 / 90 + found.ppk.value**2 / 18) ** 0.5
    assert found.ppk.value - found.ppk.bound == pytest.approx(1.644854 * error)
    assert found.ppk.high - found.ppk.value == pytest.approx(1.959964 * error)


@pytest.mark.parametrize(("low", "high", "room"), [(None, 13, 3), (0, None, 10), (None, 0, -10)])
def test_one_limit_gives_no_cp_and_zero_is_a_limit(low, high, room):
    found = capability(ZIGZAG, low, high)
    assert found.cp is found.pp is None
    assert found.ppk.value == pytest.approx(room / 3 / (10 / 9) ** 0.5)


@pytest.mark.parametrize("name", ["cp", "cpk", "pp", "ppk"])
def test_a_95_percent_bound_covers_the_true_index(name):
    lots = np.random.default_rng(1).normal(size=(2000, 40))
    true = 1.5 if name in ("cp", "pp") else 4 / 3
    covered = np.mean([getattr(capability(lot, -5, 4), name).bound <= true for lot in lots])
    assert 0.935 < covered < 0.975


def test_control_limits_by_hand():
    values = np.array([5.0, 7, 6, 9])
    assert sigma_within(values) == pytest.approx(2 / 1.128)
    assert vars(individuals_limits(values)) == pytest.approx({"centre": 6.75, "low": 1.43085, "high": 12.06915}, 1e-5)
    assert vars(moving_range_limits(values)) == pytest.approx({"centre": 2, "low": 0, "high": 6.534})


def test_p_limits_follow_each_sample_size_and_stay_within_0_and_1():
    large, small = p_limits([79, 1], [396, 4])
    assert (large.centre, large.low, large.high) == pytest.approx((0.2, 0.139698, 0.260302), 1e-5)
    assert (small.low, small.high) == pytest.approx((0, 0.8))


def test_anderson_darling_agrees_with_scipy():
    values = np.random.default_rng(2).gamma(5, size=80)
    assert anderson_darling(values)[0] == pytest.approx(stats.anderson(values, method="interpolate").statistic)


@pytest.mark.parametrize("step", [0.001, 1])
def test_normal_lots_fail_the_normality_test_one_time_in_twenty_on_any_gauge(step):
    lots = np.round(np.random.default_rng(3).normal(size=(600, 100)) / step) * step
    assert np.mean([anderson_darling(unrounded(lot))[1] < 0.05 for lot in lots]) < 0.075


def test_a_large_skewed_lot_is_not_normal():
    assert anderson_darling(np.random.default_rng(4).lognormal(size=50_000))[1] < 1e-9
