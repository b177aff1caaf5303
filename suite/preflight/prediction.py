"""A step's rate on one device, from published measurements and from the user's own runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from suite.core.footprint import Footprint
from suite.preflight.estimate import Range
from suite.preflight.rate import (
    CALIBRATED_KINDS,
    Anchor,
    Hardware,
    calibration,
    correction,
    peak_rate,
    rough_rates,
)
from suite.preflight.step import Step

FROM_PUBLISHED, FROM_OWN_RUNS, FROM_PEAKS = "published runs", "your runs", "peaks"


@dataclass(frozen=True)
class Prediction:
    """In samples per second over all devices."""

    rate: float | None  # None where only a rough range can be given
    range: Range
    basis: str


@dataclass(frozen=True)
class OwnRun:
    """A measured run of the model that is being predicted."""

    hardware: Hardware
    footprint: Footprint
    step: Step
    rate: float  # samples/s

    def anchors(self, hardware: Hardware, step: Step) -> bool:
        """A run says nothing of another vendor. Without a calibration it speaks only for itself."""
        if self.hardware.kind in CALIBRATED_KINDS:
            return self.hardware.kind == hardware.kind
        at_that_batch = replace(self.step, micro_batch=step.micro_batch, parts=step.parts)
        return self.hardware.name == hardware.name and at_that_batch == step


def _unanchored_rate(footprint: Footprint, step: Step, hardware: Hardware) -> float:
    if hardware.kind in CALIBRATED_KINDS:
        return calibration().rate(footprint, step, hardware)
    return math.sqrt(math.prod(rough_rates(footprint, step, hardware)))


def predict(
    footprint: Footprint, step: Step, hardware: Hardware | None, runs: Sequence[OwnRun] = ()
) -> Prediction | str:
    """The prediction, or why there is none."""
    if hardware is None:
        return "no file in conf/hw gives its peaks"
    anchors = [
        Anchor(
            run.hardware.name, run.rate / _unanchored_rate(run.footprint, run.step, run.hardware)
        )
        for run in runs
        if run.anchors(hardware, step)
    ]
    is_calibrated = hardware.kind in CALIBRATED_KINDS
    if not (is_calibrated or anchors or hardware.kind == "cpu"):
        return "only NVIDIA's GPUs have published runs to calibrate on"
    if lacking := hardware.lacks(step.precision):
        return f"its {lacking} is not known"
    if not (is_calibrated or anchors):
        return Prediction(None, rough_rates(footprint, step, hardware), FROM_PEAKS)
    rate = _unanchored_rate(footprint, step, hardware) * correction(anchors, hardware.name)
    low, high = calibration().range_of(rate, hardware.name, anchors)
    if anchors:
        return Prediction(rate, (low, high), FROM_OWN_RUNS)
    high = min(high, max(rate, peak_rate(footprint, step, hardware)))
    return Prediction(rate, (low, high), FROM_PUBLISHED)
