"""The output layer and its cross-entropy as one operation, which never holds all the logits."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from suite.trainers.lightning.language.frozen import compute_dtype

ChunkLoss = Callable[[Tensor, Tensor, Tensor, bool], tuple[Tensor, Tensor | None]]


def chunk_loss(
    logits: Tensor, targets: Tensor, counted: Tensor, needs_slopes: bool
) -> tuple[Tensor, Tensor | None]:
    """The counted tokens' summed loss in nats, from `logits` shaped (token, vocabulary).

    With `needs_slopes`, it also returns each token's gradient by its logits, counted or not.
    """
    log_shares = logits.log_softmax(1, dtype=torch.float32)
    loss = -(log_shares.gather(1, targets[:, None])[:, 0] * counted).sum()
    if not needs_slopes:
        return loss, None
    if torch.compiler.is_compiling():  # a comparison fuses with the softmax, and a scatter does not
        is_target = torch.arange(logits.shape[1], device=logits.device) == targets[:, None]
        return loss, (log_shares.exp() - is_target.float()).to(logits.dtype)
    slopes = log_shares.exp_().scatter_add_(1, targets[:, None], -torch.ones_like(counted)[:, None])
    return loss, slopes.to(logits.dtype)


class _SummedLoss(torch.autograd.Function):
    """Takes each chunk's gradients while it has that chunk's logits, so nothing is computed twice."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        targets: Tensor,
        counted: Tensor,
        chunk: int,
        loss_of: ChunkLoss,
        is_training: bool,
    ) -> Tensor:
        dtype = compute_dtype(hidden)
        losses, by_hidden = [], []
        by_weight = torch.zeros_like(weight) if is_training and weight.requires_grad else None
        with torch.autocast(hidden.device.type, enabled=False):
            matrix = weight.to(dtype)
            pieces = (each.split(chunk) for each in (hidden.to(dtype), targets, counted))
            for states, ids, counts in zip(*pieces, strict=True):
                loss, slopes = loss_of(states @ matrix.T, ids, counts, is_training)
                losses.append(loss)
                if slopes is not None:
                    by_hidden.append((slopes @ matrix) * counts[:, None])
                    if by_weight is not None:
                        by_weight += slopes.T @ (states * counts[:, None].to(dtype))
        ctx.save_for_backward(torch.cat(by_hidden) if by_hidden else None, by_weight)
        return torch.stack(losses).sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        by_hidden, by_weight = ctx.saved_tensors
        by_weight = None if by_weight is None else by_weight * upstream
        return by_hidden * upstream, by_weight, *[None] * 5


def summed_loss(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    counted: Tensor,
    chunk: int,
    loss_of: ChunkLoss = chunk_loss,
) -> Tensor:
    """Sums the cross-entropy in nats over the tokens whose `counted` is 1.

    `hidden` is (token, width) and `weight` is (vocabulary, width). Only the logits of `chunk`
    tokens exist at once.
    """
    is_training = torch.is_grad_enabled()
    loss: Tensor = _SummedLoss.apply(hidden, weight, targets, counted, chunk, loss_of, is_training)
    return loss
