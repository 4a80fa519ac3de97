"""What the server keeps in memory between requests: the latest assessment, uploads, form results and progress.

The files stay the truth. The workspace is assessed again whenever they have changed, and a restart loses nothing that
was recorded.
"""

from __future__ import annotations

import contextlib
import datetime as dt
import secrets
import threading
from collections.abc import Callable, Hashable, Sequence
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
class FormResult:
    """What a form did, for the page that follows it."""

    message: str
    next_url: str
    commands: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    files: Sequence[Path] = ()
    links: Sequence[tuple[str, str]] = ()
    """The text and address of each."""
    effect: Preview | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The assessment of the workspace at one moment, or why it was refused."""

    fingerprint: Fingerprint
    as_of: dt.date
    inputs_version: str
    evidence: JudgedEvidence | None
    result: Assessment | Refused
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def assessment(self) -> Assessment:
        """Raises Refused where the folder is no workspace, or portal.toml is wrong."""
        if isinstance(self.result, Refused):
            raise Refused(*self.result.problems)
        return self.result

    @property
    def version(self) -> str:
        """Changes with the inputs and the ledger, so that an outdated form can be refused.

        Verdict logs do not count: a `portal build` adds them without changing any evidence.
        """
        entries = () if isinstance(self.result, Refused) else self.result.ledger.entries
        entry_count = sum(not isinstance(entry, VerdictLog) for entry in entries)
        return f"{self.inputs_version}-{entry_count}"

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, which is called only the first time that this snapshot is asked for `key`."""
        if key not in self._cache:
            self._cache[key] = make()
        value: T = self._cache[key]
        return value


class ServerState:
    def __init__(self, root: Path, today: Callable[[], dt.date], by: str | None, staging: Path) -> None:
        self.root = root.absolute()
        self.today = today
        self.by = by
        self.uploads = Uploads(staging)
        self.masthead = Masthead()
        self.supplier_name: Callable[[str], str] = str
        """This and the masthead are from the latest assessment, so that a page can show without waiting for one."""
        self.form_results: dict[str, FormResult] = {}
        """By `Form.submission_key`, so that a form that is sent twice records only once."""
        self.write_lock = threading.RLock()
        """Held for a change, and for making a PDF. Pages and scans go on meanwhile."""
        self.progress_by_thread: dict[int, tuple[str, int, int]] = {}
        """The task, steps done and total steps of each busy thread."""
        self._snapshot_lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def now(self) -> dt.datetime:
        """In the workspace's time zone. Under --as-of it is the present time of that day."""
        now = dt.datetime.now(ZoneInfo(snapshot().assessment.workspace.settings.timezone))
        if self.today() == dt.date.today():
            return now
        return dt.datetime.combine(self.today(), now.timetz())

    def report_progress(self, task: str, done: int = 0, total: int = 0) -> None:
        self.progress_by_thread[threading.get_ident()] = (task, done, total)

    def clear_progress(self) -> None:
        self.progress_by_thread.pop(threading.get_ident(), None)

    def current_snapshot(self, progress: Progress | None = None) -> Snapshot:
        """Assesses the workspace again if its files or the day have changed."""
        with self._snapshot_lock:
            self._snapshot = self._refreshed(self._snapshot, progress or self.report_progress)
            if isinstance(self._snapshot.result, Assessment):
                workspace = self._snapshot.result.workspace
                self.masthead = self._snapshot.cached(Masthead, lambda: Masthead.of(workspace))
                self.supplier_name = workspace.supplier_name
            return self._snapshot

    def refresh_in_background(self) -> None:
        """Assesses while the user reads the result of a form. The next request reports any error."""

        def refresh() -> None:
            try:
                with contextlib.suppress(OSError):
                    self.current_snapshot()
            finally:
                self.clear_progress()

        threading.Thread(target=refresh, daemon=True).start()

    def _refreshed(self, old: Snapshot | None, progress: Progress) -> Snapshot:
        today = self.today()
        if old and old.as_of == today:
            now = fingerprint(self.root, like=old.fingerprint)
            # A refused ledger may only have been locked, so it is read again.
            is_ledger_refused = isinstance(old.result, Assessment) and old.result.ledger.is_refused
            if now == old.fingerprint and not is_ledger_refused:
                return old
            if now.inputs == old.fingerprint.inputs and old.evidence:
                self.report_progress("Reading the ledger")
                assessment = with_ledger(old.evidence, today)
                assessment.reuse_studies(old.assessment)
                return Snapshot(now, today, old.inputs_version, old.evidence, assessment)
        self.report_progress("Reading the workspace")
        now = fingerprint(self.root)
        version = secrets.token_hex(8)
        try:
            workspace = load_workspace(self.root, progress, as_of=today, workers=cores())
            evidence = judge_evidence(workspace, progress)
        except Refused as refusal:
            return Snapshot(now, today, version, None, refusal)
        self.report_progress("Judging the lots")
        return Snapshot(now, today, version, evidence, with_ledger(evidence, today))


def server_state() -> ServerState:
    found: ServerState = current_app.extensions["state"]
    return found


def snapshot(*, refresh: bool = False) -> Snapshot:
    """The same snapshot for the whole request. Pass `refresh` after changing a file or the ledger."""
    if refresh or "snapshot" not in g:
        g.snapshot = server_state().current_snapshot()
    found: Snapshot = g.snapshot
    return found
