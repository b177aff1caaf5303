"""The rate of a step on a GPU, from its footprint, the data sheet and fitted coefficients.

scripts/calibrate fits this same model to published measurements, and writes calibration.json.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from suite.core.footprint import Footprint
from suite.hardware.catalog import Variant
from suite.preflight.step import Step, stored_bytes

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
CALIBRATED_KINDS = ("cuda",)  # the published measurements are all on NVIDIA's GPUs

# Round figures that give each term the size of a real time. The fit scales them all.
_TYPICAL_BANDWIDTH_GB_S = 2000
_FAST_LINK_B_S, _SLOW_LINK_B_S = 200e9, 10e9
_LAUNCH_S = 20e-6
_KERNELS_PER_PRODUCT = 2  # once compiled: the product, and one fused kernel after it
_OVERLAP = 3  # the host queues work while the device runs, so the longer time dominates
_TRAFFIC = ("products", "fused", "unfused", "transposing", "grouped", "fp8_casts", "dequantising")


@dataclass(frozen=True)
class Hardware:
    """A device's data sheet. Peaks are dense TFLOP/s by precision."""

    name: str
    kind: str
    peak_tflops: Mapping[str, float]
    bandwidth_gb_s: float | None
    tdp_w: float | None = None

    @classmethod
    def of(cls, variant: Variant, kind: str) -> "Hardware":
        """From an entry of conf/hw."""
        return cls(variant.name, kind, variant.peak_tflops, variant.bandwidth_gb_s, variant.tdp_w)

    def lacks(self, precision: str) -> str | None:
        """The figure without which no rate can be worked out in this precision, if any."""
        needed = {precision, "bf16"} if precision == "fp8" else {precision}
        if missing := sorted(needed - self.peak_tflops.keys()):
            return f"{missing[0]} peak"
        return None if self.bandwidth_gb_s else "memory bandwidth"


class Anchor(NamedTuple):
    """A measured run of the same model: its device, and its rate over the one predicted for it."""

    device: str
    ratio: float


def ideal_times_s(footprint: Footprint, step: Step, hardware: Hardware) -> dict[str, float]:
    """By coefficient, what each part of a step would take at the data sheet's peaks.

    Memory traffic is timed at a typical bandwidth, which `step_time_s` replaces by the device's.
    """
    work, passes = footprint.of_pass(step.micro_batch), step.parts
    is_fp8 = step.precision == "fp8"  # which only linear layers use
    peak = hardware.peak_tflops["bf16" if is_fp8 else step.precision]
    arithmetic = {
        "matmul": passes * work.matmul_flops / hardware.peak_tflops[step.precision] / 1e12,
        "convolution": passes * work.convolution_flops / peak / 1e12,
        "attention": passes * work.attention_flops / peak / 1e12,
    }
    has_to_transpose = not step.is_channels_last and step.precision != "fp32"
    # No published run shows what compiling gains a convolutional network, so it gets no credit.
    fused_share = step.is_compiled * (1 - work.convolution_bytes / (work.product_bytes or 1))
    traffic = {
        "products": passes * work.product_bytes + _optimizer_bytes(footprint, step),
        "fused": passes * work.other_bytes * fused_share,
        "unfused": passes * work.other_bytes * (1 - fused_share),
        "transposing": passes * work.convolution_bytes * has_to_transpose,
        "grouped": passes * work.grouped_bytes,
        "fp8_casts": passes * work.product_bytes * is_fp8,
        "dequantising": passes * 4 * footprint.quantisable_params * step.is_quantised,
    }
    # The more FLOPs a card claims for each watt, the further its power limit holds it below them.
    half_peak = hardware.peak_tflops.get("fp16") or hardware.peak_tflops.get("bf16") or peak
    tflops_per_w = (peak if step.precision == "fp32" else half_peak) / (hardware.tdp_w or half_peak)
    launches = work.operations
    if step.is_compiled:
        launches = min(launches, _KERNELS_PER_PRODUCT * work.products)
    return {
        **arithmetic,
        "power": sum(arithmetic.values()) * tflops_per_w,
        **{name: moved / _TYPICAL_BANDWIDTH_GB_S / 1e9 for name, moved in traffic.items()},
        **_exchange_s(footprint, step, hardware),
        "launches": passes * launches * _LAUNCH_S,
    }


def _optimizer_bytes(footprint: Footprint, step: Step) -> float:
    """It reads each gradient, and reads and writes each weight and its state."""
    shards = step.devices if step.is_sharded else 1
    return footprint.trainable_bytes * (3 + 2 * step.optimizer_slots) / shards


def _exchange_s(footprint: Footprint, step: Step, hardware: Hardware) -> dict[str, float]:
    sent = 2 * footprint.trainable_bytes
    if step.is_sharded:  # each pass gathers the weights twice, and scatters the gradients
        sent = step.parts * (2 * stored_bytes(footprint, step) + footprint.trainable_bytes)
    sent *= 1 - 1 / step.devices
    if "SXM" in hardware.name and step.nodes == 1:
        return {"fast_links": sent / _FAST_LINK_B_S}
    return {"slow_links": sent / _SLOW_LINK_B_S}


def step_time_s(
    ideal_s: Mapping[str, Any], bandwidth_gb_s: Any, coefficients: Mapping[str, float]
) -> Any:
    """Takes numbers, or arrays of them for many steps at once."""
    scaled = {name: coefficients[name] * seconds for name, seconds in ideal_s.items()}
    host_s, traffic_s = scaled.pop("launches"), sum(scaled.pop(name) for name in _TRAFFIC)
    # Real kernels need not gain in proportion to the bandwidth, so the exponent is fitted too.
    traffic_s *= (_TYPICAL_BANDWIDTH_GB_S / bandwidth_gb_s) ** coefficients["bandwidth_exponent"]
    return ((sum(scaled.values()) + traffic_s) ** _OVERLAP + host_s**_OVERLAP) ** (1 / _OVERLAP)


def peak_rate(footprint: Footprint, step: Step, hardware: Hardware) -> float:
    """Samples per second with all arithmetic at the data sheet's peak. No run is faster."""
    times_s = ideal_times_s(footprint, step, hardware)
    least_s = times_s["matmul"] + times_s["convolution"] + times_s["attention"]
    return step.samples / least_s if least_s else math.inf


def rough_rates(footprint: Footprint, step: Step, hardware: Hardware) -> tuple[float, float]:
    """Samples per second, slowest first, from the peaks alone. For devices without calibration."""
    assert hardware.bandwidth_gb_s
    work = footprint.of_pass(step.micro_batch)
    flops = work.matmul_flops + work.convolution_flops + work.attention_flops
    compute_s = flops / (hardware.peak_tflops[step.precision] * 1e12)
    moved = work.product_bytes + work.other_bytes + _optimizer_bytes(footprint, step) / step.parts
    traffic_s = moved / (hardware.bandwidth_gb_s * 1e9)
    fast_s = compute_s + traffic_s / 2  # as if caches held half of it
    slow_s = 2 * compute_s + 4 * traffic_s + 5 * work.operations * _LAUNCH_S
    # A CPU's ranks share the cores whose peak was measured.
    devices = step.nodes if hardware.kind == "cpu" else step.devices
    return step.micro_batch * devices / slow_s, step.micro_batch * devices / fast_s


def correction(anchors: Sequence[Anchor], device: str) -> float:
    """The factor by which runs of the same model correct a prediction for this device.

    Runs on the device itself settle it. Otherwise each device has one vote.
    """
    voters = {anchor.device for anchor in anchors}
    ratios = [
        median(math.log(anchor.ratio) for anchor in anchors if anchor.device == voter)
        for voter in ({device} & voters or voters)
    ]
    return math.exp(median(ratios)) if ratios else 1.0


@dataclass(frozen=True)
class Calibration:
    """What scripts/calibrate found."""

    coefficients: dict[str, float]
    device_factors: dict[str, float]  # of the variants that have published measurements
    # By what is known of a prediction, the factors at the ends of its 80% range.
    ranges: dict[str, list[float]]

    def rate(self, footprint: Footprint, step: Step, hardware: Hardware) -> float:
        """Samples per second over all devices, before any anchor, if the loader keeps up."""
        ideal_s = ideal_times_s(footprint, step, hardware)
        seconds = step_time_s(ideal_s, hardware.bandwidth_gb_s, self.coefficients)
        return float(step.samples / seconds * self.device_factors.get(hardware.name, 1.0))

    def range_of(self, rate: float, device: str, anchors: Sequence[Anchor]) -> tuple[float, float]:
        """The 80% range around a predicted rate, slowest first."""
        if anchors:
            case = "known_model" if len({anchor.device for anchor in anchors}) > 1 else "one_run"
        else:
            case = "new_model" if device in self.device_factors else "new_model_and_device"
        low, high = self.ranges[case]
        return rate * low, rate * high


@cache
def calibration() -> Calibration:
    """The one that ships with the package."""
    return Calibration(**json.loads(CALIBRATION_FILE.read_text()))
