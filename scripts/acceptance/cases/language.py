"""Current language models on synthetic tokens, held against their goals."""

from acceptance.bench import Bench, Json
from acceptance.published import has_goals
from acceptance.verdicts import Missed, Skipped, require
from acceptance.workloads import (
    require_dtype,
    require_no_fallback,
    require_undisturbed,
    synthetic,
    timed,
)

LORA_TOKENS_PER_S = 9000
MILABENCH_TOKENS_PER_S = 7022  # mila-iqia/milabench, llm-lora-single on an H100
PRETRAINING_MFU = 0.45
# A card also holds CUDA's context and the allocator's slack, which peak_memory_gb leaves out.
CARD_GB, CARD_TENSORS_GB = 24, 22
_LEAST_FP8_SHARE = 0.5  # of the FLOPs; attention and the output layer stay in bf16
_LORA, _PRETRAINING = ("llama31_8b", "method=lora"), ("qwen25_1b5", "method=pretrain")


def _keys(bench: Bench, model: str, *words: str) -> list[str]:
    return [*synthetic(bench, model), *timed(bench), *bench.sized(["precision=bf16"], []), *words]


def _trial(bench: Bench, model: str, *words: str) -> Json:
    """Cases that ask for the same trial share it."""
    machine = bench.machine
    if machine.is_gpu and "bf16" not in machine.precisions:
        raise Skipped(f"{machine.name} has no bf16")
    if machine.is_gpu and machine.memory_gb < CARD_TENSORS_GB:
        raise Skipped(f"it needs a card of {CARD_GB} GB")
    result = bench.once((model, *words), lambda: bench.trial(*_keys(bench, model, *words)))
    require_no_fallback(result)
    require_dtype(result)
    require(result["metrics"]["tokens_per_s"], "it counted no tokens")
    return result


def _figures(result: Json) -> str:
    metrics = result["metrics"]
    return (
        f"{metrics['tokens_per_s']:,.0f} tokens/s, {metrics['mfu']:.1%} MFU, "
        f"{metrics['peak_memory_gb']:.1f} GB"
    )


def _against_goal(bench: Bench, result: Json, is_met: bool, goal: str) -> str:
    if not has_goals(bench.machine.name):
        return f"{_figures(result)}; only an H100 SXM has a goal"
    figures = f"{_figures(result)}; the goal is {goal}"
    require_undisturbed(figures, result)
    if not is_met:
        raise Missed(figures)
    return figures


def lora(bench: Bench) -> str:
    """LoRA on Llama 3.1 8B trains compiled, and reaches its rate."""
    result = _trial(bench, *_LORA)
    goal = f"{LORA_TOKENS_PER_S:,} tokens/s, where milabench has {MILABENCH_TOKENS_PER_S:,}"
    return _against_goal(
        bench, result, result["metrics"]["tokens_per_s"] >= LORA_TOKENS_PER_S, goal
    )


def lora_memory(bench: Bench) -> str:
    """The same fits a card of 24 GB, with the activation checkpointing that comes on there."""
    result = _trial(bench, *_LORA, "recipe.activation_checkpointing=true")
    if not bench.machine.is_gpu:
        raise Skipped("it ran, but a rehearsal's memory is not judged")
    figures = f"{_figures(result)}; a card of {CARD_GB} GB has room for {CARD_TENSORS_GB}"
    if result["metrics"]["peak_memory_gb"] > CARD_TENSORS_GB:
        raise Missed(figures)
    return figures


def pretraining(bench: Bench) -> str:
    """Qwen2.5-1.5B trains from scratch, and reaches its MFU."""
    result = _pretraining(bench)
    is_met = result["metrics"]["mfu"] >= PRETRAINING_MFU
    return _against_goal(bench, result, is_met, f"{PRETRAINING_MFU:.0%} MFU")


def _pretraining(bench: Bench, *words: str) -> Json:
    # Weights, gradients and Adam's two moments take 16 bytes for each parameter.
    if bench.machine.is_gpu and bench.machine.memory_gb < 30:
        raise Skipped("it needs a card of 32 GB")
    return _trial(bench, *_PRETRAINING, *words)


def fp8(bench: Bench) -> str:
    """Most of the same run's FLOPs are in fp8 where the card has it. Any other device is refused."""
    if not bench.machine.has_fp8:
        words = bench.keys(*_keys(bench, *_PRETRAINING, "precision=fp8"))
        with bench.started("-m", "suite", *words) as command:
            bench.wait(command)
            status, error = command.process.returncode, command.last_error()
        require(status == 2 and "fp8" in error, f"it was not refused: status {status}, {error}")
        raise Skipped(f"{bench.machine.name} has no fp8, which is rightly refused")
    result = _pretraining(bench, "precision=fp8")
    share = result["metrics"]["fp8_flops_share"]
    require(share >= _LEAST_FP8_SHARE, f"only {share:.0%} of the FLOPs ran in fp8")
    in_bf16 = _pretraining(bench)
    gain = result["metrics"]["tokens_per_s"] / in_bf16["metrics"]["tokens_per_s"]
    figures = (
        f"{_figures(result)}; {share:.0%} of the FLOPs in fp8, at {gain:.2f} times bf16's rate"
    )
    require_undisturbed(figures, result, in_bf16)
    return figures
