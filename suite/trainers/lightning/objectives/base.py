"""What every objective shares. A new one usually needs only `loss` and `predict`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

import torch

from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.initial import initial_weights
from suite.trainers.lightning.feed import ArrayLoader
from suite.trainers.lightning.weights import load_weights, weight_shapes

FIXED_SHAPE_DEVICES = ("hpu", "tpu")  # their compilers take no dynamic shapes
Tensors = dict[str, torch.Tensor]
Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


class Backward(Protocol):
    """The backward pass that `update` is given, with the trial's loss scaling."""

    def __call__(self, loss: torch.Tensor, /, *, last: bool = True) -> None:
        """Ranks average their gradients in the `last` call before a step."""


class OptimizerStep(Protocol):
    """The optimizer step that `update` is given, with the recipe's gradient clipping."""

    def __call__(self, number: int = 0, /) -> None:
        """Applies and clears the gradients of `trained_modules()[number]`."""


class BaseObjective(torch.nn.Module):
    """A network with its task's loss, update and prediction. A part is one micro-batch."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__()
        self.spec, self.net, self.layout = spec, net, layout
        self.forward_loss: Callable[[Any], torch.Tensor] = self.loss

    def loss(self, part: Any) -> torch.Tensor:
        """The scalar mean loss over one part of a batch."""
        raise NotImplementedError

    def predict(self, batch: Any) -> Any:
        """Returns a tensor, or named tensors, to score. Runs in eval mode, without gradients."""
        raise NotImplementedError

    def loader(self, device: torch.device) -> Any:
        """Creates the loader that brings this task's batches to `device`."""
        return ArrayLoader(device)

    def parts(self, batch: Any) -> Iterator[Any]:
        """Yields the parts of a training batch, over which gradients accumulate."""
        for number in range(len(next(iter(batch.values())))):
            yield {name: tensor[number] for name, tensor in batch.items()}

    def trained_modules(self) -> list[torch.nn.Module]:
        """The modules to train, each of which gets an optimizer of its own."""
        return [self.net]

    def update(self, batch: Any, backward: Backward, step: OptimizerStep) -> torch.Tensor:
        """One optimizer update. Returns the mean loss, still on the device."""
        parts, losses = list(self.parts(batch)), []
        for part in parts:
            loss = self.forward_loss(part)
            loss = loss if len(parts) == 1 else loss / len(parts)
            backward(loss, last=part is parts[-1])
            losses.append(loss.detach())
        step()
        return sum(losses[1:], losses[0])

    def rehearse(self, part: Any) -> None:
        """The forward and backward passes of an update, for counting their FLOPs and memory."""
        loss = self.loss(part)
        with torch.autocast(loss.device.type, enabled=False):
            loss.backward()

    def use_compiler(self, compiler: Compiler) -> None:
        """Wraps the passes in `compiler`. Called again with the identity if compiling fails."""
        self.forward_loss = compiler(self.loss)

    def saved_net(self) -> torch.nn.Module:
        """The network whose weights `save=true` keeps."""
        return self.net

    def load_initial_weights(self, device: torch.device) -> None:
        """Sets the starting weights, before the throw-away steps and again after them.

        `device` is the one that will do the training.
        """
        load_weights(self.net, initial_weights(self.spec, weight_shapes(self.net)))

    def fixed_weights(self) -> list[torch.Tensor]:
        """Frozen weights that every process starts with alike, and that no checkpoint need hold."""
        return []

    def observe(self) -> Found:
        """What only this objective knows of the throw-away steps, for the result's `observed`."""
        return {}

    def tune_for_cpu(self) -> None:
        """Swaps in kernels that give the same results sooner."""

    def as_published(self) -> AbstractContextManager[None] | None:
        """A context for counting FLOPs that undoes any tuning which skips some, or else None."""
        return None

    def reset(self) -> None:
        """Forgets any state of its own. The starting weights have just been loaded.

        A checkpoint holds such state if it is a buffer, a submodule or from `get_extra_state`.
        """
