"""Codes that take given data by value, as context for counting and for prediction."""
