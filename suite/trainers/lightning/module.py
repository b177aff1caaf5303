"""The LightningModule that every trial trains. It leaves each update to its objective."""

import traceback
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from torch.nn.parallel import DistributedDataParallel

from suite.core.errors import Unsupported, is_out_of_memory
from suite.core.protocols import Step
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends import backend_for
from suite.trainers.lightning.library import pl
from suite.trainers.lightning.objectives.base import BaseObjective
from suite.trainers.lightning.optim import build_optimizer, clip_gradients
from suite.trainers.lightning.parallel import shard
from suite.trainers.tuning import first_line, refusal

T = TypeVar("T")


class Module(pl.LightningModule):
    """Runs an objective's update at each step's learning rate, and adds the loss to `loss_sum`."""

    loss_sum: torch.Tensor

    def __init__(self, spec: TrialSpec, objective: BaseObjective) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.objective, self.backend = objective, backend_for(spec)
        self._spec, self._recipe = spec, spec.recipe
        self.register_buffer("loss_sum", torch.zeros(()), persistent=False)
        self.compiled = spec.compiles
        self.compile_fallback: str | None = None
        self.is_rehearsing = True  # the fallback to uncompiled is allowed only until `reset`
        self._optimizers: list[Any] = []
        if self.compiled:
            objective.use_compiler(self.backend.compile)

    def configure_model(self) -> None:
        """Shards the objective's weights if the trial uses FSDP."""
        if self._spec.is_sharded:
            shard(self.objective, self.device_mesh["data_parallel"])  # type: ignore[index]

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Builds the recipe's optimizer for each of the objective's `trained_modules`."""
        # PyTorch has no fused SGD for sharded weights.
        is_plain = self._spec.is_sharded and self._recipe.optimizer == "sgd"
        fused = self.backend.fuses_optimizer and not is_plain
        compiled = self._spec.tuning.compiled_optimizer
        return [
            build_optimizer(module, self._recipe, fused, compiled)
            for module in self.objective.trained_modules()
        ]

    def on_train_start(self) -> None:
        found = self.optimizers()
        self._optimizers = found if isinstance(found, list) else [found]

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Step:
        """Calls the step's pending batch, which queues its copies to the device."""
        return Step(batch.batch(), batch.lr)

    def training_step(self, step: Step, _index: int) -> None:
        self.backend.begin_step()
        self.with_fallback(self._update, step)

    def with_fallback(self, work: Callable[[Any], T], argument: Any) -> T:
        """Returns `work(argument)`, retrying it uncompiled if it fails before the clock starts.

        The whole trial then runs uncompiled. With `tuning.cuda_graphs`, it is refused instead.
        """
        try:
            return work(argument)
        except Exception as error:
            has_other_cause = isinstance(error, Unsupported) or is_out_of_memory(error)
            if has_other_cause or not (self.compiled and self.is_rehearsing):
                raise
            traceback.print_exc()
            if self._spec.tuning.cuda_graphs:
                cause = f"needs the compiler, which failed ({first_line(error)})"
                raise refusal("cuda_graphs=true", cause) from error
            self.compiled, self.compile_fallback = False, first_line(error)
        self.objective.use_compiler(lambda function: function)
        self.objective.zero_grad()
        return work(argument)

    def _update(self, step: Step) -> None:
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = step.lr
        self.loss_sum += self.objective.update(step.batch, self._backward, self._step)
        self.backend.end_step()

    def _backward(self, loss: torch.Tensor, /, *, last: bool = True) -> None:
        is_local = not last and isinstance(self.trainer.model, DistributedDataParallel)
        exchange = self.trainer.model.no_sync() if is_local else nullcontext()  # type: ignore[union-attr,operator]
        # Lightning's autocast spans the whole step, but PyTorch wants it on the forward pass alone.
        with exchange, torch.autocast(self.device.type, enabled=False):
            self.manual_backward(loss)

    def _step(self, number: int = 0, /) -> None:
        optimizer = self._optimizers[number]
        if self._recipe.clip_norm:
            scaler = getattr(self.trainer.precision_plugin, "scaler", None)
            clip_gradients(optimizer, self._recipe.clip_norm, scaler)
        optimizer.step()
        optimizer.zero_grad()
        # Autocast would go on using its narrow copies of the old weights until the step ends.
        torch.clear_autocast_cache()
