"""Images: opening them, their layout in the cache, and their crops."""
