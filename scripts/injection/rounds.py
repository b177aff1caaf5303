"""One round: a sweep in a store of its own, a kill or two, the next command, and the audit."""

import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from statistics import median

from injection.audit import (
    BATCH,
    SEEDS,
    STEPS,
    TARGET_SEED,
    audit,
    audit_resumed,
    completed_targets,
    witnessed,
)
from injection.commands import WORKER_PHASES, Command

# One epoch of the digits is STEPS steps. Each is a window, and every fourth or so is evaluated.
_TRIAL = [
    *("framework.trainer=injection.trainer:Witness", "model=toy_mlp", f"batch_size={BATCH}"),
    *("recipe.epochs=1", "recipe.eval_every_epochs=0.3", "target=none", "protocol.window_s=0"),
    *("hw=cpu", "threads=1", "energy.idle_s=0.01", "reruns=0"),
]
_EVERY_STEP = "checkpoint_every=0.000001"
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL)
_TARGETS = ("supervisor", "worker", "both")
_PER_TRIAL = ("start-up", "opening", "building", "summary", "upload")
_OCCURRENCES = {"step": STEPS, "evaluation": 3, "checkpoint": STEPS - 1}
_WEIGHTS = {"request": 1, "start-up": 2, "opening": 2, "building": 2, "step": 5, "evaluation": 2}
_WEIGHTS |= {"checkpoint": 4, "summary": 1, "upload": 3, "closing": 1}
_NEW_STORE_SHARE = 0.05  # making a database takes seconds


@dataclass
class Setting:
    """What the rounds of one trainer share, from a sweep that was left alone."""

    trainer: str
    database: Path  # an empty one
    lengths: dict  # seconds, by phase
    final_loss: float


def sweep(trainer, seeds=SEEDS, often=True):
    """The words of a command. With `often`, a checkpoint follows every step."""
    os.environ["WITNESS_TRAINER"] = trainer
    framework = "framework=keras" if trainer == "keras" else "framework=lightning"
    return ["-m", f"seed={','.join(map(str, seeds))}", framework, *_TRIAL, *[_EVERY_STEP] * often]


@dataclass
class Outcome:
    kills: list = field(default_factory=list)  # phase, signal, target, trainer
    faults: list = field(default_factory=list)  # kind, description
    trials: Counter = field(default_factory=Counter)


def enter(folder, database=None):
    """Makes `folder` the home of the commands that follow."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("tmp", "store"):
        (folder / name).mkdir(parents=True)
    if database:
        shutil.copy(database, folder / "store/mlflow.db")
    os.environ["MLFLOW_TRACKING_URI"] = str(folder / "store")
    os.environ["SUITE_CHECKPOINTS"] = str(folder / "checkpoints")
    os.environ["WITNESS_FILE"] = str(folder / "witness")
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder / "tmp")  # with the device's lock


def rehearse(folder, database, trainer, new_store_s):
    """Runs a sweep without a kill, to time its phases and to learn its last loss."""
    enter(folder, database)
    command = Command(sweep(trainer), folder / "log")
    if command.finish() != (0, 0):
        raise SystemExit(f"The sweep fails without any kill:\n{(folder / 'log').read_text()}")
    spans = defaultdict(list)
    for (phase, start), (_, end) in pairwise(command.marks):
        spans[phase].append(end - start)
    # The target is the first trial.
    lengths = {p: median(each) if p in WORKER_PHASES else each[0] for p, each in spans.items()}
    lengths["recovery"] = lengths["opening"] + lengths["upload"] + lengths["closing"]
    (run,) = completed_targets(folder / "store")
    return Setting(trainer, database, lengths | {"new store": new_store_s}, run["train/loss"])


def play(folder, setting, seed, kills):
    """A round whose command ends before its kill is due is audited too, and then played again."""
    faults = []
    for attempt in count():
        outcome = _Round(folder, setting, random.Random(f"{seed}/{attempt}")).play(kills)
        if outcome.faults:
            shutil.copytree(folder, f"{folder}-{attempt}-failed", symlinks=True)
        faults += outcome.faults
        if len(outcome.kills) == kills or outcome.faults:
            shutil.rmtree(folder)
            return Outcome(outcome.kills, faults, outcome.trials)
    return None


class _Round:
    def __init__(self, folder, setting, chance):
        self._folder, self._setting, self._chance = folder, setting, chance
        self._store, self._outcome = folder / "store", Outcome()

    def play(self, kills):
        chance, outcome, lengths = self._chance, self._outcome, self._setting.lengths
        (phase,) = chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        number, target = chance.choice(_SIGNALS), chance.choice(_TARGETS)
        seeds, is_new = chance.sample(SEEDS, len(SEEDS)), chance.random() < _NEW_STORE_SHARE
        if kills > 1:  # the second falls on the recovery, which needs something to recover
            phase, number = chance.choice(["step", "checkpoint", "upload"]), signal.SIGKILL
            target = chance.choice(["supervisor", "both"])
        which = chance.randint(1, _OCCURRENCES.get(phase, 1))
        which += seeds.index(TARGET_SEED) if phase in _PER_TRIAL else 0
        moment = phase, which, chance.uniform(0, lengths[phase])
        if is_new and kills == 1:
            moment = "opening", 1, chance.uniform(0, lengths["new store"])
        enter(self._folder, None if is_new else self._setting.database)

        # Without periodic checkpoints, only the one that SIGTERM asks for can save the steps.
        often = number != signal.SIGTERM or phase == "checkpoint"
        words = sweep(self._setting.trainer, seeds, often)
        status, target, later = self._run(words, moment, number, target)
        record, goes_on = witnessed(self._folder / "witness"), target in (None, "worker")
        began, finishing, finished = (
            sum(record[seed][word] for seed in SEEDS) for word in ("began", "finishing", "finished")
        )
        outcome.trials.update(finished=finished, broken=began - finished)
        if goes_on or number != signal.SIGKILL:  # it lived to put the store right by itself
            outcome.faults += audit(self._store, record, goes_on)
            if status not in (0, 1) or (status == 0 and finishing < len(SEEDS)):
                outcome.faults.append(("other", f"exit status {status}"))
        if not goes_on and "start-up" in later and "building" in later[later.index("start-up") :]:
            outcome.faults.append(("other", "the sweep went on after its signal"))

        if kills > 1:
            moment = "recovery", 1, chance.uniform(0, lengths["recovery"])
            self._run(["runs", "--json"], moment, chance.choice(_SIGNALS))
        if (status := self._run(["runs", "--json"])[0]) != 0:
            outcome.faults.append(("other", f"the next command gave exit status {status}"))
        outcome.faults += set(audit(self._store, record, goes_on)) - set(outcome.faults)
        if any(self._store.glob("*.pending/*/*/trial.json")):
            outcome.faults.append(("other", "a result still waits"))

        was_warned = (
            number == signal.SIGTERM and outcome.kills and outcome.kills[0][0] in WORKER_PHASES
        )
        if safe_steps := record[TARGET_SEED]["step" if was_warned else "saved"]:
            self._resume(safe_steps)
        return outcome

    def _resume(self, safe_steps):
        """Continues the target's trial, unless it was completed."""
        if completed_targets(self._store):
            return
        (self._folder / "witness").unlink()
        self._run([*sweep(self._setting.trainer, [TARGET_SEED], often=False), "resume=true"])
        record = witnessed(self._folder / "witness")
        self._outcome.faults += audit_resumed(
            self._store, safe_steps, record, self._setting.final_loss
        )
        self._outcome.trials.update(resumed=1)

    def _run(self, words, moment=None, number=None, target="supervisor"):
        """Returns the exit status, who got the signal, and the phases that began after it."""
        command, sent_at = Command(words, self._folder / "log"), None
        if moment and (hit := command.reach(*moment)):
            target, sent_at = command.send(number, target), time.monotonic()
            self._outcome.kills.append((hit, number.name, target, self._setting.trainer))
        status, left = command.finish()
        self._outcome.faults += [("processes left", f"after {words[0]}")] * left
        for path in (self._folder / "tmp").iterdir():
            if (
                path.name.startswith(("suite-", "tmp"))
                and path.name != "suite-locks"
                and path.is_dir()
            ):
                self._outcome.faults.append(("folders left", path.name))
        later = [name for name, at in command.marks if sent_at and at > sent_at]
        return status, target if sent_at else None, later
