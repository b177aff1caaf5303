"""The seams inside a worker: the recorder drives a Trainer over the batches of a Task."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from suite.core.observed import Found

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]


class Step(NamedTuple):
    """One optimizer update."""

    batch: Any
    lr: float


class Work(NamedTuple):
    """What one step trains on, over all ranks. Padding is never counted."""

    samples: int
    tokens: int | None = None


class Score(NamedTuple):
    """The outcome of one evaluation."""

    quality: float
    samples: int  # that were evaluated
    others: Mapping[str, float] = {}  # further metrics by name, such as exact_match


class Feed(Protocol):
    """An endless stream of whole training batches."""

    def ready(self) -> bool:
        """Whether the next batch can be had without waiting."""

    def __next__(self) -> Any: ...

    def close(self) -> None:
        """Ends any reading ahead."""


class Task(Protocol):
    """The data and the quality metric of a workload, the same for every framework."""

    scores_untrained: bool = False  # whether a full run is also evaluated before its clock starts

    def throwaway_batch(self, *, training: bool) -> Any:
        """Random data in the shape of a real batch, for compiling off the clock."""

    def train_feed(self, first_step: int = 0) -> Feed:
        """The first touch of training data. A resumed trial starts at a later step of its phase."""

    def eval_batches(self) -> Iterator[Any]:
        """This process's batches of one whole evaluation."""

    def score(self, outputs: Iterable[Any]) -> Score | tuple[float, int]:
        """From the outputs for `eval_batches`."""

    def chance_quality(self) -> float | None:
        """The quality of a model that has learned nothing, where that is known."""

    def throwaway_batches(self, *, training: bool) -> Iterator[Any]:
        """A `throwaway_batch` in each shape that real batches take."""
        yield self.throwaway_batch(training=training)

    def work(self, step: int) -> Work | None:
        """None stands for a whole batch of samples."""
        return None

    def save_artifacts(self, directory: Path) -> None:
        """Called once the clock has stopped, after at least one evaluation."""
        return

    def artifact_state(self) -> dict[str, "Array"]:
        """What `save_artifacts` needs from evaluations before the last, for a checkpoint."""
        return {}

    def restore_artifacts(self, state: Mapping[str, "Array"]) -> None:
        """Takes back an `artifact_state`."""
        return


class Trainer(Protocol):
    """A framework's side of a trial. It keeps no time and derives no numbers."""

    task: Task
    later_tasks: list[Task]  # one for each of the spec's later phases

    def fit(self, steps: Iterable[Step]) -> None:
        """Takes each step before asking for the next, and may leave it queued on the device."""

    def predict(self, batches: Iterable[Any]) -> list[Any]:
        """The host arrays for each batch, of all ranks in order. Called between steps."""

    def sync(self) -> None:
        """Returns once the device has finished everything queued."""

    def busy(self) -> bool:
        """Whether the device still has queued work; False when that cannot be told."""

    def take_loss_sum(self) -> float:
        """The sum of the steps' mean losses since the last call."""

    def reset(self) -> None:
        """Returns weights, optimizer state and loss scale to where they began."""

    def state(self) -> dict[str, "Array"]:
        """All that the next steps depend on in this process, random generators included.

        Called between steps. The arrays may be views of live memory, valid until the next step.
        """

    def restore(self, state: Mapping[str, "Array"]) -> None:
        """Takes back a `state` of the same trial and process. Called between steps, after `reset`."""

    def save(self, directory: Path | None) -> None:
        """Writes the trained weights in the framework's own form, once the clock has stopped.

        Every process calls it between steps, and only the first has a `directory`.
        """

    def observe(self) -> Found:
        """What really ran. Called after the throw-away steps and before `reset`."""

    def flops_per_sample(self, phase: int = 0) -> tuple[float, float]:
        """In a training step's convolutions and matrix products: as published, and as run here."""

    def matmul(self, size: int) -> Callable[[], object]:
        """A function that queues one product of two square matrices in the trial's precision."""

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, in order, once all have called it. Only with several processes."""

    def exchange(self) -> Callable[[], object] | None:
        """A function that queues the sum of one set of gradients. Only with several ranks."""

    def device_memory_gb(self) -> float | None:
        """Peak memory on an accelerator; None on a CPU."""

    def tracing(self, directory: Path) -> AbstractContextManager[Any]:
        """Runs the framework's profiler, and leaves its trace in `directory`."""
