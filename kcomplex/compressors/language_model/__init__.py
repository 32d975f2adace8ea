"""A pretrained transformer as a compressor, in arithmetic that every processor repeats exactly."""
