"""Records each step of a complaint. `complaints.py` is the entry point."""
