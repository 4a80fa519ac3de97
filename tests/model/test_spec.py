import pytest

from portal.model.config.base import load_toml
from portal.model.config.settings import Settings
from portal.model.config.spec import Spec
from portal.model.problems import Refused
from portal.model.text.numbers import figure, listed
from portal.workspace.starter import starter_spec
from tests.helpers.workspaces import spec_with


def load(tmp_path, text, model=Spec):
    (tmp_path / "a.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_toml(model, tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ('unit = "um"\nmaxx = 1', "Unknown key `characteristics.gap.maxx`. Did you mean `max`?"),
        ('unit = "um"\nmin = 2\nmax = 1', "`characteristics.gap`: `min` (2) is above `max` (1)"),
        ('unit = "blorps"\nmax = 1', "`characteristics.gap.unit`"),
        ('unit = "um"\nmax = nan', "`characteristics.gap.max`"),
        ('unit = "um"\nmax = true', "`characteristics.gap.max`"),
        ("max = 1", "limits need a `unit`"),
        ('unit = "um"\nequals = "yes"', "`unit` does not fit with `equals`"),
        ('iso4406 = "17/15"', "`characteristics.gap.iso4406`"),
        ('unit = "um"\nmax = 1\nper = "sample"', "`sampling`"),
        ('unit = "um"\nmax = 1\nper = "sample"\nsampling = { aql = 1.2 }', "no such AQL"),
        ('unit = "um"\nmax = 1\nconditions.flow = { unit = "L/min", nominal = 1.5 }', "`nominal` and `exponent`"),
        ('unit = "um"\nmax = 1\n[characteristics.b]\nequals = "x"\naliases = ["GAP"]', "names both"),
        ("critical = true", "nothing in it could fail"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, keys, named):
    with pytest.raises(Refused) as refusal:
        load(tmp_path, spec_with(f"[characteristics.gap]\n{keys}"))
    assert named in str(refusal.value)


def test_all_wrong_keys_come_in_one_run(tmp_path):
    with pytest.raises(Refused) as refusal:
        load(tmp_path, 'part = "P"\ncolour = 1\n[characteristics.gap]\nunit = "blorps"')
    assert len(refusal.value.problems) == 3


def test_a_spec_saved_by_notepad_loads(tmp_path):
    text = spec_with('[characteristics.gap]\nunit = "µm"\nmax = 0').replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert load(tmp_path, text.encode(encoding)).characteristics["gap"].requirement() == "≤ 0 µm"


def test_an_unknown_time_zone_gets_the_nearest(tmp_path):
    with pytest.raises(Refused, match="America/Chicago"):
        load(tmp_path, 'timezone = "America/Chikago"', Settings)


@pytest.mark.parametrize("name", ["cold-plate", "gpu-board"])
def test_starter_specs_say_that_they_are_illustrative(tmp_path, name):
    assert load(tmp_path, starter_spec(name)).illustrative


@pytest.mark.parametrize(
    ("value", "limit", "shown"),
    [(25.004, 25, "25.004"), (24.99996, 25, "24.99996"), (1.00002e-6, 1e-6, "1.00002e-6"), (19.8742, 24, "19.87")],
)
def test_a_value_has_the_digits_that_show_its_side_of_the_limit(value, limit, shown):
    assert figure(value, apart_from=[limit]) == shown


def test_a_capped_list_counts_the_rest():
    assert listed(list("abcde"), 2) == "a, b and 3 more"
