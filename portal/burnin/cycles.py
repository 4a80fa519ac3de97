"""Spares the search for reference cycles. A fleet's records form none, and the search is slow among so many."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_cycle_search() -> Iterator[None]:
    searching = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if searching:
            # What was made meanwhile counts as old, or the next allocation would search it all.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
