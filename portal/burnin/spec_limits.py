"""The [burnin] table of the spec that a plate was bought to."""

from __future__ import annotations

from collections.abc import Sequence

from portal.model.config.spec import BurninLimits
from portal.model.text.sorting import revision_key
from portal.workspace.contents import Specs


class SpecLimits:
    """A plate of unknown part is assumed to be of the part in use, if only one is."""

    def __init__(self, specs: Specs, parts_in_use: Sequence[str]) -> None:
        self._by_revision = {key: spec.burnin for key, spec in specs.items()}
        oldest_first = sorted(specs, key=lambda key: revision_key(key[1]))
        self._of_latest_revision = {part: specs[part, revision].burnin for part, revision in oldest_first}
        with_limits = {spec.part for spec in specs.values() if "burnin" in spec.model_fields_set}
        parts = set(parts_in_use) or with_limits
        self.usual_part = parts.pop() if len(parts) == 1 else None
        self._default = BurninLimits()

    def of(self, part: str | None, revision: str | None) -> BurninLimits:
        part = part or self.usual_part or ""
        return self._by_revision.get((part, revision or "")) or self._of_latest_revision.get(part, self._default)
