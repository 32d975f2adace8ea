"""One module for each `--model` of `kcomplex select`. Its `choose` makes the call."""
