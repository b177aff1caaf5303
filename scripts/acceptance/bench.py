"""What a case works with: the product's commands, run in a private folder and under a deadline."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from acceptance import ROOT
from acceptance.machine import Machine
from acceptance.verdicts import Failed, Hung, Verdict, require

Json = dict[str, Any]
T = TypeVar("T")

COMPLETED = ("ok", "target_missed")
GRACE_S = 10  # for a stopped command to store what it has
_USERS_PLACES = ("MLFLOW_TRACKING_URI", "SUITE_PENDING")


@dataclass
class Command:
    """A process that a case has started."""

    process: subprocess.Popen[bytes]
    output: IO[bytes]
    errors: IO[bytes]

    def json(self) -> Any:
        """What it printed, once it has ended. Without JSON, its last error fails the case."""
        try:
            return json.loads(_text(self.output))
        except ValueError:
            raise Failed(f"exit status {self.process.returncode}: {self.last_error()}") from None

    def last_error(self) -> str:
        """The last line of its standard error, once it has ended."""
        return (_text(self.errors).strip() or "it printed no error").splitlines()[-1]


class Bench:
    """One invocation's machine, store and cache, and the results that its cases share."""

    def __init__(self, machine: Machine, work: Path, experiment: str) -> None:
        self.machine, self.work, self.experiment = machine, work, experiment
        self.checkpoints, self.site = work / "checkpoints", work / "site"
        self.unpacked: list[str] = []  # the packages that came from wheels
        self.unmet: list[str] = []  # the requirements that neither machine nor wheels meet
        self._log, self._deadline = work / "logs/set-up.log", 0.0
        self._shared: dict[object, Any] = {}
        self._log.parent.mkdir(parents=True, exist_ok=True)
        path = [str(self.site), str(ROOT), os.environ.get("PYTHONPATH")]
        self._environment = {
            **{name: value for name, value in os.environ.items() if name not in _USERS_PLACES},
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
            "SUITE_CACHE": str(work / "cache"),
            "SUITE_CHECKPOINTS": str(self.checkpoints),
            "TORCHINDUCTOR_CACHE_DIR": str(work / "compiled"),
            "HF_HUB_OFFLINE": "1",
            **self.sized({}, {"OMP_NUM_THREADS": "1"}),
        }

    def begin(self, name: str, limit_s: float) -> Path:
        """Gives the commands that follow `limit_s` seconds in all, and returns their new log."""
        self._log, self._deadline = self.work / f"logs/{name}.log", time.monotonic() + limit_s
        self._log.write_text("")
        return self._log

    def sized(self, gpu: T, cpu: T) -> T:
        """The full size on a GPU, or the small one in a rehearsal."""
        return gpu if self.machine.is_gpu else cpu

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Shares a result between cases. A failure is shared too, so that a hang is paid for once."""
        if key not in self._shared:
            try:
                self._shared[key] = make()
            except Verdict as verdict:
                problem = f"it needs a run of {self._log.stem} that did not finish: {verdict}"
                self._shared[key] = type(verdict)(problem)
                raise
        if isinstance(found := self._shared[key], Verdict):
            raise found
        return found  # type: ignore[no-any-return]

    def forget_failures(self) -> None:
        """Lets later cases try again what the end of a stage cut short."""
        self._shared = {k: v for k, v in self._shared.items() if not isinstance(v, Verdict)}

    def keys(self, *words: str) -> list[str]:
        """A trial's overrides: this device, its usual precision, and `words`, of which the last wins."""
        # A rehearsal's steps are tiny, so further threads would only wait for each other.
        device = self.sized(["hw=auto"], ["hw=cpu", "threads=1"])
        usual = (f"precision={self.machine.precisions[0]}", f"experiment={self.experiment}")
        every = (*device, *usual, *words)
        return list({word.partition("=")[0]: word for word in every}.values())

    def suite(self, *words: str) -> Any:
        """Runs a command of the product to its end, and returns its JSON."""
        return self.python("-m", "suite", *words, "--json")

    def trial(self, *words: str, ends: Sequence[str] = COMPLETED) -> Json:
        """Runs one trial and returns its result. Any status but those in `ends` fails the case."""
        (result,) = self.suite(*self.keys(*words))
        status, reason = result["status"], result["reason"]
        require(status in ends, f"{status}: {reason}" if reason else f"{status}, not {ends[0]}")
        on_gpu = result["hw"] != "cpu"
        require(status not in COMPLETED or on_gpu == self.machine.is_gpu, "it ran on the CPU")
        return result  # type: ignore[no-any-return]

    def python(self, *arguments: str) -> Any:
        """Runs this interpreter to its end, and returns the JSON that it printed."""
        with self.started(*arguments) as command:
            self.wait(command)
            return command.json()

    @contextmanager
    def started(self, *arguments: str) -> Iterator[Command]:
        """Starts this interpreter. When the block ends, it is stopped and its output is logged."""
        if time.monotonic() >= self._deadline:
            raise Hung("no time was left for its next command")
        self.note(f"$ python {shlex.join(arguments)}")
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.work,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            try:
                yield Command(process, output, errors)
            finally:
                stop(process)
                self.note(_text(errors) + _text(output))

    def wait(self, command: Command, until: Callable[[], object] = lambda: False) -> None:
        """Returns when the command ends or `until()` holds, and raises `Hung` at the deadline."""
        while command.process.poll() is None and not until():
            if time.monotonic() >= self._deadline:
                raise Hung("its command was still running at the time limit, and was stopped")
            time.sleep(0.1)

    def note(self, text: str) -> None:
        """Adds to the current case's log."""
        with self._log.open("a", encoding="utf-8") as log:
            print(text, file=log)


def stop(process: subprocess.Popen[bytes], first: int = signal.SIGTERM) -> None:
    """Asks a process that leads its own group to end, and kills the group if it does not."""
    process.send_signal(first)
    try:
        process.wait(GRACE_S)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # one that is stuck in the driver never ends
            process.wait(1)


def warning(result: Json, code: str) -> str | None:
    """The message of a result's warning, if it has that one."""
    return next((w["message"] for w in result["warnings"] if w["code"] == code), None)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
