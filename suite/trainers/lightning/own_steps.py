"""Runs a user's LightningModule by its own `training_step` and `configure_optimizers`.

It sits inside our one module, so that the recorder still hands out the steps. Its other hooks are
not called, and the result says so.
"""

import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.tasks.image_classification import Batch
from suite.trainers import own
from suite.trainers.lightning.objectives.base import (
    Backward,
    BaseObjective,
    Compiler,
    OptimizerStep,
)
from suite.trainers.lightning.objectives.image_classification import without_crop


def lightning_base(net: torch.nn.Module) -> type | None:
    """The LightningModule class that `net` inherits from, or None.

    It is found by name, since Lightning is published as two packages.
    """
    return next((kind for kind in type(net).__mro__ if kind.__name__ == "LightningModule"), None)


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """Casts int32 to int64, since our token ids have 32 bits and most code expects 64."""
    return tensor.long() if tensor.dtype == torch.int32 else tensor


def _own_hooks(module: torch.nn.Module) -> set[str]:
    base = lightning_base(module)
    hooks = (name for name in dir(base) if name[0] != "_" and not hasattr(torch.nn.Module, name))
    return {
        name
        for name in hooks
        if inspect.isfunction(inspect.getattr_static(base, name))
        and getattr(type(module), name) is not getattr(base, name)
    }


class _TrainerView:
    """What the module sees as `self.trainer`. To Lightning's own, a trial is one endless epoch."""

    logger, loggers = None, ()

    def __init__(self, spec: TrialSpec) -> None:
        self.real: Any = None
        self.global_step = self.current_epoch = 0
        self.max_epochs = math.ceil(spec.recipe.epochs)
        self.max_steps = self.estimated_stepping_batches = spec.recipe_steps
        self.num_training_batches = math.ceil(spec.prepared.train_samples / spec.batch_size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("real"), name)


class OwnSteps(BaseObjective):
    """Trains by a user's `training_step` where the task's batches are (inputs, targets) pairs.

    The task's objective makes the batches and the predictions, and otherwise the update too.
    """

    def __init__(self, of_task: BaseObjective, module: Any) -> None:
        super().__init__(spec := of_task.spec, of_task.net, of_task.layout)
        self.of_task, self._own = of_task, [module]  # a list, or PyTorch registers it twice
        self.hooks = _own_hooks(module)
        self.has_step = own.has_pairs(spec) and "training_step" in self.hooks
        self.is_manual = self.has_step and not module.automatic_optimization
        if self.is_manual and spec.accumulate > 1:
            raise Unsupported(
                f"{spec.model.net} steps its optimizers itself, so its batch cannot be split. "
                "Type accumulate=1, with a smaller batch_size if need be."
            )
        self.view = module.trainer = _TrainerView(spec)
        self.logged: dict[str, Any] = {}
        module.log = lambda name, value, *_, **__: self.logged.update({name: value})
        self._training_step = module.training_step
        self._takes_index = len(inspect.signature(module.training_step).parameters) > 1
        self._index, self.hides_loss = 0, False
        self.forward_loss = lambda part: self._loss_of(self._training_step, part)

    @property
    def own(self) -> Any:
        """The user's LightningModule."""
        return self._own[0]

    def move_to(self, step: int) -> None:
        """Sets the step, epoch and batch index that the user's module sees to those of `step`."""
        per_epoch = self.spec.prepared.train_samples / self.spec.batch_size
        self.view.global_step, self.view.current_epoch = step, int(step / per_epoch)
        self._index = int(step % per_epoch) * self.spec.accumulate

    def _loss_of(self, training_step: Any, part: Any) -> torch.Tensor:
        if isinstance(part, Batch):
            pair = (
                self.of_task.get_submodule("augment")(part.images, part.boxes, part.holes),
                part.labels,
            )
        else:
            pair = widened(part["inputs"]), widened(part["targets"])
        output = training_step(pair, *[self._index] * self._takes_index)
        self._index += 1
        loss = output.get("loss") if isinstance(output, Mapping) else output
        if self.is_manual and loss is None:
            losses = [value for name, value in self.logged.items() if "loss" in name.lower()]
            self.hides_loss = not losses
            return torch.as_tensor(losses[0] if losses else 0.0, device=pair[0].device)
        if not isinstance(loss, torch.Tensor) or loss.numel() != 1:
            raise Unsupported(
                f"training_step of {self.spec.model.net} must return its loss, as one number."
            )
        return loss.squeeze()

    def loss(self, part: Any) -> torch.Tensor:
        return self._loss_of(self.own.training_step, part)

    def update(self, batch: Any, backward: Backward, step: OptimizerStep) -> torch.Tensor:
        if not self.has_step:
            return self.of_task.update(batch, backward, step)
        if self.is_manual:
            return self.forward_loss(next(self.parts(batch))).detach()
        return super().update(batch, backward, step)

    def rehearse(self, part: Any) -> None:
        if self.is_manual or not self.has_step:
            return self.of_task.rehearse(part)
        if isinstance(part, Batch):
            part = without_crop(part, self.spec.recipe.image_size)
        return super().rehearse(part)

    def trained_modules(self) -> list[torch.nn.Module]:
        """The task's modules, twice under manual optimization, whose steps may take turns."""
        return self.of_task.trained_modules() * (2 if self.is_manual else 1)

    def use_compiler(self, compiler: Compiler) -> None:
        self.of_task.use_compiler(compiler)
        self._training_step = compiler(self.own.training_step)

    def predict(self, batch: Any) -> Any:
        return self.of_task.predict(batch)

    def loader(self, device: torch.device) -> Any:
        return self.of_task.loader(device)

    def parts(self, batch: Any) -> Iterator[Any]:
        return self.of_task.parts(batch)

    def saved_net(self) -> torch.nn.Module:
        return self.of_task.saved_net()

    def reset(self) -> None:
        self.of_task.reset()
        self.move_to(0)
