"""The fastest plain PyTorch loop for a torchvision classifier, which prints its rate as JSON.

It uses no code of suite, and has no data to read: one batch stays on the device. Its argument is
a JSON object with the parameters of `images_per_s`.
"""

import json
import sys
import time

import torch
import torchvision

_WARM_UP_STEPS = 10
_STEPS_BETWEEN_SYNCS = 25


def images_per_s(
    model: str, device: str, dtype: str, batch_size: int, side: int, classes: int, seconds: float
) -> float:
    """Compiled on a GPU, channels-last, with fused AdamW as in the Imagenette recipe."""
    torch.backends.cudnn.benchmark = True
    net = torchvision.models.get_model(model, num_classes=classes)
    net = net.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(net.parameters(), lr=1e-5, fused=True)
    scaler = torch.amp.GradScaler(device, enabled=dtype == "float16")
    images = torch.randn(batch_size, 3, side, side, device=device)
    images = images.to(memory_format=torch.channels_last)
    labels = torch.randint(classes, (batch_size,), device=device)

    @torch.compile(disable=device == "cpu")
    def loss_of(images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(net(images), labels, label_smoothing=0.1)

    def train(steps: int) -> None:
        for _ in range(steps):
            with torch.autocast(device, getattr(torch, dtype), enabled=dtype != "float32"):
                loss = loss_of(images, labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        torch.get_device_module(device).synchronize()

    train(_WARM_UP_STEPS)
    start, steps = time.perf_counter(), 0
    while (elapsed_s := time.perf_counter() - start) < seconds:
        train(_STEPS_BETWEEN_SYNCS)
        steps += _STEPS_BETWEEN_SYNCS
    return steps * batch_size / elapsed_s


if __name__ == "__main__":
    print(json.dumps(images_per_s(**json.loads(sys.argv[1]))))
