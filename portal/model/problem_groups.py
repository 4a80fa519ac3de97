"""Groups similar problems, and sorts the groups in the order in which they should be fixed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from portal.model.problems import Problem, Severity

# An error in one of these inputs causes further errors in the inputs after it.
_INPUTS = ("portal.toml", "specs", "suppliers", "receipts", "records", "incoming", "inventory")


@dataclass(frozen=True)
class ProblemGroup:
    """Problems with the same code, supplier and column. One fix usually solves them all."""

    problems: tuple[Problem, ...]

    @property
    def first(self) -> Problem:
        return self.problems[0]

    @property
    def files(self) -> int:
        return len({problem.file for problem in self.problems if problem.file})


def problem_groups(problems: Iterable[Problem]) -> list[ProblemGroup]:
    """Errors first. Within a severity, the inputs that others depend on, and then the largest group."""
    groups: dict[tuple[object, ...], list[Problem]] = defaultdict(list)
    for problem in problems:
        groups[_group_key(problem)].append(problem)
    return sorted((ProblemGroup(tuple(group)) for group in groups.values()), key=_urgency)


def _group_key(problem: Problem) -> tuple[object, ...]:
    is_about_toml_key = problem.row is None and problem.column is None and (problem.file or "").endswith(".toml")
    if is_about_toml_key:
        # It has no column or row, so only its message tells it from a problem with another key.
        return problem.severity, problem.code, problem.message
    return problem.severity, problem.code, problem.supplier, problem.column


def _urgency(group: ProblemGroup) -> tuple[int, int, int]:
    folder = (group.first.file or "").partition("/")[0]
    order = _INPUTS.index(folder) if folder in _INPUTS else len(_INPUTS)
    return list(Severity).index(group.first.severity), order, -len(group.problems)
