"""Results on their way to the store, and their recovery after a crash."""
