"""JPEG, as its quantised coefficients, which are coded again by a better model."""
