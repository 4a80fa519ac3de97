"""What a row of an ERP export can mean, and the settings that explain codes which the portal does not know."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from portal.model.config.base import Model


class ReceiptKind(StrEnum):
    NEW = "new"
    REPLACEMENT = "replacement"
    SAMPLE = "sample"


class Movement(StrEnum):
    RECEIPT = "receipt"  # goods arrived
    REVERSAL = "reversal"  # a receipt was booked by mistake, and is subtracted
    RETURN = "return"  # goods arrived and were sent back; the delivery still counts
    STOCK = "stock"  # goods in stock were moved or used
    CANCELLED = "cancelled"
    DRAFT = "draft"
    OPEN = "open"  # ordered, but not delivered yet


class ReceiptTerms(Model):
    """`[receipts]` in portal.toml: what the words and codes of your ERP export mean."""

    pieces: dict[str, Annotated[int, Field(gt=0)]] = {}
    """Maps a unit of measure, such as Box, to the number of pieces in it."""
    movements: dict[str, Movement] = {}
    """Maps a movement type or a status, such as Z01, to its meaning."""
    negative: Literal["reversal", "return"] | None = None
    """What a negative quantity means, if no column says so."""
