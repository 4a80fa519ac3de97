"""Shares a run's logs among threads, processes or a cluster, and caches their results. Start at `jobs.py`."""
