"""Deflate streams of any encoder, as their content and corrections to a prediction."""
