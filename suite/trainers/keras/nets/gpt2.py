"""GPT-2, from KerasHub."""

import math

import keras
import numpy as np
import tensorflow as tf

from suite.core.spec import Recipe
from suite.trainers.keras.nets import tied
from suite.trainers.keras.nets.attention import (
    attention_weights,
    projection_weights,
    use_lean_attention,
)
from suite.trainers.keras.nets.hub import keras_hub
from suite.trainers.keras.nets.products import use_flat_products
from suite.trainers.keras.weights import Shared, joined, layer_weights, shared
from suite.trainers.tuning import builds_tuned_kernels

_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)


def _gelu(x: tf.Tensor) -> tf.Tensor:
    """The published tanh formula, in fewer passes: (1 + tanh z) / 2 is the sigmoid of 2z."""
    return x * tf.sigmoid(x * (_GELU_SLOPE + 0.044715 * _GELU_SLOPE * tf.square(x)))


class Gpt2(keras.Model):
    """GPT-2 with a tied output layer. One causal mask serves all rows, as none is padded."""

    def __init__(
        self, recipe: Recipe, classes: int, layers: int, width: int, heads: int, positions: int
    ) -> None:
        super().__init__()
        self.backbone = keras_hub.models.GPT2Backbone(
            vocabulary_size=classes,
            num_layers=layers,
            num_heads=heads,
            hidden_dim=width,
            intermediate_dim=4 * width,
            dropout=recipe.dropout,
            max_sequence_length=positions,
        )
        use_lean_attention(self.backbone)
        use_flat_products(self.backbone)
        if builds_tuned_kernels():
            for block in self.backbone.transformer_layers:
                block._feedforward_intermediate_dense.activation = _gelu
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """From ids (row, position) to logits (row, position, vocabulary)."""
        body = self.backbone
        table = tf.cast(tf.convert_to_tensor(body.token_embedding.embeddings), self.compute_dtype)
        hidden = tied.look_up(table, ids)
        hidden = body.embeddings_dropout(
            hidden + body.position_embedding(hidden), training=training
        )
        causal = tf.constant(np.tri(ids.shape[1], dtype=bool)[None])
        for block in body.transformer_layers:
            hidden = block(
                hidden, decoder_attention_mask=causal, use_causal_mask=False, training=training
            )
        return tied.logits(table, body.layer_norm(hidden))

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        body = self.backbone
        weights = {
            "wte.weight": shared(body.token_embedding.embeddings),
            "wpe.weight": shared(body.position_embedding.position_embeddings),
            **layer_weights(body.layer_norm, "ln_f"),
        }
        for number, block in enumerate(body.transformer_layers):
            weights |= {f"h.{number}.{name}": each for name, each in _block_weights(block).items()}
        return {f"transformer.{name}": weight for name, weight in weights.items()}


def _block_weights(block: keras.Layer) -> dict[str, Shared]:
    weights = {
        **layer_weights(block._self_attention_layer_norm, "ln_1"),
        **attention_weights(
            block._self_attention_layer, "q", "k", "v", "attn.c_proj", inputs_first=True
        ),
        **layer_weights(block._feedforward_layer_norm, "ln_2"),
        **projection_weights(block._feedforward_intermediate_dense, "mlp.c_fc", inputs_first=True),
        **projection_weights(block._feedforward_output_dense, "mlp.c_proj", inputs_first=True),
    }
    for kind in ("weight", "bias"):
        weights[f"attn.c_attn.{kind}"] = joined([weights.pop(f"{x}.{kind}") for x in "qkv"], -1)
    return weights
