"""A trainer whose device, loader and evaluation only move a clock."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain, repeat

from suite.core.events import EventWriter, read_events
from suite.core.protocols import Task
from suite.core.spec import COMPUTE_DTYPES
from suite.measure.recorder import Recorder
from suite.summary.summarize import summarize


@dataclass
class FakeClock:
    now: float = 1000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now = round(self.now + seconds, 9)


def then_forever(values):
    values = list(values) if isinstance(values, list | tuple) else [values]
    return chain(values, repeat(values[-1]))


@dataclass
class FakeTrainer(Task):
    """A list gives one value per real step or evaluation; its last value then holds."""

    clock: FakeClock = field(default_factory=FakeClock)
    step_s: object = 0.1
    losses: object = 1.0
    qualities: object = 0.5
    load_s: float = 0.0
    eval_s: float = 0.0
    compile_s: float = 0.0
    asynchronous: bool = False
    observed: dict = field(default_factory=dict)
    syncs: int = 0
    rates: list = field(default_factory=list)

    def __post_init__(self):
        self.task = self
        self._step_s, self._losses, self._qualities = map(
            then_forever, (self.step_s, self.losses, self.qualities)
        )
        self._queued_s = self._loss_sum = 0.0

    def fit(self, steps):
        for batch, lr in steps:
            real = batch == "real"
            self._queued_s += next(self._step_s) if real else self.compile_s
            self._loss_sum += next(self._losses) if real else 1.0
            self.rates += [lr] * real
            if self.asynchronous:
                self.clock.advance(0.01)  # launching
                self._queued_s -= 0.01
            else:
                self._drain()

    def _drain(self):
        self.clock.advance(max(0, self._queued_s))
        self._queued_s = 0.0

    def sync(self):
        self.syncs += 1
        self._drain()

    def predict(self, batches):
        self.clock.advance(self.eval_s * list(batches).count("real"))
        return []

    def take_loss_sum(self):
        total, self._loss_sum = self._loss_sum, 0.0
        return total

    def observe(self):
        return {
            "compute_dtype": "float32",
            "tf32": {"matmul": False},
            "threads": 2,
            "compiled": False,
            "params": 25_000_000,
            "trainable_params": 25_000_000,
            **self.observed,
        }

    def __next__(self):
        self.clock.advance(self.load_s)
        return "real"

    def train_feed(self, first_step=0):
        return self

    def state(self):
        return {}

    def restore(self, state):
        pass

    def score(self, outputs):
        return next(self._qualities), 101

    def ready(self):
        return not self.load_s

    def throwaway_batch(self, training):
        return "throwaway"

    def eval_batches(self):
        return ["real"]

    def chance_quality(self):
        return 0.1

    def flops_per_sample(self, phase=0):
        return 1.25e9, 1e9

    def matmul(self, size):
        return lambda: self.clock.advance(2 * size**3 / 1e12)

    def gather(self, value):
        return [value]

    def exchange(self):
        return lambda: self.clock.advance(0.002)

    def device_memory_gb(self):
        return None

    def busy(self):
        return False

    def tracing(self, directory):
        return nullcontext()

    def close(self):
        pass

    def reset(self):
        pass


def record(spec, trainer, folder, clock=None, before=lambda events: None):
    """The result and events of `trainer` under the real recorder and summarizer."""
    events = EventWriter(folder / "events.jsonl", clock or trainer.clock)
    events.path.unlink(missing_ok=True)
    for kind in ("started", "ready", "building"):
        events.emit(kind)
    mark_edge = before(events) or (lambda: None)
    Recorder(spec, trainer, events, mark_edge).run()
    recorded = read_events(events.path)
    return summarize(spec, recorded)[0], recorded


class _RealTime:
    __call__ = staticmethod(time.perf_counter)
    advance = staticmethod(time.sleep)


class QuickTrainer(FakeTrainer):
    """For real worker processes that need no framework: `framework.trainer=...:QuickTrainer`.

    The seed picks a mishap.
    """

    RAISES, SEGFAULTS, HANGS, NEEDS_SMALL_BATCH, ALWAYS_TOO_LARGE, HOARDS = range(101, 107)

    def __init__(self, spec, threads):
        super().__init__(_RealTime(), step_s=0.01, qualities=0.99)
        self.observed = {"compute_dtype": COMPUTE_DTYPES[spec.precision]}
        self._spec = spec

    @staticmethod
    def claim_device(spec, threads):
        return {"device_name": spec.device.name, "libraries": {"fake": "1"}}

    def __next__(self):
        spec = self._spec
        if spec.seed == self.RAISES:
            raise ValueError("a broken layer")
        if spec.seed == self.SEGFAULTS:
            import ctypes

            ctypes.string_at(0)
        if spec.seed == self.HOARDS:
            self._hoard = b"x" * 2**28
        too_large = spec.seed == self.NEEDS_SMALL_BATCH and spec.batch_size / spec.accumulate > 40
        if too_large or spec.seed == self.ALWAYS_TOO_LARGE:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        if spec.seed == self.HANGS and len(self.rates) == 2:
            time.sleep(120)
        return "real"

    def matmul(self, size):
        return lambda: time.sleep(0.041)


QUICK = (f"framework.trainer={__name__}:QuickTrainer", "energy.idle_s=0.05")
