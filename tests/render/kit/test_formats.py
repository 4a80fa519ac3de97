import polars as pl
import pytest

from portal.render.kit import formats
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.digits import Digits, paddings
from portal.render.kit.html import environment, view_digest
from portal.render.kit.names import Names, anchor, safe_name


@pytest.mark.parametrize(
    ("texts", "values", "shown"),
    [
        (["12.5", "13", "11.9", "12.1"], [12.5, 13.0, 11.9, 12.1], "13.0"),
        (["0,0125", "0,0130"], [12.5, 13.0], "13.0"),
        (["0.000493", "0.000455"], [12.5222, 11.557], "11.6"),
        (["3.49E-08", "1.39E-08"], [3.536e-8, 1.408e-8], "1.41e-8"),
        (["19.8600000000001", "20.1299999999"], [19.86, 20.13], "20.13"),
        (["3213", "3186"], [3213.0, 3186.0], "3,186"),
        (["0", "0"], [0.0, 0.0], "0"),
    ],
)
def test_a_reading_shows_the_digits_that_its_gauge_gave(texts, values, shown):
    assert Digits.of(pl.DataFrame({"text": texts, "value": values})).text(values[1]) == shown


@pytest.mark.parametrize(
    ("digits", "value", "limit", "shown"),
    [(Digits(0), 25.004, 25, "25.004"), (Digits(0), 24.96, 25, "24.96"), (Digits(1, True), 1.002e-6, 1e-6, "1.002e-6")],
)
def test_rounding_never_puts_a_reading_on_its_limit(digits, value, limit, shown):
    assert digits.text(value, [None, limit]) == shown


def test_decimal_points_stand_in_line():
    assert paddings(["1.25", "10.5", "7", "1e-8"]) == ["", "\u2007", "\u2008\u2007\u2007", ""]


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [formats.percent(share) for share in (1, 0.99998, 0.00002, 0, None)] == [
        "100%",
        "99.998%",
        "0.002%",
        "0%",
        "–",
    ]


def test_statuses_differ_in_shape_as_well_as_in_colour():
    assert len({formats.status(word).striptags()[0] for word in ("accept", "hold", "reject", "unknown")}) == 4


def test_nothing_prints_as_a_dash():
    assert environment().from_string("{{ none }} {{ value }}").render(value=None) == "– –"


def test_names_that_would_collide_or_climb_get_paths_of_their_own():
    lots = ["L1", "ab", "AB", "../24/07", "24-07", "con", "批次", "x" * 300]
    names = Names([("acme", lot) for lot in lots])
    paths = [names.lot("acme", lot) for lot in lots]
    assert paths[0] == "lots/acme/L1.html"
    assert len({path.lower() for path in paths}) == len(lots)
    assert all(path.count("/") == 2 and ".." not in path and path.isascii() and len(path) < 130 for path in paths)
    assert safe_name("con") != "con"
    assert anchor("unit", "A 1") != anchor("unit", "A_1")


def test_links_are_relative():
    page = Page(Masthead(), "lots/acme/L1.html", "L1")
    assert [page.href(to) for to in ("lots/acme/L1.pdf", "fleet.html#a", "#b")] == [
        "L1.pdf",
        "../../fleet.html#a",
        "#b",
    ]


def test_a_digest_tells_frames_apart_by_value_order_and_column():
    frames = [{"a": [1, 2]}, {"a": [2, 1]}, {"a": [1, None]}, {"b": [1, 2]}, {"a": [1, 2]}]
    digests = [view_digest(pl.DataFrame(frame)) for frame in frames]
    assert len(set(digests)) == 4
    assert digests[0] == digests[-1]
