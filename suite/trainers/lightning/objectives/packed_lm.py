"""The cross-entropy of each answer token, in rows of packed examples."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.lightning.language import attention, head
from suite.trainers.lightning.language.batches import Part, PartLoader
from suite.trainers.lightning.nets.language import LanguageModel
from suite.trainers.lightning.objectives.base import (
    FIXED_SHAPE_DEVICES,
    BaseObjective,
    Compiler,
    Tensors,
)


def _run_block(block: torch.nn.Module, *arguments: Any, **named: Any) -> Any:
    """One function for all blocks, so that they share one compiled graph."""
    return type(block).forward(block, *arguments, **named)


class Objective(BaseObjective):
    """Trains a `LanguageModel` on answer tokens, by the attention route that suits the device."""

    net: LanguageModel

    def __init__(self, spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> None:
        super().__init__(spec, net, layout)
        self._is_packed: bool = spec.prepared.details["packed"]
        self._has_varlen = self._is_compiled = False
        self._has_fixed_shapes = spec.found_device.kind in FIXED_SHAPE_DEVICES
        # Padding each example to the longest of its part gives every part another shape.
        self._can_compile = self.net.is_packable or not self._is_packed
        if not self._can_compile and (spec.compile or self._has_fixed_shapes):
            raise Unsupported(
                f"{spec.model.name} cannot train on packed rows, so its batches change shape and "
                "cannot be compiled. Leave compile out on a CPU or a GPU, or type dataset=synthetic."
            )
        self.net.skips_prompts = not self._has_fixed_shapes
        self._choose_route()

    def _choose_route(self) -> None:
        if not self.net.is_packable:
            return
        if not self._is_packed:
            self.net.route = "whole_rows"
        elif self._has_varlen:
            self.net.route = "varlen"
        else:
            is_eager_cpu = self.spec.found_device.kind == "cpu" and not self._is_compiled
            self.net.route = "each_example" if is_eager_cpu else "masked"

    def tune_for_cpu(self) -> None:
        self.net.is_tuned_for_cpu = True

    def loader(self, device: torch.device) -> PartLoader:
        return PartLoader(device, self.spec.prepared.details.get("most_in_a_row", 1))

    def parts(self, batch: list[Part]) -> Iterator[Part]:
        return iter(batch)

    def loss(self, part: Part) -> torch.Tensor:
        summed: torch.Tensor = self.net(part)
        return summed * part.weights.max()  # every answer token has the same weight

    def predict(self, batch: Part) -> Tensors:
        """The part's summed `loss` in nats, and its count of answer `tokens`."""
        return {"loss": self.net(batch), "tokens": batch.weights.sum()}

    def rehearse(self, part: Part) -> None:
        """Runs both passes uncompiled, without padding the output layer's last chunk."""
        whole_chunks, self.net.whole_chunks = self.net.whole_chunks, False
        with torch.compiler.set_stance("force_eager"):
            super().rehearse(part)
        self.net.whole_chunks = whole_chunks

    def use_compiler(self, compiler: Compiler) -> None:
        """Compiles each block and the loss alone, which is far quicker than the whole network."""
        run_block = compiler(_run_block) if self._can_compile else _run_block
        self._is_compiled = self.net.whole_chunks = run_block is not _run_block
        for block in self.net.blocks():
            block.forward = partial(run_block, block)
        self.net.chunk_loss = compiler(head.chunk_loss)
        self._choose_route()

    def load_initial_weights(self, device: torch.device) -> None:
        """Sets the starting weights, and takes the `varlen` route if it works on `device`."""
        self.net.load_initial_weights(device)
        if self.net.is_packable and self._is_packed:
            config = self.net.causal_lm.config
            width = getattr(config, "head_dim", None)
            width = width or config.hidden_size // config.num_attention_heads
            dtype = getattr(torch, PRECISION_FACTS[self.spec.precision].dtype)
            has_dropout = bool(config.attention_dropout)  # which that kernel lacks
            self._has_varlen = not has_dropout and attention.has_varlen_kernel(device, dtype, width)
            self._choose_route()

    def saved_net(self) -> torch.nn.Module:
        model: torch.nn.Module = self.net.model
        return model

    def fixed_weights(self) -> list[torch.Tensor]:
        return [weight for weight in self.net.parameters() if not weight.requires_grad]

    def observe(self) -> Found:
        observed: Found = {"attention": self.net.route, "params": self.net.params}
        if not self._can_compile:
            observed["compiled"] = False
        return observed

    @contextmanager
    def as_published(self) -> Iterator[None]:
        """Turns off recomputation and attention between examples while FLOPs are counted.

        The count is then what the model needs on any device.
        """
        net, skips_prompts = self.net, self.net.skips_prompts
        net.recompute(False, experts=False)
        net.route, net.skips_prompts = "each_example" if net.is_packable else "padded", True
        try:
            with torch.autograd.graph.saved_tensors_hooks(_without_values, _with_zeros):
                yield
        finally:
            net.recompute(bool(self.spec.activation_checkpointing))
            net.skips_prompts = skips_prompts
            self._choose_route()


def _without_values(saved: torch.Tensor) -> Any:
    """Keeps only an activation's shape: FLOPs need no values, which may not fit in memory."""
    is_activation = type(saved) is torch.Tensor and saved.is_floating_point()
    return (torch.empty_like(saved, device="meta"), saved.device) if is_activation else saved


def _with_zeros(kept: Any) -> torch.Tensor:
    return torch.zeros_like(kept[0], device=kept[1]) if isinstance(kept, tuple) else kept
