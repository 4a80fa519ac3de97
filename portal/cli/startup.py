"""How the process is set up for `assess`, `burnin` and the look-ups, before it loads its libraries."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_CORES_PER_ARENA = 4
_LARGEST_REUSED_BYTES = 31 << 20


@contextmanager
def loading(module: str) -> Iterator[None]:
    """Wrap the imports that load `module` in it. docs/speed.md gives the reason for each setting."""
    if module in sys.modules or not gc.isenabled():
        yield
        return
    _reuse_memory()
    # Our matrices are small, and the idle threads of NumPy and SciPy would spin on the cores that Polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What a large import makes lives to the end, so the garbage collector need not look through it again and again.
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _reuse_memory() -> None:
    """Memory that was given back to the system is slow to get again."""
    # Polars' allocator gives it back after half a second, and each thread asks for its own.
    arenas = max((os.cpu_count() or 1) // _CORES_PER_ARENA, 1)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"dirty_decay_ms:10000,narenas:{arenas}")
    # glibc keeps up to twice the largest block that was freed. This block is never written to, so it costs nothing.
    bytes(_LARGEST_REUSED_BYTES)
