"""Thin commands. Heavy libraries are imported inside each command, so that help stays quick."""
