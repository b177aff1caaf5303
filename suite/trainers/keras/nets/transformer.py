"""The encoder-decoder of "Attention Is All You Need", under the PyTorch network's names.

Activations have a row for each token, so that every dense layer is one plain matrix product.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from suite.core.spec import Recipe
from suite.data.parallel.pairs import END, output_limit
from suite.trainers.keras.nets.attention import attention_shares, mask_bias
from suite.trainers.transformer import NORM_EPS, position_signals

KeysAndValues = list[tf.Tensor]  # each shaped (sentence, head, position, feature)
Remember = Callable[[int, KeysAndValues], KeysAndValues]


def _branches(layers: int, width: int, hidden: int) -> Iterator[tuple[str, int, dict[str, int]]]:
    """Each residual branch's name, inner width, and the widths of the dense layers that feed it."""
    for number in range(layers):
        for stack in ("encoder", "decoder"):
            yield f"{stack}.{number}.attention", width, {"query_key_value": 3 * width}
            yield f"{stack}.{number}.feed_forward", hidden, {"hidden": hidden}
        yield f"decoder.{number}.source_attention", width, {"query": width, "key_value": 2 * width}


class Transformer(keras.Model):
    """The translation model. One matrix embeds both languages and gives the logits."""

    def __init__(
        self, recipe: Recipe, classes: int, *, layers: int, width: int, heads: int, hidden: int
    ) -> None:
        super().__init__()
        self._depth, self._width, self._heads = layers, width, heads
        self.dropout = keras.layers.Dropout(recipe.dropout)
        self.embedding = keras.layers.Embedding(classes, width, "zeros", name="embedding")
        self.embedding.build()
        self.by_name: dict[str, Any] = {}
        for branch, inner, feeding in _branches(layers, width, hidden):
            sizes = {name: (width, units) for name, units in feeding.items()}
            for name, (inputs, units) in {**sizes, "out": (inner, width)}.items():
                dense = keras.layers.Dense(
                    units, kernel_initializer="zeros", name=f"{branch}.{name}"
                )
                self._add(dense, inputs)
            norm = keras.layers.LayerNormalization(epsilon=NORM_EPS, name=f"{branch}.norm")
            self._add(norm, width)
        self.built = True

    def _add(self, layer: keras.Layer, inputs: int) -> None:
        layer.build((None, inputs))
        self.by_name[layer.name] = layer

    def call(
        self, source: tf.Tensor, visible: tf.Tensor, target: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """A row of logits for each token of `target`. `visible` marks the source's real tokens."""
        length, source_bias = target.shape[1], mask_bias(visible)[:, None, None]
        sources = self._encoded(source, source_bias, training)
        previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=END)
        x = self._embedded(previous, position_signals(length, self._width), training)
        causal = mask_bias(np.tri(length, dtype=bool))
        return self._logits(x, causal, sources, source_bias, lambda _, new: new, training)

    def translate(self, source: tf.Tensor, visible: tf.Tensor) -> tf.Tensor:
        """Decodes greedily to (sentence, position) ids, padded with END.

        It is one loop of fixed shapes, so that XLA can compile it.
        """
        rows, most = source.shape[0], output_limit(source.shape[1])
        source_bias = mask_bias(visible)[:, None, None]
        sources = self._encoded(source, source_bias, False)
        limits = output_limit(tf.reduce_sum(tf.cast(visible, tf.int32), 1))
        signals = tf.constant(position_signals(most, self._width))
        first_slots = np.indices((rows, self._heads, 1), np.int32).transpose(1, 2, 3, 0)

        def advance(step: Any, last: Any, ended: Any, tokens: Any, caches: Any) -> tuple[Any, ...]:
            slots, caches = tf.constant([0, 0, 1]) * step + first_slots, list(caches)

            def remember(number: int, new: KeysAndValues) -> KeysAndValues:
                caches[number] = [
                    tf.tensor_scatter_nd_update(cache, slots, newest)
                    for cache, newest in zip(caches[number], new, strict=True)
                ]
                return list(caches[number])

            x = self._embedded(last[:, None], tf.gather(signals, step), False)
            so_far = mask_bias(tf.range(most) <= step)
            logits = self._logits(x, so_far, sources, source_bias, remember, False)
            last = tf.where(ended, END, tf.argmax(logits, 1, tf.int32))
            tokens = tf.tensor_scatter_nd_update(tokens, [[step]], last[None])
            return step + 1, last, tf.equal(last, END) | (limits <= step + 1), tokens, caches

        shape = (rows, self._heads, most, self._width // self._heads)
        empty = [[tf.zeros(shape, self.compute_dtype) for _ in "kv"] for _ in sources]
        start = (0, tf.fill([rows], END), tf.zeros(rows, bool), tf.fill([most, rows], END), empty)
        final = tf.while_loop(lambda _, __, ended, *___: ~tf.reduce_all(ended), advance, start)
        return tf.transpose(final[3])

    def _embedded(self, tokens: tf.Tensor, signals: Any, training: bool) -> tf.Tensor:
        x = self.embedding(tokens) * math.sqrt(self._width) + tf.cast(signals, self.compute_dtype)
        return self.dropout(tf.reshape(x, (-1, self._width)), training=training)

    def _encoded(self, source: tf.Tensor, bias: tf.Tensor, training: bool) -> list[KeysAndValues]:
        """Runs the encoder, and returns the keys and values for each decoder layer."""
        rows, length = source.shape
        x = self._embedded(source, position_signals(length, self._width), training)
        for number in range(self._depth):
            name = f"encoder.{number}"
            query, *seen = self._by_head(f"{name}.attention.query_key_value", x, rows)
            x = self._attended(f"{name}.attention", x, query, seen, bias, training)
            x = self._fed_forward(f"{name}.feed_forward", x, training)
        return [
            self._by_head(f"decoder.{number}.source_attention.key_value", x, rows)
            for number in range(self._depth)
        ]

    def _logits(
        self,
        x: tf.Tensor,
        bias: tf.Tensor,
        sources: list[KeysAndValues],
        source_bias: tf.Tensor,
        remember: Remember,
        training: bool,
    ) -> tf.Tensor:
        """Runs the decoder and the output layer.

        `remember` takes a layer's new keys and values, and gives all that it attends to.
        """
        rows = source_bias.shape[0]
        for number, source in enumerate(sources):
            name = f"decoder.{number}"
            query, *new = self._by_head(f"{name}.attention.query_key_value", x, rows)
            x = self._attended(f"{name}.attention", x, query, remember(number, new), bias, training)
            (query,) = self._by_head(f"{name}.source_attention.query", x, rows)
            x = self._attended(f"{name}.source_attention", x, query, source, source_bias, training)
            x = self._fed_forward(f"{name}.feed_forward", x, training)
        return tf.matmul(x, tf.cast(self.embedding.embeddings, x.dtype), transpose_b=True)

    def _by_head(self, name: str, x: tf.Tensor, rows: int) -> list[tf.Tensor]:
        projected = self.by_name[name](x)
        shape = (rows, -1, projected.shape[1] // self._width, self._heads)
        pieces = tf.reshape(projected, (*shape, self._width // self._heads))
        return list(tf.unstack(tf.transpose(pieces, (2, 0, 3, 1, 4))))

    def _attended(
        self,
        name: str,
        x: tf.Tensor,
        query: tf.Tensor,
        seen: KeysAndValues,
        bias: tf.Tensor,
        training: bool,
    ) -> tf.Tensor:
        """Attention, its output projection, the residual sum and the norm.

        TensorFlow has no attention kernel. XLA fuses the steps between the two products.
        """
        mixed = tf.transpose(attention_shares(query, seen[0], bias) @ seen[1], (0, 2, 1, 3))
        return self._merged(name, x, tf.reshape(mixed, (-1, self._width)), training)

    def _fed_forward(self, name: str, x: tf.Tensor, training: bool) -> tf.Tensor:
        return self._merged(name, x, tf.nn.relu(self.by_name[f"{name}.hidden"](x)), training)

    def _merged(self, name: str, x: tf.Tensor, inner: tf.Tensor, training: bool) -> tf.Tensor:
        branch = self.dropout(self.by_name[f"{name}.out"](inner), training=training)
        return self.by_name[f"{name}.norm"](x + branch)
