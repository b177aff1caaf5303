"""Users' Keras models, trained in one other process: TensorFlow cannot share PyTorch's."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.child import call_in_child
from suite.core.errors import Unsupported
from tests.extending.examples import write
from tests.extending.training import departures, trained
from tests.support.specs import CPU

pytestmark = pytest.mark.system
NETS = """
import keras
from keras import layers

def flat(*last, outputs=10): return keras.Sequential([layers.Flatten(), layers.Dense(outputs), *last])
def soft(): return flat(layers.Softmax())
def narrow(): return flat(outputs=2)
def dense(outputs): return keras.Sequential([layers.Dense(outputs)])

class LateSoft(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = flat()
    def call(self, images, training=False):
        return {"pred": self.inner(images) if training else keras.ops.softmax(self.inner(images))}

def denoiser(image_size, widths):
    images, times = keras.Input((image_size, image_size, 3)), keras.Input((), dtype="int32")
    shift = layers.Reshape((1, 1, 3))(layers.Embedding(1000, 3)(times))
    return keras.Model([images, times], layers.Conv2D(3, 1)(images) + shift)

def text(middle, vocab_size):
    return keras.Sequential([layers.Embedding(vocab_size, 8), middle, layers.Dense(vocab_size)])

def recurrent(vocab_size): return text(layers.LSTM(8, return_sequences=True), vocab_size)
def peeking(vocab_size): return text(layers.Conv1D(8, 3, padding="same"), vocab_size)
"""
TEXT = "task: causal_lm\nreference: {classes: 20}\nrecipe: {sequence_length: 8}"
ARRAYS = "task: regression\nreference: {inputs: [6], targets: [3]}\narchitecture: {outputs: 2}"
DIFFUSION = """task: image_diffusion
architecture: {widths: [3]}
recipe: {image_size: 8, average_decay: 0.9, sampling_steps: 2, fresh_noise: false,
         distance_samples: 8, feature_size: 32}"""
MODELS = {
    **dict.fromkeys(("flat", "soft", "LateSoft", "narrow"), "recipe: {image_size: 8}"),
    **dict.fromkeys(("recurrent", "peeking"), f"{TEXT}\ndataset: synthetic"),
    "dense": f"{ARRAYS}\ndataset: synthetic",
    "denoiser": f"{DIFFUSION}\ndataset: synthetic",
}


def train_all(folder):
    outcomes = {}
    for name in MODELS:
        request = read_request([f"model={name}", "protocol=smoke"], config_dir=Path(folder))
        try:
            trainer, result, _ = trained(replace(request.trials[0].spec, device=CPU), Path(folder))
        except Unsupported as refusal:
            outcomes[name] = {"refusal": str(refusal)}
            continue
        outcomes[name] = {
            "bias": trainer.net.trainable_variables[-1].numpy().tolist(),
            "flops": result.metrics.get("flops_per_sample"),
            "departures": departures(result),
        }
    return outcomes


def test_keras_models_train_alike_and_their_mistakes_are_named(mine, monkeypatch):
    files = {f"model/{n}.yaml": f"nets: {{keras: nets.{n}}}\n{rest}" for n, rest in MODELS.items()}
    write(mine, {"nets.py": NETS, **files})
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    seen = call_in_child("tests.extending.test_own_keras:train_all", str(mine), show_output=True)

    assert (seen["flat"]["flops"], seen["flat"]["departures"]) == (2 * 2 * 192 * 10, "")
    assert any(seen["flat"]["bias"])
    for name in ("soft", "LateSoft"):
        assert seen[name]["bias"] == pytest.approx(seen["flat"]["bias"], abs=1e-6)
    assert "has 2 outputs, but digits has 10" in seen["narrow"]["refusal"]
    assert "outputs of shape (2, 2) and targets of shape (2, 3)" in seen["dense"]["refusal"]
    assert seen["recurrent"]["flops"] is None
    assert seen["recurrent"]["departures"].startswith("FLOPs and MFU are unknown")
    assert "sees the tokens that it must predict" in seen["peeking"]["departures"]
    assert any(seen["denoiser"]["bias"])  # its moving average is built by the same call
