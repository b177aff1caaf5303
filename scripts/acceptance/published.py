"""Rates that others have published, and our own goals for a device."""

import re

# ResNet-50 in fp16 on one card, in images/s: lambdal/deeplearning-benchmark, commit aa5addb.
# The patterns match the name that the driver reports.
_LAMBDA = (
    (r"V100-SXM2-16GB", "V100 16 GB", 833),
    (r"RTX 3090$", "RTX 3090", 905),
    (r"RTX 4090$", "RTX 4090", 1301),
    (r"A100-SXM4?-80GB$", "A100 80 GB SXM", 1582),
    (r"H100.PCIe$", "H100 PCIe", 1866),
    (r"H100 80GB HBM3$|H100-SXM5?-80GB$", "H100 SXM", 2790),
    (r"H200$", "H200", 3079),
)
_GOALS = {"H100 SXM": 3500}


def published_rate(device_name: str) -> tuple[str, int] | None:
    """The card's name and Lambda's images/s, if Lambda measured this very card."""
    rows = (row for row in _LAMBDA if re.search(row[0], device_name))
    return next(((card, rate) for _, card, rate in rows), None)


def goal_rate(device_name: str) -> int | None:
    """The images/s that the headline should reach on this card, if it has a goal."""
    published = published_rate(device_name)
    return _GOALS.get(published[0]) if published else None


def has_goals(device_name: str) -> bool:
    """Whether this is the card for which our goals are set."""
    return goal_rate(device_name) is not None
