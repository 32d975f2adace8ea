"""Explicit models: fixed sets and distributions, with the searches that propose them."""
