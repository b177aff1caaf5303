"""A step of the discriminator, then one of the generator against the updated discriminator."""

from collections.abc import Callable

import torch
from torch.nn.functional import softplus

from suite.core.spec import TrialSpec
from suite.trainers.lightning.objectives.base import Backward, Compiler, OptimizerStep, Tensors
from suite.trainers.lightning.objectives.generation import GenerationObjective

Pass = Callable[..., torch.Tensor]
_GENERATOR, _DISCRIMINATOR = range(2)


class Objective(GenerationObjective):
    """Trains a GAN's two networks in turn, on the non-saturating loss."""

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self._passes = self._plain_passes()

    def trained_modules(self) -> list[torch.nn.Module]:
        return [self.net.get_submodule(name) for name in ("generator", "discriminator")]

    def generate(self, latents: torch.Tensor) -> torch.Tensor:
        """Maps (sample, latent) to images shaped (sample, channel, row, column)."""
        fakes: torch.Tensor = self.net(latents)
        return fakes.contiguous(memory_format=self.layout)

    def discriminator_loss(self, part: Tensors, fakes: torch.Tensor) -> torch.Tensor:
        """The sum of the mean logistic losses on real and on generated images.

        They take two passes, so that each has its own batch statistics.
        """
        real = self.net(self.for_net(self.pixels.of(part))).float()
        return softplus(-real).mean() + softplus(self.net(fakes).float()).mean()

    def generator_loss(self, fakes: torch.Tensor) -> torch.Tensor:
        """The mean of -log D(fakes), which falls as the discriminator takes them for real."""
        return softplus(-self.net(fakes).float()).mean()

    def _plain_passes(self) -> list[Pass]:
        return [self.generate, self.discriminator_loss, self.generator_loss]

    def use_compiler(self, compiler: Compiler) -> None:
        self._passes = [compiler(function) for function in self._plain_passes()]

    def update(self, batch: Tensors, backward: Backward, step: OptimizerStep) -> torch.Tensor:
        """Steps both networks, and returns the discriminator's loss.

        The generator's loss has no bound, even in a sound run.
        """
        return self._alternate(self._passes, list(self.parts(batch)), backward, step)

    def _alternate(
        self, passes: list[Pass], parts: list[Tensors], backward: Backward, step: OptimizerStep
    ) -> torch.Tensor:
        generate, discriminator_loss, generator_loss = passes
        # A whole batch is generated once. Parts are generated again, or all would stay in memory.
        is_whole, losses = len(parts) == 1, []
        for part in parts:
            with torch.set_grad_enabled(is_whole):
                fakes = generate(part["latents"])
            loss = discriminator_loss(part, fakes.detach()) / len(parts)
            backward(loss, last=part is parts[-1])
            losses.append(loss.detach())
        step(_DISCRIMINATOR)

        discriminator = self.trained_modules()[_DISCRIMINATOR].requires_grad_(False)
        try:
            for part in parts:
                loss = generator_loss(fakes if is_whole else generate(part["latents"]))
                backward(loss / len(parts), last=part is parts[-1])
        finally:
            discriminator.requires_grad_(True)
        step(_GENERATOR)
        return sum(losses[1:], losses[0])

    def rehearse(self, part: Tensors) -> None:
        def backward(loss: torch.Tensor, /, *, last: bool = True) -> None:
            # Leaves `.grad` unset, or DDP would expect both networks' gradients in the next pass.
            weights = [weight for weight in self.net.parameters() if weight.requires_grad]
            with torch.autocast(loss.device.type, enabled=False):
                torch.autograd.grad(loss, weights, allow_unused=True)

        self._alternate(
            self._plain_passes(), [part], backward, lambda _=0: torch.clear_autocast_cache()
        )

    def predict(self, batch: Tensors) -> Tensors:
        return self.describe(self._passes[0](batch["latents"]).permute(0, 2, 3, 1))
