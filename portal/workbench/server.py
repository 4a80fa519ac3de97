"""Serves one workspace to one person, on this machine alone."""

from __future__ import annotations

import datetime as dt
import logging
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from waitress.server import create_server

from portal.workbench.app import MAX_REQUEST_BYTES, create_app
from portal.workbench.guards import ADDRESS, Guard
from portal.workbench.state import ServerState

THREADS = 8  # a browser opens six connections


@dataclass(frozen=True)
class Workbench:
    link: str
    single_use_link: str
    state: ServerState
    run: Callable[[], None]
    """Returns on Ctrl-C."""


@contextmanager
def listening(root: Path, port: int, today: Callable[[], dt.date], by: str | None) -> Iterator[Workbench]:
    """Port 0 takes a free one. Raises OSError if the port is taken."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with (
        socket.create_server((ADDRESS, port)) as listener,
        tempfile.TemporaryDirectory(prefix="portal-uploads-", ignore_cleanup_errors=True) as staging,
    ):
        guard = Guard(listener.getsockname()[1])
        state = ServerState(root, today, by, Path(staging))
        app = create_app(state, guard)
        server = create_server(app, sockets=[listener], threads=THREADS, max_request_body_size=MAX_REQUEST_BYTES)
        yield Workbench(guard.link, guard.single_use_link(), state, server.run)
