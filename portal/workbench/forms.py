"""What was typed into a form. A field has the name of the command's option, where there is one."""

from __future__ import annotations

import datetime as dt
import hashlib
import math
import re
import secrets
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn, TypeVar

from flask import g, request
from werkzeug.datastructures import MultiDict

from portal.commands.lookup import invalid
from portal.workbench.state import server_state

Word = TypeVar("Word", bound=str)

LABELS = {
    "action": "Decision",
    "agreed": "Agreed cost",
    "characteristic": "Characteristic",
    "complete": "Is it a full answer?",
    "contained": "Contained on",
    "containment-due": "Containment due",
    "correct": "Correct an amount",
    "cost": "One sum in place of the lines",
    "currency": "Currency",
    "defect": "Defect",
    "due": "Answer due",
    "fields": "Columns of a log with no header",
    "file": "File",
    "finding": "Finding",
    "fixed": "Fix in force from",
    "force": "Replace files that were changed by hand",
    "inlet_c": "Inlet temperature (°C)",
    "interval": "Seconds between samples",
    "max": "Highest value",
    "min": "Lowest value",
    "min_power": "Under load from (W)",
    "min_samples": "Samples needed",
    "note": "Internal note",
    "objection": "Objection",
    "part": "Part",
    "period": "Period",
    "quantity": "Quantity",
    "question": "Question",
    "received": "Received on",
    "reference": "Reference",
    "replaces": "Replaces",
    "rma": "Return number",
    "serial": "Serials",
    "settle": "Settling time (s)",
    "since": "Received from",
    "until": "Received until",
    "when": "Mounted at",
    "why": "Reason",
}
_KEPT = "kept-"  # the prefix of a field that holds the key of an earlier upload
_QUOTATION_OR_OPTION = re.compile(
    r"""
    `[^`]*`                                     # a command
    | (?<!\w)'[^']*' | (?<!\w)"[^"]*"           # a cell or a typed value; an apostrophe or an inch mark starts none
    | (?<![\w-])--(?P<option>[a-z]+(?:-[a-z]+)*)
    """,
    re.VERBOSE,
)


class Form:
    def __init__(self, values: MultiDict[str, str], *, is_sent: bool) -> None:
        self.values = values
        self.is_sent = is_sent
        self.id = secrets.token_hex(8)
        """A new one for each rendering, so that two forms with the same values are two submissions."""

    def for_step(self, step: str) -> Form:
        """On a page with several forms, only the one that was sent shows what was typed."""
        return self if self.values.get("step") == step else Form(MultiDict(), is_sent=False)

    def display_value(self, name: str, default: object = None) -> str:
        """What was typed. `default` applies only until the form has been sent."""
        return self.values.get(name, "" if default is None or self.is_sent else str(default))

    def is_ticked(self, name: str, value: str = "yes", default: bool = False) -> bool:
        return value in self.values.getlist(name) if self.is_sent or name in self.values else default

    def text(self, name: str) -> str | None:
        return self.values.get(name, "").replace("\r\n", "\n").strip() or None

    def texts(self, name: str) -> list[str]:
        return [text for text in self.values.getlist(name) if text]

    def required(self, name: str, label: str | None = None) -> str:
        return self.text(name) or invalid(f"Fill in “{label or _label(name)}”.")

    def choice(self, name: str, choices: Iterable[Word], label: str | None = None) -> Word:
        chosen = next((choice for choice in choices if choice == self.text(name)), None)
        return chosen or invalid(f"Make a choice under “{label or _label(name)}”.")

    def day(self, name: str, label: str | None = None) -> dt.date | None:
        if (text := self.text(name)) is None:
            return None
        try:
            day = dt.date.fromisoformat(text)
        except ValueError:
            day = dt.date.min
        return day if 1970 <= day.year < 3000 else self._unreadable(name, label, "2026-10-31")

    def date_time(self, name: str) -> dt.datetime:
        try:
            return dt.datetime.strptime(self.required(name), "%Y-%m-%dT%H:%M")
        except ValueError:
            self._unreadable(name, None, "2026-10-31T14:30")

    def count(self, name: str, label: str | None = None, minimum: int = 1) -> int | None:
        if (text := self._number_text(name)) is None:
            return None
        if not re.fullmatch(r"\d{1,9}", text, re.ASCII) or int(text) < minimum:
            self._unreadable(name, label, "40")
        return int(text)

    def amount(self, name: str, label: str | None = None) -> float | None:
        """At most two decimals, so that 1.200 is never taken for a little over one."""
        if (text := self._number_text(name)) is None:
            return None
        if not re.fullmatch(r"\d+([.,]\d\d?)?", text, re.ASCII):
            self._unreadable(name, label, "1200.50, with no currency and no thousands separator")
        return float(text.replace(",", "."))

    def number(self, name: str, label: str | None = None) -> float | None:
        """A comma is a decimal mark, except where it may stand between thousands."""
        if (text := self._number_text(name)) is None:
            return None
        is_number = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text, re.ASCII)
        may_be_thousands = re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text)
        if not is_number or may_be_thousands or not math.isfinite(float(text.replace(",", "."))):
            self._unreadable(name, label, "1250, 12.5 or 3e-8, with no unit")
        return float(text.replace(",", "."))

    def _number_text(self, name: str) -> str | None:
        text = self.text(name)
        return text and unicodedata.normalize("NFKC", text).replace("−", "-")

    def _unreadable(self, name: str, label: str | None, example: str) -> NoReturn:
        invalid(f"“{label or _label(name)}”: {self.text(name)!r} cannot be read. Write it like {example}.")

    def files(self, name: str) -> list[Path]:
        return [server_state().uploads.path(key) for key in self.values.getlist(_KEPT + name)]

    def file(self, name: str) -> Path | None:
        """The latest upload: a new choice replaces an earlier one."""
        return next(reversed(self.files(name)), None)

    def pending_uploads(self, name: str) -> list[tuple[str, str]]:
        """The key and name of each upload that still waits."""
        uploads = server_state().uploads
        return [(key, uploads.path(key).name) for key in self.values.getlist(_KEPT + name) if uploads.has(key)]

    def upload_keys(self) -> list[str]:
        return [key for name, key in self.values.items(multi=True) if name.startswith(_KEPT)]

    @property
    def filled(self) -> set[str]:
        return {name for name in self.values if self.text(name)}

    @property
    def is_confirmed(self) -> bool:
        return self.is_sent and self.values.get("do") == "record"

    @property
    def submission_key(self) -> str:
        """The same when a form is sent a second time, also with its files."""
        names = [(name, upload.filename) for name, upload in request.files.items(multi=True)]
        sent = (request.path, sorted(request.form.items(multi=True)), names)
        return digest(sent)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


def _label(name: str) -> str:
    return LABELS.get(name, name.capitalize())


def form() -> Form:
    """The form of this request. On GET the query prefills it. Uploads are saved at once, so no error loses them."""
    if "form" not in g:
        is_sent = request.method == "POST"
        values: MultiDict[str, str] = MultiDict(request.form if is_sent else request.args)
        for name, upload in request.files.items(multi=True):
            if upload.filename:
                values.add(_KEPT + name, server_state().uploads.add(upload))
        g.form = Form(values, is_sent=is_sent)
    found: Form = g.form
    return found


def options_as_labels(message: str) -> str:
    """Replaces each `--option` by the label of its field. What the message quotes stays as it is.

    Messages come from every stage and from the cache as plain text, so the options have to be found in that text.
    """

    def label(found: re.Match[str]) -> str:
        option = found["option"] or ""
        text = LABELS.get(option) or LABELS.get(option.replace("-", "_"))
        return f"“{text}”" if text else found[0]

    return _QUOTATION_OR_OPTION.sub(label, message)
