"""Jinja pages, chart macros, styles and the font."""
