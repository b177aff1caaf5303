"""A second opinion on a card's energy: nvidia-smi's power readings, integrated over time."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from acceptance.bench import stop
from acceptance.verdicts import Unsure

Reading = tuple[float, float]  # Unix time in seconds, and watts

# A card may sample for 25 ms in every 100, so the interval is no multiple of that period.
_INTERVAL_MS = 130
_LONGEST_GAP_S = 2


def has_nvidia_smi() -> bool:
    """Whether the program is on the PATH."""
    return shutil.which("nvidia-smi") is not None


@contextmanager
def logging_power(uuid: str, log: Path) -> Iterator[None]:
    """Has nvidia-smi write one card's power to `log` for as long as the block runs."""
    query = ["--query-gpu=timestamp,power.draw", "--format=csv,noheader,nounits"]
    with log.open("wb") as file:
        process = subprocess.Popen(
            ["nvidia-smi", f"--id={uuid}", *query, "-lms", str(_INTERVAL_MS)],
            env={**os.environ, "TZ": "UTC"},  # its timestamps name no zone
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
        try:
            yield
        finally:
            stop(process, signal.SIGINT)  # the documented way to end its loop


def readings_in(text: str) -> list[Reading]:
    """Passes over lines without a figure, such as `[N/A]`, and a last line that was cut short."""
    readings = []
    for line in text.split("\n")[:-1]:
        stamp, _, watts = line.partition(",")
        with suppress(ValueError):
            moment = datetime.strptime(stamp, "%Y/%m/%d %H:%M:%S.%f").replace(tzinfo=UTC)
            readings.append((moment.timestamp(), float(watts)))
    return readings


def joules(readings: list[Reading], start: float, end: float) -> float:
    """The energy between two Unix times, with a straight line between readings."""
    if not readings or readings[0][0] > start or readings[-1][0] < end:
        raise Unsure("nvidia-smi's readings do not cover the whole run")
    total = 0.0
    for (before, watts_before), (after, watts_after) in pairwise(readings):
        left, right = max(before, start), min(after, end)
        if left >= right:
            continue
        if after - before > _LONGEST_GAP_S:
            raise Unsure(f"nvidia-smi gave no reading for {after - before:.0f} s")
        share = ((left + right) / 2 - before) / (after - before)
        total += (right - left) * (watts_before + share * (watts_after - watts_before))
    return total
