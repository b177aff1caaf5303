"""DCGAN layer for layer as on PyTorch, where a layer is named by its place in a sequence."""

import keras
from keras import layers

from suite.core.spec import Recipe
from suite.trainers.keras.nets.layers import BatchNorm, Conv, ConvTranspose, image_input


def dcgan(recipe: Recipe, classes: int, width: int, latent_size: int) -> keras.Model:
    """One model from latents to logits, with sub-models "generator" and "discriminator"."""
    widths = [width << stage for stage in range((recipe.image_size // 8).bit_length())]
    latents = keras.Input((latent_size,))
    fakes = _generator(recipe, widths, latent_size)(latents)
    return keras.Model(latents, _discriminator(recipe, widths)(fakes))


def _generator(recipe: Recipe, widths: list[int], latent_size: int) -> keras.Model:
    latents = keras.Input((latent_size,))
    x = layers.Reshape((1, 1, latent_size))(latents)
    for stage, width in enumerate(reversed(widths)):
        stride, padding = (2, 1) if stage else (1, 0)
        x = ConvTranspose(f"generator.{3 * stage}", width, 4, stride, padding=padding)(x)
        x = layers.ReLU()(BatchNorm(f"generator.{3 * stage + 1}", recipe)(x))
    x = ConvTranspose(f"generator.{3 * len(widths)}", 3, 4, 2, padding=1)(x)
    return keras.Model(latents, layers.Activation("tanh")(x), name="generator")


def _discriminator(recipe: Recipe, widths: list[int]) -> keras.Model:
    x = images = image_input(recipe)
    for stage, width in enumerate(widths):
        x = Conv(f"discriminator.{max(0, 3 * stage - 1)}", width, 4, 2, padding=1)(x)
        if stage:
            x = BatchNorm(f"discriminator.{3 * stage}", recipe)(x)
        x = layers.LeakyReLU(0.2)(x)
    logits = Conv(f"discriminator.{3 * len(widths) - 1}", 1, 4, padding=0)(x)
    return keras.Model(images, logits, name="discriminator")
