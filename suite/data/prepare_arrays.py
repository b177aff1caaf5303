"""Prepares data of kind `arrays` for a user's own task."""

from dataclasses import replace

import numpy as np

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.data.originals import read_original, synthetic_data
from suite.data.own_arrays import FIELDS


def prepare(spec: TrialSpec) -> PreparedData:
    """Reads the arrays into the cache, or gives the shapes of synthetic ones.

    Unless the set states it, `classes` counts the labels, or else the values in a target.
    """
    if spec.dataset.synthetic:
        stated = spec.dataset.options
        if missing := [name for name in FIELDS if name not in stated]:
            raise Refusal(
                f"dataset=synthetic needs a sample's shapes. Add reference.{missing[0]} to the "
                "model's file, as in reference: {inputs: [20], targets: [1]}."
            )
        unit = {"dtype": "float32", "least": 0, "most": 1}
        forms = {name: {**unit, "shape": stated[name]} for name in FIELDS}
        if not stated["targets"]:  # a label
            forms["targets"] |= {"dtype": "int64", "most": stated["classes"] - 1}
        data = synthetic_data(spec.dataset, classes=0)
    else:
        entry, data = read_original(spec.dataset)
        forms, data = entry.facts["forms"], replace(data, feed="arrays")
    targets = forms["targets"]
    classes = targets["most"] + 1 if targets["dtype"] == "int64" else np.prod(targets["shape"])
    return replace(data, classes=data.classes or int(classes), details=forms)
