"""Calls a function in a fresh process, for the work that would load a framework into ours."""

import gc
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.guardian import Guardian, temporary_folder
from suite.core.imports import load
from suite.core.privacy import NO_OUTSIDE_CONTACT


def call_in_child(name: str, *arguments: Any, show_output: bool = False) -> Any:
    """Calls the function at the import path `name`. Values travel as JSON, and a Refusal is raised again here."""
    with temporary_folder() as folder, Guardian() as guardian:
        answer_file = folder / "answer.json"
        finished = subprocess.run(
            [sys.executable, "-m", __name__, name, json.dumps(arguments), str(answer_file)],
            env={**os.environ, **NO_OUTSIDE_CONTACT, "CUDA_VISIBLE_DEVICES": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if show_output else subprocess.PIPE,
            text=True,
            errors="replace",
            check=False,
            process_group=guardian.group,
        )
        if not answer_file.exists():
            last_words = (finished.stderr or "").strip().rpartition("\n")[2]
            raise Refusal(f"{name} ended with status {finished.returncode}. {last_words}")
        answer = json.loads(answer_file.read_text())
    if "refusal" in answer:
        raise Refusal(answer["refusal"])
    return answer["value"]


def _serve(name: str, arguments: str, answer_file: str) -> None:
    try:
        answer = {"value": load(name)(*json.loads(arguments))}
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    Path(answer_file).write_text(json.dumps(answer))
    gc.freeze()  # or the interpreter's exit spends seconds on what the system frees at once


if __name__ == "__main__":
    # A framework's modules are millions of objects that never die, so full collections are wasted.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    _serve(*sys.argv[1:])
