"""Problems on the terminal: one line for each kind, few enough to fit on a screen, and where to start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from portal.model.problem_groups import ProblemGroup, problem_groups
from portal.model.problems import Problem, Severity
from portal.model.text.numbers import counted, listed

MAX_LINES = 10
MAX_LINES_PER_CODE = 3


def problem_lines(problems: Sequence[Problem], shorten: Callable[[str], str]) -> Iterator[tuple[Severity | None, str]]:
    """Each line with the severity that colours it."""
    groups = problem_groups(problems)
    if len(problems) <= MAX_LINES_PER_CODE:
        groups = [ProblemGroup((problem,)) for group in groups for problem in group.problems]
    shown = _to_show(groups)
    for group in shown:
        first = group.first
        yield first.severity, f"{first.severity}: {shorten(first.text)}{_others(group)} [{first.code}]"
    hidden: Counter[tuple[str, str]] = Counter()
    for group in groups:
        if not any(group is other for other in shown):
            hidden[group.first.code, group.first.severity] += len(group.problems)
    if hidden:
        kinds = [f"{counted(count, severity)} [{code}]" for (code, severity), count in hidden.items()]
        yield None, f"Not shown: {listed(kinds, 6)}."
    if len(shown) < len(problems):
        yield None, f"All {len(problems):,} problems are in the JSON document: add --json."
    errors = [group for group in groups if group.first.is_error]
    if errors and errors[0].first.file and sum(len(group.problems) for group in errors) > 1:
        yield None, f"Do first: fix the first error above, in {errors[0].first.file}. Then run the command again."


def _to_show(groups: list[ProblemGroup]) -> list[ProblemGroup]:
    has_errors = any(group.first.is_error for group in groups)
    per_code: Counter[str] = Counter()
    shown = []
    for group in groups:
        per_code[group.first.code] += 1
        # Notes need no action, and among many problems they would push the errors off the screen.
        is_minor = group.first.severity == Severity.NOTE and has_errors and len(groups) > MAX_LINES // 2
        has_room = len(groups) <= MAX_LINES or per_code[group.first.code] <= MAX_LINES_PER_CODE
        if has_room and not is_minor:
            shown.append(group)
    return shown[:MAX_LINES]


def _others(group: ProblemGroup) -> str:
    more = len(group.problems) - 1
    if not more:
        return ""
    if group.files > 1:
        return f" (And {more:,} more of this kind, in {group.files:,} files in all.)"
    return f" (And {more:,} more of this kind.)"
