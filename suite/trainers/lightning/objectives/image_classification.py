"""Cross-entropy on class labels."""

from collections.abc import Callable

import torch

from suite.core.spec import TrialSpec
from suite.tasks.image_classification import Batch
from suite.trainers.lightning.augment import Augment


class Objective(torch.nn.Module):
    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__()
        self.net = net
        self.augment = Augment(spec.recipe.image_size, layout)
        self._label_smoothing, self._parts = spec.recipe.label_smoothing, spec.accumulate
        self.forward_logits: Callable[..., torch.Tensor] = self.logits  # compiling replaces it

    def logits(self, images: torch.Tensor, boxes: torch.Tensor | None) -> torch.Tensor:
        logits: torch.Tensor = self.net(self.augment(images, boxes))
        return logits

    def update(
        self, batch: Batch, backward: Callable[[torch.Tensor], None], step: Callable[[], None]
    ) -> torch.Tensor:
        """One optimizer update. Returns the mean loss, still on the device."""
        size, losses = len(batch.labels) // self._parts, []
        for start in range(0, len(batch.labels), size):
            images, boxes, labels = (None if x is None else x[start : start + size] for x in batch)
            assert labels is not None
            loss = torch.nn.functional.cross_entropy(
                self.forward_logits(images, boxes), labels, label_smoothing=self._label_smoothing
            )
            loss = loss if self._parts == 1 else loss / self._parts
            backward(loss)
            losses.append(loss.detach())
        step()
        return sum(losses[1:], losses[0])

    def predict(self, batch: Batch) -> torch.Tensor:
        return self.forward_logits(batch.images, batch.boxes).argmax(1)
