"""Each tuning option against the default, on the workload where it has most to gain."""

from collections.abc import Callable
from statistics import fmean

from acceptance.bench import Bench, Json
from acceptance.verdicts import Failed, Skipped, require
from acceptance.workloads import require_no_fallback, require_undisturbed, resnet, synthetic, timed

Workload = Callable[[Bench], list[str]]

MARGIN = 0.02  # the tolerance within which a throughput run settles


def jpeg_files(bench: Bench) -> list[str]:
    """Every batch is decoded and copied, so the host and the link matter."""
    return [*resnet(bench), "dataset.feed=jpeg"]


def small_steps(bench: Bench) -> list[str]:
    """A step takes a few milliseconds, so launching its kernels and the optimizer matter."""
    model = synthetic(bench, bench.sized("resnet18", "resnet9_small"))
    return [*model, "recipe.image_size=32", *bench.sized(["batch_size=128"], [])]


def race(bench: Bench, option: str, workload: Workload) -> str:
    """Passes when the option runs, whoever wins. Races on one workload share the default's trials."""
    is_for_cpu = option.startswith("kernels=")
    if is_for_cpu and bench.machine.is_gpu:
        raise Skipped("our own kernels are for CPUs")
    words = (*workload(bench), *timed(bench))
    # An NVIDIA card has every option, but a machine may have only one NUMA node.
    may_be_refused = bench.machine.kind != "cuda" or option.startswith("tuning.numa")

    def run(seed: int, *change: str) -> Json:
        every = (*words, f"seed={seed}", *change)
        ends = ["ok", "unsupported"] if change and may_be_refused else ["ok"]
        try:
            result = bench.once(every, lambda: bench.trial(*every, ends=ends))
        except Failed as failure:
            # An option that is refused before the trial starts gives status 2 and no result.
            cause = str(failure).removeprefix("exit status 2: suite: ")
            if "unsupported" in ends and cause.startswith(option.partition("=")[0]):
                raise Skipped(cause) from None
            raise
        if result["status"] == "unsupported":
            raise Skipped(result["reason"])
        require_no_fallback(result)
        fallback = result["observed"].get("jpeg_fallback")
        require(not fallback, f"the host decoded the files instead: {fallback}")
        return result

    # The order is option, default, default, option, so that a steady drift favours neither.
    changed, default = [run(0, option)], [run(0)]
    label = "kernels" if is_for_cpu else "tuning"
    require(changed[0][label] != default[0][label], "the result does not record the option")
    if not bench.machine.is_gpu:
        return "both ran; a rehearsal names no winner"
    default.append(run(1))
    changed.append(run(1, option))
    figures = outcome(*([r["metrics"]["throughput"] for r in rs] for rs in (changed, default)))
    require_undisturbed(figures, *changed, *default)
    return figures


def outcome(changed: list[float], default: list[float]) -> str:
    """Names a winner only if its slowest trial beats the other's fastest by the margin."""
    verdict = "no clear difference"
    if min(changed) > (1 + MARGIN) * max(default):
        verdict = "the option wins"
    elif min(default) > (1 + MARGIN) * max(changed):
        verdict = "the default wins"
    with_it, without = (" and ".join(f"{r:,.0f}" for r in rates) for rates in (changed, default))
    return (
        f"{verdict}: {fmean(changed) / fmean(default):.2f} times the default's rate "
        f"({with_it} against {without} images/s)"
    )
