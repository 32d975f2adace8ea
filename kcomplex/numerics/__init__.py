"""Algorithms that know no model: least squares, partitions, wavelets, counts and hashing."""
