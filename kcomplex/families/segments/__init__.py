"""Series that change now and then: in mean, variance or trend, or in symbols' frequencies."""
