"""One MLPerf log: a run's, or a power meter's."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.summary.mllog import OWN_LOG_KEY
from suite.tables.text import read_text

MAX_LOG_MB = 200
# Since round 0.7 a line holds one JSON object; in 0.6 the time and key stood before it.
_LINE = re.compile(r":::MLL(?:OG (\{.*)| ([\d.]+) (\w+) ?:\s+(\{.*))")
_KEY = re.compile(r'"key": ?"([^"]*)"')
# No score rests on these.
_LABEL_KEYS = (
    *("eval_accuracy", "global_batch_size"),
    *("submission_benchmark", "submission_org", "submission_platform", "submission_division"),
)
_GAVE_UP = re.compile(r"abort|fail", re.IGNORECASE)


@dataclass(frozen=True)
class LogRecord:
    """One entry of a log. `time_s` is Unix time."""

    line: int
    time_s: float
    key: str
    value: Any
    metadata: dict[str, Any]

    @property
    def number(self) -> float | None:
        """Its value, or None if that is not a number of a plausible size."""
        is_number = type(self.value) in (int, float) and abs(self.value) < 1e18
        return float(self.value) if is_number else None


@dataclass(frozen=True)
class Run:
    """One run of a result set."""

    path: Path
    start_s: float | None
    time_s: float  # infinite for a run that did not converge
    last: dict[str, LogRecord]  # by key


def entries(path: Path, keys: tuple[str, ...]) -> Iterator[LogRecord]:
    """Only lines with these keys are judged: ranks that share a console garble some others."""
    text = read_text(path, MAX_LOG_MB)
    line, counted_to = 1, 0
    for found in _LINE.finditer(text):
        named = _KEY.search(found[1]) if found[1] else None
        key = named[1] if named else found[3]
        if key == OWN_LOG_KEY:
            raise Refusal(
                f"{path} is suite's own log, in MLPerf's format but no MLPerf result. To move "
                "runs between stores, use suite export."
            )
        if key not in keys:
            continue
        line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
        try:
            values, _ = json.JSONDecoder().raw_decode(found[1] or found[4].replace("'", '"'))
            time_s = float(values["time_ms"]) / 1000 if found[1] else float(found[2])
            if not 0 <= time_s < 1e11:
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
            if key in _LABEL_KEYS:
                continue
            raise Refusal(
                f"{path}, line {line}: the {key} entry is damaged. Fetch the file again."
            ) from None
        metadata = values.get("metadata")
        yield LogRecord(
            line, time_s, key, values.get("value"), metadata if isinstance(metadata, dict) else {}
        )


def read_run(path: Path) -> Run:
    """The run in a log. One that was aborted, or lacks its start or stop, takes infinite time."""
    last: dict[str, LogRecord] = {}
    for entry in entries(path, ("run_start", "run_stop", *_LABEL_KEYS)):
        # Where every rank logs them, the first start and stop count.
        if entry.key not in ("run_start", "run_stop") or entry.key not in last:
            last[entry.key] = entry
    start, stop = last.get("run_start"), last.get("run_stop")
    if not (start and stop) or _GAVE_UP.search(str(stop.metadata.get("status"))):
        return Run(path, start.time_s if start else None, math.inf, last)
    if stop.time_s <= start.time_s:
        raise Refusal(f"{path}, line {stop.line}: run_stop does not come after run_start.")
    return Run(path, start.time_s, stop.time_s - start.time_s, last)
