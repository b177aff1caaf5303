"""Cross-entropy on class labels."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import torch

from suite.core.spec import TrialSpec
from suite.tasks.image_classification import Batch
from suite.trainers.lightning.augment import Augment
from suite.trainers.lightning.feed import HostLoader, loader_for
from suite.trainers.lightning.kernels import SmallMapConv2d, plain_kernels, use_cpu_kernels
from suite.trainers.lightning.objectives.base import BaseObjective, Compiler


def without_crop(part: Batch, size: int) -> Batch:
    """The part with blank images that need no crop, whose FLOPs are not the network's."""
    return Batch(part.images.new_zeros(len(part.labels), size, size, 3), None, part.labels)


class Objective(BaseObjective):
    """Augments images on the device, and trains on cross-entropy with the recipe's smoothing."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self.augment = Augment(spec.recipe.image_size, layout)
        self.forward_logits: Callable[..., torch.Tensor] = self.logits
        self.forward_loss = lambda part: self._loss_of(self.forward_logits, part)

    def logits(
        self, images: torch.Tensor, boxes: torch.Tensor | None, holes: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Augments (sample, row, column, channel) pixels, and returns (sample, class) logits."""
        logits: torch.Tensor = self.net(self.augment(images, boxes, holes))
        return logits

    def _loss_of(self, logits: Callable[..., torch.Tensor], part: Batch) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(
            logits(part.images, part.boxes, part.holes),
            part.labels,
            label_smoothing=self.spec.recipe.label_smoothing,
        )

    def loss(self, part: Batch) -> torch.Tensor:
        return self._loss_of(self.logits, part)

    def predict(self, batch: Batch) -> torch.Tensor:
        """Each image's most likely class, shaped (sample,)."""
        return self.forward_logits(batch.images, batch.boxes).argmax(1)

    def loader(self, device: torch.device) -> HostLoader:
        return loader_for(device, self.spec.recipe.image_size)

    def parts(self, batch: Batch) -> Iterator[Batch]:
        size = len(batch.labels) // self.spec.accumulate
        for start in range(0, len(batch.labels), size):
            yield Batch(*(None if x is None else x[start : start + size] for x in batch))

    def rehearse(self, part: Batch) -> None:
        super().rehearse(without_crop(part, self.spec.recipe.image_size))

    def use_compiler(self, compiler: Compiler) -> None:
        self.forward_logits = compiler(self.logits)

    def tune_for_cpu(self) -> None:
        use_cpu_kernels(self.net, self.spec.recipe.image_size)

    def as_published(self) -> AbstractContextManager[None] | None:
        is_tuned = any(isinstance(layer, SmallMapConv2d) for layer in self.net.modules())
        return plain_kernels(self.net) if is_tuned else None
