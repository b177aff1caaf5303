"""One rank of several, through a case after another: python -m tests.support.rank_probe FOLDER"""

import pickle
import sys
from pathlib import Path

from suite.core.device import PRECISION_FACTS
from suite.core.imports import load
from suite.core.protocols import Step
from suite.core.ranks import process_number
from suite.core.spec import TrialSpec
from tests.support.saved import saved_and_loaded


def trained(trainer, spec):
    export = load(f"suite.trainers.{spec.framework}.weights:export_weights")
    seen, task = {}, trainer.task

    def evaluate():
        return tuple(task.score(trainer.predict(task.eval_batches())))[:2]

    def steps():
        yield Step(task.throwaway_batch(training=True), 0.0)
        seen["flops"] = trainer.flops_per_sample()[0]
        seen["observed"] = trainer.observe()
        if spec.ranks > 1:
            trainer.exchange()()
        trainer.take_loss_sum()
        trainer.reset()
        seen["initial"] = export(trainer.net)
        feed = task.train_feed()
        for _ in range(3):
            yield Step(next(feed), spec.peak_lr)
        seen["loss"] = trainer.take_loss_sum()
        if spec.prepared.eval_samples:
            seen["score"] = evaluate()
        seen["updated"] = export(trainer.net)
        yield Step(batch := next(feed), spec.peak_lr)  # training goes on after an evaluation
        if spec.framework == "keras" and spec.ranks > spec.processes and hasattr(batch, "labels"):
            seen["shares"] = [(share.device[-5:], len(share)) for share in batch.images.values]
            step = trainer._train_step.get_concrete_function((batch, trainer._inputs.rate(0.0)))
            seen["step_operations"] = {op.type for op in step.graph.get_operations()}
        seen["saved"] = saved_and_loaded(trainer, spec)

    trainer.fit(steps())
    return seen


def share_one_strategy(specs):
    """TensorFlow makes a multi-worker strategy once; two logical CPUs stand in for two GPUs."""
    import tensorflow as tf

    from suite.trainers.keras import trainer

    if specs[0].processes > 1:
        strategy = trainer.strategy_for(specs[0])
    else:
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], halves
        )
        strategy = tf.distribute.MirroredStrategy(["/CPU:0", "/CPU:1"])
    trainer.strategy_for = lambda spec: strategy if spec.ranks > 1 else tf.distribute.get_strategy()


def main(folder):
    files = sorted(folder.glob("*.json"))
    if folder.name == "keras_alone":
        TrialSpec.processes_per_node = 1
    specs = [TrialSpec.read(file) for file in files]
    trainer_class = load(specs[0].trainer)
    trainer_class.claim_device(specs[0], 1)
    if specs[0].framework == "keras":
        share_one_strategy(specs)
    for file, spec in zip(files, specs, strict=True):
        print(file, flush=True)
        if spec.framework == "keras":
            import keras

            keras.config.set_dtype_policy(PRECISION_FACTS[spec.precision].keras_policy)
        seen = trained(trainer_class(spec, 1), spec)
        file.with_suffix(f".{process_number()}.pickle").write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
