"""What measuring costs, and whether the reported rate is what an outside stopwatch sees.

The whole program runs, on a ResNet-18 that writes down the time of day at each forward pass. The
stopwatch takes nothing from the recorder but which steps it called steady.
"""

import json
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks import setting
from benchmarks.ratio import Ratio
from suite.core.spec import Recipe
from suite.core.steady import steady_windows

STAMPS = Path("stamps.txt")


def stamping_lightning(recipe: Recipe, classes: int) -> Any:
    from suite.trainers.lightning.nets.resnet import resnet18

    def stamp(*_: object) -> None:
        with STAMPS.open("a") as file:
            print(time.time(), file=file)

    net = resnet18(recipe, classes)
    net.register_forward_pre_hook(stamp)
    return net


def stamping_keras(recipe: Recipe, classes: int) -> Any:
    import tensorflow as tf

    from suite.trainers.keras.nets.resnet import resnet18

    def stamped(x: tf.Tensor) -> tf.Tensor:
        now = tf.strings.as_string(tf.timestamp())
        with tf.control_dependencies([tf.print(now, output_stream=f"file://{STAMPS.resolve()}")]):
            return convolve(tf.identity(x))

    net = resnet18(recipe, classes)
    first = net.get_layer("conv1")
    convolve, first.call = first.call, stamped
    return net


def _stopwatch_rate(result: dict[str, Any]) -> float:
    from suite.store.tracking import Store

    events = map(json.loads, Store().artifact_text(result["run_id"], "events.jsonl").splitlines())
    windows = steady_windows([event for event in events if event["event"] == "window"])
    steps = sum(window["samples"] for window in windows) // result["batch_size"]
    stamps = [float(line) for line in STAMPS.read_text().split()]
    # The first layer runs once a step, so this span has as many steps, one step earlier.
    return steps * result["batch_size"] / (stamps[-1] - stamps[-1 - steps])


def measure(rounds: int) -> Iterator[Ratio]:
    for framework, precision in product(setting.FRAMEWORKS, setting.precisions()):
        if not setting.is_wanted(case := f"{framework} resnet18 {precision}"):
            continue
        net = f"model.nets.{framework}={__name__}:stamping_{framework}"
        shares, agreements = [], []
        for _ in range(rounds):
            STAMPS.unlink(missing_ok=True)
            (result,) = setting.run_suite(
                *setting.workload("resnet18", framework, precision), net, "max_time=12"
            )
            shares.append(100 * result["metrics"]["harness_cpu_share"])
            agreements.append(result["metrics"]["throughput"] / _stopwatch_rate(result))
        yield Ratio(
            f"{case}: CPU time of meter, recorder and supervisor / window, in %", shares, at_most=1
        )
        yield Ratio(f"{case}: reported / stopwatch", agreements, at_least=0.99, at_most=1.01)
