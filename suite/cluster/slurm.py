"""Slurm, through submitit: a job for each trial, with one task on each of its machines.

A job's state comes from squeue. submitit would ask sacct, which knows nothing without accounting.
"""

import math
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError, pickle_load

from suite.cluster.job import Delivery, Ended, Order
from suite.cluster.machines import Machine, cpus_needed, fair_share
from suite.cluster.slurm_node import serve_task
from suite.cluster.slurm_text import (
    QUEUE_FORMAT,
    SINFO_FORMAT,
    QueuedJob,
    entries_of,
    machines_of,
    slurm,
)
from suite.config.launcher import Launcher
from suite.core.errors import Lost, Refusal
from suite.core.spec import TrialSpec
from suite.store.secrets import is_store_variable

_LOOK_S = 0.1
_FILE_SERVER_S = 60  # for a finished job's result to show on this machine
# Slurm ended the job on purpose, so it is not sent again.
_FINAL_STATES = {
    **dict.fromkeys(
        ("TIMEOUT", "DEADLINE"), "reached its time limit. Raise launcher.time, or set max_time."
    ),
    "CANCELLED": "was cancelled.",
    "OUT_OF_MEMORY": "ran out of host memory. Raise launcher.options.mem.",
}
_PROGRAMS = ("sbatch", "srun", "squeue", "sinfo", "scancel")
# These say who pays and how a site runs jobs, and nothing about a trial's machines or files.
_SITE_OPTIONS = ("account", "qos", "reservation", "time", "container", "network")


def sbatch_parameters(
    spec: TrialSpec, machines: list[Machine], launcher: Launcher
) -> dict[str, Any]:
    """The options of sbatch that ask for the trial's devices on `machines`."""
    first = machines[0]
    parameters: dict[str, Any] = {
        "partition": first.partition.removesuffix("*"),
        "nodes": spec.nodes,
        "ntasks_per_node": 1,
        "time": launcher.time and math.ceil(launcher.time / 60),
        "constraint": first.label if first.is_feature else None,
    }
    if first.resource:
        name = [first.resource, "" if first.is_feature else first.label, str(spec.devices)]
        parameters["gres"] = ":".join(filter(None, name))
    cpus = cpus_needed(spec, first)
    if launcher.exclusive or not first.resource:  # only counted devices can be told apart
        return {**parameters, "exclusive": True, "mem": "0", "mincpus": cpus}
    return {
        **parameters,
        "cpus_per_task": max(cpus, min(fair_share(spec, m, m.cpus) for m in machines)),
        "mem": f"{min(fair_share(spec, m, m.memory_mb) for m in machines)}M",
    }


class _Executor(submitit.SlurmExecutor):
    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        """A job inherits neither the store's secrets nor an allocation that the command runs in.

        submitit's clean_env would drop SLURM_CONF too, and change the environment of all threads.
        """
        is_inside = "SLURM_JOB_ID" in os.environ
        given = {name.replace("-", "_") for name in self.parameters["additional_parameters"]}
        hidden = [
            name
            for name in os.environ
            if is_store_variable(name)
            or (is_inside and re.match(r"SLURMD?_(?!CONF)", name))
            or overrides_our_options(name, given)
        ]
        unset = [word for name in hidden for word in ("-u", name)]
        return ["env", *unset, "sbatch", str(submission_file_path)]


def overrides_our_options(variable: str, given: Container[str]) -> bool:
    """sbatch prefers an SBATCH_ variable to the job script's option. `given` are the script's."""
    option = variable.removeprefix("SBATCH_").lower().replace("timelimit", "time")
    return variable.startswith("SBATCH_") and (option in given or option not in _SITE_OPTIONS)


class SlurmEngine:
    """Submits jobs, and keeps one recent listing of the machines and of our jobs for all threads."""

    def __init__(self, launcher: Launcher) -> None:
        if absent := [name for name in _PROGRAMS if not shutil.which(name)]:
            raise Refusal(
                f"launcher=slurm needs {', '.join(absent)}. Run this command on the cluster's "
                "login node, with Slurm's programs on the PATH."
            )
        self._launcher, self._lock = launcher, threading.Lock()
        self._machines, self._surveyed_at = self._survey(), time.monotonic()
        self._entries: dict[str, QueuedJob] = {}
        self._listed_at = -math.inf
        self.spent_folders: list[Path] = []  # of jobs that may still be writing their last lines
        try:
            Path(launcher.folder).mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix="suite-", dir=launcher.folder))
        except OSError as error:
            raise Refusal(
                f"Cannot write in {launcher.folder}: {error.strerror}. Set launcher.folder to one "
                "that the nodes share."
            ) from None

    def _survey(self) -> list[Machine]:
        partition = self._launcher.partition
        chosen = ["--all", f"--partition={partition}"] if partition else []
        return machines_of(slurm("sinfo", "--Node", "--noheader", "-o", SINFO_FORMAT, *chosen))

    def machines(self) -> list[Machine]:
        with self._lock:
            if time.monotonic() - self._surveyed_at > self._launcher.poll:
                with suppress(Refusal):  # jobs outlive a restart of the controller
                    self._machines = self._survey()
                self._surveyed_at = time.monotonic()
            return self._machines

    def entry(self, job_id: str, since: float) -> QueuedJob | None:
        """The job's row in the latest listing. None until a listing is newer than the time `since`."""
        with self._lock:
            if (now := time.monotonic()) - self._listed_at > self._launcher.poll:
                # Without --all, jobs in hidden partitions are left out, and would count as lost.
                ours = ("--all", "--states=all", f"--name={self._folder.name}")
                with suppress(Refusal):
                    listing = slurm("squeue", "--noheader", *ours, "-o", QUEUE_FORMAT)
                    self._entries, self._listed_at = entries_of(listing), now
            if self._listed_at <= since:
                return None
            return self._entries.get(job_id, QueuedJob("FORGOTTEN", "", ""))

    def submit(self, order: Order, machines: list[Machine]) -> "SlurmJob":
        folder = self._folder / order.meeting[:12]
        parameters = sbatch_parameters(order.trial.spec, machines, self._launcher)
        chosen = {name.replace("-", "_"): value for name, value in self._launcher.options.items()}
        given = {name: value for name, value in (parameters | chosen).items() if value is not None}
        executor = _Executor(folder)
        executor.update_parameters(
            job_name=self._folder.name,
            nodes=order.trial.spec.nodes,
            time=given.get("time"),  # its own default is five minutes
            signal_delay_s=0,  # no warning signal: checkpoints follow the trial's own clock
            setup=self._launcher.setup,
            srun_args=["--cpu-bind=none", "--kill-on-bad-exit"],
            stderr_to_stdout=True,
            additional_parameters=given,
        )
        try:
            job = executor.submit(serve_task, order, folder)
        except (FailedSubmissionError, FailedJobError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            said = " ".join(str(error).split())[-300:]
            raise Refusal(f"Slurm refused the job: {said} See launcher.options.") from None
        return SlurmJob(self, job, folder)

    def close(self) -> None:
        """Removes the jobs' folders, except those that hold the log of a failed job."""
        for folder in self.spent_folders:
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._folder.rmdir()
            self._folder.parent.rmdir()


class SlurmJob:
    """Watches for a job's result file, and asks the queue why if none comes."""

    def __init__(self, engine: SlurmEngine, job: Any, folder: Path) -> None:
        self._engine, self._job, self._folder = engine, job, folder
        self._first_task = job.task(0)
        self._submitted_at = time.monotonic()
        self._completed_at = math.inf
        self._keeps_logs = self._has_delivered = self._is_cancelled = False
        self.place: str | None = None

    def wait(self, seconds: float) -> Delivery | None:
        deadline = time.monotonic() + seconds
        while not self._has_answered() and time.monotonic() < deadline:
            time.sleep(_LOOK_S)
        delivery = self._delivery()
        if delivery and (self._is_cancelled or not delivery.why_lost):
            return delivery
        if entry := self._engine.entry(self._job.job_id, self._submitted_at):
            return self._judge(entry, seconds)
        time.sleep(seconds if delivery else 0)
        return None

    def _has_answered(self) -> bool:
        # Listed, since a network file system remembers for a while that a name was absent.
        return self._first_task.paths.result_pickle.name in os.listdir(self._folder)

    def _delivery(self) -> Delivery | None:
        if not self._has_answered():
            return None
        outcome, value = pickle_load(self._first_task.paths.result_pickle)
        if outcome == "error":
            raise Refusal(self._with_log(f"The job failed: {value.strip().splitlines()[-1]}"))
        delivery: Delivery = value
        self._has_delivered = not delivery.why_lost
        return delivery

    def _judge(self, entry: QueuedJob, seconds: float) -> Delivery | None:
        """Judges a job without a usable result by its state, which decides if it is sent again."""
        name, delivery = f"Slurm job {self._job.job_id}", self._delivery()
        if delivery and not delivery.why_lost:
            return delivery
        if entry.state == "PENDING" and (self.place or delivery):
            raise Lost(f"{name} was pre-empted or requeued.")  # we send it anew, and keep count
        if entry.is_hopeless:
            raise Refusal(
                f"{name} would never start: {entry.reason}. See launcher.time and launcher.partition."
            )
        if not entry.has_ended:
            self.place = self.place or (entry.nodes if entry.state == "RUNNING" else None)
            time.sleep(seconds if delivery else 0)
            return None
        if why := _FINAL_STATES.get(entry.state):
            delivery = delivery or Delivery()
            delivery.refusal = Ended(f"{name} {why}")
            if delivery.result:
                delivery.result.reason = str(delivery.refusal)
        if delivery:
            return delivery
        self._completed_at = min(self._completed_at, time.monotonic())
        if entry.state == "COMPLETED" and time.monotonic() < self._completed_at + _FILE_SERVER_S:
            return None
        lost = f"{name} ended as {entry.state}, without a result."
        raise Lost(self._with_log(lost) if entry.state in ("FAILED", "COMPLETED") else lost)

    def _with_log(self, message: str) -> str:
        log = self._first_task.paths.stdout
        if not log.exists():
            return f"{message} It left no log: launcher.folder must be shared with the nodes."
        self._keeps_logs = True
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2][-200:]
        return f"{message} The end of {log}: {last_line}"

    def stop(self) -> bool:
        """Slurm sends SIGTERM to a running job, and kills it after its grace period."""
        if not self._is_cancelled:
            self._is_cancelled = True
            with suppress(Refusal):
                slurm("scancel", "--quiet", self._job.job_id)
        # The queue's listing may be old. A job that has started has a log.
        return bool(self.place) or self._first_task.paths.stdout.name in os.listdir(self._folder)

    def close(self) -> None:
        if self._has_delivered:  # it is about to end, and should be accounted as completed
            self._first_task.paths.result_pickle.unlink()
        else:
            self.stop()
        if not self._keeps_logs:
            self._engine.spent_folders.append(self._folder)
