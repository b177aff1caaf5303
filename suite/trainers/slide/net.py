"""The network as plain arrays, under the PyTorch network's names."""

from suite.core.recipe import Recipe
from suite.data.splits import Array
from suite.trainers.slide.compiling import aligned_zeros


class XcMlp:
    """The float32 weights of the two-layer network, with a row for each feature or label."""

    def __init__(self, recipe: Recipe, classes: int, features: int, width: int) -> None:
        self.input_weight = aligned_zeros((features, width))
        self.hidden_bias = aligned_zeros((width,))
        self.output_weight = aligned_zeros((classes, width))
        self.output_bias = aligned_zeros((classes,))

    def arrays(self) -> dict[str, Array]:
        """The live weights, not copies, under the PyTorch network's names."""
        return {
            "hidden_bias": self.hidden_bias,
            "input.weight": self.input_weight,
            "output.weight": self.output_weight,
            "output.bias": self.output_bias,
        }
