"""What the hooks of `suite measure` cost a plain PyTorch script with short steps."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks import setting
from benchmarks.ratio import Ratio
from benchmarks.turns import Contestant, Stopwatch, race
from suite import hooks
from suite.core.spec import TrialSpec

ROUNDS = 400


def measure(rounds: int) -> Iterator[Ratio]:
    spec = setting.spec_of("model=toy_mlp", "dataset=synthetic", "batch_size=64", "hw=cpu")
    (reports := Path("reports").resolve()).mkdir()
    boot = Path(hooks.__file__).parent / "boot"
    watched = {
        "PYTHONPATH": os.pathsep.join([str(boot), os.environ["PYTHONPATH"]]),
        hooks.FOLDER_VARIABLE: str(reports),
    }
    environments = {"measured": {**os.environ, **watched}, "alone": dict(os.environ)}
    rates = race(
        {n: Contestant(f"{__name__}:loop", spec, e) for n, e in environments.items()}, rounds
    )
    assert '"window"' in (reports / hooks.REPORTS_FILE).read_text(), "the hooks saw no step"
    pairs = [ours / theirs for ours, theirs in zip(rates["measured"], rates["alone"], strict=True)]
    yield Ratio("A small convolutional network: measured / alone", pairs, at_least=0.99)


def loop(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    import torch
    from torch import nn

    layers = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10))
    data = torch.utils.data.TensorDataset(torch.randn(6400, 1, 28, 28), torch.randint(10, (6400,)))
    optimizer = torch.optim.SGD(net.parameters(), 0.001)
    while True:
        for images, labels in torch.utils.data.DataLoader(data, spec.batch_size, shuffle=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(images), labels).backward()
            optimizer.step()
            stopwatch.step_ended()
