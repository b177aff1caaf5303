from dataclasses import replace
from functools import cache

from suite.config.request import read_request
from suite.core.spec import Device, PreparedData
from suite.data.prepare import stage

CPU = Device("cpu", "Test CPU", "cpu", ["fp32"], 16.0)


@cache
def _requested(overrides):
    return read_request(overrides).trials[0].spec


def requested_spec(*overrides):
    return replace(_requested(overrides), device=CPU)


def staged_spec(*overrides):
    """With its data really prepared, in the test's own cache."""
    return stage(requested_spec(*overrides))


def pretend_spec(*overrides, train_samples=100_000, **changes):
    """With data that does not exist."""
    data = PreparedData(None, "pretend", "decoded", 10, train_samples, 101, 8)
    return replace(requested_spec(*overrides), data=data, **changes)
