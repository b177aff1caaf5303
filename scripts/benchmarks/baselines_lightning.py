"""What suite's Lightning trainer is measured against."""

from pathlib import Path

import pytorch_lightning as pl
import torch
import torchvision
from PIL import Image
from pytorch_lightning.loggers import MLFlowLogger
from torchvision import transforms

from benchmarks.turns import Stopwatch
from suite.core.spec import TrialSpec
from suite.data.splits import PixelSplit
from suite.hardware.cpu import usable_cores
from suite.trainers.lightning.device import claim_device
from suite.trainers.lightning.kernels import use_cpu_kernels
from suite.trainers.lightning.optim import build_optimizer
from suite.trainers.lightning.trainer import LightningTrainer, build_net
from suite.trainers.lightning.weights import export_weights, load_weights


def bare(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    """Our network with all of our tuning, and nothing else: no data, Lightning or recorder."""
    claim_device(spec, usable_cores())
    size = spec.recipe.image_size
    net = build_net(spec).to(memory_format=torch.channels_last)
    use_cpu_kernels(net, size)
    load_weights(net, export_weights(LightningTrainer(spec, 1).net).items())
    optimizer = build_optimizer(net, spec.recipe)
    for group in optimizer.param_groups:
        group["lr"] /= 100  # memorising the one batch would end in slow, subnormal numbers
    images = torch.randn(spec.batch_size, 3, size, size).to(memory_format=torch.channels_last)
    labels = torch.randint(spec.prepared.classes, (spec.batch_size,))
    while True:
        with torch.autocast("cpu", torch.bfloat16, enabled=spec.precision == "bf16"):
            loss = torch.nn.functional.cross_entropy(
                net(images), labels, label_smoothing=spec.recipe.label_smoothing
            )
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        stopwatch.step_ended()


class _InMemory(torch.utils.data.Dataset):
    """Serves samples as torchvision's CIFAR10 does, which cannot open a part of the set."""

    def __init__(self, spec: TrialSpec, transform: transforms.Compose) -> None:
        split = PixelSplit(Path(spec.prepared.directory), "train", 32, 3)
        self.images, self.labels = split.take(slice(None)).copy(), split.index["label"].tolist()
        self.transform = transform

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.fromarray(self.images[row])), self.labels[row]


def stock_transform(crop: torch.nn.Module) -> transforms.Compose:
    normalize = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return transforms.Compose(
        [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor(), normalize]
    )


def tutorial(spec: TrialSpec, stopwatch: Stopwatch, folder: str = "") -> None:
    """A stock Trainer, DataLoader and transforms, logging to MLflow."""
    recipe = spec.recipe

    class Classifier(pl.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.net = torchvision.models.get_model(
                spec.model.name, num_classes=spec.prepared.classes
            )

        def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
            loss = torch.nn.functional.cross_entropy(
                self.net(batch[0]), batch[1], label_smoothing=recipe.label_smoothing
            )
            self.log("train_loss", loss)
            return loss

        def configure_optimizers(self) -> torch.optim.Optimizer:
            lr = spec.peak_lr / 10  # about where our warm-up is
            if recipe.optimizer == "adamw":
                return torch.optim.AdamW(self.parameters(), lr, weight_decay=recipe.weight_decay)
            return torch.optim.SGD(
                self.parameters(), lr, 0.9, weight_decay=recipe.weight_decay, nesterov=True
            )

        def on_train_batch_end(self, *_: object) -> None:
            stopwatch.step_ended()

    if folder:
        crop = transforms.RandomResizedCrop(recipe.image_size, (recipe.crop_min_area, 1))
        dataset = torchvision.datasets.ImageFolder(f"{folder}/train", stock_transform(crop))
    else:
        dataset = _InMemory(
            spec, stock_transform(transforms.RandomCrop(32, padding=recipe.shift_px))
        )
    trainer = pl.Trainer(
        accelerator="cpu",
        max_epochs=1000,
        precision="bf16-mixed" if spec.precision == "bf16" else "32-true",
        logger=MLFlowLogger(tracking_uri="sqlite:///tutorial.db"),
        enable_checkpointing=False,  # we write none either
    )
    trainer.fit(
        Classifier(),
        torch.utils.data.DataLoader(dataset, spec.batch_size, shuffle=True, drop_last=True),
    )
