"""Fixed linear prediction from neighbours and other channels, with a scale that follows errors."""
