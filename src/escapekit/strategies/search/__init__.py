"""The global maximum of a likelihood, for the data and all its resamples at once."""
