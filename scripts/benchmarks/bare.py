"""Bare loops for any task of named arrays: our tuned network and optimizer, and nothing else.

They take the same batches as the real trainer, in its order, but have them on the device already.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from typing import Any

from benchmarks.ours import tokens_of
from benchmarks.turns import Stopwatch
from suite.core.imports import load
from suite.core.schedule import learning_rate
from suite.core.spec import TrialSpec
from suite.hardware.cpu import usable_cores

RESIDENT_BATCHES = 256


def _trainer(spec: TrialSpec) -> Any:
    trainer_class = load(spec.trainer)
    trainer_class.claim_device(spec, usable_cores())
    return trainer_class(spec, usable_cores())


def _steps(spec: TrialSpec, trainer: Any, stopwatch: Stopwatch) -> Iterator[tuple[Any, float]]:
    """Every shape is met once before the stopwatch starts, as in a trial."""
    with closing(trainer.task.train_feed()) as feed:
        batches = [next(feed) for _ in range(RESIDENT_BATCHES)]
    for batch in trainer.task.throwaway_batches(training=True):
        yield batch, 0.0
    for step, batch in enumerate(cycle(batches)):
        yield batch, learning_rate(spec, step)
        stopwatch.step_ended(tokens_of(trainer, spec, step % RESIDENT_BATCHES))


def lightning(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    import torch

    from suite.trainers.lightning.optim import build_optimizer, clip_gradients

    trainer = _trainer(spec)
    objective, optimizer = trainer.module.objective, build_optimizer(trainer.net, spec.recipe)
    for pending, lr in _steps(spec, trainer, stopwatch):
        for part in objective.parts(pending()):
            with torch.autocast("cpu", torch.bfloat16, enabled=spec.precision == "bf16"):
                loss = objective.loss(part) / spec.accumulate
            loss.backward()
        if spec.recipe.clip_norm:
            clip_gradients(optimizer, spec.recipe.clip_norm)
        for group in optimizer.param_groups:
            group["lr"] = lr
        optimizer.step()
        optimizer.zero_grad()


def keras(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    import tensorflow as tf

    trainer = _trainer(spec)
    objective, optimizer = trainer.module.objective, trainer.module.optimizer
    update = tf.function(lambda batch: objective.update(batch, optimizer), autograph=False)
    optimizer.learning_rate = learning_rate(spec, 0)
    for batch, _ in _steps(spec, trainer, stopwatch):
        update(batch)
