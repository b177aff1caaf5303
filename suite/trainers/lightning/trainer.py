"""Runs the recorder's steps through Lightning's Trainer."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map

from suite.core.device import PRECISION_FACTS
from suite.core.imports import load
from suite.core.observed import Found
from suite.core.protocols import Step
from suite.core.ranks import rank_seed
from suite.core.spec import COMPUTE_DTYPES, Recipe, TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.data.order import in_dealt_order
from suite.data.splits import Array
from suite.measure.state import State
from suite.trainers.counting import FlopCount
from suite.trainers.initial import INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS
from suite.trainers.lightning.backends import backend_class
from suite.trainers.lightning.device import claim_device, tf32_switches
from suite.trainers.lightning.flops import FlopsByType
from suite.trainers.lightning.library import LightningEnvironment, pl
from suite.trainers.lightning.module import Module
from suite.trainers.lightning.objectives.base import BaseObjective
from suite.trainers.lightning.optim import step_kind, zero_state
from suite.trainers.lightning.parallel import Peers, strategy_for, whole_weights
from suite.trainers.lightning.saving import save_network
from suite.trainers.lightning.state import restore, state_of
from suite.trainers.tuning import check_tuning, choosing_kernels


class _Sized:
    """Gives the steps a length. Without one, Lightning would read a step ahead of the recorder."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)

    def __iter__(self) -> Iterator[Step]:
        return self._steps

    def __len__(self) -> int:
        return sys.maxsize


def _on_host(tensor: torch.Tensor) -> Any:
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()


def set_batch_norm(net: torch.nn.Module, recipe: Recipe) -> None:
    """Gives every batch norm layer the recipe's momentum and epsilon."""
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum, layer.eps = recipe.bn_momentum, recipe.bn_eps


def build_net(spec: TrialSpec) -> torch.nn.Module:
    """Builds the spec's network in training mode, with the recipe's batch-norm settings."""
    build = load(spec.model.net)
    # A language model's weights take their types from the whole trial.
    net: torch.nn.Module = (
        build(spec)
        if getattr(build, "builds_from_spec", False)
        else build(spec.recipe, spec.prepared.classes, **spec.net_arguments)
    )
    set_batch_norm(net, spec.recipe)
    net.train()
    return net


def build_objective(spec: TrialSpec) -> BaseObjective:
    """Builds the network in the trial's memory layout, and wraps it in its task's objective."""
    is_last = backend_class(spec).uses_channels_last(spec)
    layout = torch.channels_last if is_last else torch.contiguous_format
    # FSDP cuts contiguous weights only; channels-last images still choose the kernels.
    net = build_net(spec).to(memory_format=torch.contiguous_format if spec.is_sharded else layout)
    objective: BaseObjective = load(spec.objective)(spec, net, layout)
    return objective


class LightningTrainer:
    """The `Trainer` for PyTorch: it joins a trial's objective, tasks and device to Lightning."""

    claim_device = staticmethod(claim_device)
    # The trainer of users' own networks replaces these.
    build_objective = staticmethod(build_objective)
    module_class = Module

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        self._spec = spec
        check_tuning(spec)
        with choosing_kernels(spec):
            self._objective = objective = self.build_objective(spec)
        self.net, self._is_fp8 = objective.net, PRECISION_FACTS[spec.precision].has_fp8_products
        if self._is_fp8:
            from suite.trainers.lightning import fp8

            fp8.convert(self.net, spec)
        if spec.found_device.kind == "cpu" and spec.kernels == "tuned":
            objective.tune_for_cpu()
        self.module = self.module_class(spec, objective)
        self._backend = self.module.backend
        self._device = self._backend.device
        self._loader = objective.loader(self._device)
        self._tasks = [load(spec.task.batches)(p, self._loader, threads) for p in spec.phases]
        self.task, *self.later_tasks = self._tasks
        self._loader.prepare(spec, self._tasks)
        self._flops = FlopCount(self._count_flops, self._objective.as_published)
        self.flops_per_sample = self._flops.per_sample
        self._load_initial_weights()
        self._peers = Peers(self.net, self._device)
        self.gather, self.exchange = self._peers.gather, self._peers.exchange

        self._scaler = None
        if PRECISION_FACTS[spec.precision].scales_loss:
            self._scaler = torch.amp.GradScaler(
                self._device.type, INITIAL_LOSS_SCALE, growth_interval=LOSS_SCALE_GROWTH_STEPS
            )
        self._fresh_scaler_state = self._scaler.state_dict() if self._scaler else {}
        self._trainer = self._build_trainer()

    def _build_trainer(self) -> pl.Trainer:
        arguments = self._backend.trainer_arguments()
        if self._spec.ranks > 1 and "strategy" not in arguments:
            # A network that needs sharding would not fit on one device to be tried.
            has_idle = not self._spec.is_sharded and self._has_idle_weights()
            arguments["strategy"] = strategy_for(self._spec, self._objective, has_idle)
        return pl.Trainer(
            **arguments,
            num_nodes=self._spec.nodes,
            use_distributed_sampler=False,
            # Without this environment, Lightning would start a cluster from Slurm's variables.
            plugins=[LightningEnvironment(), *self._backend.precision_plugins(self._scaler)],
            max_epochs=1,
            benchmark=True,
            barebones=True,
        )

    def _has_idle_weights(self) -> bool:
        """Whether a trial pass leaves any trainable weight without a gradient.

        DDP would wait for those gradients, and searching for them at each step has a cost.
        """
        self._objective.to(self._device)
        self._objective.rehearse(self.task.typical_part()[0]())
        has_idle = any(p.requires_grad and p.grad is None for p in self.net.parameters())
        self._objective.zero_grad()
        self._load_initial_weights()
        return has_idle

    def _load_initial_weights(self) -> None:
        self._objective.load_initial_weights(self._device)
        self._objective.reset()
        torch.manual_seed(rank_seed(self._spec.seed))

    def fit(self, steps: Iterable[Step]) -> None:
        self._trainer.fit(self.module, _Sized(steps))

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        outputs, has_peers = [], self._spec.ranks > 1
        if has_peers:
            self._peers.average_statistics()
        self._objective.eval()
        with (
            self._whole_weights(),
            torch.no_grad(),
            self._trainer.precision_plugin.forward_context(),
        ):
            for pending in batches:
                outputs.append(self.module.with_fallback(self._objective.predict, pending()))
                self._backend.end_step()
        self._objective.train()
        outputs = tree_map(_on_host, outputs)
        return in_dealt_order(self.gather(outputs)) if has_peers else outputs

    def _whole_weights(self) -> AbstractContextManager[None]:
        return whole_weights(self._objective) if self._spec.is_sharded else nullcontext()

    def sync(self) -> None:
        self._backend.sync()

    def busy(self) -> bool:
        return self._backend.busy()

    def take_loss_sum(self) -> float:
        loss_sum = self.module.loss_sum.item()
        self.module.loss_sum.zero_()
        return loss_sum

    def reset(self) -> None:
        self.module.is_rehearsing = False
        self._load_initial_weights()
        for optimizer in self._trainer.optimizers:
            zero_state(optimizer)
        if self._scaler:
            self._scaler.load_state_dict(self._fresh_scaler_state)
        self._backend.reset_peak_memory()

    def state(self) -> dict[str, Array]:
        return state_of(self._objective, self._trainer.optimizers, self._scaler, self._device)

    def restore(self, state: State) -> None:
        restore(state, self._objective, self._trainer.optimizers, self._scaler, self._device)

    def save(self, directory: Path | None) -> None:
        if self._spec.ranks > 1:
            self._peers.average_statistics()
        save_network(self._saved_net(), directory)

    def _saved_net(self) -> torch.nn.Module:
        return self._objective.saved_net()

    def observe(self) -> Found:
        parameters = list(self.net.parameters())
        is_last = self._backend.uses_channels_last(self._spec)
        layout = "channels_last" if is_last else "channels_first"
        return {
            "compute_dtype": self._flops.compute_dtype(),
            "tf32": tf32_switches(),
            "loss_scaling": self._scaler is not None and self._scaler.is_enabled(),
            "threads": torch.get_num_threads(),
            "compiled": self.module.compiled,
            "compile_fallback": self.module.compile_fallback,
            "layout": layout if any(parameter.ndim == 4 for parameter in parameters) else None,
            "params": sum(parameter.numel() for parameter in parameters),
            "trainable_params": sum(p.numel() for p in parameters if p.requires_grad),
            "optimizer_step": next(map(step_kind, self._trainer.optimizers), None),
            **({"jpeg_route": "host"} if self._spec.prepared.feed == "jpeg" else {}),
            **({"fp8_share": self._flops.fp8_share()} if self._is_fp8 else {}),
            **self._loader.observe(),
            **self._backend.observe(),
            **self._objective.observe(),
            **({"transport": self._peers.transport()} if self._spec.ranks > 1 else {}),
        }

    def _count_flops(self, phase: int) -> tuple[Counter[str], int]:
        """A typical part's FLOPs, by the type that autocast gives them, and its sample count."""
        pending, samples = self._tasks[phase].typical_part()
        part = pending()
        with self._trainer.precision_plugin.train_step_context(), FlopsByType() as counter:
            self._objective.rehearse(part)
        self._objective.zero_grad()
        return counter.counts, samples

    def matmul(self, size: int) -> Callable[[], object]:
        matrix = torch.randn(size, size, device=self._device).to(
            getattr(torch, COMPUTE_DTYPES[self._spec.precision])
        )
        return partial(torch.mm, matrix, matrix, out=torch.empty_like(matrix))

    def device_memory_gb(self) -> float | None:
        """Peak memory on an accelerator, less any data set kept there; None on a CPU."""
        if (peak_bytes := self._backend.peak_memory_bytes()) is None:
            return None
        # Resident data is a convenience of large cards, not a need of the workload. It is uploaded
        # before the rehearsal, so every peak holds it.
        return float(peak_bytes - self._loader.resident_bytes) / BYTES_PER_GB

    @contextmanager
    def tracing(self, directory: Path) -> Iterator[None]:
        with torch.profiler.profile(record_shapes=True) as profiler:
            yield
        directory.mkdir(exist_ok=True)
        profiler.export_chrome_trace(str(directory / "torch.trace.json"))
