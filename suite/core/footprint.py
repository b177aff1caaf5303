"""What a network's training costs on any device, as a trace of its operations counts it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Work:
    """One forward and backward pass. A product is a matrix product, a convolution or attention."""

    matmul_flops: float = 0
    convolution_flops: float = 0
    attention_flops: float = 0  # without the pairs that a causal kernel skips
    counted_flops: float = 0  # all three, as a trial counts them for MFU
    product_bytes: float = 0  # read and written by products
    convolution_bytes: float = 0  # the part of that which convolutions move
    grouped_bytes: float = 0  # the part of that which grouped and depthwise convolutions move
    other_bytes: float = 0  # read and written by all other operations, none of them fused
    products: float = 0
    operations: float = 0  # that start a kernel, products included
    activation_bytes: float = 0  # the most that is held at once, beside weights and gradients
    copied_bytes: float = 0  # the part of that which only PyTorch keeps: its ReLU6 saves a copy
    largest_gradient_bytes: float = 0  # the largest gradient that one layer passes back to another

    def plus(self, other: "Work", times: float = 1) -> "Work":
        """Figure by figure, this work and `times` the other."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Work(*(own + times * more for own, more in pairs))

    def toward(self, other: "Work", steps: float) -> "Work":
        """The point on the straight line on which this is step 0 and the other is step 1."""
        return self.plus(other.plus(self, -1), steps)


@dataclass(frozen=True)
class Footprint:
    """A network in one precision. A pass costs `fixed`, plus `per_sample` for each sample."""

    params: float
    trainable_params: float
    weight_bytes: float  # as they are stored, frozen and quantised ones too
    trainable_bytes: float
    largest_weight_bytes: float
    fixed: Work
    per_sample: Work
    quantisable_params: float = 0  # frozen, 16-bit here, and held in 4 bits by method=qlora
    tokens_per_sample: float | None = None  # None where the task has no tokens

    def of_pass(self, samples: float) -> Work:
        """The work of one pass over this many samples."""
        work = self.fixed.plus(self.per_sample, samples)
        return Work(*(max(0.0, figure) for figure in vars(work).values()))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Footprint":
        """The inverse of `dataclasses.asdict`."""
        works: dict[str, Any] = {name: Work(**values[name]) for name in ("fixed", "per_sample")}
        return cls(**values | works)
