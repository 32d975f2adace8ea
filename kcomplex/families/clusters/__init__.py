"""Mixtures over the rows of a table."""
