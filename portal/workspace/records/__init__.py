"""Loads the factory's records and the buyer's re-tests. Start at `load.py`."""
