"""The arithmetic coder, and the codes for numbers and sets that are built on it."""
