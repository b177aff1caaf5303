"""The recorder in the worker, and the meter in the supervisor."""
