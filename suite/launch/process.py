"""A trial's worker on this machine: one process for each rank, which start and end together."""

import math
import select
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from suite.core import stopping
from suite.core.errors import Lost, Refusal, Unsupported, disk_full_reason, is_disk_full
from suite.core.events import Event, last
from suite.core.files import flush_to_disk
from suite.core.guardian import temporary_folder
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.hardware import cpu
from suite.hardware.power import Probe
from suite.launch.cores import placements, threads_per_process
from suite.launch.environment import interpreter, worker_environment
from suite.launch.nodes import Nodes
from suite.launch.rank import Rank
from suite.launch.rendezvous import rank_variables
from suite.launch.script import ScriptRank
from suite.launch.watchdog import Watchdog, cpu_seconds
from suite.measure.meter import Meter
from suite.outbox.artifacts import EVENTS_FILE, LOG_FILE, SPEC_FILE
from suite.outbox.disk import room_kept_in, unless_disk_full
from suite.summary.faults import first_cause

_HOST_MEMORY_SHARE = 0.9
_STRAGGLER_S = 300  # for a rank to end after another has; it may be writing a trace
_EXIT_S = 5  # for a process to exit when it is told to, perhaps after writing its stack
_CHECKPOINT_S = 25  # after SIGTERM; by default Slurm kills at 30 s, and the result must be kept too
_LOG_TAIL = 200_000
_FOR_ENERGY = ("meter", "idle", "sample", "clock_started", "window", "evaluation")
_FOR_JOINING = ("checkpoint", "earlier", "resumed")


class Worker:
    """Starts at once, and imports its framework while the supervisor does other work.

    The supervisors of a trial's nodes call the same methods in the same order.
    """

    def __init__(
        self, spec: TrialSpec, nodes: Nodes | None = None, directory: Path | None = None
    ) -> None:
        """Artifacts go to `directory`; without one, to a folder that is removed with the worker."""
        python, self._nodes = interpreter(spec), nodes or Nodes()
        # A machine that is only being checked starts one process.
        spec = spec if nodes else replace(spec, devices=1, nodes=1)
        self._cleanup = ExitStack()
        self._scratch = self._cleanup.enter_context(temporary_folder("suite-trial-"))
        self.directory = directory or self._scratch / "artifacts"
        self._ranks: list[Rank] = []
        self._size, self._watchdog_s = spec.processes, spec.watchdog_s
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            environment = worker_environment(self.assign(spec), self._scratch)
            command = [python, "-m", "suite.worker", str(self._scratch / SPEC_FILE)]
            if spec.script:
                self._ranks.append(ScriptRank(spec, command, self.directory, environment))
            else:
                self._start_ranks(spec, command, environment)
        except BaseException:
            self.__exit__()
            raise
        self.log = self._ranks[0].log

    def _start_ranks(
        self, spec: TrialSpec, command: list[str], environment: dict[str, str]
    ) -> None:
        places = zip(rank_variables(spec, self._nodes), placements(spec), strict=True)
        first = self._nodes.number * spec.processes_per_node
        for number, (variables, place) in enumerate(places, start=first):
            of_rank = environment | variables | place.variables
            with place.for_children():
                rank = Rank(number, command, self._folder(number), of_rank)
            self._ranks.append(rank)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with unless_disk_full():
            self.stop()
        for rank in self._ranks:
            rank.socket.close()
        self._cleanup.close()

    @property
    def events(self) -> list[Event]:
        """The events of this machine's first rank, and of its meter."""
        return self._ranks[0].events

    @property
    def has_finished(self) -> bool:
        """Whether every rank on this machine completed its protocol."""
        return all(rank.has_finished for rank in self._ranks)

    def _folder(self, rank: int) -> Path:
        return self.directory / "ranks" / str(rank) if rank else self.directory

    def assign(self, spec: TrialSpec) -> TrialSpec:
        """Keeps `spec` as an artifact, and gives the processes one that names their share of cores."""
        spec.write(self.directory / SPEC_FILE)
        flush_to_disk(self.directory / SPEC_FILE)
        if spec.processes_per_node > 1:
            spec = replace(spec, threads=threads_per_process(spec))
        spec.write(self._scratch / SPEC_FILE)
        return spec

    def _sleep(self, seconds: float) -> None:
        """Sleeps until the first rank reports an edge, any ends, a node speaks, or the time is up."""
        deadline = time.monotonic() + seconds
        while running := [rank for rank in self._ranks if not rank.has_ended]:
            sockets = [*(rank.socket for rank in running), *self._nodes.sockets]
            woken = select.select(sockets, [], [], max(0, deadline - time.monotonic()))[0]
            for rank in running:
                if rank.socket in woken:
                    rank.hear()
                elif not woken:  # a loader's process may hold the socket open
                    rank.has_ended = rank.process.poll() is not None
            only_edges_of_others = {rank.socket for rank in running[1:] if not rank.has_ended}
            if not woken or not only_edges_of_others.issuperset(woken):
                return

    def _is_doomed(self) -> bool:
        return any(rank.has_failed for rank in self._ranks) or self._nodes.has_bad_news()

    def _new_watchdog(self) -> Watchdog:
        return Watchdog(
            self._watchdog_s, lambda: sum(cpu_seconds(rank.process.pid) for rank in self._ranks)
        )

    def _has_hung(self, watchdog: Watchdog, suspects: list[Rank]) -> bool:
        """Whether the worker hangs. If so, all `suspects` write their stacks and end.

        Ranks wait for each other, so only the stacks show which one is the cause.
        """
        complaint = watchdog.complaint(sum(rank.signs_of_life for rank in self._ranks))
        if complaint and suspects:
            suspects[0].log.emit("error", status="failed", reason=complaint)
            for rank in suspects:
                rank.ask_for_stack()
            for rank in suspects:
                rank.wait(_EXIT_S)
        return bool(complaint)

    def _agree_on_fault(self) -> Event | None:
        fault = first_cause(self._nodes.share(first_cause(rank.fault() for rank in self._ranks)))
        if fault and self._size > 1:
            log = (self._folder(fault["rank"] or 0) / LOG_FILE).relative_to(self.directory)
            fault["reason"] = f"Rank {fault['rank']}: {fault['reason'].replace(LOG_FILE, str(log))}"
        return fault

    def wait_until_ready(self) -> Event:
        """Waits until every rank of every node has claimed its device. Returns the `ready` event."""
        watchdog, has_hung = self._new_watchdog(), False
        while late := [rank for rank in self._ranks if not last(rank.events, "ready")]:
            stopping.heed()
            if self._is_doomed() or (has_hung := self._has_hung(watchdog, late)):
                break
            self._sleep(0.1 if self._size > 1 else 1)
        stopping.heed()
        if has_hung or self._is_doomed():
            self._sleep(0)
            self.stop()
        if fault := self._agree_on_fault():
            if fault["status"] == "killed":
                raise Lost(fault["reason"])
            if has_hung:  # no artifact will be kept
                stack = " ".join(late[0].output.rpartition("first):")[2].split()[:30])
                raise Refusal(fault["reason"].replace(f"is in {LOG_FILE}", f"began: {stack}"))
            raise (Refusal if is_disk_full(fault["reason"]) else Unsupported)(fault["reason"])
        return last(self.events, "ready") or {}

    def train(
        self, spec: TrialSpec, probes: list[Probe], watch: Callable[[list[Event]], None]
    ) -> Event | None:
        """Lets a ready worker run the assigned `spec`, and meters it. Gives the fault, if any."""
        meter = Meter(spec, probes, self.log, *(rank.process.pid for rank in self._ranks))
        limit_gb = spec.memory_limit_gb or _HOST_MEMORY_SHARE * cpu.memory_gb() / len(self._ranks)
        try:
            with room_kept_in(self.directory.parent):
                meter.measure_idle(spec.energy.idle_s)
                try:
                    for _ in self._running(spec.energy.sample_s):
                        meter.sample()
                        watch(self.events)
                        if max(meter.memory_gb) > limit_gb:
                            break
                    self._sleep(0)  # the rank that failed first may not be the one that woke us
                except KeyboardInterrupt:
                    if stopping.is_termination():
                        self._await_checkpoint(spec, meter)
                    raise
                finally:
                    with unless_disk_full():
                        meter.sample()
                    if not self.has_finished:
                        for rank in self._ranks:  # before they could use up the room
                            rank.kill()
        except OSError as error:
            if not is_disk_full(error):
                raise
            if not self.has_finished:
                self.log.emit("error", status="failed", reason=disk_full_reason(self.directory))
        finally:
            if not self.has_finished:  # finished ranks wait for those of the other nodes
                self.stop()
            meter.close()
        for rank, last_seen_gb in zip(self._ranks, meter.memory_gb, strict=True):
            self._report_memory(spec, rank, last_seen_gb, limit_gb)
        fault = self._agree_on_fault()
        # Every node has now reported, so no rank needs its peers any more.
        for rank in self._ranks:
            rank.release()
        for rank in self._ranks:
            rank.wait(_EXIT_S)
        self.stop()
        if fault and self._size > 1:
            self.log.emit(
                "error", status=fault["status"], reason=fault["reason"], rank=fault["rank"]
            )
        return fault

    def _await_checkpoint(self, spec: TrialSpec, meter: Meter) -> None:
        """Passes SIGTERM on, and goes on metering while the ranks write a checkpoint and end."""
        if not (
            spec.checkpoint_dir and spec.checkpoint_every_s and last(self.events, "clock_started")
        ):
            return
        note(f"Writing a checkpoint before stopping, for at most {_CHECKPOINT_S} s.")
        deadline = time.monotonic() + _CHECKPOINT_S
        for rank in self._ranks:
            rank.process.terminate()
        while not all(rank.has_ended for rank in self._ranks) and time.monotonic() < deadline:
            if self._nodes.has_bad_news():  # the checkpoint is written by now, or cannot be
                return
            self._sleep(spec.energy.sample_s)
            with unless_disk_full():
                meter.sample()

    def _running(self, interval_s: float) -> Iterator[None]:
        """Releases the ranks, and yields at each edge and interval until they end or must be ended."""
        stopping.heed()
        for rank in self._ranks:
            rank.release()
        deadline, watchdog = math.inf, self._new_watchdog()
        while not self._is_doomed() and (running := [r for r in self._ranks if not r.has_ended]):
            stopping.heed()
            if len(running) < len(self._ranks):
                deadline = min(deadline, time.monotonic() + _STRAGGLER_S)
            if time.monotonic() > deadline:
                reason = f"It still ran {_STRAGGLER_S} s after another rank had finished."
                running[0].log.emit("error", status="failed", reason=reason)
                return
            if self._has_hung(watchdog, running):
                return
            self._sleep(interval_s)
            yield

    def _report_memory(
        self, spec: TrialSpec, rank: Rank, last_seen_gb: float, limit_gb: float
    ) -> None:
        finished = last(rank.events, "finished") or {}
        peak_gb = max(last_seen_gb, finished.get("host_memory_gb", 0))
        # The kernel kills without a word, and memory may double between two samples.
        killed_when_large = (
            rank.has_failed
            and rank.process.returncode == -signal.SIGKILL
            and peak_gb > cpu.memory_gb() / 2 / len(self._ranks)
        )
        if peak_gb > limit_gb or killed_when_large:
            batch = spec.batch_size // spec.ranks // spec.accumulate
            reason = f"A batch of {batch} needs more than {min(peak_gb, limit_gb):.1f} GB of host memory."
            rank.log.emit("error", status="out_of_memory", reason=reason)

    def stop(self) -> None:
        """Kills every rank that still runs, and logs the exits."""
        for rank in self._ranks:
            rank.kill()
        for rank in self._ranks:
            rank.stop()

    def gather(self) -> None:
        """Brings every node's logs and meter readings to node 0, once training has ended."""
        ends = [last(rank.events, "finished") or {} for rank in self._ranks]
        report: dict[str, Any] = {"peak_gb": max(end.get("peak_memory_gb", 0) for end in ends)}
        if self._nodes.number:
            report["energy"] = [e for e in self.events if e["event"] in _FOR_ENERGY + _FOR_JOINING]
            report["ranks"] = [(r.log.path.read_text(), r.output[-_LOG_TAIL:]) for r in self._ranks]
        reports = self._nodes.gather(report)
        for node, theirs in enumerate(reports[1:], start=1):
            self.log.emit("node", number=node, events=theirs["energy"])
            for number, texts in enumerate(theirs["ranks"], start=node * len(self._ranks)):
                self._folder(number).mkdir(parents=True)
                for name, text in zip((EVENTS_FILE, LOG_FILE), texts, strict=True):
                    (self._folder(number) / name).write_text(text)
        peak_gb = max((theirs["peak_gb"] for theirs in reports), default=0)
        # The fullest device decides what fits.
        if peak_gb > ends[0].get("peak_memory_gb", math.inf):
            self.log.append({**ends[0], "peak_memory_gb": peak_gb})
