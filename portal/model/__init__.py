"""Specs, settings, problems and the schemas of the tables."""
