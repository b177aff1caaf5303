"""A training benchmark for people who must choose hardware and defend the choice."""

__version__ = "0.1.0"
