"""Fits the rate model's coefficients, and then a factor for each device."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import least_squares

from calibration.published import Measurement
from suite.preflight.rate import Calibration, ideal_times_s, step_time_s

# Where the fit starts, and where a coefficient stays when the data says nothing of it.
_PRIORS = {
    **{"matmul": 1.0, "convolution": 1.0, "attention": 2.0, "power": 0.2},
    **{"products": 0.7, "unfused": 1.3, "fused": 0.5},
    **{"transposing": 1.0, "grouped": 1.0, "fp8_casts": 0.5, "dequantising": 1.0},
    **{"fast_links": 0.5, "slow_links": 1.0, "launches": 1.0, "bandwidth_exponent": 1.0},
}
_HANDWRITTEN = 1.0  # the prior of the factor on the time of code that is not PyTorch
_PRIOR_WEIGHT = 0.1  # being off by a factor of e costs as much as one error of 10%
_OUTLIER_SCALE = 0.15  # larger errors count in proportion, and not squared
_DEVICE_DOUBT = 2  # a device's factor is shrunk as if this many more workloads had found none


@dataclass(frozen=True)
class Fit:
    """A calibration without its ranges, and the one factor that the product does not use."""

    calibration: Calibration
    handwritten: float

    def rate(self, row: Measurement) -> float:
        rate = self.calibration.rate(row.footprint, row.step, row.hardware)
        return rate / self.handwritten if row.is_handwritten else rate


@cache
def _ideal_s(row: Measurement) -> list[float]:
    times_s = ideal_times_s(row.footprint, row.step, row.hardware)
    return [times_s.get(name, 0.0) for name in _PRIORS]


def fit(rows: Sequence[Measurement]) -> Fit:
    """Minimises the errors of the logarithm of the rate, with every coefficient above zero."""
    ideal_s = dict(zip(_PRIORS, np.array([_ideal_s(row) for row in rows]).T, strict=True))
    measured_s = np.array([row.step.samples / row.rate for row in rows])
    bandwidths_gb_s = np.array([row.hardware.bandwidth_gb_s for row in rows])
    is_handwritten = np.array([row.is_handwritten for row in rows])
    # One program measured on many devices is not that many independent programs.
    sizes = Counter(row.workload for row in rows)
    weights = np.array([sizes[row.workload] ** -0.25 for row in rows])
    priors = np.log([*_PRIORS.values(), _HANDWRITTEN])

    def errors(logs: np.ndarray) -> np.ndarray:
        coefficients = dict(zip(_PRIORS, np.exp(logs[:-1]), strict=True))
        seconds = step_time_s(ideal_s, bandwidths_gb_s, coefficients)
        return np.log(seconds / measured_s) + logs[-1] * is_handwritten

    def costs(logs: np.ndarray) -> np.ndarray:
        return np.concatenate([weights * errors(logs), _PRIOR_WEIGHT * (logs - priors)])

    logs = least_squares(costs, priors, loss="soft_l1", f_scale=_OUTLIER_SCALE).x
    *coefficients, handwritten = (round(float(value), 4) for value in np.exp(logs))
    factors = _device_factors(rows, errors(logs))
    return Fit(Calibration(dict(zip(_PRIORS, coefficients, strict=True)), factors, {}), handwritten)


def _device_factors(rows: Sequence[Measurement], errors: np.ndarray) -> dict[str, float]:
    """How much faster each device is than predicted, beside other devices on the same workload."""
    by_workload = defaultdict(lambda: defaultdict(list))
    for row, error in zip(rows, errors, strict=True):
        by_workload[row.workload][row.hardware.name].append(error)
    leads = defaultdict(list)
    for devices in by_workload.values():
        medians = {device: np.median(found) for device, found in devices.items()}
        for device, error in medians.items() if len(medians) > 1 else ():
            leads[device].append(error - np.median(list(medians.values())))
    return {
        device: round(
            float(np.exp(np.median(found) * len(found) / (len(found) + _DEVICE_DOUBT))), 3
        )
        for device, found in sorted(leads.items())
    }
