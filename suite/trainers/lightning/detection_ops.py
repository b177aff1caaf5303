"""PyTorch's side of suite.trainers.detection.ops."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from suite.trainers.detection.ops import Ops


class TorchOps(Ops):
    """The array operations that the shared detection code needs, on PyTorch's tensors."""

    def __init__(self) -> None:
        self.where, self.minimum, self.maximum = torch.where, torch.minimum, torch.maximum
        self.clip, self.exp, self.log, self.floor = torch.clamp, torch.exp, torch.log, torch.floor
        self.sigmoid, self.softmax, self.stop_gradient = torch.sigmoid, torch.softmax, torch.detach
        self.stack, self.concatenate = torch.stack, torch.cat
        self.reshape, self.transpose = torch.reshape, torch.permute
        self.sum, self.max, self.any = torch.sum, torch.amax, torch.any
        self.argmax = torch.argmax

    def cast(self, x: Tensor, dtype: str, /) -> Tensor:
        return x.to(getattr(torch, dtype))

    def arange(self, count: int, like: Tensor, /) -> Tensor:
        return torch.arange(count, device=like.device)

    def unstack(self, x: Tensor, /) -> Sequence[Tensor]:
        return x.movedim(-1, 0).contiguous().unbind()  # strided parts would not be vectorised

    def top_k(self, x: Tensor, count: int, /) -> tuple[Tensor, Tensor]:
        return x.topk(count)

    def take(self, x: Tensor, places: Tensor, /) -> Tensor:
        rest = x.shape[places.ndim :]
        spread = places.reshape(*places.shape, *[1] * len(rest)).expand(*places.shape, *rest)
        return x.gather(places.ndim - 1, spread)

    def sum_rows(self, table: Tensor, rows: Tensor, weights: Tensor, /) -> Tensor:
        return functional.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)

    def cross_entropy(self, logits: Tensor, labels: Tensor, /) -> Tensor:
        losses = functional.cross_entropy(logits.flatten(0, -2), labels.flatten(), reduction="none")
        return losses.view(labels.shape)

    def binary_cross_entropy(self, logits: Tensor, wanted: Tensor, /) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")

    def settle(self, change: Callable[[Tensor], Tensor], start: Tensor, /) -> Tensor:
        while not torch.equal(changed := change(start), start):
            start = changed
        return start


OPS = TorchOps()
