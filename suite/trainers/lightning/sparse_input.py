"""On a CPU, a bag of sparse features whose gradient has each touched row once.

EmbeddingBag's own has a row for every entry, which the optimizer must then sort and add up.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class _Bags(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, starts: Tensor, ids: Tensor, values: Tensor) -> Tensor:
        ctx.save_for_backward(starts, ids, values)
        ctx.shape = weight.shape
        return embedding_bag(ids, weight.detach(), starts, mode="sum", per_sample_weights=values)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        """A feature's gradient is itself a bag: of the slopes of the samples that have it."""
        starts, ids, values = ctx.saved_tensors
        samples = torch.repeat_interleave(starts.diff(append=starts.new_tensor([len(ids)])))
        keys = ids << 32 | torch.arange(len(ids))
        keys.numpy().sort()  # many times faster than PyTorch's
        order = keys & 0xFFFFFFFF
        rows, counts = (keys >> 32).unique_consecutive(return_counts=True)
        sums = embedding_bag(
            samples[order], slopes.contiguous(), counts.cumsum(0) - counts,
            mode="sum", per_sample_weights=values[order],
        )  # fmt: skip
        gradient = torch.sparse_coo_tensor(rows[None], sums, ctx.shape, check_invariants=False)
        return gradient, None, None, None


def summed_rows(weight: Tensor, starts: Tensor, ids: Tensor, values: Tensor) -> Tensor:
    """Sums each sample's rows `ids` of `weight`, times `values`, into (sample, width).

    `starts` holds each sample's first place in the flat `ids` and `values`.
    """
    sums: Tensor = _Bags.apply(weight, starts, ids, values)
    return sums
