"""The front page: the list of actions."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.model.actions import ActionKind
from portal.model.complaints import Party
from portal.model.material import Material
from portal.model.problems import Severity
from portal.model.rows import ActionRow, AssessedLot, LotKey, lot_key, rows_of, whole_rows_of
from portal.model.statuses import Verdict
from portal.model.tables import GENEALOGY
from portal.model.text.csv_text import csv_bytes
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.links import Known, known_names, mentioned
from portal.render.kit.names import FLEET, FRONT, SEARCH, Names
from portal.render.site.lists import PROBLEMS, Link, Linker, LotRow

# Of one kind of action, and of one action's serials or hosts. The CSV file has all.
MAX_ACTIONS = 50
MAX_NAMES = 200

HEADINGS = {
    ActionKind.PULL: "Pull from service",
    ActionKind.FIX_FILE: "Fix these files",
    ActionKind.DECIDE: "Decide",
    ActionKind.APPROVE: "Approve a first article",
    ActionKind.INSPECT: "Inspect",
    ActionKind.COMPLAIN: "Open a complaint",
    ActionKind.FOLLOW_UP: "Follow up",
    ActionKind.RESEAT: "Reseat",
    ActionKind.MEASURE: "Measure again",
    ActionKind.REWORK: "Rework",
    ActionKind.SORT: "Sort",
}
_WAITING = "waiting"


@dataclass(frozen=True)
class Item:
    action: ActionRow
    subjects: tuple[Link, ...]
    """Its lots, else its hosts, else what else it is about."""
    supplier: Link | None
    references: tuple[Link, ...]
    verdict: str | None
    why: str | None
    """The first reason for that verdict, where the action is to decide on it."""
    traceable: Known


@dataclass(frozen=True)
class Section:
    id: str
    heading: str
    items: Sequence[Item]
    total: int


@dataclass(frozen=True, eq=False)
class FrontView:
    page: Page
    as_of: dt.date
    lots: Sequence[LotRow]
    actions: pl.DataFrame
    sections: Sequence[Section]
    own_actions: int
    to_pull: int
    in_quarantine: int
    returned: int
    warnings: int
    questioned: Sequence[tuple[Link, Link, int]]
    """Supplier, lot and how many questions its records raise."""
    max_lots: int = MAX_ACTIONS
    max_names: int = MAX_NAMES


def front_view(links: Linker, masthead: Masthead, lots: Sequence[LotRow]) -> FrontView:
    assessment = links.assessment
    actions = assessment.actions
    counts = assessment.lots["material"].struct
    own = actions.filter(who=Party.BUYER)
    groups = [(kind, HEADINGS[ActionKind(kind)], rows) for (kind,), rows in own.group_by("kind", maintain_order=True)]
    groups.append((_WAITING, "Waiting for suppliers", actions.filter(who=Party.SUPPLIER)))
    verdicts = {lot_key(lot): lot for lot in rows_of(assessment.lots, AssessedLot)}
    known = _known_names(assessment)
    sections = []
    for name, heading, rows in groups:
        shown = whole_rows_of(rows.head(MAX_ACTIONS), ActionRow)
        if shown:
            items = [_item(action, links, verdicts, known) for action in shown]
            sections.append(Section(name, heading, items, rows.height))
    return FrontView(
        page=Page(masthead, FRONT, "Today"),
        as_of=assessment.as_of,
        lots=lots,
        actions=actions.select("kind", "who", "supplier", "lots", "serials", "hosts", "due", "message", "command"),
        sections=sections,
        own_actions=own.height,
        to_pull=assessment.pull_list.height,
        in_quarantine=int(counts.field(Material.QUARANTINE.value).sum()),
        returned=int(counts.field(Material.RETURNED.value).sum()),
        warnings=sum(problem.severity == Severity.WARNING for problem in assessment.problem_list),
        questioned=_questioned(links),
    )


def front_html(view: FrontView) -> str:
    return render("site/front.html.j2", view=view)


def actions_csv(view: FrontView) -> bytes:
    return csv_bytes(view.actions)


def _known_names(assessment: Assessment) -> Known:
    """All but serials and hosts, which each action lists itself."""
    inventory = assessment.workspace.inventory
    columns = (assessment.lots["lot"], *assessment.units.select(GENEALOGY), *inventory.select("tim_lot", "rack"))
    names = (name for column in (*columns, assessment.gpus["run"]) for name in column.unique())
    complaints = (complaint.number for complaint in assessment.ledger.complaints)
    return known_names(names, assessment.findings.filter("current")["id"], complaints)


def _item(action: ActionRow, links: Linker, lots: dict[LotKey, AssessedLot], known: Known) -> Item:
    supplier = action["supplier"]
    subjects = [links.lot(supplier, lot) for lot in action["lots"]]
    if not subjects:
        subjects = [Link(host, f"{SEARCH}?{urlencode({'q': host})}") for host in action["hosts"]]
    references = _references(action, known)
    if not subjects and references:
        subjects = [references.pop(0)]
    elif not subjects and action["kind"] == ActionKind.INSPECT:
        subjects = [Link("Fleet", FLEET)]
    elif not subjects:
        subjects = [Link("Workspace", None)]
    verdict = None
    why = None
    lot = lots.get((supplier, action["lot"]))
    if lot and action["kind"] == ActionKind.DECIDE and len(subjects) == 1 and lot["verdict"] != Verdict.ACCEPT:
        verdict = lot["verdict"]
        if lot["reasons"]:
            why = lot["reasons"][0]["message"]
    own_names = known_names([*action["serials"], *action["hosts"]])
    return Item(
        action=action,
        subjects=tuple(subjects),
        supplier=links.supplier(supplier) if supplier else None,
        references=tuple(references),
        verdict=verdict,
        why=why,
        traceable=mentioned(own_names, action["message"], why) | mentioned(known, action["message"], why),
    )


def _references(action: ActionRow, known: Known) -> list[Link]:
    references = []
    if action["complaint"]:
        references.append(Link(action["complaint"], Names.complaint(action["complaint"])))
    if action["finding"] and action["finding"] in known:
        references.append(Link(f"Finding {action['finding']}", Names.finding(action["finding"])))
    if action["file"]:
        references.append(Link(action["file"], PROBLEMS))
    return references


def _questioned(links: Linker) -> list[tuple[Link, Link, int]]:
    """Newest lot first. A question that has been put to the supplier no longer waits."""
    assessment = links.assessment
    waiting = assessment.questions.filter(~col("id").is_in(list(assessment.ledger.released_questions)))
    counts = waiting.group_by("supplier", "lot").agg(questions=pl.len())
    lots = assessment.lots.join(counts, on=["supplier", "lot"]).sort("received", "supplier", "lot", descending=True)
    rows = lots.select("supplier", "lot", "questions").iter_rows()
    return [(links.supplier(supplier), links.lot(supplier, lot), count) for supplier, lot, count in rows]
