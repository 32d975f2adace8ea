"""Balls: all data within some distance of a centre that is cheap to describe."""
