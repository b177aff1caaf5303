"""Where one run's time went, what held it back, and what to try."""

from dataclasses import dataclass

from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.units import number, percent
from suite.summary.warnings import INPUT_BOUND_SHARE, MIN_STEP_AT_PEAK_S

BUSY_SHARE = 0.7  # below it, a device is mostly waiting to be given work
LOW_MFU = 0.25
HANDOVER_S = 0.001
LONG_STEP_S = 0.005
_NEEDED = {"train_s", "warmup_s", "data_wait_s", "data_wait_share"}
_BEFORE_TRAINING = {"start-up": "startup_s", "compile": "compile_s", "calibration": "calibration_s"}
# A user's own script takes none of our keys.
_FOR_A_SCRIPT = {
    "input-bound": "Give the script's data loader more workers, or its data a faster disk.",
    "overhead-bound": "A larger batch would keep the device busier.",
}
_FOR_CONTENDED = "Run it again on a quiet machine first: other work may explain this verdict."


@dataclass(frozen=True)
class Explanation:
    """What `suite explain` says of one run."""

    seconds: dict[str, float]  # by phase; they do not overlap
    verdict: str  # input-bound, overhead-bound or compute-bound
    because: str
    advice: list[str]


def explain(result: Result) -> Explanation:
    """Refuses a run that has no timings."""
    metrics = result.metrics
    needed = _NEEDED if _is_script(result) else {*_NEEDED, *_BEFORE_TRAINING.values()}
    if not (metrics.keys() >= needed and metrics.get("throughput") and metrics["train_s"]):
        raise Refusal(
            f"Run {result.run_id[:8]} has no timings: {_why_untimed(result)} "
            "List other runs with: suite runs"
        )
    seconds = {
        **{phase: metrics[name] for phase, name in _BEFORE_TRAINING.items() if name in metrics},
        "data wait": metrics["data_wait_s"],
        "compute": metrics["train_s"] - metrics["data_wait_s"],
        # A script's evaluation is not timed by itself, and counts as the rest of its command.
        **({} if _is_script(result) else {"evaluation": metrics.get("eval_s", 0.0)}),
        **({"checkpoints": metrics["checkpoint_s"]} if "checkpoint_s" in metrics else {}),
    }
    verdict, because = _verdict(result)
    advice = [_FOR_CONTENDED] * result.has_warning("contended")
    if _is_script(result):
        if "command_s" in metrics:  # one that we cut short has no length
            seconds["rest of the command"] = max(0.0, metrics["command_s"] - sum(seconds.values()))
        advice += filter(None, [_FOR_A_SCRIPT.get(verdict)])
    else:
        advice += _advice(result, verdict, seconds)
    return Explanation(seconds, verdict, because, advice)


def _is_script(result: Result) -> bool:
    return (result.command or "").startswith("python -m suite measure ")


def _why_untimed(result: Result) -> str:
    if result.source == "published":
        return "it is a published result."
    if result.completed and _is_script(result):
        return "a script's wait for data can be seen only in PyTorch's DataLoader."
    if result.completed:
        return "it was stored without them."
    return f"its status is {result.status}. {result.reason or ''}".strip()


def _verdict(result: Result) -> tuple[str, str]:
    metrics, waiting = result.metrics, result.metrics["data_wait_share"]
    step_s = (result.batch_size or 1) / (result.accumulate or 1) / metrics["throughput"]
    # A wait shorter than this is the cost of handing a batch over, not of reading it.
    if waiting > INPUT_BOUND_SHARE and waiting * step_s > HANDOVER_S:
        return "input-bound", f"the device waited for data {percent(waiting, 0)} of the time"
    mfu, busy = metrics.get("mfu", 1), metrics.get("device_utilisation", 1)
    # Long steps on a busy GPU are real work, however little of it is arithmetic.
    is_working = (
        result.hw != "cpu" and metrics.get("device_utilisation", 0) > 0.9 and step_s > LONG_STEP_S
    )
    if mfu < LOW_MFU and step_s * mfu < MIN_STEP_AT_PEAK_S and not is_working:
        step_ms, needed_ms = number(step_s * 1000), number(step_s * mfu * 1000, 2)
        return "overhead-bound", f"a step takes {step_ms} ms, and its arithmetic {needed_ms} ms"
    if waiting > INPUT_BOUND_SHARE:
        share = percent(waiting, 0)
        return (
            "overhead-bound",
            f"steps are so short that fetching batches took {share} of the time",
        )
    if busy < BUSY_SHARE:
        return "overhead-bound", f"the device was busy only {percent(busy, 0)} of the time"
    return "compute-bound", "the device had data and work nearly all the time"


def _advice(result: Result, verdict: str, seconds: dict[str, float]) -> list[str]:
    advice = []
    if verdict == "input-bound":
        if result.feed == "jpeg":
            advice.append(
                "dataset.feed=decoded caches pixels; it is a different workload, so use it on every machine."
            )
        advice.append("Give the trial more cores, or put SUITE_CACHE on a faster disk.")
        advice.append("dataset=synthetic shows what the device does when it is never starved.")
    elif verdict == "overhead-bound":
        advice.append("batch_size=auto finds a batch that keeps the device busier.")
        if result.has_warning("toy_workload"):
            advice.append("A larger model, such as model=resnet50, measures the hardware itself.")
    elif result.precision == "fp32" and result.framework != "slide":
        faster = [name for name in result.observed.get("native_precisions", []) if name != "fp32"]
        advice += [
            f"precision={name} is native to this device, and usually faster." for name in faster
        ]
    was_compiling_tried = result.compile or result.observed.get("compile_fallback")
    is_xla_on_cpu = result.framework == "keras" and result.hw == "cpu"
    if verdict != "input-bound" and not (was_compiling_tried or is_xla_on_cpu):
        advice.append("compile=true fuses small operations, at the cost of compiling first.")
    if seconds["evaluation"] > 0.2 * seconds["compute"]:
        advice.append("Evaluation takes much of the clock; train_time_to_accuracy_s leaves it out.")
    return [*advice, "profile=true stores a trace of every operation."]
