"""How pages print numbers, days and statuses. Each is a Jinja filter, and prints None as a dash."""

from __future__ import annotations

import datetime as dt

from markupsafe import Markup

from portal.model.complaints import ComplaintStatus, Mark
from portal.model.findings import Outcome
from portal.model.material import Material
from portal.model.problems import Severity, place
from portal.model.rows import Origin
from portal.model.statuses import Status, TargetOutcome, Verdict, WhyIncomplete
from portal.model.text import numbers
from portal.model.text.capitals import sentence

NOTHING = "–"

# A status is a word, a shape and a colour, so that it can be read on a grey printout.
_SHAPES = {"good": "●", "warn": "▲", "bad": "■", "none": "○"}
_GOOD = (Verdict.ACCEPT, Status.PASS, TargetOutcome.MET, Outcome.CURED, Material.USABLE, "closed")
_WARN = (
    *(Verdict.HOLD, Status.INCOMPLETE, WhyIncomplete.MISSING, Material.QUARANTINE, ComplaintStatus.OPEN, Mark.DISPUTED),
    *("marginal", Severity.WARNING, "stale"),
)
_BAD = (
    *(Verdict.REJECT, Status.FAIL, TargetOutcome.MISSED, Material.RETURNED, Material.SCRAPPED),
    *("flagged", "overdue", Severity.ERROR),
)
_TONES = dict.fromkeys(_GOOD, "good") | dict.fromkeys(_WARN, "warn") | dict.fromkeys(_BAD, "bad")


def tone(word: str | None) -> str:
    return _TONES.get((word or "").lower(), "none")


def status(word: str | None, kind: str | None = None) -> Markup:
    """`kind` is good, warn, bad or none, for a word that is not one of the usual ones."""
    if word is None:
        return Markup(NOTHING)
    kind = kind or tone(word)
    mark = Markup('<span class="status {}"><span aria-hidden="true">{}</span>\u00a0{}</span>')
    return mark.format(kind, _SHAPES[kind], sentence(word))


def number(value: float | None, decimals: int = 0) -> str:
    if value is None:
        return NOTHING
    return f"{value:z,.{decimals}f}".replace("-", "−")


def signed(value: float | None, decimals: int = 1) -> str:
    if value is None:
        return NOTHING
    return f"{value:+z,.{decimals}f}".replace("-", "−")


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return NOTHING
    return numbers.figure(value, digits)


def percent(share: float | None, decimals: int = 1) -> str:
    """Never rounds to 0% or 100% what is neither."""
    if share is None:
        return NOTHING
    if share in (0, 1):
        return f"{number(100 * share)}%"
    while decimals < 6 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{number(100 * share, decimals)}%"


def day(when: dt.date | None) -> str:
    if when is None:
        return NOTHING
    return f"{when:%Y-%m-%d}"


class LoggedDefect(Origin):
    """A row of an Assessment's `logged_failures`."""

    serial: str
    characteristic: str | None
    defect: str | None
    location: str | None
    step: str | None


def describe_defect(entry: LoggedDefect) -> str:
    """A row of a supplier's defect log, with its place."""
    words = entry["defect"] or "a defect"
    if entry["location"]:
        words += f" at {entry['location']}"
    if entry["step"]:
        words += f", found at {entry['step']}"
    return f"{words} ({place(entry['file'], entry['sheet'], entry['row'])})"


def css_text(text: str) -> Markup:
    """For a quoted string in a style element. All but letters, digits and spaces is escaped, so nothing can end it."""
    return Markup("".join(c if c.isalnum() or c == " " else f"\\{ord(c):06x} " for c in text))


def shortened(name: str, max_length: int) -> str:
    if len(name) <= max_length:
        return name
    return f"{name[: max_length - 1]}…"
