"""Starter purchase specs and the JSON Schemas generated from the models."""
