"""Imports KerasHub, after restoring two functions that 0.32 needs and Keras 3.16 has moved.

Always import KerasHub from here.
"""

from importlib import import_module

from keras.src import backend
from keras.src.backend.common import masking

for _name in ("get_keras_mask", "set_keras_mask"):
    if not hasattr(backend, _name):
        setattr(backend, _name, getattr(masking, _name))

keras_hub = import_module("keras_hub")
