"""Compressors for signals and images, and for the files that hold them."""
