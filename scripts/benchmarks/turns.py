"""Training loops that take turns on the machine, one step at a time.

Each loop lives in its own process and is timed by the same stopwatch, from the end of one step to
the end of the next. Short turns cancel the drift of a shared machine.
"""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.measure.memory import peak_resident_gb

WARM_UP_STEPS = 2
_LET_THREADS_SLEEP_S = 0.02


@dataclass(frozen=True)
class Contestant:
    loop: str  # import path of a function of the spec and a Stopwatch
    spec: TrialSpec
    environment: Mapping[str, str]
    folder: str = ""  # of image files, for the loops that read them themselves


class Stopwatch:
    def __init__(self) -> None:
        self._left = WARM_UP_STEPS
        self._answers = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)  # the frameworks' own output goes to the log
        self._start = time.perf_counter()

    def step_ended(self, tokens: int = 0) -> None:
        """A loop that gives the step's real `tokens` is timed in tokens per second."""
        self._left -= 1
        if self._left == 0:
            seconds = time.perf_counter() - self._start
            print(seconds, tokens, peak_resident_gb(), file=self._answers)
            if not sys.stdin.readline():
                os._exit(0)
            self._left, self._start = 1, time.perf_counter()


def race(
    contestants: dict[str, Contestant], rounds: int, peaks_gb: dict[str, float] | None = None
) -> dict[str, list[float]]:
    """Each contestant's rate, by round. `peaks_gb` is given each one's peak memory."""
    with ExitStack() as stack:
        processes = {}

        def wait_for(name: str) -> float:
            if not (answer := processes[name].stdout.readline()):
                sys.exit(f"{name} failed:\n{Path(f'{name}.log').read_text()[-3000:]}")
            seconds, tokens, peak_gb = map(float, answer.split())
            if peaks_gb is not None:
                peaks_gb[name] = peak_gb
            return (tokens or contestants[name].spec.batch_size) / seconds

        for name, contestant in contestants.items():
            contestant.spec.write(spec_file := Path(f"{name}.json"))
            words = [contestant.loop, str(spec_file), contestant.folder]
            process = subprocess.Popen(
                [sys.executable, "-m", __name__, *words],
                env=contestant.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(Path(f"{name}.log").open("w")),
                text=True,
                bufsize=1,
            )
            processes[name] = stack.enter_context(process)
            wait_for(name)

        rates: dict[str, list[float]] = {name: [] for name in contestants}
        for number in range(rounds):
            for name in list(contestants)[:: -1 if number % 2 else 1]:
                time.sleep(_LET_THREADS_SLEEP_S)
                print(file=processes[name].stdin)
                rates[name].append(wait_for(name))
    return rates


if __name__ == "__main__":
    stopwatch = Stopwatch()
    load(sys.argv[1])(TrialSpec.read(Path(sys.argv[2])), stopwatch, *filter(None, sys.argv[3:]))
