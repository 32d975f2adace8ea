"""Which model to believe: the one with the shortest total."""
