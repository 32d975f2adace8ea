"""Seeded data with known answers, for the tests and benchmarks. It is not installed."""
