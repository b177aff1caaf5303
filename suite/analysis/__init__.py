"""From stored results to evidence, statistics and comparisons. Pure functions."""
