"""Which model to believe: candidates ranked by description length, and by the usual criteria."""
