"""Supplier quality for GPU cold plates. The public API is `assess`, what it returns and what it raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from portal.model.problems import Refused

if TYPE_CHECKING:
    from portal.assessment import Assessment
    from portal.pipeline import assess

__all__ = ["Assessment", "Refused", "__version__", "assess"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `portal --help` does not pay for Polars.
    if name in ("Assessment", "assess"):
        from portal import pipeline

        return getattr(pipeline, name)
    raise AttributeError(f"module 'portal' has no attribute {name!r}")
