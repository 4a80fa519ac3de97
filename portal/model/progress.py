"""How long work tells its caller how far it is."""

from collections.abc import Callable

# (what is being done, steps done, steps in all)
Progress = Callable[[str, int, int], None]


def silent(task: str, done: int, total: int) -> None:
    """Reports to nobody."""
