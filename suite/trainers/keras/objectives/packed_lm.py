"""The cross-entropy of each answer token, in rows of packed examples."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from suite.core.methods import LORA_SCALE, METHODS
from suite.core.spec import TrialSpec
from suite.hardware.cpu import usable_cores
from suite.trainers.initial import drawn_in_threads
from suite.trainers.keras import hub_format
from suite.trainers.keras.chunked_loss import chunked_loss, whole_loss
from suite.trainers.keras.flops import flops_by_type
from suite.trainers.keras.nets import packed_attention
from suite.trainers.keras.nets.decoder import Decoder
from suite.trainers.keras.objectives.base import BaseObjective, Tensors
from suite.trainers.keras.weights import load_weights, weight_shapes

# Logits that exist at once. An output layer that trains adds up a whole gradient for each chunk.
_CHUNK_ON_CPU, _CHUNK_ELSEWHERE = 2**25, 2**28


class Objective(BaseObjective):
    """Trains a `Decoder`, whole or through LoRA adapters, without holding all its logits."""

    net: Decoder

    def __init__(self, spec: TrialSpec, net: Decoder) -> None:
        super().__init__(spec, net)
        self._has_adapters = METHODS[str(spec.model.method)].has_adapters
        net.create(*((spec.recipe.options["lora_rank"], LORA_SCALE) if self._has_adapters else ()))
        net.recomputes_blocks = bool(spec.activation_checkpointing)
        self._on_cpu = spec.found_device.kind == "cpu"
        # XLA needs fixed shapes, and a GPU would stand still while the host asked it for sizes.
        self._follows_data = self._on_cpu and not spec.compiles
        is_by_example = self._follows_data and spec.prepared.details["packed"]
        net.attention = packed_attention.by_example if is_by_example else packed_attention.by_block
        self._is_base_loaded = False

    def loss(self, part: Tensors) -> tf.Tensor:
        trained = ("hidden",) if self._has_adapters else ("hidden", "table")
        return self._weighted_loss(part, trained)

    def predict(self, batch: Tensors) -> Tensors:
        return {"loss": self._weighted_loss(batch, ()), "tokens": tf.reduce_sum(batch["weights"])}

    def _weighted_loss(self, rows: Tensors, trained: tuple[str, ...]) -> tf.Tensor:
        hidden = self.net(rows["inputs"], rows["positions"], training=bool(trained))
        by_token = [hidden, *(tf.reshape(rows[name], (-1,)) for name in ("targets", "weights"))]
        if self._follows_data:
            by_token = _taken(by_token, tf.where(by_token[-1] > 0)[:, 0])
        hidden, targets, weights = by_token
        chunk = _CHUNK_ON_CPU if self._on_cpu else _CHUNK_ELSEWHERE
        return chunked_loss(hidden, self.net.output_table(), targets, weights, chunk, trained)

    def count_flops(self, part: Tensors) -> Counter[str]:
        """Counts what the model needs on any device: no recomputation, nothing between examples."""
        starts = np.flatnonzero(part["positions"].numpy() == 0)
        lengths = np.diff(starts, append=part["positions"].shape.num_elements()).tolist()
        scored = np.flatnonzero(part["weights"].numpy())
        net, tuned = self.net, (self.net.attention, self.net.recomputes_blocks)

        def needed(rows: Tensors) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                by_token = [net(rows["inputs"], rows["positions"], training=True)]
                by_token += [tf.reshape(rows[name], (-1,)) for name in ("targets", "weights")]
                hidden, targets, weights = _taken(by_token, scored)
                loss = whole_loss(hidden, net.output_table(), targets, weights)
            return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, net.trainable_variables))]

        net.attention, net.recomputes_blocks = lambda _: packed_attention.of_lengths(lengths), False
        try:
            return flops_by_type(needed, part)
        finally:
            net.attention, net.recomputes_blocks = tuned

    def load_initial_weights(self) -> None:
        """Reads or draws the starting weights. Frozen ones never change, so they load only once."""
        frozen = {variable.name for variable in self.fixed_variables()}
        skipped = frozen if self._is_base_loaded else set()
        shapes = {n: shape for n, shape in weight_shapes(self.net).items() if n not in skipped}
        if folder := self.spec.prepared.details.get("weights"):
            stored = {name: shapes.pop(name) for name in list(shapes) if ".lora_" not in name}
            load_weights(self.net, hub_format.read_weights(Path(folder), stored))
        threads = self.spec.threads or usable_cores()
        load_weights(self.net, drawn_in_threads(self.spec, shapes, threads))
        self._is_base_loaded = True

    def fixed_variables(self) -> list[Any]:
        return list(self.net.non_trainable_weights)

    def save(self, directory: Path) -> None:
        """Writes the adapters in peft's format, or the whole model in transformers'."""
        trained = {variable.name: variable.numpy() for variable in self.net.trainable_weights}
        if self._has_adapters:
            hub_format.write_adapter(directory, self.spec, trained)
        else:
            hub_format.write_model(directory, self.spec, trained, self.net.sizes.architecture)


def _taken(by_token: list[tf.Tensor], tokens: Any) -> list[tf.Tensor]:
    """Selects `tokens` from each tensor. The reshape gives the layers below a dense gradient."""
    return [tf.gather(tf.reshape(each, each.shape), tokens) for each in by_token]
