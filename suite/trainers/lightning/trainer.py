"""Runs the recorder's steps through Lightning's Trainer."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from suite.core.imports import load
from suite.core.protocols import Step, Task
from suite.core.spec import COMPUTE_DTYPES, TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.tasks.image_classification import ImageClassification
from suite.trainers.initial import INITIAL_LOSS_SCALE, LOSS_SCALE_GROWTH_STEPS, initial_weights
from suite.trainers.lightning.device import claim_device, tf32_switches
from suite.trainers.lightning.feed import loader_for
from suite.trainers.lightning.flops import flops_per_sample
from suite.trainers.lightning.kernels import plain_kernels, use_cpu_kernels
from suite.trainers.lightning.library import LightningEnvironment, pl
from suite.trainers.lightning.module import Module
from suite.trainers.lightning.objectives.image_classification import Objective
from suite.trainers.lightning.optim import zero_state
from suite.trainers.lightning.weights import load_weights, weight_shapes


class _Sized:
    """Without a length Lightning reads one step ahead, which would put the recorder out of step."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)

    def __iter__(self) -> Iterator[Step]:
        return self._steps

    def __len__(self) -> int:
        return sys.maxsize


def build_net(spec: TrialSpec) -> torch.nn.Module:
    net: torch.nn.Module = load(spec.model.net)(spec.recipe, spec.prepared.classes)
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum, layer.eps = spec.recipe.bn_momentum, spec.recipe.bn_eps
    return net


class LightningTrainer:
    claim_device = staticmethod(claim_device)

    def __init__(self, spec: TrialSpec, threads: int) -> None:
        self._spec = spec
        self._on_gpu = spec.found_device.kind == "cuda"
        self._device = torch.device("cuda:0" if self._on_gpu else "cpu")
        self._loader = loader_for(self._device, spec.recipe.image_size)
        self.task: Task = ImageClassification(spec, self._loader, threads)

        self._layout = "channels_last" if spec.layout == "auto" else spec.layout
        layout = torch.channels_last if self._layout == "channels_last" else torch.contiguous_format
        self.net = build_net(spec).to(memory_format=layout)
        if not self._on_gpu:
            use_cpu_kernels(self.net, spec.recipe.image_size)
        self.module = Module(spec, Objective(spec, self.net, layout))
        self._load_initial_weights()

        self._scaler = None
        if spec.precision == "fp16":
            self._scaler = torch.amp.GradScaler(
                self._device.type, INITIAL_LOSS_SCALE, growth_interval=LOSS_SCALE_GROWTH_STEPS
            )
        self._fresh_scaler_state = self._scaler.state_dict() if self._scaler else {}
        self._trainer = self._build_trainer()

    def _build_trainer(self) -> pl.Trainer:
        # Lightning would otherwise read a Slurm job's variables and start a cluster.
        plugins: list[Any] = [LightningEnvironment()]
        # A plugin, since the Trainer's own argument turns fp16 into bf16 on a CPU.
        if self._spec.precision == "fp16":
            plugins.append(pl.plugins.MixedPrecision("16-mixed", self._device.type, self._scaler))
        elif self._spec.precision == "bf16":
            plugins.append(pl.plugins.MixedPrecision("bf16-mixed", self._device.type))
        return pl.Trainer(
            accelerator=self._device.type,
            devices=1,
            plugins=plugins,
            max_epochs=1,
            benchmark=True,
            barebones=True,
        )

    def _load_initial_weights(self) -> None:
        load_weights(self.net, initial_weights(self._spec, weight_shapes(self.net)))
        torch.manual_seed(self._spec.seed)

    def fit(self, steps: Iterable[Step]) -> None:
        self._trainer.fit(self.module, _Sized(steps))

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        self.net.eval()
        with torch.no_grad(), self._trainer.precision_plugin.forward_context():
            outputs = [self.module.objective.predict(pending()) for pending in batches]
        self.net.train()
        return [output.cpu().numpy() for output in outputs]

    def sync(self) -> None:
        if self._on_gpu:
            torch.cuda.synchronize()

    def busy(self) -> bool:
        return self._on_gpu and not torch.cuda.current_stream().query()

    def take_loss_sum(self) -> float:
        loss_sum = self.module.loss_sum.item()
        self.module.loss_sum.zero_()
        return loss_sum

    def reset(self) -> None:
        self._load_initial_weights()
        zero_state(self._trainer.optimizers[0])
        if self._scaler:
            self._scaler.load_state_dict(self._fresh_scaler_state)
        if self._on_gpu:
            torch.cuda.reset_peak_memory_stats()  # cuDNN's autotuner tries workspaces of any size

    def observe(self) -> dict[str, Any]:
        parameters = list(self.net.parameters())
        return {
            "compute_dtype": self._compute_dtype(),
            "tf32": tf32_switches(),
            "loss_scaling": self._scaler is not None and self._scaler.is_enabled(),
            "threads": torch.get_num_threads(),
            "compiled": self.module.compiled,
            "compile_fallback": self.module.compile_fallback,
            "layout": self._layout,
            "params": sum(parameter.numel() for parameter in parameters),
            "trainable_params": sum(p.numel() for p in parameters if p.requires_grad),
        }

    def _compute_dtype(self) -> str:
        """What the convolutions and matrix products put out, under the training step's autocast."""
        seen: set[str] = set()
        hooks = [
            layer.register_forward_hook(lambda _l, _i, output: seen.add(str(output.dtype)))
            for layer in self.net.modules()
            if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear)
        ]
        size = self._spec.recipe.image_size
        images = torch.zeros(2, size, size, 3, dtype=torch.uint8, device=self._device)
        with torch.no_grad(), self._trainer.precision_plugin.train_step_context():
            self.module.objective.logits(images, None)
        for hook in hooks:
            hook.remove()
        return "+".join(sorted(dtype.removeprefix("torch.") for dtype in seen))

    def flops_per_sample(self) -> tuple[float, float]:
        with plain_kernels(self.net):
            as_published = flops_per_sample(self.net, self._spec.recipe.image_size)
        return as_published, flops_per_sample(self.net, self._spec.recipe.image_size)

    def matmul(self, size: int) -> Callable[[], object]:
        matrix = torch.randn(size, size, device=self._device).to(
            getattr(torch, COMPUTE_DTYPES[self._spec.precision])
        )
        return partial(torch.mm, matrix, matrix, out=torch.empty_like(matrix))

    def device_memory_gb(self) -> float | None:
        if not self._on_gpu:
            return None
        # Resident data is a convenience of large cards, not a need of the workload.
        return (torch.cuda.max_memory_allocated() - self._loader.resident_bytes) / BYTES_PER_GB

    @contextmanager
    def tracing(self, directory: Path) -> Iterator[None]:
        with torch.profiler.profile(record_shapes=True) as profiler:
            yield
        directory.mkdir(exist_ok=True)
        profiler.export_chrome_trace(str(directory / "torch.trace.json"))
