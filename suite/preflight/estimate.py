"""A plan's records, and the time of a trial that has not run. None of it is a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.cost.costs import Job

Range = tuple[float, float]

_START_S = (8, 40)
_COMPILE_S = (20, 300)


@dataclass(slots=True)
class PlannedCell:
    """One cell on one variant of its device. Money is in the plan's currency."""

    command: str
    model: str
    dataset: str
    framework: str
    hw: str
    device: str | None
    precision: str
    protocol: str
    batch_size: int | None  # None when a search will choose it
    repeats: int
    recipe: str  # its digest
    method: str | None = None
    algorithm: str | None = None  # of a softmax that is not the full one
    devices: int = 1
    valid: bool = True
    reason: str | None = None  # why it is not valid

    # On each device, with the batch in the parts that were asked for.
    memory_gb: float | None = None
    device_memory_gb: float | None = None
    fits: bool | None = None
    activation_checkpointing: bool = False  # whether the figures assume it
    accumulate: int = 1  # the parts that the figures assume
    split_memory_gb: float | None = None  # once the trial has split a batch that does not fit
    change: str | None = None  # the overrides that make it fit
    changed: "PlannedCell | None" = None  # the cell after a change that only the user can make

    predicted_throughput: float | None = None  # samples/s over all devices
    predicted_tokens_per_s: float | None = None
    throughput: Range | None = None
    tokens_per_s: Range | None = None
    rate_basis: str | None = None  # published runs, your runs, or peaks
    why_no_rate: str | None = None

    time_s: Range | None = None  # of all its repeats
    rent: Range | None = None
    job_time_s: float | None = None
    job_time_range_s: Range | None = None
    job_cost: float | None = None
    job_cost_range: Range | None = None
    price_source: str | None = None

    @property
    def runnable(self) -> "PlannedCell":
        """The cell whose figures hold: itself, or the changed one."""
        return self.changed or self


@dataclass(frozen=True)
class Check:
    """The user's runs in one setting, beside what was predicted without them. In samples/s."""

    model: str
    device: str
    precision: str | None
    batch_size: int | None
    runs: int
    measured_throughput: float
    tokens_per_sample: float | None
    predicted_throughput: float | None = None
    predicted_range: Range | None = None
    why_unused: str | None = None  # as an anchor

    @classmethod
    def of(cls, results: Sequence[Result], device: str) -> "Check":
        """The medians of trials that differ only in their seeds."""
        rate, tokens = (
            median(result.metrics.get(name, 0) for result in results)
            for name in ("throughput", "tokens_per_s")
        )
        first = results[0]
        labels = (first.model, device, first.precision, first.batch_size)
        return cls(*labels, len(results), rate, tokens / rate or None)

    def against(self, rate: float | None, rates: Range) -> "Check":
        """With this prediction and its range."""
        return replace(self, predicted_throughput=rate, predicted_range=rates)

    @property
    def error(self) -> float | None:
        """The predicted rate's distance from the measured one, as a share of it; above 0 if too high."""
        return (
            self.predicted_throughput and self.predicted_throughput / self.measured_throughput - 1
        )


@dataclass(frozen=True)
class Shortlist:
    """The devices worth a real measurement, with the reason for each, and the sweep that does it."""

    devices: dict[str, str]
    command: str


@dataclass(frozen=True)
class Plan:
    """Everything that `suite plan` prints."""

    cells: list[PlannedCell]
    currency: str
    job: Job | None = None
    checks: list[Check] = field(default_factory=list)
    shortlist: Shortlist | None = None

    def total(self, name: str) -> Range | None:
        """The sum of `time_s` or `rent`. None if it is unknown for any cell that can run.

        A cell runs on one variant of its device, so it adds the widest range over those.
        """
        by_command: dict[str, list[Range]] = {}
        for cell in (cell for cell in self.cells if cell.valid and not cell.changed):
            if (values := getattr(cell, name)) is None:
                return None
            by_command.setdefault(cell.command, []).append(values)
        lows = [min(low for low, _ in ranges) for ranges in by_command.values()]
        highs = [max(high for _, high in ranges) for ranges in by_command.values()]
        return (sum(lows), sum(highs)) if lows else None


def duration_s(spec: TrialSpec, rates: Range) -> Range | None:
    """The whole trial's time, shortest first. A full trial is assumed to run to its recipe's end."""
    protocol, data = spec.protocol, spec.prepared
    if protocol.name == "full" and not data.train_samples:
        return None
    ends = []
    for end, rate in enumerate(reversed(rates)):
        step_s = spec.batch_size / rate
        if protocol.name == "full":
            evaluations = spec.recipe.epochs / spec.recipe.eval_every_epochs
            # A forward pass is about a third of a training step.
            seconds = spec.recipe_steps * step_s + evaluations * data.eval_samples / rate / 3
        elif protocol.steps:
            seconds = protocol.steps * step_s
        else:
            seconds = (protocol.min_time_s, protocol.max_time_s or 10 * protocol.min_time_s)[end]
        seconds = min(seconds, protocol.max_time_s or seconds)
        ends.append(_START_S[end] + spec.compiles * _COMPILE_S[end] + seconds + 2 * step_s)
    return ends[0], ends[1]
