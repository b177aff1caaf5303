"""Supervision of a trial's processes."""
