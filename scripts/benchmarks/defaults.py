"""Each CPU default against its alternative. Above 1, the default is the faster."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks import ours, setting
from benchmarks.ratio import Ratio
from benchmarks.training import against
from benchmarks.turns import race

ROUNDS = 8


def measure(rounds: int) -> Iterator[Ratio]:
    for framework, model in product(setting.FRAMEWORKS, setting.MODELS):
        spec = setting.spec_of(*setting.workload(model, framework))
        alternatives = {
            "stock-allocator": ours.contestant(spec, GLIBC_TUNABLES=""),
            "compiled": ours.contestant(replace(spec, compile=True)),
        }
        if framework == "lightning":
            alternatives["channels-first"] = ours.contestant(replace(spec, layout="channels_first"))
        else:
            alternatives["no-onednn"] = ours.contestant(spec, TF_ENABLE_ONEDNN_OPTS="0")
        if model == "resnet18":
            alternatives["stock-kernels"] = ours.contestant(
                spec, f"{ours.__name__}:train_with_stock_kernels"
            )
        case = f"{framework} {model}"
        if wanted := {
            name: each for name, each in alternatives.items() if setting.is_wanted(f"{case} {name}")
        }:
            rates = race({"ours": ours.contestant(spec), **wanted}, rounds)
            yield from (against(case, rates, name) for name in wanted)
