"""What a trial does before its clock starts: compile, count, and check the precision."""

from collections.abc import Generator

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.events import EventWriter
from suite.core.protocols import Step, Task, Trainer
from suite.core.spec import TrialSpec
from suite.measure.calibrate import measure_exchange_s, measure_matmul_tflops

LEAST_FP8_SHARE = 0.25  # of the FLOPs; with less, the run is really one in bf16


def rehearse(
    spec: TrialSpec, trainer: Trainer, tasks: list[Task], events: EventWriter
) -> Generator[Step, None, float]:
    """Leaves the trainer as it began. Returns the loss of the untrained network."""
    start = events.clock()
    untrained_loss = yield from _run_every_shape(spec, trainer, tasks)
    events.emit("compiled", start=start)
    _calibrate(spec, trainer, events)
    if spec.compiles and _has_fallen_back(spec, trainer):
        # The shapes that came before the failure have only run compiled.
        yield from _run_every_shape(spec, trainer, tasks)
    _observe(spec, trainer, events)
    trainer.reset()
    trainer.sync()
    return untrained_loss


def _has_fallen_back(spec: TrialSpec, trainer: Trainer) -> bool:
    """In any process, since all must take the same steps."""
    here = bool(trainer.observe().get("compile_fallback"))
    return any(trainer.gather(here)) if spec.processes > 1 else here


def _run_every_shape(
    spec: TrialSpec, trainer: Trainer, tasks: list[Task]
) -> Generator[Step, None, float]:
    """Builds every kernel on throw-away data. Returns the mean loss."""
    steps = 0
    # A compiler, an autotuner or DDP may specialise again once the optimizer has state. A CUDA
    # graph is warmed up in the first step, recorded in the second and replayed in the third.
    compiles = spec.compiles or spec.tuning.compiled_optimizer
    repeats = 3 if compiles or spec.found_device.kind != "cpu" else min(2, spec.ranks)
    for task in tasks:
        for batch in task.throwaway_batches(training=True):
            for _ in range(repeats):
                yield Step(batch, 0.0)
            steps += repeats
    untrained_loss = trainer.take_loss_sum() / steps
    if spec.protocol.name == "full":
        trainer.predict(tasks[-1].throwaway_batches(training=False))
    trainer.sync()
    return untrained_loss


def _calibrate(spec: TrialSpec, trainer: Trainer, events: EventWriter) -> None:
    start = events.clock()
    flops, as_run = trainer.flops_per_sample()
    later = [trainer.flops_per_sample(n + 1)[0] for n in range(len(spec.later_phases))]
    needs_peak = spec.precision not in spec.found_device.peak_tflops
    events.emit(
        "calibrated",
        start=start,
        flops_per_sample=flops,
        flops_as_run=as_run,
        matmul_tflops=measure_matmul_tflops(trainer, events.clock) if needs_peak else None,
        later_flops_per_sample=later,
        exchange_s=measure_exchange_s(trainer, events.clock) if spec.ranks > 1 else None,
    )


def _observe(spec: TrialSpec, trainer: Trainer, events: EventWriter) -> None:
    """A precision that is not the requested one is never measured under its name."""
    observed, precision = trainer.observe(), spec.precision
    events.emit("observed", **observed)
    tf32 = set(observed["tf32"].values())
    facts = PRECISION_FACTS[precision]
    if facts.has_fp8_products and (share := observed.get("fp8_share", 0)) < LEAST_FP8_SHARE:
        raise Unsupported(
            f"Only {share:.0%} of the FLOPs of {spec.model.name} would run in fp8, which serves only "
            "large linear layers. Type precision=bf16."
        )
    is_other_type = observed["compute_dtype"] != facts.dtype and not facts.has_fp8_products
    if is_other_type or tf32 != {facts.allows_tf32}:
        raise Unsupported(
            f"precision={precision} was asked for, but {spec.framework} computed in "
            f"{observed['compute_dtype']} with TF32 {observed['tf32']}. Choose another precision."
        )
