"""LoRA on SmolLM2-135M and GSM8K, against transformers' Trainer, TRL and a bare loop.

Each contestant trains the same tokens under the same adapters, about eight problems a step. They
race in small groups, since the Trainer alone takes half of a usual machine's memory.
"""

import os
from collections.abc import Iterator
from statistics import median

from benchmarks import ours, setting
from benchmarks.baselines_language import TRL_SETTINGS
from benchmarks.ratio import Ratio
from benchmarks.turns import Contestant, race
from suite.core.spec import TrialSpec

ROUNDS = 6
_BASELINES = "benchmarks.baselines_language"


def workload(precision: str) -> list[str]:
    path = setting.data_path("gsm8k")
    return ["model=smollm2_135m", f"dataset.path={path}", f"precision={precision}", "hw=cpu"]


def measure(rounds: int) -> Iterator[Ratio]:
    for precision in setting.precisions():
        case = f"smollm2_135m {precision}"
        if not any(
            setting.is_wanted(f"{case} {name}") for name in ("Trainer", "TRL", "bare", "keras")
        ):
            continue
        spec = setting.spec_of(*workload(precision))
        keras = setting.spec_of(*workload(precision), "framework=keras")
        groups = {
            "Trainer": {"Trainer": _stock("trainer", spec)},
            "TRL": {name: _stock("trl", spec, name) for name in TRL_SETTINGS},
            "bare": {"bare": ours.contestant(spec, "benchmarks.bare:lightning")},
            "keras": {"keras": ours.contestant(keras)},
        }
        for name, rivals in groups.items():
            if setting.is_wanted(f"{case} {name}"):
                peaks_gb: dict[str, float] = {}
                rates = race({"ours": ours.contestant(spec), **rivals}, rounds, peaks_gb)
                yield from _ratios(case, name, rates, peaks_gb)


def _stock(loop: str, spec: TrialSpec, settings: str = "") -> Contestant:
    return Contestant(
        f"{_BASELINES}:{loop}", spec, {**os.environ, "CUDA_VISIBLE_DEVICES": ""}, settings
    )


def _ratios(
    case: str, group: str, rates: dict[str, list[float]], peaks_gb: dict[str, float]
) -> Iterator[Ratio]:
    best = max(rates.keys() - {"ours"}, key=lambda name: median(rates[name]))
    top, bottom = ("keras", "ours") if group == "keras" else ("ours", best)
    yield Ratio(
        f"{case}: real tokens/s, {top} / {'TRL ' * (group == 'TRL')}{bottom}",
        [one / other for one, other in zip(rates[top], rates[bottom], strict=True)],
        at_least={"Trainer": 1.5, "TRL": 1.15, "bare": 0.97, "keras": 0.85}[group],
        detail=", ".join(f"{name} {median(each):.0f}" for name, each in rates.items()),
    )
    if group == "Trainer":
        detail = f"{peaks_gb['ours']:.1f} against {peaks_gb[best]:.1f} GB"
        share = peaks_gb["ours"] / peaks_gb[best]
        yield Ratio(f"{case}: peak memory, ours / Trainer", [share], at_most=0.6, detail=detail)
