"""The wall time that one cell spends outside its training, against importing the framework."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import setting
from benchmarks.ratio import Ratio

ROUNDS = 5
_IMPORTS = {"lightning": "import pytorch_lightning", "keras": "import keras"}


def measure(rounds: int) -> Iterator[Ratio]:
    for framework in filter(setting.is_wanted, setting.FRAMEWORKS):
        words = (*setting.workload("resnet18", framework), "protocol=smoke")
        setting.run_suite(*words)  # prepares the data and creates the store
        outside_s, importing_s = [], []
        for _ in range(rounds):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", _IMPORTS[framework]], capture_output=True, check=True
            )
            imported = time.perf_counter()
            metrics = setting.run_suite(*words)[0]["metrics"]
            excused_s = metrics["train_s"] + metrics["compile_s"] + metrics["calibration_s"]
            outside_s.append(time.perf_counter() - imported - excused_s)
            importing_s.append(imported - start)
        yield Ratio(
            f"{framework}: a cell's other time / `{_IMPORTS[framework]}`",
            [ours / theirs for ours, theirs in zip(outside_s, importing_s, strict=True)],
            at_most=2,
            detail=f"{median(outside_s):.1f} against {median(importing_s):.1f} s",
        )
