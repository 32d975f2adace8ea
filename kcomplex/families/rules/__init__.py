"""Generating rules: short programs whose parameters are solved from the data."""
