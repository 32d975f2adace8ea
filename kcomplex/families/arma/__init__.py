"""Autoregressive and moving-average models of a series."""
