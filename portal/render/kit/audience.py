"""Who a page is for, and the frame that every page shares."""

from __future__ import annotations

import base64
import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from portal.model.problems import Problem, Refused
from portal.render.codes import LOGO_UNUSABLE

if TYPE_CHECKING:
    from portal.model.fleet import Baselines
    from portal.workspace.contents import Workspace

_LOGO_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}
_MAX_LOGO_BYTES = 2_000_000


@dataclass(frozen=True)
class Audience:
    """The buyer, or one supplier. A supplier's copy is made from an assessment that was cut down to it."""

    supplier: str | None = None
    fleet: Baselines | None = None
    """Anonymous figures of the whole fleet, taken before the cut."""
    pdfs: bool = True
    """Whether PDFs lie beside the pages, to link to."""

    @property
    def internal(self) -> bool:
        return self.supplier is None


BUYER = Audience()


@dataclass(frozen=True)
class Logo:
    suffix: str
    content: bytes = field(repr=False)

    @property
    def path(self) -> str:
        return f"assets/logo{self.suffix}"

    @property
    def data_url(self) -> str:
        return f"data:{_LOGO_TYPES[self.suffix]};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Masthead:
    buyer: str | None = None
    notice: str | None = None
    logo: Logo | None = None
    internal: bool = True
    """The buyer's own site, which alone has navigation and search."""
    cover: bool = False
    """A supplier's pack, whose pages lead back to its cover."""

    @classmethod
    def of(cls, workspace: Workspace, audience: Audience = BUYER) -> Masthead:
        logo = None if logo_problems(workspace) else _read_logo(workspace)
        return cls(workspace.settings.buyer, workspace.settings.notice, logo, audience.internal, not audience.internal)


@dataclass(frozen=True)
class Page:
    """What kit/base.html.j2 needs. Each view holds one as `page`."""

    masthead: Masthead
    path: str
    """From the root of the site or pack, such as lots/index.html."""
    title: str
    footer: str | None = None
    """The footer of each printed page. None: the title."""

    @property
    def root(self) -> str:
        return "../" * self.path.count("/")

    def is_in_section(self, index: str) -> bool:
        """This is the section's first page, `index`, or it lies in that page's folder."""
        return self.path.split("/")[0] == index.split("/")[0]

    def href(self, target: str) -> str:
        """From this page to `target`, a path from the root with or without an anchor."""
        path, mark, anchor = target.partition("#")
        if not path or (mark and path == self.path):
            return mark + anchor
        return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(self.path)}") + mark + anchor


def logo_problems(workspace: Workspace) -> list[Problem]:
    try:
        _read_logo(workspace)
    except Refused as refusal:
        return refusal.problems
    return []


def _read_logo(workspace: Workspace) -> Logo | None:
    name = workspace.settings.logo
    root = workspace.root
    if not name or root is None:
        return None
    path = (root / name).resolve()
    suffix = Path(name).suffix.lower()
    if suffix not in _LOGO_TYPES:
        cause = "is not a PNG, JPEG or SVG file. Save it as one"
    elif not path.is_relative_to(root.resolve()) or not path.is_file():
        cause = "is not a file in the workspace. Copy it there and give its path from portal.toml"
    elif path.stat().st_size > _MAX_LOGO_BYTES:
        cause = "is larger than 2 MB. Save a smaller copy"
    else:
        return Logo(suffix, path.read_bytes())
    raise Refused(LOGO_UNUSABLE(f"The logo {name} {cause}.", file="portal.toml"))
