"""The one clock of a trial. It decides when to sync, evaluate, save and stop, for every framework."""

import math
import signal
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from suite.core.errors import Lost
from suite.core.events import Event, EventWriter, Fields
from suite.core.protocols import Feed, Score, Step, Task, Trainer, Work
from suite.core.schedule import learning_rate
from suite.core.spec import TrialSpec
from suite.measure.checkpoints import Checkpoints
from suite.measure.memory import peak_resident_gb
from suite.measure.position import Position
from suite.measure.rehearsal import rehearse
from suite.measure.saving import save_weights
from suite.measure.stopping import TERMINATED, Stopping

EXPLODED_LOSS_FACTOR = 100  # times the loss of the untrained network
TRACED_STEPS = 5
_IDLE_POLL_S = 0.0005
_SIGTERM_POLL_S = 1.0  # during an evaluation


class Recorder:
    """Hands a trainer its steps, and does its own work in the gaps between them."""

    def __init__(
        self,
        spec: TrialSpec,
        trainer: Trainer,
        events: EventWriter,
        mark_edge: Callable[[], None] = lambda: None,
    ) -> None:
        """`mark_edge` is called at each end of training, evaluation and checkpoints, for the meter."""
        self._spec, self._trainer, self._events = spec, trainer, events
        self._clock, self._mark_edge = events.clock, mark_edge
        self._tasks: list[Task] = [
            trainer.task,
            *(trainer.later_tasks if spec.later_phases else []),
        ]
        self._position = Position()
        self._checkpoints: Checkpoints | None = None
        self._untrained_loss = math.inf
        self._edge = 0.0  # the end of the last window, evaluation or checkpoint
        self._clock_zero = 0.0  # when the clock would have started, had it never stood still
        self._stop: str | None = None
        self._got_sigterm = False
        self._at_saving: Fields = {}

    def run(self) -> None:
        """Trains to the protocol's end. Raises Lost after a SIGTERM, once a checkpoint is written."""
        on_sigterm = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
        try:
            self._trainer.fit(self._steps())
        finally:
            if self._checkpoints:
                signal.signal(signal.SIGTERM, on_sigterm)
        if self._stop == TERMINATED:
            raise Lost("The worker was stopped by a signal.")
        if self._stop is None:
            raise RuntimeError("The trainer stopped before the recorder did.")
        if self._position.best_quality is not None:
            self._tasks[-1].save_artifacts(self._events.path.parent)
        self._events.emit("finished", **(self._at_saving or self._end()))

    def _end(self) -> Fields:
        on_device, on_host = self._trainer.device_memory_gb(), peak_resident_gb()
        return {
            "stop": str(self._stop),
            "peak_memory_gb": on_host if on_device is None else on_device,
            "host_memory_gb": on_host,
        }

    def _save(self) -> None:
        """The peaks are read first, because the copies that saving makes are no part of training."""
        self._at_saving = self._end()
        size = save_weights(self._trainer, self._events.path.parent, self._spec.processes)
        # The others wait here, since a rank that ends long before the first counts as a fault.
        self._at_saving["weights_bytes"] = sum(self._of_all_processes(size))

    def _steps(self) -> Iterator[Step]:
        loss = yield from rehearse(self._spec, self._trainer, self._tasks, self._events)
        self._untrained_loss = max(self._of_all_processes(loss))

        if self._spec.checkpoint_dir:
            self._checkpoints = Checkpoints(
                self._spec, self._trainer, self._tasks[-1], self._events, self._of_all_processes
            )
            if self._spec.resume:
                self._position = self._checkpoints.resume()
            if self._spec.checkpoint_every_s is not None:
                # Only now, because `fit` installs Lightning's handler, which would end the trial.
                signal.signal(signal.SIGTERM, self._on_sigterm)

        position = self._position
        if self._spec.protocol.name == "full" and not position.step:
            self._score_untrained()
        self._mark_edge()
        self._start_clock(self._clock())
        self._events.emit("clock_started", t=self._edge, unix_time=time.time())
        for phase in self._spec.phases[position.phase :]:
            stopping = Stopping(phase, len(self._tasks), position)
            with closing(self._tasks[position.phase].train_feed(position.phase_step)) as feed:
                stop = yield from self._phase(feed, stopping)
                if stopping.ends_trial(stop):
                    self._stop = stop
                    self._mark_edge()
                    if self._spec.save and stop not in (TERMINATED, "diverged"):
                        self._save()
                    if self._spec.profile and stop != TERMINATED:
                        yield from self._trace(feed)
                    return
            position.phase, position.phase_first_step = position.phase + 1, position.step

    def _score_untrained(self) -> None:
        if (task := self._tasks[-1]).scores_untrained:
            quality = Score(*task.score(self._trainer.predict(task.eval_batches()))).quality
            self._events.emit("untrained", quality=quality if math.isfinite(quality) else None)

    def _on_sigterm(self, *_: object) -> None:
        self._got_sigterm = True

    def _phase(self, feed: Feed, stopping: Stopping) -> Generator[Step, None, str]:
        """Trains, evaluates and saves until the phase ends, and returns the reason."""
        checkpoints, position, window_steps = self._checkpoints, self._position, 1
        while True:
            if not position.owes_evaluation:
                most_steps = window_steps if self._spec.processes > 1 else math.inf
                window = yield from self._window(
                    stopping.spec, feed, min(most_steps, stopping.steps_to_pause())
                )
                stopping.add(window)
                if self._has_diverged(window["loss"]):
                    return "diverged"
            # The first process decides. Ranks that went by their own clocks could disagree, and hang.
            if (
                position.owes_evaluation
                or self._of_all_processes(stopping.is_time_to_evaluate())[0]
            ):
                self._evaluate()
            is_due = checkpoints is not None and checkpoints.is_due(position)
            views = self._of_all_processes(
                (stopping.reason(), stopping.steps_to_fill(), is_due, self._got_sigterm)
            )
            stop, window_steps, is_due, _ = views[0]
            if stop and not position.owes_evaluation:
                return str(stop)
            is_terminated = any(got_sigterm for *_, got_sigterm in views)
            if checkpoints and (is_due or is_terminated):
                self._start_clock(checkpoints.save(position, self._edge, self._mark_edge))
            if is_terminated:
                return TERMINATED

    def _start_clock(self, now: float) -> None:
        self._edge, self._clock_zero = now, now - self._position.elapsed_s

    def _read_clock(self) -> float:
        self._edge = self._clock()
        self._position.elapsed_s = self._edge - self._clock_zero
        return self._edge

    def _of_all_processes(self, value: Any) -> list[Any]:
        return self._trainer.gather(value) if self._spec.processes > 1 else [value]

    def _window(
        self, spec: TrialSpec, feed: Feed, most_steps: float
    ) -> Generator[Step, None, Event]:
        """Steps until the window is due, then the only sync in it."""
        trainer, clock, position = self._trainer, self._clock, self._position
        task, whole_batch = self._tasks[position.phase], Work(spec.batch_size)
        start, steps = self._edge, 0
        wait_s, recorder_s, samples, tokens = 0.0, clock() - start, 0, 0
        while True:
            resumed = clock()
            # Waiting costs nothing while the device still has queued work.
            while not feed.ready() and trainer.busy():
                time.sleep(_IDLE_POLL_S)
                resumed = clock()
            lr = learning_rate(spec, position.phase_step, position.stalls)
            work = task.work(position.phase_step) or whole_batch
            samples, tokens = samples + work.samples, tokens + (work.tokens or 0)
            asked = clock()
            batch = next(feed)
            wait_s += clock() - asked
            recorder_s += asked - resumed
            yield Step(batch, lr)
            position.step, steps = position.step + 1, steps + 1
            is_due = self._got_sigterm or clock() - start >= spec.protocol.window_s
            if (is_due and spec.processes == 1) or steps >= most_steps:
                break
        trainer.sync()
        # This waits for the slowest process, so the window's time is that one's.
        losses, waits_s = zip(
            *self._of_all_processes((trainer.take_loss_sum(), wait_s)), strict=True
        )
        loss = sum(losses) / len(losses) / steps
        window: Event = {
            "event": "window",
            "t": self._read_clock(),
            "start": start,
            "end": self._edge,
            "step": position.step,
            "samples": samples,
            "steps": steps,
            "data_wait_s": max(waits_s),
            "recorder_s": recorder_s,
            "loss": loss if math.isfinite(loss) else None,
            "lr": lr,
            **({"tokens": tokens} if tokens else {}),
            **({"phase": position.phase} if position.phase else {}),
        }
        self._events.append(window)
        return window

    def _has_diverged(self, loss: float | None) -> bool:
        return loss is None or loss > EXPLODED_LOSS_FACTOR * max(1.0, self._untrained_loss)

    def _evaluate(self) -> None:
        """Always on the last phase's data, so that the evaluations of a trial are comparable."""
        task, metric = self._tasks[-1], self._spec.task.metric
        start, position = self._edge, self._position
        self._mark_edge()
        batches = task.eval_batches()
        position.owes_evaluation = False
        outputs = self._trainer.predict(
            self._until_sigterm(batches) if self._checkpoints else batches
        )
        if position.owes_evaluation:
            return
        score = Score(*task.score(outputs))
        quality = score.quality if math.isfinite(score.quality) else None
        end = self._read_clock()
        self._mark_edge()
        best = metric.best([position.best_quality, quality])
        position.stalls += best == position.best_quality
        position.best_quality = best
        self._events.emit(
            "evaluation",
            start=start,
            end=end,
            step=position.step,
            quality=quality,
            samples=score.samples,
            chance=task.chance_quality(),
            others=dict(score.others or {}),
        )

    def _until_sigterm(self, batches: Iterable[Any]) -> Iterator[Any]:
        """An evaluation can outlast the grace period, so all ranks leave it at the same batch."""
        start, next_look = self._clock(), 1.0
        for count, batch in enumerate(batches, start=1):
            yield batch
            if count >= next_look:
                per_poll = count * _SIGTERM_POLL_S / max(self._clock() - start, 1e-3)
                # Early batches may only have been queued, so the stride at most doubles.
                looks = self._of_all_processes((self._got_sigterm, count + min(count, per_poll)))
                if any(got_sigterm for got_sigterm, _ in looks):
                    self._position.owes_evaluation = True
                    return
                next_look = looks[0][1]

    def _trace(self, feed: Feed) -> Iterator[Step]:
        with self._trainer.tracing(self._events.path.parent / "trace"):
            for _ in range(TRACED_STEPS):
                yield Step(next(feed), 0.0)
            self._trainer.sync()
