"""Next-token prediction with a state that outlives the step. Gradients stop at its start."""

import torch

from suite.core.spec import TrialSpec
from suite.trainers.lightning.objectives.base import BaseObjective, Tensors
from suite.trainers.lightning.objectives.causal_lm import summed, token_losses


class Objective(BaseObjective):
    """Trains a recurrent network on next tokens, keeping each stream's state between steps.

    The network maps (ids, state) to (logits, state), and has a `state_shape` for one row.
    """

    state: torch.Tensor  # of each training stream

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        shape: tuple[int, ...] = net.state_shape  # type: ignore[assignment]
        self.register_buffer("state", torch.zeros(spec.batch_size, *shape), persistent=False)

    def loss(self, part: Tensors) -> torch.Tensor:
        """The mean cross-entropy in nats. It also stores the new state of the part's streams."""
        logits, state = self.net(part["inputs"], self.state[part["stream"]])
        self.state[part["stream"]] = state.detach().float()
        return token_losses(logits, part["targets"]).mean()

    def predict(self, batch: Tensors) -> Tensors:
        """Runs streams from a zero state; gives `loss` and `tokens` as (sequence, stream)."""
        state = self.state.new_zeros(batch["inputs"].shape[1], *self.state.shape[1:])
        losses = torch.empty_like(batch["weights"])
        for number, inputs in enumerate(batch["inputs"]):
            logits, state = self.net(inputs, state.float())
            losses[number] = token_losses(logits, batch["targets"][number])
        return summed(losses, batch["weights"])

    def reset(self) -> None:
        self.state.zero_()
