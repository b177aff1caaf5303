"""The decoder of Llama and Qwen, with every weight under transformers' name and in its layout."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe
from suite.data.chat.decoder_shape import DecoderShape
from suite.trainers.keras.nets import packed_attention, tied
from suite.trainers.keras.weights import Shared, shared

Weights = dict[str, tf.Tensor]
_EMBEDDING, _HEAD = "model.embed_tokens.weight", "lm_head.weight"


class Decoder(keras.Model):
    """A decoder without its output layer, whose logits the loss computes a chunk at a time.

    It has no weights until `create`, since the training method decides which there are, and their
    types.
    """

    def __init__(self, recipe: Recipe, classes: int, **config: Any) -> None:
        super().__init__(autocast=False)
        self.sizes = DecoderShape.of(config)
        self.attention: Callable[[tf.Tensor], packed_attention.Attend] = packed_attention.by_block
        self.recomputes_blocks = False
        self._dropout, self._lora_scale = recipe.dropout, 0.0
        self._seeds = keras.random.SeedGenerator() if recipe.dropout else None

    def create(self, lora_rank: int = 0, lora_scale: float = 0) -> None:
        """Adds the weights, as zeros. With a `lora_rank` of 0, all of them train.

        Otherwise only the LoRA adapters train, and frozen matrices are stored in the compute dtype.
        """
        self._lora_scale = lora_scale
        for name, shape in self.sizes.weights().items():
            dtype = self.compute_dtype if lora_rank and len(shape) > 1 else "float32"
            self.add_weight(
                shape, "zeros", dtype, trainable=not lora_rank, autocast=False, name=name
            )
            if lora_rank and name.endswith("_proj.weight"):
                for part, sides in (("A", (lora_rank, shape[1])), ("B", (shape[0], lora_rank))):
                    adapter = name.replace(".weight", f".lora_{part}.weight")
                    self.add_weight(sides, "zeros", autocast=False, name=adapter)
        self.built = True

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        return {variable.name: shared(variable) for variable in self.weights}

    def _read(self, name: str) -> tf.Tensor:
        return tf.convert_to_tensor(next(v.value for v in self.weights if v.name == name))

    def output_table(self) -> tf.Tensor:
        """The output layer's matrix, (vocabulary, width), in the compute dtype."""
        return tf.cast(self._read(_EMBEDDING if self.sizes.is_tied else _HEAD), self.compute_dtype)

    def call(self, ids: tf.Tensor, positions: tf.Tensor, training: bool = False) -> tf.Tensor:
        """From (row, position) to the last hidden state of each token: (token, width)."""
        hidden = tied.look_up(self._read(_EMBEDDING), tf.reshape(ids, (-1,)))
        attend, rotate = self.attention(positions), self._rotation(positions)
        for number in range(self.sizes.layers):
            seed = self._seeds.next() if training and self._seeds and self._lora_scale else None
            block = partial(self._block, attend, rotate, ids.shape, seed)
            hidden = self._run_block(block, f"model.layers.{number}.", hidden, training)
        return self._normed(hidden, self._read("model.norm.weight"))

    def _run_block(
        self, block: Callable[..., tf.Tensor], prefix: str, hidden: tf.Tensor, training: bool
    ) -> tf.Tensor:
        """Runs one block, with activation checkpointing if that is on.

        The trained weights are arguments, because only those get gradients in a recomputation.
        """
        trained, frozen = (
            {
                v.name.removeprefix(prefix): tf.convert_to_tensor(v.value)
                for v in variables
                if v.name.startswith(prefix)
            }
            for variables in (self.trainable_weights, self.non_trainable_weights)
        )

        def run(inputs: tf.Tensor, *values: tf.Tensor) -> tf.Tensor:
            return block(frozen | dict(zip(trained, values, strict=True)), inputs)

        recomputes = training and self.recomputes_blocks
        return (tf.recompute_grad(run) if recomputes else run)(hidden, *trained.values())

    def _block(
        self,
        attend: packed_attention.Attend,
        rotate: Callable[[tf.Tensor, float], tf.Tensor],
        places: tf.TensorShape,
        seed: tf.Tensor | None,
        weights: Weights,
        hidden: tf.Tensor,
    ) -> tf.Tensor:
        project, channels = partial(self._project, weights, seed), self.sizes.head_width
        normed = self._normed(hidden, weights["input_layernorm.weight"])

        def heads(letter: str) -> tf.Tensor:
            split = tf.reshape(project(f"self_attn.{letter}_proj", normed), (*places, -1, channels))
            scale = weights.get(f"self_attn.{letter}_norm.weight")
            return split if scale is None else self._normed(split, scale)

        mixed = attend(rotate(heads("q"), channels**-0.5), rotate(heads("k"), 1.0), heads("v"))
        change = project("self_attn.o_proj", tf.reshape(mixed, (hidden.shape[0], -1)))
        hidden += tf.cast(change, hidden.dtype)
        normed = self._normed(hidden, weights["post_attention_layernorm.weight"])
        gated = _gated(project("mlp.gate_proj", normed), project("mlp.up_proj", normed))
        return hidden + tf.cast(project("mlp.down_proj", gated), hidden.dtype)

    def _project(
        self, weights: Weights, seed: tf.Tensor | None, name: str, inputs: tf.Tensor
    ) -> tf.Tensor:
        def times(x: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
            return tf.matmul(x, tf.cast(matrix, x.dtype), transpose_b=True)

        outputs = times(inputs, weights[f"{name}.weight"])
        if (bias := weights.get(f"{name}.bias")) is not None:
            outputs += tf.cast(bias, outputs.dtype)
        if not self._lora_scale:
            return outputs
        if seed is not None:  # stateless, so that a recomputation drops the same values
            number = list(weights).index(f"{name}.weight")
            folded = tf.random.fold_in(tf.cast(seed, tf.int32), number)
            inputs = tf.nn.experimental.stateless_dropout(inputs, self._dropout, folded)
        narrow = times(inputs, weights[f"{name}.lora_A.weight"]) * self._lora_scale
        return outputs + times(narrow, weights[f"{name}.lora_B.weight"])

    def _normed(self, inputs: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        unit = _unit_rms(tf.cast(inputs, tf.float32), self.sizes.norm_eps)
        return tf.cast(unit * scale, self.compute_dtype)

    def _rotation(self, positions: tf.Tensor) -> Callable[[tf.Tensor, float], tf.Tensor]:
        """Rotary embedding, which pairs each channel with the one half a head further on."""
        angles = tf.cast(positions, tf.float32)[..., None, None] * self.sizes.frequencies()
        cos = tf.concat([tf.cos(angles)] * 2, -1)
        sin = tf.concat([-tf.sin(angles), tf.sin(angles)], -1)

        def rotate(heads: tf.Tensor, factor: float) -> tf.Tensor:
            swapped = tf.concat(tf.split(heads, 2, -1)[::-1], -1)
            straight, crossed = (tf.cast(x * factor, heads.dtype) for x in (cos, sin))
            return heads * straight + swapped * crossed

        return rotate


def _unit_rms(inputs: tf.Tensor, eps: float) -> tf.Tensor:
    """Scales the last axis to a root mean square of 1, with a gradient in fewer passes than the tape's."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def scaled(x: tf.Tensor) -> tuple[tf.Tensor, Any]:
        factor = tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + eps)
        unit = x * factor
        return unit, lambda up: (up - unit * tf.reduce_mean(up * unit, -1, keepdims=True)) * factor

    return scaled(inputs)


def _gated(gate: tf.Tensor, up: tf.Tensor) -> tf.Tensor:
    """SwiGLU."""
    return gate * tf.sigmoid(gate) * up
