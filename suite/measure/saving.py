"""Keeps a trial's trained weights among its artifacts, for `save=true`."""

import shutil
from pathlib import Path

from suite.core.paths import WEIGHTS_FOLDER
from suite.core.protocols import Trainer
from suite.core.ranks import process_number


def save_weights(trainer: Trainer, artifacts: Path, processes: int) -> int:
    """Every process calls it. Returns the bytes that this one wrote, which is 0 for all but the first.

    The folder gets its name only once it is whole, so a run that is cut off offers no half of it.
    """
    if processes > 1 and process_number():
        trainer.save(None)
        return 0
    draft = artifacts / f"{WEIGHTS_FOLDER}.draft"
    try:
        draft.mkdir(exist_ok=True)
        trainer.save(draft)
        folder = draft.rename(artifacts / WEIGHTS_FOLDER)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
