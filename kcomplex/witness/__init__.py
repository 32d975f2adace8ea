"""The code behind every bound: its header, its table of methods, and its decoder."""
