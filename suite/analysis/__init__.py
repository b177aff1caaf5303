"""Events to results, and results to decisions. Pure functions."""
