"""The terms on which complaints are raised."""

from __future__ import annotations

from portal.model.base import Model


class ComplaintTerms(Model):
    """`[complaints]` in portal.toml."""
