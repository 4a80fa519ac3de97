"""HTML to PDF/A-3b. The same page and attachments give the same bytes."""

from __future__ import annotations

import atexit
import dataclasses
import datetime as dt
import gc
import io
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from typing import Any

from portal.model.problems import Problem, Refused, Severity
from portal.render.codes import FONT_MISSING, PANGO_MISSING
from portal.render.kit.html import templates_folder

_NO_DATE = dt.datetime(2000, 1, 1)
_INSTALL_PANGO = (
    "PDFs need the Pango library, which was not found. "
    "Debian, Ubuntu: `sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`. "
    "Fedora: `sudo dnf install pango`. "
    "Windows: install MSYS2 and run `pacman -S mingw-w64-ucrt-x86_64-pango` in its UCRT64 shell; if MSYS2 is not in "
    "C:\\msys64, set WEASYPRINT_DLL_DIRECTORIES to its ucrt64\\bin folder. "
    "macOS: `brew install pango`, and on Apple silicon also "
    "`export DYLD_FALLBACK_LIBRARY_PATH=/opt/homebrew/lib:$DYLD_FALLBACK_LIBRARY_PATH`."
)


@dataclasses.dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    description: str = ""


@cache
def pango_problem() -> Problem | None:
    """None where PDFs can be made."""
    try:
        with redirect_stdout(io.StringIO()):  # a failed import prints its own advice there
            import weasyprint  # noqa: F401
    except OSError:
        return PANGO_MISSING(_INSTALL_PANGO)
    return None


def to_pdf(html: str, attachments: Sequence[Attachment] = ()) -> bytes:
    """`html` comes from `render(..., pdf=True)`. It can load data: URLs and nothing else."""
    if problem := pango_problem():
        raise Refused(dataclasses.replace(problem, severity=Severity.ERROR))
    import weasyprint

    stylesheet, fonts = _house_style()
    files = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(file.content),
            name=file.name,
            description=file.description,
            created=_NO_DATE,
            modified=_NO_DATE,
            relationship="Data",
        )
        for file in attachments
    ]
    with _garbage_collection_paused():
        content: bytes = weasyprint.HTML(
            string=html, url_fetcher=weasyprint.URLFetcher(allowed_protocols={"data"})
        ).write_pdf(stylesheets=[stylesheet], font_config=fonts, attachments=files, pdf_variant="pdf/a-3b")
    return content


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """A layout's objects all live until its end, so looking for garbage among them is time lost (docs/speed.md)."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.collect(0)
            gc.enable()


@cache
def _house_style() -> tuple[Any, Any]:
    import weasyprint
    from weasyprint.text.fonts import FontConfiguration

    fonts = FontConfiguration()
    atexit.register(_house_style.cache_clear)  # while its destructor can still remove its temporary files
    own_files = weasyprint.URLFetcher(allowed_protocols={"file"}, fail_on_errors=True)
    return weasyprint.CSS(templates_folder() / "portal.css", font_config=fonts, url_fetcher=own_files), fonts


@contextmanager
def missing_glyphs() -> Iterator[set[str]]:
    """Collects the characters that no installed font could print in the PDFs made inside the block."""
    missing: set[str] = set()

    def collect(record: logging.LogRecord) -> bool:
        if ".notdef glyph" not in str(record.msg):
            return True
        missing.update(record.getMessage().partition('"')[2][:1])
        return False

    logger = logging.getLogger("weasyprint")
    logger.addFilter(collect)
    try:
        yield missing
    finally:
        logger.removeFilter(collect)


def font_problems(missing: Collection[str]) -> list[Problem]:
    if not missing:
        return []
    east_asian = any("\u2e80" <= c <= "\ud7ff" or "\uf900" <= c <= "\uffef" for c in missing)
    font = "Noto Sans"
    package = "fonts-noto-core"
    if east_asian:
        font = "Noto Sans CJK"
        package = "fonts-noto-cjk"
    message = (
        f"No installed font has characters such as {' '.join(sorted(missing)[:8])}, so PDFs show boxes for them. "
        f"Install {font} (`sudo apt install {package}` on Debian or Ubuntu) and write the PDFs again."
    )
    return [FONT_MISSING(message)]
