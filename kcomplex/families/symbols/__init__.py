"""Families for strings of symbols: bytes, characters, or the values of an array."""
