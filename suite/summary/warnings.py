"""What a reader must know before trusting a trial's numbers."""

from collections.abc import Iterator
from statistics import fmean

from suite.core import steady
from suite.core.device import PRECISIONS
from suite.core.result import Caveat, Result
from suite.core.units import number, percent
from suite.summary.script import script_warnings
from suite.summary.timeline import Timeline

INPUT_BOUND_SHARE = 0.10
TINY_PARAMS = 1_000_000
FEW_SAMPLES = 5000
HEAVY_STEP_FLOPS = 2e11  # about a step of ResNet-50 at batch 8
MIN_STEP_AT_PEAK_S = 0.001
OTHER_LOAD_SHARE = 0.10
THROTTLED_SHARE = 0.10
CHANCE_MARGIN = 0.02
SLOW_START_S = 3


def warnings_for(timeline: Timeline, result: Result) -> list[Caveat]:
    """All but the warnings on energy. `result` must have its metrics and `observed` already."""
    found = [
        *_workload(timeline, result),
        *_steadiness(timeline, result),
        *_contention(timeline, result),
        *_departures(timeline, result),
        *_checkpoints(timeline),
        *_health(timeline, result),
    ]
    return [Caveat(code, message) for code, message in found]


def _workload(timeline: Timeline, result: Result) -> Iterator[tuple[str, str]]:
    """Whether the run is a toy, and the caveats of its data and of a user's own model.

    A toy is too small to say anything about hardware. Any one of these makes a run a toy:

    - The model has fewer than `TINY_PARAMS` parameters. A script is judged by this alone.
    - Under half of the parameters train, and a step has fewer than `HEAVY_STEP_FLOPS`.
    - The training set has at most `FEW_SAMPLES` samples, unless they never repeat, or they are
      text and a step has at least `HEAVY_STEP_FLOPS`.
    - The global batch, or one accumulated part of it, would take under `MIN_STEP_AT_PEAK_S` at
      one device's peak. A sampled or hashed softmax on a CPU is exempt.
    """
    spec, observed = timeline.spec, result.observed
    if spec.script:
        yield from script_warnings(result, TINY_PARAMS)
    if spec.script or not spec.data or "params" not in observed:
        return
    reasons = []
    step_flops = result.metrics.get("flops_per_sample", 0) * spec.batch_size
    is_heavy, is_text = step_flops >= HEAVY_STEP_FLOPS, "tokens_per_s" in result.metrics
    if observed["params"] < TINY_PARAMS:
        reasons.append(f"the model has {observed['params']:,} parameters")
    elif observed["trainable_params"] < observed["params"] / 2 and not is_heavy:
        reasons.append(
            f"only {observed['trainable_params']:,} of its {observed['params']:,} parameters train, "
            f"and a step is {number(step_flops / 1e9, 2)} GFLOP"
        )
    # A few thousand rows of text are millions of tokens.
    is_enough = spec.data.details.get("samples_never_repeat") or (is_heavy and is_text)
    if spec.data.train_samples <= FEW_SAMPLES and not is_enough:
        reasons.append(f"the training set has {spec.data.train_samples:,} samples")
    reference = "smollm2_135m" if is_text else "resnet50"
    advice = f"To rank hardware, use a reference model such as model={reference}."
    if not reasons or spec.model.name == reference:
        advice = "To rank hardware, use a larger batch_size or a larger model."
    # A CPU spends a sampled softmax's step on scattered rows, and FLOPs say nothing of its length.
    is_scattered = spec.sampling and spec.found_device.kind == "cpu"
    if (
        (peak := observed.get("peak_tflops"))
        and "flops_per_sample" in result.metrics
        and not is_scattered
    ):
        flops = result.metrics["flops_per_sample"] * spec.batch_size / spec.accumulate
        if (step_s := flops / (peak * 1e12)) < MIN_STEP_AT_PEAK_S:
            reasons.append(f"a step is {number(step_s * 1000, 2)} ms of work at the device's peak")
    if reasons:
        yield (
            "toy_workload",
            f"Too small to say anything about hardware: {'; '.join(reasons)}. {advice}",
        )
    yield from spec.data.caveats.items()
    if departures := observed.get("departures"):
        yield "own_model_departs", " ".join(departures)


def _steadiness(timeline: Timeline, result: Result) -> Iterator[tuple[str, str]]:
    protocol = timeline.spec.protocol
    windows = max(timeline.phase_steady, key=steady.relative_error, default=[])
    if (waiting := result.metrics.get("data_wait_share", 0)) > INPUT_BOUND_SHARE:
        is_image_set = timeline.spec.dataset.kind == "images" and not timeline.spec.script
        lighter = ", or try dataset.feed=decoded" if is_image_set else ""
        message = (
            f"The device waited for data {percent(waiting, 0)} of the time, so this measures the "
            f"loader. Give it more cores or a faster disk{lighter}."
        )
        yield "input_bound", message
    if change := next(filter(None, map(steady.drift, timeline.phase_steady)), None):
        message = (
            f"The rate {'rose' if change > 0 else 'fell'} by {percent(abs(change), 0)} from the first "
            "third of the run to the last. Look for heat, a power cap or other load, and run it again."
        )
        yield "drift", message
    elif protocol.name == "full" and (lost_s := _slow_start_s(timeline)):
        message = (
            f"A slow start added {number(lost_s)} s to the clock, though throughput leaves it out. "
            "Look for a cold disk or other load, and run it again."
        )
        yield "drift", message
    if windows and protocol.name != "smoke":
        too_few = len(windows) < steady.MIN_SETTLED_WINDOWS
        if too_few or (
            protocol.name == "throughput" and not steady.is_settled(windows, protocol.tolerance)
        ):
            state = (
                f"rests on {len(windows)} timing window{'s' if len(windows) > 1 else ''}"
                if too_few
                else f"was still uncertain by {percent(steady.relative_error(windows))}"
            )
            yield "unsettled", f"The rate {state}. Run protocol=throughput with a longer max_time."
    throttled = timeline.gpu_readings("throttled")
    if throttled and fmean(throttled) > THROTTLED_SHARE:
        message = (
            f"The GPU slowed itself for heat or power supply {percent(fmean(throttled), 0)} of the "
            "time. Check its cooling."
        )
        yield "throttled", message


def _slow_start_s(timeline: Timeline) -> float | None:
    """The time that the warm-up lost against the steady rate, when that matters."""
    if not timeline.steady:
        return None
    train_s = steady.duration_s(timeline.windows)
    lost_s = train_s - sum(
        sum(window["samples"] for window in windows) / steady.rate(warm)
        for windows, warm in zip(timeline.phase_windows, timeline.phase_steady, strict=True)
    )
    return lost_s if lost_s > max(SLOW_START_S, steady.DRIFT_LIMIT * train_s) else None


def _contention(timeline: Timeline, result: Result) -> Iterator[tuple[str, str]]:
    advice = "Stop the other work and run it again."
    if (processes := max(timeline.gpu_readings("processes"), default=1)) > 1:
        yield "contended", f"The GPU had {processes - 1:.0f} other process(es) on it. {advice}"
        return
    others = result.observed.get("other_load_cores")
    if others is None or steady.duration_s(timeline.steady) < 1:  # the kernel counts in 10 ms ticks
        return
    cores = timeline.event("meter")["cores"]
    on_cpu = timeline.spec.found_device.kind == "cpu"
    needed = result.observed["threads"] * timeline.spec.processes_per_node if on_cpu else cores / 2
    if others > max(0, cores - needed) + OTHER_LOAD_SHARE * needed:
        yield "contended", f"Other work took {others:.1f} of {cores} cores during the run. {advice}"


def _departures(timeline: Timeline, result: Result) -> Iterator[tuple[str, str]]:
    """Where the run was not quite what its labels suggest."""
    spec = timeline.spec
    precision = result.observed.get("precision") or spec.precision  # a script chooses its own
    is_native = precision in spec.found_device.native_precisions or precision not in PRECISIONS
    if timeline.windows and not is_native:
        message = f"{spec.found_device.name} has no native {precision}; this timed its emulation."
        yield "emulated_precision", message
    if cause := result.observed.get("jpeg_fallback"):
        message = f"The device could not decode JPEG files, so the host did: {cause[:300]}"
        yield "jpeg_fallback", message
    if cause := result.observed.get("compile_fallback"):
        yield "compile_fallback", f"Compiling failed, so this ran uncompiled: {cause[:300]}"
    part = spec.divisible_batch // spec.accumulate
    if (
        spec.accumulate_to_fit
        and spec.accumulate > 1
        and 2 * part <= (spec.recipe.micro_batch or 2 * part)
    ):
        unit = "tokens" if spec.batch_tokens else "samples"
        message = (
            f"The batch of {spec.batch_tokens or spec.batch_size} did not fit, so each update adds up "
            f"{spec.accumulate} parts, and the network sees {part} {unit} at a time."
        )
        yield "accumulated", message
    if spec.profile:
        yield "profiled", "A profiled run is not ranked. Run it again without profile=true."
    if spec.protocol.name == "full" and timeline.event("finished").get("stop") == "max_time":
        yield "time_capped", "max_time ended this run before its recipe did."


def _checkpoints(timeline: Timeline) -> Iterator[tuple[str, str]]:
    if timeline.resumptions:
        steps = " and ".join(f"{resumed['step']:,}" for resumed in timeline.resumptions)
        message = (
            f"This run was interrupted, and continued from step {steps}. Its times and energy join "
            "the parts, each with its own warm-up, and leave out the gaps and the work that was lost."
        )
        yield "resumed", message
    if unused := timeline.event("checkpoint_unused"):
        yield "checkpoint_unused", f"This run started from the beginning. {unused['reason']}"
    if problems := [each["problem"] for each in timeline.checkpoints if each.get("problem")]:
        message = (
            f"{len(problems)} of {len(timeline.checkpoints)} checkpoints could not be written: "
            f"{problems[-1]}. The measurement stands. Point SUITE_CHECKPOINTS at a folder with "
            "room, or type checkpoint_every=null."
        )
        yield "checkpoint_failed", message


def _health(timeline: Timeline, result: Result) -> Iterator[tuple[str, str]]:
    if not timeline.evaluations or not result.completed:
        return
    metric, target = timeline.spec.task.metric, timeline.spec.target
    untrained = timeline.event("untrained").get("quality")
    if target and metric.reaches(untrained, target.value):
        message = (
            f"The model scored {metric.value_text(untrained)} before any training, so its "
            "time-to-accuracy is only the time to the first evaluation. Set a harder target."
        )
        yield "target_already_met", message
    chance, best = timeline.evaluations[-1].get("chance"), timeline.best_quality
    if chance is None:
        return
    margin = min(CHANCE_MARGIN, chance) if metric.is_share else CHANCE_MARGIN * chance
    if best is None or metric.reaches(
        chance + (-margin if metric.lower_is_better else margin), best
    ):
        message = (
            f"The best quality, {metric.value_text(best)}, is about what guessing scores "
            f"({metric.value_text(chance)}), so "
            "this run is not ranked. Check the labels, the learning rate and the precision."
        )
        yield "at_chance", message
