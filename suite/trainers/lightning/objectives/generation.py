"""What the objectives of image generators share."""

from functools import cached_property

import torch

from suite.core.spec import TrialSpec
from suite.tasks.generation import shown_per_batch
from suite.trainers.lightning.features import Features, Pixels, as_saved
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors


class GenerationObjective(BaseObjective):
    """Base of the generators' objectives: it scales real images and describes generated ones."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self.pixels = Pixels(spec.recipe.image_size)

    @cached_property
    def _features(self) -> Features:
        """The feature network, built by the throw-away evaluation.

        It is not a submodule, so it is never trained or sharded.
        """
        weights_file = self.spec.prepared.details["feature_weights"]
        features = Features(weights_file, self.spec.recipe.options["feature_size"])
        return features.to(self.pixels.scale.device)

    def for_net(self, images: torch.Tensor) -> torch.Tensor:
        """Turns (sample, row, column, channel) into the network's axis order and memory layout."""
        return images.permute(0, 3, 1, 2).contiguous(memory_format=self.layout)

    def describe(self, samples: torch.Tensor) -> Tensors:
        """Returns the `features` of generated images, and the first few images as `shown`.

        `samples` is shaped (sample, row, column, channel), from -1 to 1.
        """
        saved = as_saved(samples)
        shown = saved[: shown_per_batch(self.spec, len(saved))].clone()
        return {"features": self._features(saved), "shown": shown}
