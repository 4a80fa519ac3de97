import pytest

from portal.model.units import UnitError, conversion, is_spelled, pretty


@pytest.mark.parametrize(
    ("spellings", "target", "factor"),
    [
        (["mbar l/s", "mbar·L/s", "mbar*l/sec", "mbar.l/s", "mbarl/s", "mbar·l·s⁻¹", "MBAR L/S"], "mbar*L/s", 1),
        (["Pa·m³/s", "Pa m3/s", "Pa*m^3/s", "Pa.m3/s"], "mbar*L/s", 10),
        (["atm·cc/s", "sccs", "scc/s", "std cc/sec", "atm-cc/sec He"], "mbar*L/s", 1.01325),
        (["sccm"], "mbar*L/s", 1.01325 / 60),
        (["Torr L/s"], "mbar*L/s", 1.333224),
        (["×10⁻⁹ mbar·L/s", "1E-9 mbar l/s", "10^-9 mbar*L/s"], "mbar*L/s", 1e-9),
        (["µm", "μm", "UM", "microns", "微米"], "um", 1),
        (["mil", "thou"], "um", 25.4),
        (["MM"], "um", 1000),
        (["µin"], "um", 0.0254),
        (["psi", "PSIG", "psid"], "kPa", 6.894757),
        (["bar(g)", "barg"], "KPa", 100),
        (["MPa", "Mpa"], "bar", 10),
        (["kgf/cm²"], "kPa", 98.0665),
        (["gpm", "US gal/min"], "L/min", 3.785412),
        (["LPM", "l/min"], "L/h", 60),
        (["counts per 100 mL", "/100ml", "particles/100 mL", "#/100mL", "个/100mL"], "1/mL", 0.01),
        (["pcs", "ea"], "count", 1),
        (["Nm", "N·m"], "N*m", 1),
    ],
)
def test_spellings(spellings, target, factor):
    assert [conversion(spelling, target)[0] for spelling in spellings] == pytest.approx([factor] * len(spellings))


def test_temperatures_have_an_offset():
    scale, offset = conversion("°F", "C")
    assert 212 * scale + offset == pytest.approx(100)


@pytest.mark.parametrize(("source", "target"), [("mm", "kPa"), ("%", "count"), ("mil", "deg"), ("widgets", "um")])
def test_what_does_not_convert(source, target):
    with pytest.raises(UnitError):
        conversion(source, target)


def test_ordinary_words_are_no_units():
    assert not any(map(is_spelled, ["point", "at", "lot", "5 mm", "", "/", "yes"]))


def test_printing():
    assert list(map(pretty, ["um", "Pa*m^3/s", "count", None])) == ["µm", "Pa·m³/s", "", ""]
