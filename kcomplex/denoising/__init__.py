"""`denoise`: data without its noise."""
