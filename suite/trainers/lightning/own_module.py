"""Our one LightningModule, with the optimizers and schedulers of a user's in place of the recipe's."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from suite.core.errors import Unsupported
from suite.core.own import refusing_faults
from suite.core.protocols import Step
from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers import own
from suite.trainers.lightning.module import Module
from suite.trainers.lightning.objectives.base import BaseObjective
from suite.trainers.lightning.own_steps import OwnSteps
from suite.trainers.tuning import refusal

_HONOURED = {"configure_model", "configure_optimizers", "lr_scheduler_step"}


def _is_number(leaf: Any) -> bool:
    return isinstance(leaf, int | float)


class OwnModule(Module):
    """Runs a user's own optimizers and schedulers. For a plain network it acts as `Module`."""

    def __init__(self, spec: TrialSpec, objective: BaseObjective) -> None:
        super().__init__(spec, objective)
        self._has_optimizers = bool(self._steps and "configure_optimizers" in self._steps.hooks)

    @property
    def _steps(self) -> OwnSteps | None:
        """The objective if it runs a user's LightningModule; None for a plain network."""
        return self.objective if isinstance(self.objective, OwnSteps) else None

    @property
    def _schedulers(self) -> list[Any]:
        return [config.scheduler for config in self.trainer.lr_scheduler_configs]

    def configure_optimizers(self) -> Any:
        """Returns the user's optimizers if their module defines any, and else the recipe's."""
        if steps := self._steps:
            steps.view.real = self.trainer
            if self._has_optimizers:
                if self._spec.tuning.compiled_optimizer:
                    cause = "compiles the recipe's optimizer, and this module configures its own"
                    raise refusal("compiled_optimizer=true", cause)
                with refusing_faults(Unsupported, "configure_optimizers fails"):
                    return steps.own.configure_optimizers()
        return super().configure_optimizers()

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        assert self._steps
        self._steps.own.lr_scheduler_step(scheduler, metric)

    def on_train_start(self) -> None:
        """Also keeps the fresh state of the user's optimizers and schedulers, for `start_again`."""
        super().on_train_start()
        if not (self._steps and self._has_optimizers):
            return
        optimizers = self.trainer.optimizers
        if len(optimizers) > len(self.objective.trained_modules()) and not self._steps.is_manual:
            raise Unsupported("Several optimizers need automatic_optimization = False. Set it.")
        self._fresh = [
            (
                [deepcopy({**group, "params": None}) for group in optimizer.param_groups],
                {weight: deepcopy(slots) for weight, slots in optimizer.state.items()},
            )
            for optimizer in optimizers
        ]
        self._fresh_progress = self.progress()

    def _update(self, step: Step) -> None:
        if self._has_optimizers:
            self.loss_sum += self.objective.update(step.batch, self._backward, self._step)
            self.backend.end_step()
        else:
            super()._update(step)
        if steps := self._steps:
            epoch = steps.view.current_epoch
            steps.move_to(steps.view.global_step + 1)
            # Past the recipe's end the last rate holds: a one-cycle schedule would raise an error.
            if not steps.is_manual and steps.view.global_step < steps.view.max_steps:
                self._step_schedulers(steps.view.global_step, epoch, steps.view.current_epoch)

    def _step_schedulers(self, step: int, epoch_before: int, epoch: int) -> None:
        for config in self.trainer.lr_scheduler_configs:
            if not isinstance(config.scheduler, ReduceLROnPlateau):
                for count in (
                    [step] if config.interval == "step" else range(epoch_before + 1, epoch + 1)
                ):
                    if count % config.frequency == 0:
                        self.lr_scheduler_step(config.scheduler, None)

    def start_again(self) -> None:
        """Returns the user's optimizers and schedulers to their state at the start of training.

        Zeroing would not do, since zeros are not every optimizer's fresh state.
        """
        if not self._has_optimizers:
            return
        self.go_on_from(self._fresh_progress)
        for optimizer, (groups, state) in zip(self.trainer.optimizers, self._fresh, strict=True):
            for group, fresh in zip(optimizer.param_groups, groups, strict=True):
                group |= {**deepcopy(fresh), "params": group["params"]}
            optimizer.state.clear()
            optimizer.state.update({weight: deepcopy(slots) for weight, slots in state.items()})

    def progress(self) -> Array:
        """The step, then the numbers in the schedulers' state, which are all of it that changes."""
        leaves = tree_leaves([scheduler.state_dict() for scheduler in self._schedulers])
        step = self._steps.view.global_step if self._steps else 0
        return np.array([step, *filter(_is_number, leaves)], np.float64)

    def go_on_from(self, progress: Array) -> None:
        """Restores the step and the schedulers' state from an array that `progress` returned."""
        numbers = iter(progress.tolist())
        step = int(next(numbers))
        if steps := self._steps:
            steps.move_to(step)

        def restored(leaf: Any) -> Any:
            if not _is_number(leaf):
                return leaf
            number = next(numbers)
            return type(leaf)(number) if number.is_integer() else number

        for scheduler in self._schedulers:
            leaves, tree = tree_flatten(scheduler.state_dict())
            scheduler.load_state_dict(tree_unflatten(list(map(restored, leaves)), tree))

    def optimizer_names(self) -> list[str] | None:
        """The class names of the user's optimizers and schedulers; None if it uses the recipe's."""
        parts = (*self.trainer.optimizers, *self._schedulers)
        return [type(part).__name__ for part in parts] if self._has_optimizers else None

    def departures(self) -> Iterator[str]:
        """Yields sentences on the hooks and recipe keys that went unused, and on other limits."""
        if not (steps := self._steps):
            return
        called = _HONOURED | ({"training_step"} if steps.has_step else set())
        if skipped := steps.hooks - called:
            yield f"Not called: {', '.join(sorted(skipped))}. The suite feeds the module, and evaluates its forward."
        if steps.has_step:
            yield from own.unused(self._spec, ["label_smoothing"], "training_step makes the loss")
        if self._has_optimizers:
            yield from own.unused(self._spec, own.OPTIMIZER_KEYS, "configure_optimizers decides")
        if steps.is_manual:
            yield from own.unused(self._spec, ["clip_norm"], "the module steps its optimizers")
            yield "With manual optimization, FLOPs count one forward and one backward pass."
        elif any(isinstance(scheduler, ReduceLROnPlateau) for scheduler in self._schedulers):
            yield "ReduceLROnPlateau was not stepped, since no validation_step runs."
        if steps.hides_loss:
            yield "training_step neither returns nor logs a loss, so train/loss is 0 and divergence goes unseen."
