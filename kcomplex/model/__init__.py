"""`Model` and `Family`, and the parts that models are composed of."""
