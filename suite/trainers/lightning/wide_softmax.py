"""A very wide linear layer and its softmax loss, as one operation.

The target is sparse: entry e gives label ids[e] the share shares[e] of sample rows[e].
"""

from typing import Any

import torch
from torch import Tensor

_BLOCK_LOGITS = 2**18  # for each thread: 1 MB
_SMALLEST_EXPONENT = -50  # smaller probabilities would lead to slow, denormal floats


def cross_entropy(
    hidden: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, ids: Tensor, shares: Tensor
) -> Tensor:
    """The mean loss in nats, for (sample, width) `hidden` and (label, width) `weight`.

    A sample without labels adds nothing to the sum.
    """
    logits = torch.nn.functional.linear(hidden, weight, bias).float()
    return (shares * (logits.logsumexp(1)[rows] - logits[rows, ids])).sum() / len(hidden)


class _Blocked(torch.autograd.Function):
    """Works on a block of labels while it is in the cache, and so reads the logits from memory once.

    It keeps exp(logit - its block's largest). What is missing from a probability is then one factor
    for each block and sample, which the backward pass folds into its small operands.
    """

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        rows: Tensor,
        ids: Tensor,
        shares: Tensor,
    ) -> Tensor:
        dtype = (
            torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
        )
        size = max(1, _BLOCK_LOGITS * torch.get_num_threads() // len(hidden))
        with torch.autocast("cpu", enabled=False):
            across, blocks, tops, sums = hidden.T.to(dtype).contiguous(), [], [], []
            for weights, biases in zip(weight.split(size), bias.split(size), strict=True):
                logits = torch.addmm(biases.to(dtype)[:, None], weights.to(dtype), across)
                tops.append(logits.amax(0))
                blocks.append(logits.sub_(tops[-1]).clamp_min_(_SMALLEST_EXPONENT).exp_())
                sums.append(logits.sum(0, dtype=torch.float32))
            top = torch.stack(tops).float()
            log_partition = (top + torch.stack(sums).log()).logsumexp(0)
            true_logits = (hidden[rows] * weight[ids]).sum(1) + bias[ids]
        ctx.blocks = blocks
        ctx.factors = (top - log_partition).clamp_min_(_SMALLEST_EXPONENT / 2).exp_()
        ctx.save_for_backward(hidden, weight, rows, ids, shares)
        return (shares * (log_partition[rows] - true_logits)).sum() / len(hidden)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, rows, ids, shares = ctx.saved_tensors
        shares = shares * (upstream / len(hidden))
        factors = ctx.factors * shares.new_zeros(len(hidden)).index_add_(0, rows, shares)
        by_hidden, by_weight = torch.zeros_like(hidden), torch.empty_like(weight)
        by_bias, start = weight.new_empty(len(weight)), 0
        blocks, ctx.blocks = ctx.blocks, None
        for block, factor in zip(blocks, factors, strict=True):
            labels, dtype = slice(start, start := start + len(block)), block.dtype
            scaled = (hidden * factor[:, None]).to(dtype)
            if dtype == weight.dtype:
                torch.mm(block, scaled, out=by_weight[labels])
            else:
                by_weight[labels] = block @ scaled
            by_bias[labels] = block @ factor.to(dtype)
            by_hidden.addcmul_(block.T @ weight[labels].to(dtype), factor[:, None])
        by_hidden.index_add_(0, rows, weight[ids] * shares[:, None], alpha=-1)
        by_weight.index_add_(0, ids, hidden[rows] * shares[:, None], alpha=-1)
        return by_hidden, by_weight, by_bias.index_add_(0, ids, shares, alpha=-1), None, None, None


def blocked_cross_entropy(*arguments: Tensor) -> Tensor:
    """Computes `cross_entropy` on a CPU, in blocks of labels that fit its cache."""
    loss: Tensor = _Blocked.apply(*arguments)
    return loss
