"""SLIDE's network: a bag of sparse features, one ReLU layer, and a very wide linear one."""

import torch
from torch import nn

from suite.core.recipe import Recipe
from suite.trainers.lightning.sparse_input import summed_rows
from suite.trainers.tuning import builds_tuned_kernels


class XcMlp(nn.Module):
    """SLIDE's network. `forward` stops at the hidden layer, as the loss may need few outputs."""

    def __init__(self, recipe: Recipe, classes: int, features: int, width: int) -> None:
        super().__init__()
        self.is_lazy = recipe.optimizer == "lazy_adam"
        self._sums_rows_itself = self.is_lazy and builds_tuned_kernels()
        self.input = nn.utils.skip_init(
            nn.EmbeddingBag, features, width, mode="sum", sparse=self.is_lazy
        )
        self.hidden_bias = nn.Parameter(torch.zeros(width))
        self.output = nn.utils.skip_init(nn.Linear, width, classes)

    def forward(
        self, starts: torch.Tensor, ids: torch.Tensor, values: torch.Tensor
    ) -> torch.Tensor:
        """Returns (sample, width) activations. `starts` indexes the flat `ids` and `values`."""
        if self._sums_rows_itself and ids.is_cpu:
            return torch.relu(
                summed_rows(self.input.weight, starts, ids, values) + self.hidden_bias
            )
        return torch.relu(self.input(ids, starts, values) + self.hidden_bias)

    def neurons(self, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The output layer's weights, shaped (id, width), and biases for those labels."""
        weight = nn.functional.embedding(ids, self.output.weight, sparse=self.is_lazy)
        return weight, self.output.bias.gather(0, ids, sparse_grad=self.is_lazy)
