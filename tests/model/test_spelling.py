import pytest

from portal.model.text.spelling import misspelling_of

KNOWN = ["flatness", "height", "particles_6um", "min", "min_cpk", "pressure_drop", "inlet_temp"]


@pytest.mark.parametrize(("name", "meant"), [("Flatnes", "flatness"), ("hieght", "height"), ("Min Cpk", "min_cpk")])
def test_a_slip_of_the_finger_is_put_right(name, meant):
    assert misspelling_of(name, KNOWN) == meant


@pytest.mark.parametrize(
    "name", ["roughness", "weight", "particles 4-6 um", "particles_16um", "min_cp", "pressure decay", "outlet temp"]
)
def test_a_like_name_is_another_thing(name):
    assert misspelling_of(name, KNOWN) is None
