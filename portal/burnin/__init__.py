"""Telemetry and inventory to each plate's resistance."""
