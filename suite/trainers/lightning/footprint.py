"""The footprint of a trial's network, traced without its weights or its device. For `suite plan`."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from suite.core.errors import Refusal, naming_the_extra
from suite.core.footprint import Footprint
from suite.core.imports import load
from suite.core.spec import COMPUTE_DTYPES, Device, TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.hardware.cpu import usable_cores
from suite.trainers import own as own_code
from suite.trainers.lightning import cpu_products, own
from suite.trainers.lightning.objectives.base import BaseObjective
from suite.trainers.lightning.own_net import tried_net
from suite.trainers.lightning.tracing import make_fake, trace, weight_bytes, without_weights
from suite.trainers.lightning.trainer import build_objective
from suite.trainers.tuning import first_line

_MOST_REAL_BYTES = BYTES_PER_GB // 2  # of the weights of a network that may really be run here


class Untraceable(Exception):
    """The network may well train, but its operations cannot be counted here."""


def survey(spec_files: list[str], cpu_precisions: list[str]) -> dict[str, Any]:
    """Each spec's footprint or why it has none, and this CPU's peaks in those precisions."""
    torch.set_num_threads(usable_cores())
    cpu_products.choose_library(None)
    footprints: list[dict[str, Any] | str] = []
    for file in spec_files:
        try:
            footprints.append(asdict(footprint_of(TrialSpec.read(Path(file)))))
        except Untraceable as cause:
            footprints.append(str(cause))
    return {
        "footprints": footprints,
        "cpu_tflops": {precision: _cpu_tflops(precision) for precision in cpu_precisions},
        "cpu_bandwidth_gb_s": _cpu_bandwidth_gb_s() if cpu_precisions else None,
    }


def _cpu_tflops(precision: str) -> float:
    matrix = torch.randn(1024, 1024).to(getattr(torch, COMPUTE_DTYPES[precision]))
    return 2 * 1024**3 / _best_s(lambda: matrix @ matrix) / 1e12


def _cpu_bandwidth_gb_s() -> float:
    source, copy = torch.ones(2, 2**25)
    return 2 * int(source.nbytes) / _best_s(lambda: copy.copy_(source)) / 1e9


def _best_s(work: Callable[[], object]) -> float:
    times_s = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start)
    return min(times_s)


def footprint_of(spec: TrialSpec) -> Footprint:
    """Traces one training pass of the trial's network, or raises `Untraceable`.

    It uses fake tensors, or real ones if the network is small and needs their values.
    """
    with naming_the_extra(spec.task.extra, spec.model.name):
        objective = _objective(spec)
        size_bytes = weight_bytes(objective)
        try:
            return _traced(spec, objective, is_fake=True)
        except Refusal:
            raise
        except Exception as error:  # users' code can raise anything
            cause: Exception = error
        if size_bytes <= _MOST_REAL_BYTES:
            try:
                return _traced(spec, _with_weights(spec), is_fake=False)
            except Refusal:
                raise
            except Exception as error:
                raise Untraceable(
                    f"its training step failed on the CPU ({first_line(error)})"
                ) from error
    raise Untraceable(
        f"it does not run on fake tensors ({first_line(cause)}), as happens when its code reads a "
        f"tensor's values, and its {size_bytes / BYTES_PER_GB:.1f} GB of weights are too many to run here"
    )


def _on_cpu(spec: TrialSpec) -> TrialSpec:
    return replace(spec, device=Device("cpu", "CPU", "cpu", [spec.precision]))


def _objective(spec: TrialSpec) -> BaseObjective:
    """Builds the objective without weights, but a user's small network with them, to try it."""
    if not spec.model.code:
        with without_weights():
            return build_objective(_on_cpu(spec))
    own_code.builder(spec)  # modules that its file makes on import must keep their weights
    with suppress(Exception):  # building it with weights then tells whether the fault is its own
        with without_weights():
            objective = own.untried_objective(spec)
        if weight_bytes(objective) > _MOST_REAL_BYTES:
            return objective
    return _with_weights(spec)


def _with_weights(spec: TrialSpec) -> BaseObjective:
    spec = _on_cpu(spec)
    if not spec.model.code:
        return build_objective(spec)
    if spec.model.task == "image_classification":
        spec = _within_own_outputs(spec)
    return own.build_objective(spec)


def _within_own_outputs(spec: TrialSpec) -> TrialSpec:
    """Caps the classes at the network's outputs: for an unread folder they are only a guess."""
    unread = replace(spec, data=None)
    outputs = own_code.check_early(unread, lambda: getattr(tried_net(unread).net, "outputs", 0))
    classes = min(spec.prepared.classes, outputs.get("outputs", spec.prepared.classes))
    return replace(spec, data=replace(spec.prepared, classes=classes))


def _task(objective: BaseObjective, **changes: Any) -> Any:
    spec = replace(_on_cpu(objective.spec), **changes)
    return load(spec.task.batches)(spec, objective.loader(torch.device("cpu")), 1)


def _first_part(objective: BaseObjective, samples: int) -> Any:
    task = _task(objective, batch_size=samples, accumulate=1)
    return next(objective.parts(task.throwaway_batch(training=True)()))


def _traced(spec: TrialSpec, objective: BaseObjective, *, is_fake: bool) -> Footprint:
    task, dtype = _task(objective), getattr(torch, COMPUTE_DTYPES[spec.precision])
    pending, samples = task.typical_part()
    typical, is_language = pending(), bool(spec.model.method)
    # A packed part also holds what the host has counted in it, so it cannot be doubled.
    packed = {n: _first_part(objective, n * samples) for n in (1, 2) if is_language}

    def part_of(copies: int) -> Any:
        if is_language:
            return packed[copies]
        if is_fake or spec.batch_tokens:
            return tree_map_only(torch.Tensor, lambda rows: torch.cat([rows] * copies), typical)
        # Code that reads values needs sound ones, which two joined parts may not have.
        return _first_part(objective, copies * samples)

    def run(copies: int) -> None:
        part = part_of(copies)
        with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
            objective.rehearse(part)

    with make_fake(objective) if is_fake else nullcontext():
        footprint = trace(objective, run, samples, on_cpu=spec.found_device.kind == "cpu")
    work = task.work(0)
    tokens = work.tokens / work.samples if work and work.tokens else None
    frozen = objective.net.block_matrices().values() if is_language else ()  # type: ignore[operator]
    quantisable = sum(weight.numel() for weight in frozen if not weight.requires_grad)
    return replace(footprint, tokens_per_sample=tokens, quantisable_params=quantisable)
