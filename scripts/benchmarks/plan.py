"""`suite plan`'s memory estimate against the peak that the same trial really reaches."""

from collections.abc import Iterator
from itertools import product

from benchmarks import setting
from benchmarks.ratio import Ratio

ROUNDS = 1  # a peak varies by a few percent from run to run
_FITTED = (
    "model=resnet18 dataset=digits batch_size=128",
    "model=resnet18 dataset=synthetic batch_size=32",
    "model=resnet50 dataset=synthetic batch_size=16",
    "model=mobilenet_v2 dataset=synthetic batch_size=32",
    "model=mobilenet_v2_head dataset=synthetic batch_size=256",
    "model=densenet121 dataset=synthetic batch_size=8",
    "model=vit_b16 dataset=synthetic batch_size=4",
    "model=bert_base_squad dataset=synthetic batch_size=4",
    "model=resnet9 dataset=synthetic batch_size=256",
    "model=resnext101 dataset=synthetic batch_size=4",
    "model=unet2d dataset=synthetic batch_size=1",
    "model=gpt2 dataset=synthetic batch_size=1",
    "model=smollm2_135m dataset=synthetic batch_size=1",
)
# The constants in suite/preflight/step.py were chosen without these.
_UNSEEN = (
    "model=dcgan dataset=synthetic batch_size=128",
    "model=ddpm dataset=synthetic batch_size=8",
    "model=lstm_lm dataset=synthetic batch_size=20",
    "model=ssd_resnet34 dataset=synthetic batch_size=4",
    "model=transformer_base dataset=synthetic batch_tokens=1024",
)


def measure(rounds: int) -> Iterator[Ratio]:
    for framework, case in product(setting.FRAMEWORKS, (*_FITTED, *_UNSEEN)):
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
