"""The settings for complaints: the contact address and the deadlines."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from portal.model.config.base import Model

Days = Annotated[int, Field(ge=0, le=3650)]


class ComplaintTerms(Model):
    """`[complaints]` in portal.toml."""

    contact: str | None = None
    """The mail address that complaints come from and answers go to."""
    containment_days: Days = 2
    """Calendar days from opening until suspect stock must be contained (D3)."""
    response_days: Days = 14
    """Calendar days from opening until root cause and corrective action are due (D4 and D5)."""
    payment_days: Days = 30
    """Calendar days from upholding a complaint until its money is due."""
    repeat_days: Days = 90
    """If the same defect comes within this many days after a complaint was closed, it is a repeat."""
    proving_lots: Annotated[int, Field(ge=1)] = 3
    """How many lots after a closed complaint are watched, to see whether the fix worked."""
