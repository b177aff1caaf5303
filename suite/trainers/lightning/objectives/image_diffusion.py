"""Predicts the noise in a noised image. Evaluation runs on a moving average of the weights."""

from collections.abc import Callable
from copy import deepcopy

import torch

from suite.core.spec import TrialSpec
from suite.tasks.image_diffusion import early_average_decay, mixed, sampling_plan, sampling_step
from suite.trainers.lightning.objectives.base import Backward, Compiler, OptimizerStep, Tensors
from suite.trainers.lightning.objectives.generation import GenerationObjective

Denoiser = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class Objective(GenerationObjective):
    """Trains on the squared error of the predicted noise, and samples with averaged weights."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self.average = deepcopy(net).requires_grad_(False)
        self._averaged_noise: Denoiser = self.averaged_noise
        self._updates = 0
        self._pairs: tuple[list[torch.Tensor], list[torch.Tensor]] | None = None

    def _noise(
        self, net: torch.nn.Module, noisy: torch.Tensor, times: torch.Tensor
    ) -> torch.Tensor:
        noise: torch.Tensor = net(self.for_net(noisy), times, return_dict=False)[0]
        return noise.permute(0, 2, 3, 1).float()

    def averaged_noise(self, noisy: torch.Tensor, times: torch.Tensor) -> torch.Tensor:
        """The noise that the averaged weights predict, as (sample, row, column, channel)."""
        return self._noise(self.average, noisy, times)

    def _losses(self, denoiser: Denoiser, batch: Tensors) -> torch.Tensor:
        predicted = denoiser(mixed(self.pixels.of(batch), batch), batch["times"])
        return (predicted - batch["noise"]).square().mean((1, 2, 3))

    def loss(self, part: Tensors) -> torch.Tensor:
        return self._losses(lambda noisy, times: self._noise(self.net, noisy, times), part).mean()

    def use_compiler(self, compiler: Compiler) -> None:
        super().use_compiler(compiler)
        self._averaged_noise = compiler(self.averaged_noise)

    def update(self, batch: Tensors, backward: Backward, step: OptimizerStep) -> torch.Tensor:
        """Makes one optimizer update, then moves the averaged weights toward the new ones."""
        loss = super().update(batch, backward, step)
        self._updates += 1
        decay = min(self.spec.recipe.options["average_decay"], early_average_decay(self._updates))
        # Listed once, on the device: walking two module trees would cost a fast card a millisecond.
        self._pairs = self._pairs or (list(self.average.parameters()), list(self.net.parameters()))
        with torch.no_grad():
            torch._foreach_lerp_(*self._pairs, 1 - decay)
        return loss

    def reset(self) -> None:
        self._updates, self._pairs = 0, None
        self.average.load_state_dict(self.net.state_dict())

    def saved_net(self) -> torch.nn.Module:
        return self.average

    def get_extra_state(self) -> int:
        """The count of updates, which a checkpoint needs to resume the average's decay."""
        return self._updates

    def set_extra_state(self, state: int) -> None:
        self._updates = state

    def predict(self, batch: Tensors) -> Tensors:
        """Samples and describes images, and adds the held-out images' denoising `losses`."""
        draws, (times, factors) = batch["draws"], sampling_plan(self.spec.recipe.options)
        images = draws[:, 0].contiguous()
        for number, time in enumerate(times.tolist()):
            noise = self._averaged_noise(images, torch.full_like(batch["times"], time))
            draw = draws[:, (number + 1) % draws.shape[1]]
            images = sampling_step(images, noise, draw, factors[number].tolist(), torch.clamp)
        return {**self.describe(images), "losses": self._losses(self._averaged_noise, batch)}
