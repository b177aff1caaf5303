"""The Vision Transformer layer for layer as in torchvision."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.attention import attention_shares
from suite.trainers.keras.nets.layers import Conv, dense, image_input
from suite.trainers.keras.nets.products import use_flat_products
from suite.trainers.keras.weights import Shared, layer_weights, shared

_NORM_EPSILON = 1e-6


class _Tokens(layers.Layer):
    """The class token, then the patches, each with its position added."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.token = self.add_weight((1, 1, shape[3]), "zeros", name="token")
        places = (1, 1 + shape[1] * shape[2], shape[3])
        self.positions = self.add_weight(places, "zeros", name="positions")

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], *self.positions.shape[1:])

    def call(self, x: tf.Tensor) -> tf.Tensor:
        patches = tf.reshape(x, (-1, x.shape[1] * x.shape[2], x.shape[3]))
        token = tf.tile(tf.convert_to_tensor(self.token), (x.shape[0] or tf.shape(x)[0], 1, 1))
        return tf.concat([token, patches], axis=1) + self.positions


class _Attention(layers.Layer):
    """Self-attention, from each token's query, key and value side by side."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:2], shape[2] // 3)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        tokens, size = x.shape[1], x.shape[2] // (3 * self.heads)
        by_head = tf.reshape(x, (-1, tokens, 3, self.heads, size))
        query, key, value = tf.unstack(tf.transpose(by_head, (2, 0, 3, 1, 4)))
        mixed = attention_shares(query, key) @ value
        return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), (-1, tokens, self.heads * size))


class _VisionTransformer(keras.Model):
    def shared_weights(self) -> dict[str, Shared]:
        tokens = self.get_layer("tokens")
        return {
            "class_token": shared(tokens.token),
            "encoder.pos_embedding": shared(tokens.positions),
            **{
                name.replace("in_proj.", "in_proj_"): weight
                for layer in self.layers
                for name, weight in layer_weights(layer, layer.name).items()
            },
        }


def vit(
    recipe: Recipe, classes: int, patch: int, depth: int, heads: int, width: int
) -> keras.Model:
    """Builds a ViT classifier of `depth` blocks, on squares of `patch` pixels a side."""

    def norm(x: Any, name: str) -> Any:
        return layers.LayerNormalization(epsilon=_NORM_EPSILON, name=name)(x)

    def dropout(x: Any) -> Any:
        return layers.Dropout(recipe.dropout)(x)

    if recipe.image_size % patch:
        raise ValueError(f"recipe.image_size must be a multiple of the patch size, {patch}.")
    images = image_input(recipe)
    x = _Tokens(name="tokens")(Conv("conv_proj", width, patch, patch, bias=True, padding=0)(images))
    x = dropout(x)
    for number in range(depth):
        name = f"encoder.layers.encoder_layer_{number}"
        projected = dense(f"{name}.self_attention.in_proj", 3 * width)(norm(x, f"{name}.ln_1"))
        mixed = _Attention(heads)(projected)
        x = x + dropout(dense(f"{name}.self_attention.out_proj", width)(mixed))
        hidden = dense(f"{name}.mlp.0", 4 * width, "gelu")(norm(x, f"{name}.ln_2"))
        x = x + dropout(dense(f"{name}.mlp.3", width)(dropout(hidden)))
    logits = dense("heads.head", classes)(norm(x[:, 0], "encoder.ln"))
    net = _VisionTransformer(images, logits, name="vit")
    use_flat_products(net)
    return net
