"""The files that the buyer writes by hand: specs, settings, profiles and run.toml."""
