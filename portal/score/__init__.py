"""Lots and the ledger to supplier scores."""
