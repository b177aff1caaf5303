"""The energy of an MLPerf run, from the power logs beside it."""

from collections import defaultdict
from pathlib import Path

from suite.core.errors import Refusal
from suite.importers.mlperf_log import LogRecord, Run, entries

_KEYS = (
    *("power_measurement_start", "power_reading", "power_measurement_stop"),
    *("conversion_eff", "interconnect_power_est"),
)


class EnergyUnknown(Exception):
    """The logs are readable, and give no energy. The message says why."""


def energy_j(run: Run) -> dict[tuple[str, bool], float]:
    """By component (nodes or switches), and by whether it is an estimate and not metered."""
    folder = run.path.parent / "power" / run.path.stem
    if not _logs(folder, "node"):
        raise EnergyUnknown(f"{run.path.name} has no power log")
    joules: dict[tuple[str, bool], float] = defaultdict(float)
    for component, kind in (("nodes", "node"), ("switches", "sw")):
        for path in _logs(folder, kind):
            log, last = _read(path)
            estimates = [e for e in log if e.key == "interconnect_power_est" and kind == "sw"]
            watts = _amount(path, estimates[0]) if estimates else _metered_w(path, log, last)
            joules[component, bool(estimates)] += _efficiency(path, last) * watts * run.time_s
    return joules


def _logs(folder: Path, kind: str) -> list[Path]:
    return sorted(filter(Path.is_file, folder.glob(f"{kind}_*.txt")))


def _read(path: Path) -> tuple[list[LogRecord], dict[str, LogRecord]]:
    """The entries in time order, and the last of each key."""
    log = sorted(entries(path, _KEYS), key=lambda entry: entry.time_s)
    return log, {entry.key: entry for entry in log}


def _amount(path: Path, entry: LogRecord) -> float:
    if entry.number is None or entry.number < 0:
        raise Refusal(f"{path}, line {entry.line}: {entry.key} is not a number of 0 or more.")
    return entry.number


def _efficiency(path: Path, last: dict[str, LogRecord]) -> float:
    if not (entry := last.get("conversion_eff")):
        return 1.0
    if not 0 < (share := _amount(path, entry)) <= 1:
        raise Refusal(f"{path}, line {entry.line}: conversion_eff is not above 0 and at most 1.")
    return share


def _metered_w(path: Path, log: list[LogRecord], last: dict[str, LogRecord]) -> float:
    """Each reading counts for the time since the one before it."""
    start, stop = last.get("power_measurement_start"), last.get("power_measurement_stop")
    name = f"{path.parent.name}/{path.name}"
    if not start:
        raise EnergyUnknown(f"{name} has no power_measurement_start")
    joules, previous_s = 0.0, start.time_s
    for entry in log[log.index(start) : log.index(stop) if stop else None]:
        if entry.key == "power_reading":
            joules += _amount(path, entry) * (entry.time_s - previous_s)
            previous_s = entry.time_s
    if not joules:
        raise EnergyUnknown(f"the measurement window of {name} holds no reading")
    return joules / ((stop.time_s if stop else previous_s) - start.time_s)
