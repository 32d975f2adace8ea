"""Where a histogram's edges may lie, what they cost, and how they are found."""
