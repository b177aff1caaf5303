"""What a trial trains, on which data and to what target: the workload's part of a spec."""

from dataclasses import dataclass, field
from typing import Any

from suite.core.own import OwnCode
from suite.core.quality import Metric
from suite.core.recipe import Recipe


@dataclass(frozen=True)
class Target:
    """The quality that stops the clock. `kind`: published, calibrated, provisional or custom."""

    value: float
    kind: str
    source: str = ""


@dataclass(frozen=True)
class Model:
    """A file of conf/model/, for one framework."""

    name: str
    version: int
    task: str
    net: str  # import path of the builder for the trial's framework
    pretrained: dict[str, str] | None = None
    weights_file: str | None = None  # set once the pretrained weights are in the cache
    architecture: dict[str, Any] = field(default_factory=dict)  # keyword arguments of `net`
    init: str | None = None  # import path of the rule for its fresh weights
    options: dict[str, Any] = field(default_factory=dict)  # for its task, such as a tokenizer
    code: OwnCode | None = None  # where its network or its task is the user's own
    method: str | None = None  # of a language model: see methods.py


@dataclass(frozen=True)
class TaskCode:
    """The import paths that a file in conf/task/ names, and the task's metric."""

    prepare: str = "suite.data.prepare:prepare_images"
    batches: str = "suite.tasks.image_classification:ImageClassification"
    objective: str | None = None  # None: the framework's objectives/TASK.py
    metric: Metric = field(default_factory=Metric)
    extra: str | None = None  # of this package, which brings the task's libraries


@dataclass(frozen=True)
class Dataset:
    """Where the data comes from, as the user asked for it."""

    name: str
    reader: str | None  # None for synthetic data
    path: str | None = None
    feed: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)
    kind: str = "images"
    code: OwnCode | None = None  # where the user's own code reads it

    @property
    def synthetic(self) -> bool:
        """Whether the data is random, and so gives no quality."""
        return self.reader is None


@dataclass(frozen=True)
class PreparedData:
    """A cache entry, ready to be read."""

    directory: str | None  # None for synthetic data
    fingerprint: str
    feed: str
    classes: int
    train_samples: int
    eval_samples: int
    side: int = 0  # of the stored squares, for the decoded feed
    channels: int = 3
    caveats: dict[str, str] = field(default_factory=dict)  # warning code -> message
    batch_samples: int | None = None  # the mean of batches that are counted in tokens
    details: dict[str, Any] = field(default_factory=dict)  # whatever else its task must know


@dataclass(frozen=True)
class Phase:
    """A later stretch of training, which goes on from the same weights with another recipe."""

    recipe: Recipe
    data: PreparedData | None = None
