"""What every layer runs on: compiled kernels, vector lanes and parallel work."""
