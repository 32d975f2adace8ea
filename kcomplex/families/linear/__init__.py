"""Searches for the columns that fit best, for each number of them."""
