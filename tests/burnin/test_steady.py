import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portal.burnin.measure.track import nearest
from tests.helpers.logs import QUICK, smi

AT_30 = ("--inlet-c", "30")
LOADED, IDLE = "65, 700.00", "35, 80.00"
THROTTLE = "timestamp, serial, temperature.gpu, power.draw, {}"


def one(burnin, reading, seconds=range(0, 2400, 10), header=""):
    return burnin({"gpu_n1.csv": smi({"S1": reading}, seconds, header=header)}, *AT_30).gpu


def test_settling_counts_from_the_start_of_the_load(burnin):
    assert one(burnin, lambda second: LOADED if second >= 500 else IDLE)["samples"] == 130


def test_the_files_own_t_holds(burnin):
    rows = "".join(f"S1,{t},{LOADED if t >= 500 else IDLE},30\n" for t in range(0, 2400, 10))
    assert burnin({"a.csv": "gpu_serial,t,gpu_temp_c,power_w,inlet_c\n" + rows}).gpu["samples"] == 180


@pytest.mark.parametrize(
    ("instead", "stop", "samples"), [(IDLE, 20, 178), (IDLE, 300, 30 + 60), (None, 120, 168), (None, 400, 30 + 50)]
)
def test_settling_begins_again_after_a_pause_but_not_a_dip(burnin, instead, stop, samples):
    gpu = one(burnin, lambda second: instead if 900 <= second < 900 + stop else LOADED)
    assert (gpu["samples"], "settling began again" in (gpu["note"] or "")) == (samples, stop >= 300)


def test_slow_sampling_is_no_pause(burnin):
    assert one(burnin, 65, range(0, 18_000, 360))["samples"] == 48


@pytest.mark.parametrize(
    ("reading", "seconds", "why"),
    [
        (65, 400, "the load lasted 390 s, and settling takes 600 s"),
        (65, 800, "20 of the 30 steady samples"),
        (lambda _: IDLE, 2400, "reached 80 W, under the 300 W"),
        (lambda _: "[N/A], 700.00", 2400, "Every temperature reading is missing"),
        (25, 2400, "no warmer than its inlet"),
    ],
)
def test_a_gpu_with_no_resistance_stays_and_says_why(burnin, reading, seconds, why):
    gpu = one(burnin, reading, range(0, seconds, 10))
    assert (gpu["r_mk_per_w"], gpu["z"], gpu["flagged"]) == (None, None, False)
    assert why in gpu["note"]


def test_r_is_the_median_of_the_samples_own_ratios(burnin):
    readings = ["65, 700", "50, 400", "95, 500"]
    log = smi({"S1": readings.__getitem__}, range(3))
    gpu = burnin({"a.csv": log}, *AT_30, *QUICK).gpu
    assert (gpu["temp_c"], gpu["power_w"], gpu["r_mk_per_w"]) == (65, 500, 50)


def test_a_climb_is_noted_and_noise_is_not(burnin):
    assert "still climbing" in one(burnin, lambda second: f"{60 + second // 400}, 700")["note"]
    noise = np.random.default_rng(0).integers(-2, 3, 2400)
    assert one(burnin, lambda second: f"{65 + noise[second]}, 700")["note"] is None


@pytest.mark.parametrize(
    ("field", "usual", "hot"),
    [
        ("clocks_event_reasons.active", "0x0000000000000004", "0x0000000000000044"),
        ("clocks_throttle_reasons.active", "[N/A]", "0x0000000000000020"),
        ("clocks_event_reasons.sw_thermal_slowdown", "Not Active", "Active"),
        ("clocks_event_reasons_counters.hw_thermal_slowdown [us]", "500", "90000"),
    ],
)
def test_throttling_for_heat_flags_a_gpu_even_under_the_power_floor(burnin, field, usual, hot):
    header = THROTTLE.format(field)
    assert one(burnin, lambda _: f"{LOADED}, {usual}", header=header)["flagged"] is False
    gpu = one(burnin, lambda second: f"{LOADED}, {usual}" if second < 300 else f"90, 250.00, {hot}", header=header)
    assert (gpu["r_mk_per_w"], gpu["throttled"], gpu["flagged"]) == (None, True, True)


def test_the_hour_that_autumn_repeats(burnin):
    night = dt.datetime(2026, 11, 1, 1)
    log = smi({"S1": 65}, range(0, 3600, 10), night) + smi({"S1": 65}, range(0, 1800, 10), night)
    gpu = burnin({"a.csv": log}, *AT_30, "--timezone", "America/Chicago").gpu
    assert (gpu["samples"], gpu["note"]) == (480, None)


@given(st.sets(st.integers(0, 300), min_size=1), st.lists(st.integers(0, 300), min_size=1))
def test_nearest_is_what_a_search_finds(times, wanted):
    times, wanted = np.array(sorted(times), float), np.array(sorted(wanted), float)
    closest = [min(times, key=lambda time: abs(time - moment)) for moment in wanted]
    expected = np.where(np.abs(closest - wanted) <= 20, closest, np.nan)
    np.testing.assert_array_equal(nearest(times, times, wanted, 20), expected)
