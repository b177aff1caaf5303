"""Checks that TensorFlow really has the trial's device, and sets it up for the trial's precision."""

import platform

import keras
import tensorflow as tf

from suite.core.device import PRECISION_FACTS
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.trainers.keras.backends import Backend, backend_class
from suite.trainers.tuning import check_tuning


def claim_device(spec: TrialSpec, threads: int) -> Found:
    """Checks the device, sets threads and precision, and returns its findings for `observed`."""
    check_tuning(spec)
    facts = PRECISION_FACTS[spec.precision]
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    found = backend_class(spec).claim(spec)
    # Switching TF32 off also makes a TPU compute fp32 products in full precision.
    tf.config.experimental.enable_tensor_float_32_execution(facts.allows_tf32)
    keras.config.set_image_data_format("channels_last")
    keras.config.set_dtype_policy(facts.keras_policy)
    libraries = {
        "python": platform.python_version(),
        "tensorflow": tf.__version__,
        "keras": keras.__version__,
        **found.get("libraries", {}),
    }
    return {"device_name": spec.found_device.name, **found, "libraries": libraries}


def tf32_switches() -> dict[str, bool]:
    """Whether TF32 is allowed for "matmul" and for "conv". TensorFlow has one switch for both."""
    return dict.fromkeys(
        ("matmul", "conv"), tf.config.experimental.tensor_float_32_execution_enabled()
    )


def backend_for(spec: TrialSpec) -> Backend:
    """Makes the `Backend` for the trial's device."""
    return backend_class(spec)(spec)
