"""suite's own trainer, feed and recorder, as the worker runs them, under the outside stopwatch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.turns import Contestant, Stopwatch
from suite.core.events import EventWriter
from suite.core.imports import load
from suite.core.protocols import Step
from suite.core.spec import Protocol, TrialSpec
from suite.hardware import cpu
from suite.launch.environment import worker_environment
from suite.measure.recorder import Recorder
from suite.trainers import small_maps


def contestant(spec: TrialSpec, loop: str = f"{__name__}:train", **variables: str) -> Contestant:
    return Contestant(loop, spec, {**worker_environment(spec, Path.cwd()), **variables})


def tokens_of(trainer: Any, spec: TrialSpec, step: int) -> int:
    """A language model's real tokens in that step. Other workloads are timed in samples."""
    return trainer.task.work(step).tokens if spec.model.method else 0


def train(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    spec = replace(spec, protocol=Protocol("throughput", min_time_s=1e9))
    trainer_class = load(spec.trainer)
    trainer_class.claim_device(spec, cpu.usable_cores())
    trainer = trainer_class(spec, cpu.usable_cores())
    events, fit = EventWriter(Path(f"events-{id(trainer)}.jsonl")), trainer.fit

    def watched(steps: Iterable[Step]) -> Iterator[Step]:
        taken = count()
        for number, step in enumerate(steps):
            yield step
            if number == 0 and spec.compile:
                assert trainer.observe()["compiled"], "it fell back, so there is nothing to time"
            if step.lr:  # the throw-away steps have none
                stopwatch.step_ended(tokens_of(trainer, spec, next(taken)))

    trainer.fit = lambda steps: fit(watched(steps))
    Recorder(spec, trainer, events).run()


def train_with_stock_products(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    cpu.is_amd_with_avx512 = lambda **_: False
    train(spec, stopwatch)


def train_with_stock_kernels(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    """Without the small-map kernel alone; `kernels=stock` would change the products' library too."""
    small_maps.MAX_OUTPUT_SIDE = 0
    train(spec, stopwatch)
