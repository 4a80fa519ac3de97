"""Records decisions. `decisions.py` is the entry point, and calls what each kind has to check and to store."""
