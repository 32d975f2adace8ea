"""Curves: a linear combination of functions of x, plus noise."""
