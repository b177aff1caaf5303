"""The product's other paths: precisions, feeds, tasks, checkpoints, frameworks and ranks."""

import os
import shutil
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from acceptance.bench import Bench, warning
from acceptance.verdicts import Skipped, require
from acceptance.workloads import (
    LEARNED,
    THREE_STEPS,
    rate,
    require_dtype,
    require_no_fallback,
    resnet,
    synthetic,
    timed,
)


def precision(bench: Bench, name: str) -> str:
    """A real step computes in the type that was asked for, and TF32 is on for `tf32` alone."""
    if name not in bench.machine.precisions:
        raise Skipped(f"{name} is not among the precisions checked on {bench.machine.name}")
    words = (*synthetic(bench, "resnet18"), *THREE_STEPS, f"precision={name}")
    result = bench.trial(*words)
    observed = result["observed"]
    require_dtype(result)
    switches = set(observed["tf32"].values())
    require(switches == {name == "tf32"}, f"the TF32 switches were {observed['tf32']}")
    scales = observed["loss_scaling"]
    require(scales == (name == "fp16"), f"loss scaling was {'on' if scales else 'off'}")
    return (
        f"it computed in {observed['compute_dtype']}, with TF32 {'on' if name == 'tf32' else 'off'}"
    )


def jpeg_feed(bench: Bench) -> str:
    """Training and evaluation on the original files reach a target, and give a time to it."""
    words = (*resnet(bench), "dataset.feed=jpeg", f"target={LEARNED}")
    words += bench.sized(("max_time=60",), ())
    result = bench.trial(*words, ends=["ok"])
    metrics = result["metrics"]
    require_no_fallback(result)
    require(result["feed"] == "jpeg", f"its feed was {result['feed']}")
    require(metrics["time_to_accuracy_s"], "it has no time to its target")
    return f"it reached {metrics['quality']:.0%} in {metrics['time_to_accuracy_s']:.1f} s"


def transformer(bench: Bench) -> str:
    """BERT-Base trains on the default path, which a GPU compiles."""
    result = bench.trial(*synthetic(bench, "bert_base_squad"), *timed(bench))
    require_no_fallback(result)
    require_dtype(result)
    tokens = result["metrics"]["tokens_per_s"]
    require(tokens, "it counted no tokens")
    return f"{result['model']}: {tokens:,.0f} tokens/s, {rate(result, 'sequences')}"


def resume(bench: Bench) -> str:
    """A trial writes a checkpoint on time and another on SIGTERM, and continues from the last."""
    every_s = bench.sized(6, 3)
    words = (
        *resnet(bench),
        "target=none",
        "compile=false",
        *bench.sized([], ["recipe.epochs=999"]),
    )
    words += (f"checkpoint_every={every_s}", f"max_time={3 * every_s}")
    shutil.rmtree(bench.checkpoints, ignore_errors=True)

    def saved_steps() -> list[int]:
        return [int(path.name.split("-")[1]) for path in bench.checkpoints.glob("*/rank0-*.npz")]

    with bench.started("-m", "suite", *bench.keys(*words), "--json") as command:
        bench.wait(command, until=saved_steps)
        timely = saved_steps()
        time.sleep(every_s / 3)
        command.process.terminate()
        bench.wait(command)
        (stopped,) = command.json()
    require(
        timely, f"it wrote no checkpoint, and ended as {stopped['status']}: {stopped['reason']}"
    )
    require(stopped["status"] == "killed", f"after SIGTERM it was {stopped['status']}")

    result = bench.trial(*words, "resume=true")
    require(warning(result, "resumed"), warning(result, "checkpoint_unused") or "it started over")
    step, quality = result["observed"]["resumed_at_steps"][-1], result["metrics"]["quality"]
    require(step > max(timely), f"SIGTERM wrote no checkpoint: it went back to step {step}")
    if bench.machine.is_gpu:  # a busy CPU may take too few steps in that time to learn
        require(quality > LEARNED, f"after resuming, its accuracy was {quality:.0%}")
    require(not saved_steps(), "the completed trial left its checkpoint behind")
    return f"stopped at step {step:,}, resumed there, and reached {quality:.0%}"


def keras(bench: Bench) -> str:
    """The headline's model trains on the other framework."""
    has_own_python = os.environ.get("SUITE_KERAS_PYTHON") or Path(f"{sys.prefix}-keras").exists()
    if not (has_own_python or find_spec("tensorflow")):
        raise Skipped("TensorFlow is not installed")
    result = bench.trial(*resnet(bench), *timed(bench), "framework=keras")
    require_no_fallback(result)
    require_dtype(result)
    return rate(result)


def two_devices(bench: Bench) -> str:
    """Two ranks train together."""
    if bench.sized(bench.machine.count, os.cpu_count() or 1) < 2:
        raise Skipped("this machine has one device")
    result = bench.trial(*resnet(bench), *timed(bench), "devices=2", "scaling=weak")
    require_no_fallback(result)
    require(result["devices"] == 2, f"it ran on {result['devices']} device(s)")
    return rate(result)


def three_steps(bench: Bench, model: str) -> str:
    """A model takes three steps at its full size, uncompiled."""
    result = bench.trial(*synthetic(bench, model), *THREE_STEPS, ends=["ok"])
    require_dtype(result)
    return (
        f"{result['precision']}, batch {result['batch_size']:,} in {result['accumulate']} part(s), "
        f"{result['metrics']['peak_memory_gb']:.1f} GB"
    )
