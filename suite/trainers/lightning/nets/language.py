"""Any causal language model of transformers, with peft's adapters where the method has them."""

import math
import re
from itertools import compress
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.pytorch_utils import Conv1D

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.methods import LORA_SCALE, METHODS
from suite.core.spec import TrialSpec
from suite.trainers.initial import drawn_in_threads
from suite.trainers.lightning.language import attention, frozen, head, loading
from suite.trainers.lightning.language.batches import Part
from suite.trainers.lightning.weights import copy_into

_PEFT_NAMES = re.compile(r"^base_model\.model\.|base_layer\.|(?<=lora_[AB]\.)default\.")
# Tokens whose logits exist at once. A head that trains adds up a whole gradient for each chunk.
_CHUNK_IF_FROZEN, _CHUNK_IF_TRAINED = 512, 2048


class LanguageModel(torch.nn.Module):
    """Wraps `model`, a PeftModel or PreTrainedModel, so that a call gives a part's summed loss."""

    builds_from_spec = True

    def __init__(self, spec: TrialSpec) -> None:
        super().__init__()
        self._spec, self.method = spec, METHODS[str(spec.model.method)]
        config = loading.config_of(spec)
        self.is_packable = loading.is_packable(config, spec)
        self.model = loading.build_model(config, spec)
        self._is_unfilled = self.is_packable and "weights" not in spec.prepared.details
        self._is_base_ready = False
        if self.method.has_adapters:
            self._freeze()
            self.model = _with_adapters(self.model, spec)
        self.params = sum(weight.numel() for weight in self.parameters())  # before quantising
        self.route = "each_example" if self.is_packable else "padded"  # see `attention`
        self.chunk_loss: head.ChunkLoss = head.chunk_loss
        self.whole_chunks = False  # for a compiler, which needs one shape
        self.skips_prompts = True
        self.is_tuned_for_cpu = False
        self.recompute(bool(spec.activation_checkpointing))

    @property
    def causal_lm(self) -> Any:
        """transformers' own model, with any adapters inside it."""
        return self.model.get_base_model() if self.method.has_adapters else self.model

    def blocks(self) -> list[torch.nn.Module]:
        """The model's repeated layers, such as its decoder layers."""
        return [each for each in self.modules() if isinstance(each, GradientCheckpointingLayer)]

    def shared_weights(self) -> dict[str, Tensor]:
        """The weights under transformers' names, with adapters as in `q_proj.lora_A.weight`."""
        return {_PEFT_NAMES.sub("", name): w for name, w in self.model.named_parameters()}

    def block_matrices(self) -> dict[str, Tensor]:
        """The frozen matrices that `method=qlora` holds in 4 bits."""
        held = {id(getattr(layer, name)) for layer, name in self._frozen_matrices()}
        return {name: w for name, w in self.shared_weights().items() if id(w) in held}

    def _frozen_matrices(self) -> list[tuple[torch.nn.Module, str]]:
        return [
            (layer, name)
            for layer in self.model.modules()
            for name, weight in layer.named_parameters(recurse=False)
            if (isinstance(layer, frozen.FrozenLinear) and name == "weight")
            or (self.is_packable and weight.ndim == 3)
        ]

    def _freeze(self) -> None:
        """Swaps in `FrozenLinear` layers. In fp32, only the blocks' matrices stay narrow."""
        output_layer = self.model.get_output_embeddings()
        for layer in self.model.modules():
            if type(layer) is torch.nn.Linear and layer is not output_layer:
                layer.__class__ = frozen.FrozenLinear
        matrices = {id(getattr(layer, name)) for layer, name in self._frozen_matrices()}
        if self.method.is_quantised and not matrices:
            raise Unsupported(
                f"{self._spec.model.name} has no torch.nn.Linear layers for method=qlora to "
                "quantise. Type method=lora."
            )
        if not PRECISION_FACTS[self._spec.precision].is_mixed:
            for weight in self.model.parameters():
                if id(weight) not in matrices or (
                    weight.ndim == 3 and not self.method.is_quantised
                ):
                    weight.data = weight.data.float()

    def recompute(self, is_on: bool, *, experts: bool = True) -> None:
        """Switches activation checkpointing on or off.

        While it is off, 4-bit experts still recompute their own pass, unless `experts` is false.
        """
        model = self.causal_lm
        if is_on and not model.supports_gradient_checkpointing:
            raise Unsupported(f"{self._spec.model.name} has no activation checkpointing.")
        if is_on:
            model.activation_checkpointing_enable()
        elif model.is_activation_checkpointing:
            model.activation_checkpointing_disable()
        if getattr(model, "_require_grads_hooks", None):  # only the reentrant kind needs these
            model.disable_input_require_grads()
        for layer in self.modules():
            if hasattr(layer, "gate_up_proj") and hasattr(layer, "num_experts"):
                layer.recomputes = experts and self.method.is_quantised and not is_on  # type: ignore[assignment]

    @torch.no_grad()
    def load_initial_weights(self, device: torch.device) -> None:
        """Draws the weights that start from the seed. The first call also readies the frozen ones.

        Pretrained weights are loaded only once: throw-away steps have a learning rate of 0.
        """
        weights = self.shared_weights()
        shapes = {
            name: tuple(weight.shape)
            for name, weight in weights.items()
            if ".lora_" in name
            or (self._is_unfilled and (weight.requires_grad or not self._is_base_ready))
        }
        for name, values in drawn_in_threads(self._spec, shapes, torch.get_num_threads()):
            copy_into(weights[name], values)
        weights.clear()  # so that each matrix is freed once it is quantised
        if self.method.is_quantised and not self._is_base_ready:
            for layer, name in self._frozen_matrices():
                if frozen.Nf4Weight.fits(weight := getattr(layer, name)):
                    delattr(layer, name)
                    setattr(layer, name, frozen.Nf4Weight(weight.data.to(device)))
        self._is_base_ready = True

    def forward(self, part: Part) -> Tensor:
        """Sums the cross-entropy in nats over the part's tokens that have a weight."""
        if self.route == "padded":
            return self._padded_loss(part)
        model = self.causal_lm
        hidden = model.model(
            input_ids=part.inputs,
            position_ids=part.positions,
            use_cache=False,
            boundaries=attention.boundaries_for(self.route, part, self.is_tuned_for_cpu),
        ).last_hidden_state.flatten(0, 1)
        weight = model.lm_head.weight
        chunk = min(len(hidden), _CHUNK_IF_TRAINED if weight.requires_grad else _CHUNK_IF_FROZEN)
        scored = part.answers_first[: max(1, part.scored) if self.skips_prompts else None]
        counted = (part.weights.flatten()[scored] > 0).float()
        if self.whole_chunks:
            spare = (0, math.ceil(len(scored) / chunk) * chunk - len(scored))
            scored, counted = (torch.nn.functional.pad(each, spare) for each in (scored, counted))
        targets = part.targets.flatten()[scored]
        states = hidden.index_select(0, scored)
        return head.summed_loss(states, weight, targets, counted, chunk, self.chunk_loss)

    def _padded_loss(self, part: Part) -> Tensor:
        """Gives each example a row of its own, which is right for every causal model."""

        def padded(rows: Tensor) -> Tensor:
            pieces = compress(rows.flatten().split(part.lengths), part.has_answer)
            return pad_sequence(list(pieces), batch_first=True)

        inputs, targets, weights = part.inputs, part.targets, part.weights
        if self._spec.prepared.details["packed"]:
            inputs, targets, weights = map(padded, (inputs, targets, weights))
        logits = self.causal_lm(input_ids=inputs, use_cache=False).logits
        targets = targets.masked_fill(weights == 0, -100)
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), targets.flatten(), reduction="sum"
        )


def _linear_layers(model: Any) -> list[str]:
    """The last names of the layers to adapt.

    peft's own "all-linear" would add a whole matrix to each expert at each step.
    """
    return sorted(
        {
            name
            for parent in model.modules()
            for name, layer in parent.named_children()
            if isinstance(layer, torch.nn.Linear | Conv1D)
            and layer is not model.get_output_embeddings()
            # A state-space layer reads these matrices without calling their layers.
            and not (hasattr(parent, "A_log") and name in ("dt_proj", "out_proj"))
        }
    )


def _with_adapters(model: Any, spec: TrialSpec) -> Any:
    """Adds LoRA to every linear layer but the output one. Experts and routers stay frozen."""
    from peft import LoraConfig, get_peft_model

    rank = spec.recipe.options["lora_rank"]
    config = LoraConfig(
        r=rank,
        lora_alpha=LORA_SCALE * rank,
        lora_dropout=spec.recipe.dropout,
        target_modules=_linear_layers(model),
        task_type="CAUSAL_LM",
    )
    adapted = get_peft_model(model, config)
    config.base_model_name_or_path = spec.model.options["repo"]
    for layer in adapted.modules():
        if hasattr(layer, "cast_input_dtype_enabled"):  # autocast would only narrow them again
            layer.cast_input_dtype_enabled = False
    return adapted
