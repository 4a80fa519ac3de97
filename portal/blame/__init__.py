"""Resistances and genealogy to findings."""
