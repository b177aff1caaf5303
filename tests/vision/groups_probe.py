"""Prints how Keras runs a strided, grouped convolution on this CPU, and its gradients."""

import json

import keras
import numpy as np
import tensorflow as tf

from suite.trainers.keras.kernels import split_groups_if_needed
from suite.trainers.keras.nets.layers import Conv

if __name__ == "__main__":
    images, layer = keras.Input((6, 6, 8)), Conv("conv", 8, 3, 2, groups=4)
    net = keras.Model(images, layer(images))
    split_groups_if_needed(net)
    draw = np.random.default_rng(0)
    layer.kernel.assign(draw.normal(size=layer.kernel.shape))
    gradients = tf.function(lambda x: tf.gradients(net(x) ** 2, [x, layer.kernel.value]))
    found = gradients(draw.standard_normal((2, 6, 6, 8), np.float32))
    print(json.dumps([layer.group_by_group, np.concatenate(list(map(np.ravel, found))).tolist()]))
