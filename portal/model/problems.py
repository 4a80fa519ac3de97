"""What went wrong with an input, where, and how to fix it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from portal.model.rows import Origin


class Severity(StrEnum):
    """Of a problem, the most urgent first."""

    ERROR = "error"  # input was refused, which gives exit status 4
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Problem:
    code: str
    severity: Severity
    message: str
    file: str | None = None
    sheet: str | None = None
    row: int | None = None
    column: str | None = None
    supplier: str | None = None
    lot: str | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Problem:
        return cls(**{**stored, "severity": Severity(stored["severity"])})

    @property
    def is_error(self) -> bool:
        return self.severity == Severity.ERROR

    @property
    def place(self) -> str:
        return place(self.file, self.sheet, self.row, self.column)

    @property
    def text(self) -> str:
        """The message, after its place if it has one."""
        return place_prefix(self.file, self.sheet, self.row, self.column) + self.message


@dataclass(frozen=True)
class Code:
    """A kind of problem. Each stage lists its own in `codes.py`; docs/problems.md is generated from them."""

    name: str
    severity: Severity
    meaning: str

    @classmethod
    def error(cls, name: str, meaning: str) -> Code:
        return cls(name, Severity.ERROR, meaning)

    @classmethod
    def warning(cls, name: str, meaning: str) -> Code:
        return cls(name, Severity.WARNING, meaning)

    @classmethod
    def note(cls, name: str, meaning: str) -> Code:
        return cls(name, Severity.NOTE, meaning)

    def __call__(
        self,
        message: str,
        *,
        file: str | None = None,
        sheet: str | None = None,
        row: int | None = None,
        column: str | None = None,
        supplier: str | None = None,
        lot: str | None = None,
    ) -> Problem:
        return Problem(self.name, self.severity, message, file, sheet, row, column, supplier, lot)

    def at(self, origin: Origin, message: str, *, column: str | None = None) -> Problem:
        """A problem with one row of a file, and with that row's lot."""
        return self(
            message,
            file=origin["file"],
            sheet=origin["sheet"],
            row=origin["row"],
            column=column,
            supplier=origin["supplier"],
            lot=origin["lot"],
        )


class Refused(Exception):
    """An input, or a request, that cannot be used at all."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(problem.text for problem in self.problems)


def place(file: str | None, sheet: str | None = None, row: int | None = None, column: str | None = None) -> str:
    parts = (file, sheet and f"sheet {sheet}", row and f"row {row}", column and f"column {column}")
    return ", ".join(part for part in parts if part)


def place_prefix(file: str | None, sheet: str | None, row: int | None, column: str | None) -> str:
    """What stands before a message about that place."""
    where = place(file, sheet, row, column)
    return f"{where}: " if where else ""


def any_refused(problems: Iterable[Problem]) -> bool:
    return any(problem.is_error for problem in problems)
