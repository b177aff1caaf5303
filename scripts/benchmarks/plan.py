"""`suite plan`'s memory estimate against the peak that the same trial really reaches."""

from collections.abc import Iterator
from itertools import product

from benchmarks import setting
from benchmarks.ratio import Ratio

ROUNDS = 1  # memory hardly varies from run to run
_CASES = (
    "model=resnet18 dataset=digits batch_size=128",
    "model=resnet18 dataset=synthetic batch_size=32",
    "model=resnet50 dataset=synthetic batch_size=16",
    "model=mobilenet_v2 dataset=synthetic batch_size=32",
    "model=mobilenet_v2_head dataset=synthetic batch_size=256",
)


def measure(rounds: int) -> Iterator[Ratio]:
    for framework, case in product(setting.FRAMEWORKS, _CASES):
        if setting.is_wanted(name := f"framework={framework} {case}"):
            words = (*name.split(), "protocol=smoke", "hw=cpu")
            estimate_gb = setting.run_suite("plan", *words)["cells"][0]["memory_gb"]
            peaks_gb = [
                setting.run_suite(*words)[0]["metrics"]["peak_memory_gb"] for _ in range(rounds)
            ]
            pairs, detail = (
                [estimate_gb / peak for peak in peaks_gb],
                f"{estimate_gb:.2f} against {peaks_gb[0]:.2f} GB",
            )
            yield Ratio(
                f"{name}: estimated / measured memory",
                pairs,
                at_least=0.8,
                at_most=1.2,
                detail=detail,
            )
