"""Problems with making pages."""

from portal.model.problems import Code

PANGO_MISSING = Code.warning("pango-missing", "The Pango library is not installed, so no PDF can be written.")
FONT_MISSING = Code.warning("font-missing", "No installed font can print some characters of a PDF.")
SITE_ELSEWHERE = Code.warning("site-elsewhere", "site/ cannot be written, so the site is in a temporary folder.")
LOGO_UNUSABLE = Code.warning("logo-unusable", "The logo that portal.toml names cannot be shown.")
