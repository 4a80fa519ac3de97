"""Finds, loads and caches the inputs."""
