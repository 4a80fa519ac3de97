"""One GPU's samples to its resistances. Start at `resistance.py`."""
