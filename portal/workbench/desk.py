"""The workspace as the workbench holds it in memory: always that of the files, and nothing that they lack."""

from __future__ import annotations

import contextlib
import datetime as dt
import secrets
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from flask import current_app, g

from portal.assessment import Assessment, JudgedEvidence
from portal.commands.decision.decisions import Preview
from portal.ledger.entries import VerdictLog
from portal.model.problems import Problem, Refused
from portal.model.progress import Progress
from portal.pipeline import judge_evidence, with_ledger
from portal.render.kit.audience import Masthead
from portal.workbench.uploads import Uploads
from portal.workspace.disk.fingerprint import Fingerprint, fingerprint
from portal.workspace.load import load_workspace
from portal.workspace.processes import cores

T = TypeVar("T")


@dataclass(frozen=True)
class Done:
    """What a form did, for the page that follows it."""

    message: str
    next: str
    """The address of that page."""
    commands: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    files: Sequence[Path] = ()
    links: Sequence[tuple[str, str]] = ()
    """The text and address of each."""
    effect: Preview | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The workspace at one moment."""

    fingerprint: Fingerprint
    as_of: dt.date
    inputs_version: str
    evidence: JudgedEvidence | None
    result: Assessment | Refused
    _made: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def assessment(self) -> Assessment:
        """Raises Refused where the folder is no workspace, or portal.toml is wrong."""
        if isinstance(self.result, Refused):
            raise Refused(*self.result.problems)
        return self.result

    @property
    def version(self) -> str:
        """What a form was shown with. The verdicts that a build records beside it change no evidence."""
        entries = () if isinstance(self.result, Refused) else self.result.ledger.entries
        return f"{self.inputs_version}-{sum(not isinstance(entry, VerdictLog) for entry in entries)}"

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keeps what is made from this snapshot for as long as it is current."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made


class Desk:
    def __init__(self, root: Path, today: Callable[[], dt.date], by: str | None, staging: Path) -> None:
        self.root = root.absolute()
        self.today = today
        self.by = by
        self.uploads = Uploads(staging)
        self.masthead = Masthead()
        self.supplier_name: Callable[[str], str] = str
        """This and the masthead are the last that were known, for the pages that wait for no assessment."""
        self.done: dict[str, Done] = {}
        """By the form that was sent."""
        self.writing = threading.RLock()
        """Held for a change, and for making a PDF. Pages and scans go on meanwhile."""
        self.steps: dict[int, tuple[str, int, int]] = {}
        """How far each thread that is at work has come."""
        self._assessing = threading.Lock()
        self._snapshot: Snapshot | None = None

    def now(self) -> dt.datetime:
        """In the workspace's time zone. Under --as-of it is the present time of that day."""
        now = dt.datetime.now(ZoneInfo(snapshot().assessment.workspace.settings.timezone))
        if self.today() == dt.date.today():
            return now
        return dt.datetime.combine(self.today(), now.timetz())

    def report(self, task: str, done: int = 0, total: int = 0) -> None:
        self.steps[threading.get_ident()] = (task, done, total)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.steps.pop(threading.get_ident(), None)

    def current(self, progress: Progress | None = None) -> Snapshot:
        with self._assessing:
            self._snapshot = self._renewed(self._snapshot, progress or self.report)
            if isinstance(self._snapshot.result, Assessment):
                workspace = self._snapshot.result.workspace
                self.masthead = self._snapshot.once(Masthead, lambda: Masthead.of(workspace))
                self.supplier_name = workspace.supplier_name
            return self._snapshot

    def renew_in_background(self) -> None:
        """While the person reads what was done. What goes wrong here comes up again on the next page."""

        def renew() -> None:
            with self.working(), contextlib.suppress(OSError):
                self.current()

        threading.Thread(target=renew, daemon=True).start()

    def _renewed(self, old: Snapshot | None, progress: Progress) -> Snapshot:
        today = self.today()
        if old and old.as_of == today:
            now = fingerprint(self.root, like=old.fingerprint)
            # A ledger that was only locked is asked again.
            is_ledger_refused = isinstance(old.result, Assessment) and old.result.ledger.is_refused
            if now == old.fingerprint and not is_ledger_refused:
                return old
            if now.inputs == old.fingerprint.inputs and old.evidence:
                self.report("Reading the ledger")
                assessment = with_ledger(old.evidence, today)
                assessment.reuse_studies(old.assessment)
                return Snapshot(now, today, old.inputs_version, old.evidence, assessment)
        self.report("Reading the workspace")
        now = fingerprint(self.root)
        version = secrets.token_hex(8)
        try:
            workspace = load_workspace(self.root, progress, as_of=today, workers=cores())
            evidence = judge_evidence(workspace, progress)
        except Refused as refusal:
            return Snapshot(now, today, version, None, refusal)
        self.report("Judging the lots")
        return Snapshot(now, today, version, evidence, with_ledger(evidence, today))


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def snapshot(*, renew: bool = False) -> Snapshot:
    """One request sees one snapshot, until it has changed something itself."""
    if renew or "snapshot" not in g:
        g.snapshot = desk().current()
    found: Snapshot = g.snapshot
    return found
