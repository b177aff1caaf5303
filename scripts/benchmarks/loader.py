"""The jpeg feed against torchvision's ImageFolder pipeline, on one core and full-size files.

Both end with a batch that is ready for the device. Ours is still uint8 then, since the device
normalises it; a second ratio adds that work on the same core.
"""

import os
import time
from collections.abc import Callable, Iterator
from statistics import median

import torch
import torchvision
from torchvision import transforms

from benchmarks import setting
from benchmarks.baselines_lightning import stock_transform
from benchmarks.ratio import Ratio
from suite.tasks.image_classification import ImageClassification
from suite.trainers.lightning.augment import Augment
from suite.trainers.lightning.feed import HostLoader

ROUNDS = 15
_BATCH_SIZE = 32


def measure(rounds: int) -> Iterator[Ratio]:
    folder = setting.unpacked("jpegs")
    words = (
        "dataset=imagenet",
        f"dataset.path={folder}",
        "dataset.feed=jpeg",
        "protocol=throughput",
        "hw=cpu",
    )
    spec = setting.spec_of(*words, f"batch_size={_BATCH_SIZE}")
    batches = min(6, spec.prepared.train_samples // _BATCH_SIZE)
    load = HostLoader(torch.device("cpu"), 224)
    task, normalise = ImageClassification(spec, load, 1), Augment(224, torch.channels_last)
    dataset = torchvision.datasets.ImageFolder(
        folder / "train", stock_transform(transforms.RandomResizedCrop(224))
    )

    def rate(work: Callable[[int], object], steps: range) -> float:
        start = time.perf_counter()
        for step in steps:
            work(step)
        return batches * _BATCH_SIZE / (time.perf_counter() - start)

    cpus, rates = os.sched_getaffinity(0), {"stock": [], "ours": [], "normalised": []}
    os.sched_setaffinity(0, {min(cpus)})
    torch.set_num_threads(1)
    try:
        for number in range(rounds):
            steps = range(number * batches, (number + 1) * batches)
            rows = [
                task.training_selection(step).rows.tolist() for step in steps
            ]  # the same files for both
            stock = iter(torch.utils.data.DataLoader(dataset, batch_sampler=rows))
            rates["ours"].append(rate(lambda step: load(task.training_selection(step))(), steps))
            rates["stock"].append(rate(lambda _, stock=stock: next(stock), steps))
            rates["normalised"].append(
                rate(lambda step: normalise(*load(task.training_selection(step))()[:2]), steps)
            )
    finally:
        os.sched_setaffinity(0, cpus)
    for name, label, goal in (
        ("ours", "jpeg feed", 2),
        ("normalised", "jpeg feed and normalising", None),
    ):
        pairs = [mine / theirs for mine, theirs in zip(rates[name], rates["stock"], strict=True)]
        detail = f"{median(rates[name]):.0f} against {median(rates['stock']):.0f} images/s per core"
        yield Ratio(f"{label} / ImageFolder", pairs, at_least=goal, detail=detail)
