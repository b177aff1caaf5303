"""Each task's batches and quality metric, in NumPy, so that every framework shares them."""
