"""What the dispatcher needs of Ray or Slurm."""

from typing import Protocol

from suite.cluster.job import Delivery, Order
from suite.cluster.machines import Machine


class Job(Protocol):
    """One attempt at one trial."""

    @property
    def place(self) -> str | None:
        """Where it runs, once it does."""

    def wait(self, seconds: float) -> Delivery | None:
        """None while it is queued or running. Raises Lost if it may be tried again, or a Refusal."""

    def stop(self) -> bool:
        """Sends SIGTERM to the trial. Returns whether a result may still come."""

    def close(self) -> None:
        """Ends it if need be, and frees what it holds."""


class Engine(Protocol):
    """A cluster's scheduler. It is called from several threads."""

    def machines(self) -> list[Machine]:
        """The machines that are up, busy or not."""

    def submit(self, order: Order, machines: list[Machine]) -> Job:
        """Queues a job. `machines` are of one kind, and enough for the trial."""

    def close(self) -> None:
        """Leaves the cluster, once every job is closed."""
