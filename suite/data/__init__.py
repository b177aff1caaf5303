"""Prepared data: readers, the cache, and the feeds that both frameworks consume."""
