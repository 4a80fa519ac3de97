"""The workbench's own pages, in the site's frame, and what it adds to the site's pages."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flask import after_this_request, g, request, url_for
from markupsafe import Markup
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from portal.commands.files.file_view import RowState
from portal.ledger.wording import describe, money
from portal.model.file_kinds import FileKind
from portal.model.material import explained, headline
from portal.model.problem_groups import problem_groups
from portal.model.problems import Problem
from portal.model.rows import ActionRow
from portal.read.limits import FILE_BYTES
from portal.render.kit.audience import Page
from portal.render.kit.html import environment, render
from portal.workbench.buttons import button_for
from portal.workbench.column_words import column_word
from portal.workbench.forms import LABELS, form, options_as_labels
from portal.workbench.state import server_state
from portal.workspace.contents import file_name

Link = tuple[str, str]  # text and address
_PARTS = {
    "intake": ("Intake", "intake.drop"),
    "disposition": ("Disposition", "disposition.decide"),
    "dock": ("Dock", "dock.scan"),
    "complaints": ("Complaints to work on", "complaints.overview"),
    "quarter": ("Quarter", "quarter.overview"),
    "setup": ("Set up", "setup.overview"),
}


@dataclass(frozen=True)
class PageControls:
    """The bar and buttons that the site's templates add as `workbench`. A build, a pack and a PDF have none."""

    tools: Sequence[Link] = ()
    """What can be done with the page that is shown."""
    warning: str | None = None
    has_buttons: bool = True

    def head(self) -> Markup:
        return _fragment("workbench/head.html.j2")

    def bar(self, page: Page) -> Markup:
        current = "intake" if request.blueprint in ("deliveries", "remounts") else request.blueprint
        parts = [(text, url_for(target), name == current) for name, (text, target) in _PARTS.items()]
        return _fragment("workbench/bar.html.j2", parts=parts, tools=self.tools, warning=self.warning)

    def button(self, action: ActionRow) -> Markup:
        return self._button(*button_for(action))

    def complaint_button(self, number: str) -> Markup:
        return self._button("Work on it", url_for("complaints.work", number=number))

    def _button(self, text: str, address: str) -> Markup:
        if not self.has_buttons:
            return Markup()
        return Markup(' <a class="button do screen-only" href="{}">{}</a>').format(address, text)


_controls: ContextVar[PageControls] = ContextVar("controls")


def offer_to_templates() -> None:
    environment().globals["workbench"] = LocalProxy(_controls)  # false wherever none is set
    environment().globals |= {"FileKind": FileKind, "RowState": RowState}


@contextlib.contextmanager
def with_controls(controls: PageControls) -> Iterator[None]:
    token = _controls.set(controls)
    try:
        yield
    finally:
        _controls.reset(token)


def _fragment(template: str, **context: Any) -> Markup:
    return Markup(render(template, url_for=url_for, **context))


def page(template: str, title: str, errors: Sequence[Problem] = (), **context: Any) -> str:
    form_result_key = request.args.get("done", "")
    form_result = server_state().form_results.get(form_result_key)
    if form_result and "snapshot" not in g:
        after_this_request(_refresh_when_sent)
    shared: dict[str, Any] = {
        "page": Page(server_state().masthead, request.path.lstrip("/"), f"Error: {title}" if errors else title),
        "title": title,
        "form": LocalProxy(form),  # lazy: the page that refuses a request must not read that request
        "errors": errors,
        "form_result": form_result,
        "form_result_key": form_result_key,
        "version": g.snapshot.version if "snapshot" in g else "",
        "here": request.path,
        "labels": LABELS,
        "supplier_name": server_state().supplier_name,
        "column_word": column_word,
        "max_bytes": FILE_BYTES.maximum,
    }
    functions = (url_for, describe, money, explained, headline, problem_groups, options_as_labels, short_place)
    shared |= {function.__name__: function for function in functions}
    with with_controls(PageControls()):
        return render(f"workbench/{template}.html.j2", **shared, **context)


def short_place(problem: Problem) -> str:
    """An upload goes by its own name, and a file of the workspace by its path there."""
    file = problem.file
    if file and Path(file).is_absolute():
        path = Path(file)
        file = file_name(server_state().root, path) if path.is_relative_to(server_state().root) else path.name
    return replace(problem, file=file).place


def _refresh_when_sent(response: Response) -> Response:
    response.call_on_close(server_state().refresh_in_background)
    return response
