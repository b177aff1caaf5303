"""Exercises one framework's real trainer in a process of its own, and saves what it saw.

python -m tests.support.framework_probe FOLDER, where FOLDER holds one spec file per case.
"""

import gc
import pickle
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from suite.core.imports import load
from suite.core.protocols import Step
from suite.core.schedule import learning_rate
from suite.core.spec import TrialSpec
from tests.support.fake_trainer import FakeClock, record, then_forever
from tests.support.saved import saved_and_loaded


def logits_of(trainer, framework):
    batch = next(trainer.task.eval_batches())
    if framework == "keras":
        return trainer.module.objective.logits(batch, training=False).numpy()
    batch = batch()
    logits = trainer.net.eval() and trainer.module.objective.logits(batch.images, batch.boxes)
    trainer.net.train()
    return logits.detach().float().numpy()


def updates(trainer, spec):
    """Throw-away steps and a reset, as in a trial; then two real updates at different rates."""
    export = load(f"suite.trainers.{spec.framework}.weights:export_weights")
    seen = {
        "initial": export(trainer.net),
        "logits": logits_of(trainer, spec.framework),
        "lr": spec.peak_lr,
        "losses": [],
        "updated": [],
    }

    def steps():
        yield Step(trainer.task.throwaway_batch(training=True), 0.1)
        seen["flops"], seen["flops_as_run"] = trainer.flops_per_sample()
        seen["observed"] = trainer.observe()
        trainer.take_loss_sum()
        trainer.reset()
        seen["after_reset"] = export(trainer.net)
        feed = trainer.task.train_feed()
        for lr in (spec.peak_lr, spec.peak_lr / 3):
            yield Step(next(feed), lr)
            seen["losses"].append(trainer.take_loss_sum())
            seen["updated"].append(export(trainer.net))
        seen["score"] = trainer.task.score(trainer.predict(trainer.task.eval_batches()))

    trainer.fit(steps())
    return seen


def contract(trainer, spec, has_operations):
    """What a trial does before its clock starts, then two updates in each phase."""
    export = load(f"suite.trainers.{spec.framework}.weights:export_weights")
    tasks, is_full_size = [trainer.task, *trainer.later_tasks], "debug" not in spec.model.name
    seen = {"losses": [], "work": []}

    def steps():
        if not is_full_size:  # where it would only cost time and memory
            seen["initial"] = export(trainer.net)
            yield Step(trainer.task.throwaway_batch(training=True), 0.0)
            trainer.take_loss_sum()
            trainer.reset()
        for task, phase in zip(tasks, spec.phases, strict=True):
            feed = task.train_feed()
            for step in range(2):
                yield Step(batch := next(feed), phase.peak_lr / (100 if is_full_size else 1))
                seen["losses"].append(trainer.take_loss_sum())
                seen["work"].append(task.work(step))
                if "initial" in seen and "updated" not in seen:
                    seen["updated"] = export(trainer.net)
            feed.close()
        if spec.framework == "keras":
            seen["wasteful"] = wasteful_operations(trainer, batch)
        if has_operations:
            seen["operations"] = operations(trainer, spec, batch)
        seen["flops"], seen["flops_as_run"] = trainer.flops_per_sample()
        seen["observed"] = trainer.observe()
        if not is_full_size:
            seen["saved"] = saved_and_loaded(trainer, spec)

    trainer.fit(steps())
    return seen


def operations(trainer, spec, batch):
    """The kinds of operation in a training step."""
    if spec.framework == "keras":
        step = trainer._train_step.get_concrete_function((batch, np.zeros((), np.float32)))
        return {op.type for op in step.graph.get_operations()}
    from torch.utils._python_dispatch import TorchDispatchMode

    names = set()

    class Naming(TorchDispatchMode):
        def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
            names.add(str(function))
            return function(*args, **(kwargs or {}))

    with Naming():
        trainer.module.objective.rehearse(trainer.task.typical_part()[0]())
    return names


def wasteful_operations(trainer, batch):
    """A matrix applied sample by sample, and a kernel too large for oneDNN's fast gradient."""
    step = trainer._train_step.get_concrete_function((batch, np.zeros((), np.float32)))
    return [
        op.name
        for op in step.graph.get_operations()
        if (op.type.startswith("BatchMatMul") and op.inputs[1].shape.rank == 2)
        or (op.type == "Conv2D" and op.inputs[1].shape[0] > 7)
    ]


def rates_uploaded_by_steps(trainer, spec):
    """Of eight steps on the schedule, and of three at a rate that the feed could not foresee."""
    import threading

    import tensorflow as tf

    uploads, real = [], tf.identity

    def identity(value, *rest, **named):
        if isinstance(value, np.ndarray) and not value.ndim:
            uploads.append((threading.current_thread() is threading.main_thread(), float(value)))
        return real(value, *rest, **named)

    rates = [learning_rate(spec, step) for step in range(8)]
    with patch.object(tf, "identity", identity):
        feed = trainer.task.train_feed()
        trainer.fit(Step(next(feed), lr) for lr in (*rates, 0.5, 0.5, 0.5))
        feed.close()
    return len(set(rates)), [lr for is_in_step, lr in uploads if is_in_step]


def communication(spec):
    """What a strategy over two nodes is told to use, for each kind of device."""
    import tensorflow as tf

    from suite.trainers.keras import parallel

    asked = {}
    for kind in ("cuda", "cpu"):
        with (
            patch.object(tf.distribute, "MultiWorkerMirroredStrategy", autospec=True) as strategy,
            patch.object(parallel, "peers", list),
            patch.dict("os.environ"),
        ):
            parallel.strategy_for(replace(spec, nodes=2, device=replace(spec.device, kind=kind)))
        asked[kind] = strategy.call_args.kwargs["communication_options"].implementation.name
    return asked


def evaluation_that_xla_lacks(trainer):
    """What is observed after a step, and after an evaluation that calls into Python."""
    import tensorflow as tf

    trainer.fit([Step(trainer.task.throwaway_batch(training=True), 0.0)])
    before, objective = trainer.observe()["compiled"], trainer.module.objective
    objective.predict = lambda batch: tf.numpy_function(np.copy, [batch.labels], tf.int64)
    outputs = trainer.predict(trainer.task.throwaway_batches(training=False))
    return before, len(outputs), trainer.observe()


def conv3d_flops():
    """Of a layer that only users' networks have, with both of its gradients."""
    import tensorflow as tf

    from suite.trainers.keras.flops import flops_by_type

    def with_gradients(x):
        output = tf.nn.conv3d(x, kernel := tf.ones((3, 3, 3, 3, 4)), [1] * 5, "VALID")
        return [output, *tf.gradients(output, [x, kernel])]

    return flops_by_type(with_gradients, tf.ones((2, 4, 4, 4, 3))).total()


def timing(trainer, spec, folder):
    """Time passes only inside the framework's own step: 5 s for each of the first three, then 0.1 s."""
    clock, durations = FakeClock(), then_forever([0, 5, 5, 5, 0.1])
    owner, name = (
        (trainer, "_train_step") if spec.framework == "keras" else (trainer.module, "_update")
    )
    step = getattr(owner, name)
    setattr(owner, name, lambda data: (step(data), clock.advance(next(durations))))
    trainer.matmul = lambda size: lambda: clock.advance(1)
    return record(spec, trainer, folder, clock)[0].metrics


def uncompilable_mlp(recipe, classes):
    """XLA has no kernel for a call into Python."""
    import tensorflow as tf

    from suite.trainers.keras.nets.mlp import toy_mlp

    net = toy_mlp(recipe, classes)
    layer = net.get_layer("hidden")
    call = layer.call
    layer.call = lambda x, training=None: call(
        tf.ensure_shape(tf.numpy_function(np.copy, [x], x.dtype), x.shape)
    )
    return net


def claim_fake_gpu(trainer_class, spec):
    """TensorFlow is told that it has a card, and places the test convolution on the CPU."""
    details = {"device_name": "NVIDIA A100-SXM4-80GB"}
    with (
        patch("tensorflow.config.list_physical_devices", return_value=["card"]),
        patch("tensorflow.config.experimental.get_device_details", return_value=details),
        patch("tensorflow.config.experimental.set_memory_growth") as growth,
    ):
        ready = trainer_class.claim_device(
            replace(spec, device=replace(spec.device, kind="cuda")), 1
        )
    return {**ready, "memory_growth": growth.call_args.args}


def main(folder):
    for file in sorted(folder.glob("*.json")):
        spec = TrialSpec.read(file)
        trainer_class = load(spec.trainer)
        trainer_class.claim_device(spec, 1)
        if file.stem == "keras_gpu":
            seen = claim_fake_gpu(trainer_class, spec)
        elif file.stem == "keras_rates":
            seen = rates_uploaded_by_steps(trainer_class(spec, 1), spec)
        elif file.stem == "keras_nccl":
            seen = communication(spec)
        elif file.stem == "keras_xla_evaluation":
            seen = evaluation_that_xla_lacks(trainer_class(spec, 1))
        elif file.stem == "keras_conv3d":
            seen = conv3d_flops()
        elif file.stem.startswith("contract_"):
            try:
                seen = contract(
                    trainer_class(spec, 1), spec, file.stem.endswith(("tuned", "stock"))
                )
            except Exception:
                seen = {"error": traceback.format_exc()}
        elif file.stem == "timing":
            seen = timing(trainer_class(spec, 1), spec, folder)
        else:
            seen = updates(trainer_class(spec, 1), spec)
        file.with_suffix(".pickle").write_bytes(pickle.dumps(seen))
        gc.collect()


def distance(ours, theirs, start):
    """How far apart two updates are, as a share of the update."""
    apart = sum(np.square(ours[name] - theirs[name], dtype=float).sum() for name in start)
    moved = sum(np.square(theirs[name] - start[name], dtype=float).sum() for name in start)
    return float(np.sqrt(apart / moved))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
