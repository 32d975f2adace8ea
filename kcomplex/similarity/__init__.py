"""Distances between data, from how well one describes another."""
