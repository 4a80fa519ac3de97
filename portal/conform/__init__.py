"""Readings and a spec to each unit's status; records that cannot be true."""
