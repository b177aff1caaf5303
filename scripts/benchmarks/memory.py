"""Peak memory on a data set ten times larger.

The model is the toy, at 224 px, so that the data's share is as large as it can be. Each run reads
every training image at least once.
"""

import math
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks import setting
from benchmarks.ratio import Ratio

ROUNDS = 1  # memory hardly varies from run to run
_BATCH_SIZE = 128


def _copies(count: int) -> Path:
    original, folder = setting.unpacked("imagenette"), Path(f"copies-{count}").resolve()
    for file, number in product(original.glob("*/*/*"), range(count)):
        copy = folder / file.relative_to(original).with_name(f"{number}-{file.name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.hardlink_to(file)
    return folder


def _peak_of_prepare(words: list[str]) -> float:
    """The child reports its own peak: the system's figure for it would start at ours."""
    program = (
        "import sys; from suite.cli import main; from suite.measure.memory import peak_resident_gb; "
        "assert main(sys.argv[1:]) == 0; print(peak_resident_gb())"
    )
    output = subprocess.check_output([sys.executable, "-c", program, "prepare", *words], text=True)
    return float(output.split()[-1])


def measure(rounds: int) -> Iterator[Ratio]:
    workloads = []
    for folder in (_copies(1), _copies(10)):
        steps = math.ceil(len(list(folder.glob("train/*/*"))) / _BATCH_SIZE)
        workloads.append(
            [
                *(
                    "model=toy_mlp",
                    "dataset=imagenette",
                    f"dataset.path={folder}",
                    "recipe.image_size=224",
                ),
                *(
                    "recipe.lr=1e-6",
                    f"batch_size={_BATCH_SIZE}",
                    "protocol=smoke",
                    f"protocol.steps={steps}",
                    "hw=cpu",
                ),
            ]
        )
    small, large = (_peak_of_prepare([*words, "dataset.feed=decoded"]) for words in workloads)
    yield Ratio(
        "prepare: peak memory, ten times the data / once",
        [large / small],
        at_most=1.2,
        detail=f"{large:.3f} against {small:.3f} GB",
    )
    for framework, feed in product(setting.FRAMEWORKS, ("decoded", "jpeg")):
        if setting.is_wanted(case := f"{framework} {feed}"):
            pairs = []
            for _ in range(rounds):
                runs = (
                    setting.run_suite(*w, f"framework={framework}", f"dataset.feed={feed}")
                    for w in workloads
                )
                small, large = (run[0]["metrics"]["peak_memory_gb"] for run in runs)
                pairs.append(large / small)
            detail = f"{large:.2f} against {small:.2f} GB"
            yield Ratio(
                f"{case}: peak memory, ten times the data / once", pairs, at_most=1.2, detail=detail
            )
