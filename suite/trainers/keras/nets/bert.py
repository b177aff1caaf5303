"""BERT and ALBERT from KerasHub, with a head for spans or for masked tokens."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from suite.core.spec import Recipe
from suite.trainers.keras.nets.attention import attention_weights, use_lean_attention
from suite.trainers.keras.nets.hub import keras_hub
from suite.trainers.keras.nets.products import use_flat_products
from suite.trainers.keras.weights import Shared, layer_weights, shared

_NORM_EPSILON = 1e-12
# transformers' names for query, key, value, output, its norm, the two dense layers and their norm.
_BERT_NAMES = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_ALBERT_NAMES = (
    *("attention.query", "attention.key", "attention.value"),
    *("attention.dense", "attention.LayerNorm"),
    *("ffn", "ffn_output", "full_layer_layer_norm"),
)


class _Encoder(keras.Model):
    """BERT's encoder, or ALBERT's if given an `embedding_width`. Neither task uses the pooler."""

    def __init__(
        self,
        recipe: Recipe,
        classes: int,
        layers: int,
        width: int,
        heads: int,
        embedding_width: int = 0,
    ) -> None:
        super().__init__()
        sizes = {
            "vocabulary_size": classes,
            "num_layers": layers,
            "num_heads": heads,
            "hidden_dim": width,
            "intermediate_dim": 4 * width,
            "dropout": recipe.dropout,
        }
        self.is_albert, self.width = bool(embedding_width), width
        whole = (
            keras_hub.models.AlbertBackbone(embedding_dim=embedding_width, **sizes)
            if self.is_albert
            else keras_hub.models.BertBackbone(**sizes)
        )
        self.backbone = keras.Model(whole.input, whole.output["sequence_output"])
        if self.is_albert:  # ALBERT has no dropout after its feed-forward layers
            for block in self._blocks().values():
                block._feedforward_dropout.rate = 0.0
        use_lean_attention(self.backbone)
        use_flat_products(self.backbone)

    def _encode(self, ids: Any, segments: Any, is_real: Any, training: bool | None) -> tf.Tensor:
        inputs = {"token_ids": ids, "segment_ids": segments, "padding_mask": is_real}
        return self.backbone(inputs, training=training)

    def _blocks(self) -> dict[str, Any]:
        """The encoder's blocks, under transformers' names."""
        blocks = [
            layer for layer in self.backbone.layers if hasattr(layer, "_self_attention_layer")
        ]
        prefix = "albert_layer_groups.0.albert_layers" if self.is_albert else "layer"
        return {f"backbone.encoder.{prefix}.{number}": block for number, block in enumerate(blocks)}

    def _backbone_weights(self) -> dict[str, Shared]:
        names = {
            "token_embedding": "embeddings.word_embeddings",
            "position_embedding": "embeddings.position_embeddings",
            "segment_embedding": "embeddings.token_type_embeddings",
            "embeddings_layer_norm": "embeddings.LayerNorm",
            "embedding_projection": "encoder.embedding_hidden_mapping_in",
        }
        weights: dict[str, Shared] = {}
        for layer in self.backbone.layers:
            if layer.name in names:
                weights |= layer_weights(layer, f"backbone.{names[layer.name]}")
        for prefix, block in self._blocks().items():
            inner = [
                f"{prefix}.{name}" for name in (_ALBERT_NAMES if self.is_albert else _BERT_NAMES)
            ]
            weights |= attention_weights(block._self_attention_layer, *inner[:4])
            others = (
                block._self_attention_layer_norm,
                block._feedforward_intermediate_dense,
                block._feedforward_output_dense,
                block._feedforward_layer_norm,
            )
            for layer, name in zip(others, inner[4:], strict=True):
                weights |= layer_weights(layer, name)
        return weights


class SpanFinder(_Encoder):
    """The encoder with a head that scores each token as an answer's start and as its end."""

    def __init__(self, recipe: Recipe, classes: int, **architecture: int) -> None:
        super().__init__(recipe, classes, **architecture)
        self.span = keras.layers.Dense(2)
        self.span.build((None, None, self.width))
        self.built = True

    def call(
        self, token_ids: Any, segment_ids: Any, is_real: Any, training: bool | None = None
    ) -> tf.Tensor:
        """Logits shaped (sample, position, 2): for the answer's start, then its end."""
        return self.span(self._encode(token_ids, segment_ids, is_real, training))

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        return self._backbone_weights() | layer_weights(self.span, "span")


class TokenGuesser(_Encoder):
    """The encoder with a masked-token head, which shares the embedding's weights."""

    def __init__(self, recipe: Recipe, classes: int, **architecture: int) -> None:
        super().__init__(recipe, classes, **architecture)
        embedding = self.backbone.get_layer("token_embedding")
        embedding.reverse_dtype = self.compute_dtype  # or its product would stay in float32
        self.head = keras_hub.layers.MaskedLMHead(
            token_embedding=embedding,
            intermediate_activation=partial(keras.activations.gelu, approximate=True),
            layer_norm_epsilon=_NORM_EPSILON,
        )
        self.head.build((None, None, self.width))
        self.built = True

    def call(self, token_ids: Any, positions: Any, training: bool | None = None) -> tf.Tensor:
        """Logits at the masked `positions`, shaped (sample, masked position, vocabulary)."""
        hidden = self._encode(
            token_ids, tf.zeros_like(token_ids), tf.ones_like(token_ids), training
        )
        # As one row, or the gradient of the embeddings would be made once for each sample.
        samples, length = token_ids.shape
        places = tf.reshape(
            positions + length * tf.range(samples, dtype=tf.int64)[:, None], (1, -1)
        )
        logits = self.head(tf.reshape(hidden, (1, -1, self.width)), places)
        return tf.reshape(logits, (*positions.shape, -1))

    def shared_weights(self) -> dict[str, Shared]:
        """Each weight under the PyTorch network's name, for `keras.weights`."""
        return {
            **self._backbone_weights(),
            **layer_weights(self.head._intermediate_dense, "transform"),
            **layer_weights(self.head._intermediate_layer_norm, "norm"),
            "output_bias": shared(self.head._bias),
        }


span_finder, token_guesser = SpanFinder, TokenGuesser
