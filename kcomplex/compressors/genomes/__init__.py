"""The parts of the code for DNA, which load only when data looks like it."""
