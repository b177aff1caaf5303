"""The headline command, run once, and each of its figures held against an outside one."""

import json
import time
import zipfile
from contextlib import nullcontext
from pathlib import Path

from acceptance import ROOT, power
from acceptance.bench import Bench, Json
from acceptance.images import CLASSES
from acceptance.published import goal_rate, published_rate
from acceptance.verdicts import Failed, Missed, Skipped, Unsure, require
from acceptance.workloads import (
    LEARNED,
    image_counts,
    rate,
    require_dtype,
    require_no_fallback,
    require_undisturbed,
    resnet,
)

BARE_LOOP_SHARE = 0.97
ENERGY_TOLERANCE = 0.03
MEMORY_TOLERANCE = 0.2
# Lambda used other software, batch sizes and data. Beyond twice its rate, ours is suspect.
PUBLISHED_SHARES = (0.9, 2.0)
_LEAST_ENERGY_S = 60


def _keys(bench: Bench) -> list[str]:
    """The generated classes are learned in seconds, so the run has no target, and lasts a minute."""
    length = bench.sized(["max_time=65", "recipe.epochs=200"], ["compile=true"])
    return [*resnet(bench), "target=none", *length]


def _power_log(bench: Bench) -> Path:
    return bench.work / "logs/nvidia-smi.csv"


def _can_log_power(bench: Bench) -> bool:
    return bench.machine.kind == "cuda" and power.has_nvidia_smi()


def _result(bench: Bench) -> Json:
    def run() -> Json:
        words, logging = _keys(bench), power.logging_power(bench.machine.uuid, _power_log(bench))
        with logging if _can_log_power(bench) else nullcontext():
            return bench.trial(*words)

    return bench.once("headline", run)


def _artifacts(bench: Bench) -> dict[str, bytes]:
    """The headline's files, as they come back out of the store."""
    run_id, bundle = _result(bench)["run_id"], bench.work / "headline.zip"

    def export() -> dict[str, bytes]:
        bench.suite("export", str(bundle), f"run_id={run_id}", "--force")
        with zipfile.ZipFile(bundle) as archive:
            names = [name for name in archive.namelist() if "/artifacts/" in name]
            return {name.partition("/artifacts/")[2]: archive.read(name) for name in names}

    return bench.once("artifacts", export)


def headline(bench: Bench) -> str:
    """It compiles, reads decoded images, learns, evaluates every image and has an energy."""
    result = _result(bench)
    metrics, evaluated = result["metrics"], image_counts(bench)["val"]
    require_no_fallback(result)
    require_dtype(result)
    require(result["compile"], "it was not compiled")
    require(result["feed"] == "decoded", f"its feed was {result['feed']}")
    require(
        metrics["eval_samples"] == evaluated,
        f"it evaluated {metrics['eval_samples']} of {evaluated} images",
    )
    require(metrics["quality"] > LEARNED, f"it did not learn: accuracy {metrics['quality']:.0%}")
    require(metrics["energy_kwh"], "it has no energy")
    return (
        f"{result['model']}, {result['precision']}, batch {result['batch_size']}: {rate(result)}; "
        f"accuracy {metrics['quality']:.0%}, data wait {metrics['data_wait_share']:.1%}, "
        f"compiled in {metrics['compile_s']:.0f} s"
    )


def goal(bench: Bench) -> str:
    """The rate reaches our goal for this card."""
    if not (wanted := goal_rate(bench.machine.name)):
        raise Skipped(f"no rate is set as a goal for {bench.machine.name}")
    result = _result(bench)
    measured = result["metrics"]["throughput"]
    figures = f"{measured:,.0f} images/s; the goal is {wanted:,}"
    require_undisturbed(figures, result)
    if measured < wanted:
        raise Missed(figures)
    return figures


def published(bench: Bench) -> str:
    """The rate is neither far below nor implausibly far above the one that Lambda published."""
    if not (row := published_rate(bench.machine.name)):
        raise Skipped(f"we list no published rate for {bench.machine.name}")
    result, (card, theirs), (low, high) = _result(bench), row, PUBLISHED_SHARES
    share = result["metrics"]["throughput"] / theirs
    figures = (
        f"{share:.2f} times the {theirs:,} images/s that Lambda published for the {card}; "
        f"{low:g} to {high:g} is expected"
    )
    require_undisturbed(figures, result)
    if not low <= share <= high:
        raise Missed(figures)
    return figures


def bare_loop(bench: Bench) -> str:
    """The product keeps up with plain PyTorch that reads no data and measures nothing."""
    result = _result(bench)
    settings = {
        "model": result["model"].removesuffix("_debug"),
        "device": bench.sized("cuda", "cpu"),
        "dtype": result["observed"]["compute_dtype"],
        "batch_size": result["batch_size"],
        "side": bench.sized(224, 32),
        "classes": CLASSES,
        "seconds": bench.sized(15, 0.1),
    }
    bare = bench.python(str(ROOT / "scripts/acceptance/bare_loop.py"), json.dumps(settings))
    if not bench.machine.is_gpu:
        raise Skipped("the loop ran, but a rehearsal's rates are not judged")
    share = result["metrics"]["throughput"] / bare
    figures = f"{share:.3f} of a bare loop's {bare:,.0f} images/s; the goal is {BARE_LOOP_SHARE}"
    require_undisturbed(figures, result)
    if share < BARE_LOOP_SHARE:
        raise Missed(figures)
    return figures


def energy(bench: Bench) -> str:
    """The card's energy agrees with nvidia-smi's power over the same minute."""
    if not _can_log_power(bench):
        raise Skipped("it needs an NVIDIA card and nvidia-smi")
    result = _result(bench)
    if not (readings := power.readings_in(_power_log(bench).read_text(errors="replace"))):
        raise Skipped("nvidia-smi reported no power; its output is in the log nvidia-smi.csv")
    method = result["observed"]["energy_method"].get("gpu")
    require(method == "measured", f"nvidia-smi reads the card's power, but ours is {method}")
    start, end = _clock_in_unix_time(_artifacts(bench)["events.jsonl"])
    ours = result["metrics"]["accelerator_energy_kwh"] * 3.6e6
    theirs = power.joules(readings, start, end)
    figures = (
        f"{ours:,.0f} J against nvidia-smi's {theirs:,.0f} J over {end - start:.0f} s: "
        f"{ours / theirs - 1:+.1%}; the goal is within {ENERGY_TOLERANCE:.0%}"
    )
    if end - start < _LEAST_ENERGY_S:
        raise Unsure(f"{figures}. The run was shorter than a minute.")
    if abs(ours / theirs - 1) > ENERGY_TOLERANCE:
        raise Missed(figures)
    return figures


def _clock_in_unix_time(event_log: bytes) -> tuple[float, float]:
    """When training began and ended. Events are on the monotonic clock, which we share."""
    events = map(json.loads, event_log.splitlines())
    spans = [event for event in events if event["event"] in ("window", "evaluation")]
    offset = time.time() - time.perf_counter()
    return spans[0]["start"] + offset, max(span["end"] for span in spans) + offset


def mlflow(bench: Bench) -> str:
    """The store gives back the result that the command printed, with its files."""
    result = _result(bench)
    found = bench.suite("runs", f"run_id={result['run_id']}")
    require(len(found) == 1, "the store does not list the run")
    for name in ("throughput", "quality", "energy_kwh"):
        printed, stored = result["metrics"][name], found[0]["metrics"][name]
        require(stored == printed, f"{name} was printed as {printed} and stored as {stored}")
    artifacts = _artifacts(bench)
    if absent := {"spec.json", "events.jsonl", "worker.log"} - set(artifacts):
        raise Failed(f"the stored run lacks {', '.join(sorted(absent))}")
    return f"the run came back with the same figures and {len(artifacts)} files"


def plan_memory(bench: Bench) -> str:
    """`plan` foresees the headline's peak memory."""
    peak_gb = _result(bench)["metrics"]["peak_memory_gb"]
    (cell,) = bench.suite("plan", *bench.keys(*_keys(bench)))["cells"]
    require(cell["memory_gb"], f"plan gave no estimate: {cell['reason']}")
    require(cell["fits"], "plan says that the run does not fit")
    figures = f"{cell['memory_gb']:.2f} GB planned, and {peak_gb:.2f} GB measured"
    if not bench.machine.is_gpu:
        raise Skipped(f"{figures}; a rehearsal's memory is mostly its libraries, and is not judged")
    figures += f"; the goal is within {MEMORY_TOLERANCE:.0%}"
    if abs(cell["memory_gb"] / peak_gb - 1) > MEMORY_TOLERANCE:
        raise Missed(figures)
    return figures
