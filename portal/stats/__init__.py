"""Capability, control limits, intervals and sampling. Knows nothing of plates."""
