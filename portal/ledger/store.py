"""ledger.sqlite: an append-only store of entries and frozen files."""

from __future__ import annotations

import hashlib
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from portal.ledger.codes import LEDGER_DAMAGED, LEDGER_NEWER, LEDGER_UNAVAILABLE, REQUEST_INVALID
from portal.ledger.entries import KINDS, Entry
from portal.model.problems import Refused
from portal.workspace.disk.atomic import write_atomic

NAME = "ledger.sqlite"
FORMAT = 2
APPLICATION_ID = int.from_bytes(b"CPLG")
WAIT_S = 120

_TABLES = {
    "entries": "id INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL, chain TEXT NOT NULL",
    "files": "sha256 TEXT PRIMARY KEY, deflated BLOB NOT NULL",
    "secret": "value BLOB NOT NULL",
}


class Store:
    """One transaction on the ledger."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def entries(self) -> list[Entry]:
        found: list[Entry] = []
        chain = ""
        for number, kind, body, stored in self._database.execute("SELECT * FROM entries ORDER BY id"):
            if (chain := _chain_hash(chain, kind, body)) != stored:
                raise _damaged(f"entry {number} was altered, or one before it removed")
            try:
                found.append(KINDS[kind].model_validate_json(body))
            except (KeyError, ValidationError) as error:
                raise _newer(f"Entry {number} holds something that this portal does not know") from error
        return found

    def append(self, entry: Entry) -> None:
        kind = next(name for name, model in KINDS.items() if type(entry) is model)
        try:
            body = entry.model_dump_json(exclude_defaults=True)
        except ValueError as error:
            message = (
                "Some of the text is not UTF-8, so nothing was recorded. Set the terminal to UTF-8 and type it again."
            )
            raise Refused(REQUEST_INVALID(message)) from error
        # An entry that could not be read back would make the whole ledger unreadable.
        KINDS[kind].model_validate_json(body)
        last = self._database.execute("SELECT chain FROM entries ORDER BY id DESC LIMIT 1").fetchone()
        row = (kind, body, _chain_hash(last[0] if last else "", kind, body))
        self._database.execute("INSERT INTO entries (kind, body, chain) VALUES (?, ?, ?)", row)

    def freeze(self, contents: Iterable[bytes]) -> None:
        rows = ((sha256(content), zlib.compress(content)) for content in contents)
        self._database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", rows)

    def file(self, digest: str) -> bytes:
        row = self._database.execute("SELECT deflated FROM files WHERE sha256 = ?", (digest,)).fetchone()
        if row is None or sha256(content := zlib.decompress(row[0])) != digest:
            raise _damaged(f"the frozen file {digest[:12]} is missing or altered")
        return content

    def secret(self) -> bytes:
        """The key of the pseudonyms."""
        return bytes(self._database.execute("SELECT value FROM secret").fetchone()[0])


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def reading(root: Path) -> Iterator[Store | None]:
    """None where nothing was ever recorded."""
    if not (root / NAME).exists():
        yield None
        return
    # Not read-only: SQLite may have to roll back what a killed process left behind.
    with _connected(root) as database:
        database.execute("BEGIN")
        _require_ledger(database)
        yield Store(database)


@contextmanager
def writing(root: Path) -> Iterator[Store]:
    """All that is added inside is recorded, or none of it. Other writers wait their turn."""
    if not (root / NAME).exists():
        _create(root)
    with _connected(root) as database:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("BEGIN IMMEDIATE")
        _require_ledger(database)
        _migrate(database)
        yield Store(database)
        database.execute("COMMIT")


@contextmanager
def _connected(root: Path) -> Iterator[sqlite3.Connection]:
    # The rollback journal is kept in place of WAL, which needs shared memory and fails on a file share.
    try:
        with closing(sqlite3.connect(root.absolute() / NAME, timeout=WAIT_S, isolation_level=None)) as database:
            yield database
    except (sqlite3.Error, zlib.error) as error:
        if isinstance(error, sqlite3.OperationalError):
            code = error.sqlite_errorcode & 0xFF  # the higher bits only give details
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise _timed_out() from error
            if code != sqlite3.SQLITE_ERROR:
                raise _unavailable(str(error)) from error
        raise _damaged(str(error)) from error


def _require_ledger(database: sqlite3.Connection) -> None:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise _newer(f"The ledger has format {version}, and this portal knows format {FORMAT}")
    if application == APPLICATION_ID and version >= 1:
        return
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise _damaged("it is a database of another kind")
    raise _damaged("the file is empty")


def _create(root: Path) -> None:
    """A new ledger is written in one step, so an empty file is always a damaged one."""
    from filelock import FileLock, Timeout  # slow to import, and needed only once

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        _create_tables(database)
        _migrate(database)
        content = database.serialize()
    try:
        with FileLock(root / ".cache" / "ledger.lock", timeout=WAIT_S):
            if not (root / NAME).exists():
                write_atomic(root / NAME, content)
    except Timeout as error:
        raise _timed_out() from error
    except OSError as error:
        raise _unavailable(error.strerror or str(error)) from error


def _create_tables(database: sqlite3.Connection) -> None:
    for table, columns in _TABLES.items():
        database.execute(f"CREATE TABLE {table} ({columns})")
        for change in ("update", "delete"):
            refusal = "SELECT RAISE(ABORT, 'the ledger is append-only')"
            database.execute(f"CREATE TRIGGER {table}_{change} BEFORE {change} ON {table} BEGIN {refusal}; END")
    database.execute("INSERT INTO secret VALUES (?)", (secrets.token_bytes(32),))
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _migrate(database: sqlite3.Connection) -> None:
    """Brings the ledger to the present format, in the transaction that first adds to it.

    Format 2 adds kinds of entry and fields with defaults. An entry of format 1 is therefore read as it stands, and
    keeps its bytes and its place in the hash chain. The new number tells an older portal not to use it.
    """
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _chain_hash(before: str, kind: str, body: str) -> str:
    return sha256(f"{before}\n{kind}\n{body}".encode())


def _damaged(cause: str) -> Refused:
    return Refused(LEDGER_DAMAGED(f"The ledger cannot be read: {cause}. Restore it from a backup.", file=NAME))


def _unavailable(cause: str) -> Refused:
    advice = "Nothing was recorded. Check the free space and your right to write here, then try again."
    return Refused(LEDGER_UNAVAILABLE(f"Cannot use the ledger: {cause}. {advice}", file=NAME))


def _timed_out() -> Refused:
    message = (
        f"Another program has locked the ledger, and the wait for the lock timed out after {WAIT_S} s. Nothing was "
        "recorded. Let that program finish or close it, then try again."
    )
    return Refused(LEDGER_UNAVAILABLE(message, file=NAME))


def _newer(cause: str) -> Refused:
    return Refused(LEDGER_NEWER(f"{cause}. Upgrade coldplate-portal; the ledger is untouched.", file=NAME))
