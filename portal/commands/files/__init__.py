"""Adds and changes input files for the workbench, and shows beforehand what would follow."""
