"""Holds a store against the trainer's own record. It reads the database without suite or MLflow."""

import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

SEEDS, STEPS, BATCH = (1, 2), 12, 128
TARGET_SEED = 1  # of the trial that the kills aim at
_FILES = ("spec.json", "events.jsonl", "config.yaml", "system.json", "result.json", "worker.log")
_MLFLOW_STATUS = {"ok": "FINISHED", "killed": "KILLED"}


def witnessed(file):
    """By seed, how often the trainer wrote each word."""
    words = defaultdict(Counter)
    for line in file.read_text().splitlines() if file.exists() else []:
        seed, word = line.split()
        words[int(seed)][word] += 1
    return words


def stored_runs(store):
    """Each run's tags, parameters and latest metrics, with the number of `points` of each."""
    if not (store / "mlflow.db").exists():
        return []
    with closing(sqlite3.connect(store / "mlflow.db")) as database:
        query = "SELECT run_uuid, status FROM runs WHERE lifecycle_stage = 'active'"
        runs = {
            key: {"id": key, "mlflow_status": status, "points": Counter()}
            for key, status in database.execute(query)
        }
        for table in ("tags", "params", "metrics"):
            order = " ORDER BY step" if table == "metrics" else ""
            for key, name, value in database.execute(
                f"SELECT run_uuid, key, value FROM {table}{order}"
            ):
                if key in runs:
                    runs[key][name] = value
                    runs[key]["points"][name] += 1
    return list(runs.values())


def audit(store, record, every_cell_runs):
    """Yields each fault's kind, and a description."""
    runs = stored_runs(store)
    trials = [run for run in runs if run.get("suite.kind") == "trial"]
    parents = [run for run in runs if run.get("suite.kind") == "sweep"]
    for run in runs:
        if run["mlflow_status"] == "RUNNING":
            yield "mislabelled", f"a {run.get('suite.kind', 'blank')} run is still running"
    for seed in SEEDS:
        own, words = [run for run in trials if run["seed"] == str(seed)], record[seed]
        if len(own) > 1:
            yield "duplicated", f"seed {seed} has {len(own)} runs"
        if not own and (words["began"] or every_cell_runs):
            yield "lost", f"seed {seed} has no run"
        for run in own:
            for kind, fault in _audit_trial(
                store / "artifacts" / run["id"] / "artifacts", run, words
            ):
                yield kind, f"seed {seed} {fault}"
    if len(parents) > 1:
        yield "duplicated", f"the sweep has {len(parents)} runs"
    if {run.get("mlflow.parentRunId") for run in trials} - {run["id"] for run in parents}:
        yield "mislabelled", "a trial is not under its sweep"
    is_whole = [run["suite.status"] for run in trials] == ["ok"] * len(SEEDS)
    if not is_whole and any(run["mlflow_status"] == "FINISHED" for run in parents):
        yield "mislabelled", "a broken sweep reads as finished"


def completed_targets(store):
    """The runs of the target's trial that are stored as ok."""
    runs = [run for run in stored_runs(store) if run.get("seed") == str(TARGET_SEED)]
    return [run for run in runs if run["suite.status"] == "ok"]


def audit_resumed(store, safe_steps, record, final_loss):
    """Of the run that continued a checkpoint. `safe_steps` need not have been trained again."""
    if len(runs := completed_targets(store)) != 1:
        yield "duplicated" if runs else "lost", f"resuming left {len(runs)} completed runs"
        return
    if (steps := record[TARGET_SEED]["step"]) > STEPS - safe_steps:
        yield "lost", f"resuming took {steps} steps, though {safe_steps} of {STEPS} were safe"
    if (points := runs[0]["points"]["train/loss"]) != STEPS:
        yield "duplicated" if points > STEPS else "lost", f"the resumed run has {points} steps"
    if runs[0]["train/loss"] != final_loss:
        yield (
            "mislabelled",
            f"the resumed run ends on the loss {runs[0]['train/loss']}, not {final_loss}",
        )


def _audit_trial(artifacts, run, words):
    status = run["suite.status"]
    # A kill between the trainer's last two words may fall on either side of the end.
    right = ["ok"] if words["finished"] else ["ok", "killed"] if words["finishing"] else ["killed"]
    if status not in right or run["mlflow_status"] != _MLFLOW_STATUS[status]:
        kind = "lost" if words["finished"] and status != "ok" else "mislabelled"
        yield kind, f"is {status}, not {right[0]}: {run.get('suite.reason')}"
        return
    if not words["began"]:
        return
    if absent := [name for name in _FILES if not (artifacts / name).exists()]:
        yield "lost", f"lacks {', '.join(absent)}"
        return
    # Each step is a window. The one that the kill fell in need not be there.
    least, points = words["step"] - (status == "killed"), run["points"]
    if points["train/loss"] < least or (status == "ok" and "throughput" not in run):
        yield "lost", f"has {points['train/loss']} of {least} steps, or no throughput"
    if points["train/loss"] > words["step"] or points["throughput"] > 1:
        yield "duplicated", "has a point twice"
    kept = json.loads((artifacts / "result.json").read_text())
    if (kept["status"], kept["run_id"]) != (status, run["id"]):
        yield "mislabelled", "disagrees with its result.json"
    if status == "ok" and kept["observed"]["samples_trained"] != STEPS * BATCH:
        yield "mislabelled", f"is ok after {kept['observed']['samples_trained']} samples"
