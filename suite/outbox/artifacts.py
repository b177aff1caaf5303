"""A trial's result, and the files kept with it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from suite.core.events import Event
from suite.core.files import write_whole
from suite.core.result import Curves, Result
from suite.core.spec import TrialSpec
from suite.hardware.describe import describe_system
from suite.summary.emissions import emissions_row
from suite.summary.mllog import mllog_text
from suite.summary.summarize import summarize
from suite.tables.write import csv_text

SPEC_FILE, EVENTS_FILE, LOG_FILE = "spec.json", "events.jsonl", "worker.log"
EMISSIONS_FILE = "emissions.csv"
_KNOWN_AT_THE_START = ("run_id", "started_at", "sweep_id", "command")


def conclude(spec: TrialSpec, events: list[Event], opened: Result) -> tuple[Result, Curves]:
    """Summarizes the events, with the ids and command of `opened`, the result at the trial's start."""
    result, curves = summarize(spec, events)
    return replace(result, **{name: getattr(opened, name) for name in _KNOWN_AT_THE_START}), curves


def write_setting(
    directory: Path, spec: TrialSpec, config: dict[str, Any], libraries: dict[str, str]
) -> None:
    """Writes config.yaml and system.json before training, since recovery may run on another machine."""
    write_whole(
        directory / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    )
    _write_json(directory / "system.json", describe_system(spec.device, libraries))


def write_mllog(directory: Path, spec: TrialSpec, events: list[Event]) -> None:
    """Writes mllog.txt, the events in MLPerf's log format."""
    if events and not spec.script:  # that format describes a recipe, and a script's is unknown
        write_whole(directory / "mllog.txt", mllog_text(spec, events))


def write_emissions(directory: Path, spec: TrialSpec, result: Result) -> None:
    """Writes emissions.csv, if the trial's energy is known."""
    if row := emissions_row(spec, result):
        write_whole(directory / EMISSIONS_FILE, csv_text(list(row), [list(row.values())]))


def write_result(directory: Path, result: Result) -> None:
    """Writes result.json."""
    _write_json(directory / "result.json", result.to_json())


def _write_json(path: Path, values: dict[str, Any]) -> None:
    write_whole(path, json.dumps(values, indent=1) + "\n")
