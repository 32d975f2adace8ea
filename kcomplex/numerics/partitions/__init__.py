"""Optimal partitions of a line: one search, for segments of a series and bins of a histogram."""
