"""The specs page: each revision, and what changed from the one before."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from portal.assessment import Assessment
from portal.model.config.spec import Characteristic, Condition, Spec
from portal.model.text.numbers import figure, quantity
from portal.model.text.sorting import revision_key
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.names import SPECS


@dataclass(frozen=True)
class Change:
    subject: str
    aspect: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Requirement:
    """Everything that the spec says of a characteristic, in words."""

    name: str
    required: str
    tested: str
    locations: str | None
    test_points: str | None
    min_cpk: str | None
    conditions: str | None
    guard_band: str | None
    critical: bool
    step: str | None
    clause: str | None
    scale: str | None
    other_headers: str | None

    def aspects(self) -> dict[str, str | None]:
        """Under the names that the table of changes gives them."""
        return {
            "Name": self.name,
            "Requirement": self.required,
            "Tested": self.tested,
            "Locations": self.locations,
            "Test points": self.test_points,
            "Minimum Cpk": self.min_cpk,
            "Conditions": self.conditions,
            "Guard band": self.guard_band,
            "Critical": "yes" if self.critical else "no",
            "Step": self.step,
            "Clause": self.clause,
            "Scale": self.scale,
            "Other headers": self.other_headers,
        }


@dataclass(frozen=True)
class Revision:
    spec: Spec
    file: str | None
    lots: int
    requirements: list[Requirement]
    terms: dict[str, str | None]
    previous: str | None
    changes: list[Change]


@dataclass(frozen=True)
class SpecsView:
    page: Page
    revisions: list[Revision]
    """By part, the newest first."""


def specs_view(assessment: Assessment, masthead: Masthead) -> SpecsView:
    workspace = assessment.workspace
    judged = Counter(assessment.lots.select("part", "revision").iter_rows())
    revisions: list[Revision] = []
    for _, of_part in groupby(sorted(workspace.specs.values(), key=lambda spec: spec.part), lambda spec: spec.part):
        specs = _oldest_first(list(of_part))
        for previous, spec in reversed(list(zip([None, *specs], specs, strict=False))):
            key = spec.part, spec.revision
            previous_revision = None
            changed: list[Change] = []
            if previous:
                previous_revision = previous.revision
                changed = list(changes(previous, spec))
            revisions.append(
                Revision(
                    spec=spec,
                    file=workspace.spec_files.get(key),
                    lots=judged[key],
                    requirements=[_requirement(spec, name) for name in spec.characteristics],
                    terms=_terms(spec),
                    previous=previous_revision,
                    changes=changed,
                )
            )
    return SpecsView(Page(masthead, SPECS, "Specs"), revisions)


def specs_html(view: SpecsView) -> str:
    return render("site/specs.html.j2", view=view)


def changes(old: Spec, new: Spec) -> Iterator[Change]:
    for name in dict.fromkeys([*new.characteristics, *old.characteristics]):
        if name not in old.characteristics:
            yield Change(new.label(name), "Added", None, new.characteristics[name].requirement())
        elif name not in new.characteristics:
            yield Change(old.label(name), "Removed", old.characteristics[name].requirement(), None)
        else:
            before = _requirement(old, name).aspects()
            after = _requirement(new, name).aspects()
            yield from _differences(new.label(name), before, after)
    yield from _differences("The spec", _terms(old) | {"Title": old.title}, _terms(new) | {"Title": new.title})


def _differences(subject: str, old: dict[str, str | None], new: dict[str, str | None]) -> Iterator[Change]:
    return (Change(subject, aspect, old[aspect], new[aspect]) for aspect in new if old[aspect] != new[aspect])


def _oldest_first(specs: list[Spec]) -> list[Spec]:
    """By name, so that 9 comes before 10 and Z before AA; by date where every revision has one."""
    specs = sorted(specs, key=lambda spec: revision_key(spec.revision))
    if all(spec.effective_from for spec in specs):
        specs.sort(key=lambda spec: spec.effective_from or dt.date.min)
    return specs


def _requirement(spec: Spec, name: str) -> Requirement:
    c = spec.characteristics[name]
    locations = ", ".join(c.locations) or None
    test_points = None
    if c.curve:
        locations = None
        test_points = f"{c.curve.over.replace('_', ' ')} within {c.curve.within_percent:g}% of each"
    min_cpk = None
    if c.min_cpk is not None:
        min_cpk = figure(c.min_cpk)
    guard_band = None
    if c.guard_band is not None:
        guard_band = quantity(c.guard_band, c.unit, 12)
    return Requirement(
        name=spec.label(name),
        required=c.requirement(),
        tested=_how_often(c),
        locations=locations,
        test_points=test_points,
        min_cpk=min_cpk,
        conditions="; ".join(_condition(*pair) for pair in c.conditions.items()) or None,
        guard_band=guard_band,
        critical=c.critical,
        step=c.step,
        clause=c.clause,
        scale=c.scale,
        other_headers=", ".join(c.aliases) or None,
    )


def _how_often(characteristic: Characteristic) -> str:
    plan = characteristic.sampling
    if plan is None:
        return f"every\u00a0{characteristic.per}"
    if plan.confidence and plan.reliability:
        return f"a sample, for {100 * plan.reliability:g}% reliability at {100 * plan.confidence:g}% confidence"
    return f"a sample, AQL {plan.aql:g} at level {plan.level}"


def _condition(column: str, condition: Condition) -> str:
    text = f"{column.replace('_', ' ')} {condition.requirement}"
    if condition.scaled_to is None:
        return text
    return f"{text}, scaled to {quantity(condition.scaled_to, condition.unit, 12)} by the power {condition.exponent:g}"


def _terms(spec: Spec) -> dict[str, str | None]:
    burnin = spec.burnin
    limit = None
    if burnin.max_mk_per_w is not None:
        limit = f"≤ {figure(burnin.max_mk_per_w, 12)} mK/W"
    return {
        "Failed units allowed": f"{spec.accept_number:,}",
        "First article": "must be approved" if spec.first_article else None,
        "Burn-in limit": limit,
        "Flagged above z": f"{burnin.z_limit:g}",
        "Smallest finding": f"{burnin.min_effect_k:g} K",
        "Steady samples": f"{burnin.min_samples:,} or more at {burnin.min_power_w:g} W, after {burnin.settle_s:g} s",
    }
