"""`suite plan` on a sweep of 1,000 cells, against one of 10, and on large language models."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.ratio import Ratio

_NETWORKS = "model=resnet18,resnet50"
_FEW = (_NETWORKS, "hw=cpu,t4,v100,a100,h100")
_MANY = (*_FEW, "framework=lightning,keras", "precision=fp32,fp16", "batch_size=range(16,401,16)")
_JOB = ("method=lora", "precision=bf16", "--tokens", "100M")
_LLAMA_70B = {
    **{"model_type": "llama", "num_hidden_layers": 80, "vocab_size": 128256},
    **{"hidden_size": 8192, "intermediate_size": 28672, "max_position_embeddings": 131072},
    **{"num_attention_heads": 64, "num_key_value_heads": 8, "tie_word_embeddings": False},
}
# The command's own peak. Its child, which sizes each network once, is the same for both sweeps.
_PLAN = """\
import sys
from suite.cli import main
from suite.measure.memory import peak_resident_gb
status = main(["plan", *sys.argv[1:], "--json"])
print(peak_resident_gb(), file=sys.stderr)
sys.exit(status)
"""


def _plan(words: tuple[str, ...], cells: int) -> tuple[float, float]:
    """Seconds and GB."""
    start = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-c", _PLAN, *words], capture_output=True, text=True, check=True
    )
    seconds = time.perf_counter() - start
    assert len({cell["command"] for cell in json.loads(finished.stdout)["cells"]}) == cells
    return seconds, float(finished.stderr.split()[-1])


def _large_model(name: str, *words: str, rounds: int) -> Iterator[Ratio]:
    """On every known device. The memory is that of the largest process."""
    seconds, peaks_gb = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        command = [sys.executable, "-m", "suite", "plan", *words, *_JOB]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as plan:
            _, status, usage = os.wait4(plan.pid, 0)
        assert status == 0, command
        seconds.append(time.perf_counter() - start)
        peaks_gb.append(usage.ru_maxrss * 1024 / 1e9)
    yield Ratio(f"seconds to plan {name}", seconds, at_most=20)
    yield Ratio(f"GB to plan {name}", peaks_gb, at_most=1.5)


def measure(rounds: int) -> Iterator[Ratio]:
    yield from _large_model("Llama 3.1 8B", "model=llama31_8b", rounds=rounds)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(_LLAMA_70B))
        yield from _large_model("Llama 3.1 70B", "model=hf", f"model.repo={folder}", rounds=rounds)
    pairs = [(_plan(_MANY, 1000), _plan(_FEW, 10)) for _ in range(rounds)]
    many_s, many_gb = zip(*(many for many, _ in pairs), strict=True)
    few_s, few_gb = zip(*(few for _, few in pairs), strict=True)
    yield Ratio(
        "time to plan 1,000 cells / 10 cells",
        [many / few for many, few in zip(many_s, few_s, strict=True)],
        at_most=1.5,
        detail=f"{median(many_s):.1f} against {median(few_s):.1f} s",
    )
    yield Ratio(
        "peak memory to plan 1,000 cells / 10 cells",
        [many / few for many, few in zip(many_gb, few_gb, strict=True)],
        at_most=1.1,
        detail=f"{median(many_gb) * 1024:.0f} against {median(few_gb) * 1024:.0f} MB",
    )
