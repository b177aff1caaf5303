"""What suite's Keras trainer is measured against."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import layers

from benchmarks.turns import Stopwatch
from suite.core.spec import TrialSpec
from suite.data.splits import PixelSplit
from suite.hardware.cpu import usable_cores
from suite.trainers.keras.trainer import KerasTrainer


def bare(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    """Our network and optimizer with all of our tuning, and nothing else: no data or recorder."""
    KerasTrainer.claim_device(spec, usable_cores())
    ours, size = KerasTrainer(spec, 1), spec.recipe.image_size
    net, optimizer = ours.net, ours.module.optimizer
    optimizer.learning_rate = (
        spec.peak_lr / 100
    )  # memorising one batch would end in subnormal numbers
    images = tf.random.normal((spec.batch_size, size, size, 3))
    labels = tf.random.uniform((spec.batch_size,), 0, spec.prepared.classes, tf.int32)

    @tf.function
    def step(images: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = tf.cast(net(images, training=True), tf.float32)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply(tape.gradient(loss, net.trainable_variables), net.trainable_variables)

    while True:
        step(images, labels)
        stopwatch.step_ended()


def _stock_resnet(name: str, size: int, classes: int) -> keras.Model:
    """The same network in Keras's own layers. keras.applications has neither of the two."""

    def conv_norm(x: tf.Tensor, filters: int, kernel: int, stride: int = 1) -> tf.Tensor:
        x = layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(x)
        return layers.BatchNormalization()(x)

    images = keras.Input((size, size, 3))
    x = layers.ReLU()(conv_norm(layers.Rescaling(1 / 255)(images), 64, 7, 2))
    x = layers.MaxPooling2D(3, 2, "same")(x)
    for stage, depth in enumerate((2, 2, 2, 2) if name == "resnet18" else (3, 4, 6, 3)):
        for block in range(depth):
            width, stride, shortcut = 64 << stage, 2 if stage and not block else 1, x
            if name == "resnet18":
                x = conv_norm(layers.ReLU()(conv_norm(x, width, 3, stride)), width, 3)
            else:
                x = layers.ReLU()(
                    conv_norm(layers.ReLU()(conv_norm(x, width, 1)), width, 3, stride)
                )
                x = conv_norm(x, 4 * width, 1)
            if shortcut.shape != x.shape:
                shortcut = conv_norm(shortcut, x.shape[-1], 1, stride)
            x = layers.ReLU()(x + shortcut)
    return keras.Model(images, layers.Dense(classes)(layers.GlobalAveragePooling2D()(x)))


def tutorial(spec: TrialSpec, stopwatch: Stopwatch, folder: str = "") -> None:
    """Stock layers, tf.data with prefetch, preprocessing layers and `fit`, logging to MLflow."""
    import mlflow

    recipe, size = spec.recipe, spec.recipe.image_size
    keras.config.set_dtype_policy("mixed_bfloat16" if spec.precision == "bf16" else "float32")
    if folder:
        dataset = keras.utils.image_dataset_from_directory(
            f"{folder}/train", image_size=(size, size), batch_size=None
        )
        crop = layers.RandomZoom((-0.4, 0))
    else:
        split = PixelSplit(Path(spec.prepared.directory), "train", 32, 3)
        arrays = (split.take(slice(None)).copy(), split.index["label"].copy())
        dataset = tf.data.Dataset.from_tensor_slices(arrays).shuffle(len(split.index))
        crop = layers.RandomTranslation(0.125, 0.125, fill_mode="constant")
    flip = layers.RandomFlip("horizontal")
    dataset = dataset.repeat().batch(spec.batch_size, drop_remainder=True)
    dataset = dataset.map(lambda x, y: (flip(crop(x)), y), num_parallel_calls=tf.data.AUTOTUNE)

    lr = spec.peak_lr / 10  # about where our warm-up is
    if recipe.optimizer == "adamw":
        optimizer = keras.optimizers.AdamW(lr, recipe.weight_decay)
    else:
        optimizer = keras.optimizers.SGD(lr, 0.9, nesterov=True, weight_decay=recipe.weight_decay)
    model = _stock_resnet(spec.model.name, size, spec.prepared.classes)
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))

    class Timing(keras.callbacks.Callback):
        def on_train_batch_end(self, *_: object, **__: object) -> None:
            stopwatch.step_ended()

    mlflow.set_tracking_uri("sqlite:///tutorial.db")
    with mlflow.start_run():
        callbacks = [mlflow.keras.MlflowCallback(), Timing()]
        model.fit(
            dataset.prefetch(tf.data.AUTOTUNE),
            epochs=10**6,
            steps_per_epoch=1000,
            callbacks=callbacks,
        )
