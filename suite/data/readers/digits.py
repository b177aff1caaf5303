"""The handwritten digits that ship inside scikit-learn."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.image.pack import Facts, write_arrays

_WHITE = 16
_HOLD_OUT_EVERY = 5


def read(source: Path | None, options: dict[str, Any], directory: Path) -> Facts:
    """Writes the 8 x 8 grey digits into `directory`, with every fifth of each class held out."""
    if source is not None:
        raise Refusal(
            "digits comes with scikit-learn and takes no dataset.path. Name the set too, as in dataset=cifar10."
        )
    package = find_spec("sklearn")  # importing it would take seconds
    assert package
    assert package.origin
    table = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",")
    images = np.round(table[:, :-1] * 255 / _WHITE).astype(np.uint8).reshape(-1, 8, 8, 1)
    labels = table[:, -1].astype(np.int64)
    # The set has no official split. Counting within classes keeps the held-out part balanced.
    held_out = np.zeros(len(labels), bool)
    held_out[np.argsort(labels, kind="stable")[::_HOLD_OUT_EVERY]] = True
    rows = {"train": ~held_out, "eval": held_out}
    return write_arrays(directory, {split: (images[r], labels[r]) for split, r in rows.items()})
