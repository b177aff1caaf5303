"""The tokens that SmolLM2-135M needs for its target, against transformers' Trainer. A round is a seed."""

import math
from collections.abc import Iterator

from benchmarks import setting
from benchmarks.baselines_language import tokens_to_target
from benchmarks.language import workload
from benchmarks.ratio import Ratio

ROUNDS = 1


def measure(rounds: int) -> Iterator[Ratio]:
    pairs = []
    for seed in range(rounds):
        words = [*workload("fp32"), f"seed={seed}"]
        (result,) = setting.run_suite(*words)
        ours = result["metrics"].get("tokens_to_accuracy", math.inf)
        pairs.append((ours, tokens_to_target(setting.spec_of(*words)) or math.inf))
    detail = "; ".join(f"{ours:,.0f} against {theirs:,.0f}" for ours, theirs in pairs)
    ratios = [ours / theirs for ours, theirs in pairs]
    yield Ratio("smollm2_135m: tokens to the target, ours / Trainer", ratios, detail=detail)
