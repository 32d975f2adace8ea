"""Packed formats, each as a recipe that rebuilds its bytes from their content."""
