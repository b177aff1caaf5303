"""The supervisor's part in checkpoints: it picks and locks a trial's folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from suite.core.recipe import short_digest
from suite.core.spec import TrialSpec
from suite.core.text import note
from suite.data.cache import cache_dir
from suite.launch.nodes import Nodes
from suite.measure.checkpoint_file import CheckpointFile, files_of


def checkpoints_dir() -> Path:
    """SUITE_CHECKPOINTS, or else a folder in the cache."""
    chosen = os.environ.get("SUITE_CHECKPOINTS")
    return Path(os.path.expanduser(chosen)).resolve() if chosen else cache_dir() / "checkpoints"


def folder_of(spec: TrialSpec) -> Path:
    """The trial's folder. Another kind of machine, or other data, gets another folder."""
    place = [spec.found_device.name, spec.system, spec.threads, spec.prepared.fingerprint]
    return checkpoints_dir() / f"{spec.request_id}-{short_digest(place)}"


@contextmanager
def with_checkpoints(spec: TrialSpec, nodes: Nodes) -> Iterator[TrialSpec]:
    """A staged spec, with its folder and with the batch that an earlier part settled on.

    Node 0's settings hold for all nodes.
    """
    resume, every_s = nodes.share([spec.resume, spec.checkpoint_every_s])[0]
    if spec.protocol.name != "full" or not spec.request_id or not (resume or every_s):
        yield spec
        return
    folder = folder_of(spec)
    with ExitStack() as stack:
        if not all(nodes.share(_claim(folder, nodes.number, stack))):
            note("The same trial is running elsewhere, so this one keeps no checkpoints.")
            yield spec
            return
        spec = replace(spec, resume=resume, checkpoint_every_s=every_s, checkpoint_dir=str(folder))
        if earlier := nodes.share(None if nodes.number else _earlier_part(spec, folder))[0]:
            spec = _with_batch_of(earlier, spec)
        yield spec
        if not nodes.number and (left := _latest(folder)):
            note(
                f"A checkpoint at step {left[0]:,} stays in {folder}. The same command with "
                "resume=true continues from it."
            )


def _claim(folder: Path, node: int, stack: ExitStack) -> bool:
    def tidy() -> None:
        with suppress(OSError):
            Path(lock.lock_file).unlink(missing_ok=True)
            folder.rmdir()  # unless it holds a checkpoint

    lock = FileLock(folder / f"node{node}.lock")
    try:
        stack.enter_context(lock.acquire(blocking=False))
    except Timeout:
        return False
    except (OSError, NotImplementedError):
        return True  # the worker says why, if it comes to write a checkpoint there
    stack.callback(tidy)
    return True


def _latest(folder: Path) -> tuple[int, dict[str, int]] | None:
    """The step and the batch of the latest checkpoint that opens. The worker checks the rest."""
    for path in files_of(folder, 0).values():
        with suppress(Exception), CheckpointFile(path) as file:
            manifest = file.manifest()
            batch = {key: int(manifest["conditions"][key]) for key in ("batch_size", "accumulate")}
            return int(manifest["position"]["step"]), batch
    return None


def _earlier_part(spec: TrialSpec, folder: Path) -> dict[str, int] | None:
    """The batch of the latest checkpoint, if it is to be continued."""
    if latest := _latest(folder):
        step, batch = latest
        if spec.resume:
            note(f"Continuing from the checkpoint at step {step:,}")
            return batch
        note(
            f"Starting from the beginning, though a checkpoint at step {step:,} is in {folder}. "
            "To continue from it, stop this and add resume=true."
        )
        return None
    others = (each for each in folder.parent.glob(f"{spec.request_id}-*") if each != folder)
    if spec.resume and (other := next(filter(files_of, others), None)):
        note(
            f"Starting from the beginning: the checkpoint in {other} is from another kind of "
            "device or machine, or from other data."
        )
    return None


def _with_batch_of(earlier: dict[str, int], spec: TrialSpec) -> TrialSpec:
    """Takes what was left as auto from the checkpoint, since a new search could find another batch."""
    if spec.batch_search:
        spec = replace(spec, batch_size=earlier["batch_size"], batch_search=None)
    return replace(spec, accumulate=earlier["accumulate"]) if spec.accumulate_to_fit else spec
