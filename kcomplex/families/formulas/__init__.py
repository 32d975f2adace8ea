"""Short formulas: laws through noisy points, and expressions that generate arrays exactly."""
