"""Presentation of results. No arithmetic."""
