"""The structure functions: what each bit of model buys, and the data without its noise."""
