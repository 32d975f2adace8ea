"""Adaptive codes, and adapters for the compression libraries."""
