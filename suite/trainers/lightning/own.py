"""Trains a user's own `torch.nn.Module` or LightningModule, as its code builds it."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import torch

from suite.core.errors import Unsupported
from suite.core.imports import load
from suite.core.observed import Found
from suite.core.ranks import rank_seed
from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.trainers import own
from suite.trainers.initial import initial_weights
from suite.trainers.lightning.device import claim_device
from suite.trainers.lightning.objectives.base import BaseObjective
from suite.trainers.lightning.own_module import OwnModule
from suite.trainers.lightning.own_net import Scores, Tried, bare, construct, tried_net
from suite.trainers.lightning.own_steps import OwnSteps, lightning_base
from suite.trainers.lightning.trainer import LightningTrainer
from suite.trainers.lightning.weights import load_weights, weight_shapes


def build_objective(spec: TrialSpec) -> BaseObjective:
    """Builds the user's network, tries it on a few samples, and wraps it in its objective."""
    return _objective_of(spec, tried_net(spec))


def untried_objective(spec: TrialSpec) -> BaseObjective:
    """Builds the objective without running the network, for one that has no weights."""
    return _objective_of(spec, Tried(construct(spec), torch.contiguous_format, None, []))


def _objective_of(spec: TrialSpec, tried: Tried) -> BaseObjective:
    net, layout, outputs, mistakes = tried
    if not any(weight.requires_grad for weight in net.parameters()):
        advice = " ".join(mistakes) or "Leave some unfrozen."
        raise Unsupported(f"{spec.model.net} has no weights to train. {advice}")
    if layout == torch.channels_last:  # FSDP cuts contiguous weights only
        net.to(memory_format=torch.contiguous_format if spec.is_sharded else layout)
    objective: Any = load(spec.objective)(spec, net.train(), layout)
    objective.tune_for_cpu = lambda: None  # its layers stay its own
    if lightning_base(bare(net)):
        objective = OwnSteps(objective, bare(net))
    elif outputs is not None and "loss" in spec.model.options:
        with own.trying_loss(spec, outputs):
            objective.loss_between(*map(torch.from_numpy, (outputs, own.trial_targets(spec))))
    objective.mistakes = mistakes
    return cast(BaseObjective, objective)


def _whole_state(net: torch.nn.Module) -> Iterator[tuple[str, Array]]:
    for name, tensor in net.state_dict().items():
        if isinstance(tensor, torch.Tensor):
            yield name, (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy()


class OwnTrainer(LightningTrainer):
    """The trainer for a user's network. It also reports where the run departs from the recipe."""

    build_objective = staticmethod(build_objective)
    module_class = OwnModule
    module: OwnModule
    _start: own.KeptWeights | None = None

    @staticmethod
    def claim_device(spec: TrialSpec, threads: int) -> Found:
        """Claims the device, and tries the user's network early so that its faults show at once."""
        found = claim_device(spec, threads)
        return found | own.check_early(spec, lambda: getattr(tried_net(spec).net, "outputs", 0))

    def _load_initial_weights(self) -> None:
        net, spec = bare(self.net), self._spec
        if self._start:
            load_weights(net, self._start)
        else:
            if own.starts_by_rule(spec):
                load_weights(net, initial_weights(spec, weight_shapes(net)))
            self._start = own.KeptWeights(_whole_state(net))
        self._objective.reset()
        torch.manual_seed(rank_seed(spec.seed))
        own.seed_host(rank_seed(spec.seed))

    def reset(self) -> None:
        super().reset()
        self.module.start_again()

    def state(self) -> dict[str, Array]:
        extra = {"own/random": own.host_random_state(), "own/progress": self.module.progress()}
        return super().state() | extra

    def restore(self, state: Mapping[str, Array]) -> None:
        self.module.go_on_from(state["own/progress"])
        own.set_host_random_state(state["own/random"])
        super().restore(state)

    def _saved_net(self) -> torch.nn.Module:
        return bare(super()._saved_net())

    def observe(self) -> Found:
        observed, objective = super().observe(), self._objective
        if observed["layout"] and objective.layout != torch.channels_last:
            observed["layout"] = "channels_first"
        outputs = self.net.outputs if isinstance(self.net, Scores) else None
        departures = [
            *cast(Any, objective).mistakes,
            *own.departures(self._spec, outputs),
            *self.module.departures(),
        ]
        observed["compute_dtype"] = own.compute_dtype(self._spec, observed["compute_dtype"])
        if isinstance(objective, OwnSteps):
            observed["own_training_step"] = objective.has_step
            observed["own_optimizer"] = self.module.optimizer_names()
        return {**observed, "departures": departures}
