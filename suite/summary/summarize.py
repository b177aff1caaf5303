"""A trial's spec and events to its Result. Every reported number is derived from here alone."""

from collections.abc import Sequence
from dataclasses import replace

from suite.core import steady
from suite.core.events import Event
from suite.core.result import Curves, Result
from suite.core.spec import TrialSpec
from suite.summary import energy, script
from suite.summary.curves import curves_of
from suite.summary.metrics import metrics_of
from suite.summary.observed import observed_in
from suite.summary.status import status_and_reason
from suite.summary.timeline import Timeline
from suite.summary.warnings import warnings_for


def requested(spec: TrialSpec, status: str = "running", reason: str | None = None) -> Result:
    """The labels of a trial, before any number is known."""
    data = spec.data
    hw = spec.device.hw if spec.device else spec.hw
    dataset = spec.dataset.name + (" (subset)" if data and "subset" in data.caveats else "")
    method, options = spec.model.method, spec.recipe.options if spec.model.method else {}
    settings = [method, dataset, spec.framework, hw, spec.precision, f"b{spec.batch_size}"]
    words = [spec.model.name, *([hw] if spec.script else filter(None, settings)), f"s{spec.seed}"]
    result = Result(
        name=spec.run_name or " ".join(words),
        tags=spec.tags,
        experiment=spec.experiment,
        status=status,
        reason=reason,
        model=spec.model.name,
        workload_version=spec.model.version,
        dataset=spec.dataset.name,
        data_fingerprint=data.fingerprint if data else None,
        feed=data.feed if data else None,
        recipe=spec.recipe_digest,
        method=method,
        sequence_length=options.get("sequence_length"),
        lora_rank=options.get("lora_rank"),
        activation_checkpointing=bool(spec.activation_checkpointing) if method else None,
        variables=(spec.variables.label if spec.variables else "") or None,
        batch_size=spec.batch_size,
        accumulate=spec.accumulate,
        precision=spec.precision,
        protocol=spec.protocol.name,
        target=spec.target.value if spec.target else None,
        target_kind=spec.target.kind if spec.target else None,
        framework=spec.framework,
        layout=None if spec.layout == "auto" else spec.layout,
        threads=spec.threads,
        isa=spec.isa,
        kernels=None if spec.kernels == "tuned" else spec.kernels,
        tuning=spec.tuning.label,
        strategy=None if spec.strategy == "ddp" else spec.strategy,
        algorithm=spec.sampling.label if spec.sampling else None,
        devices=spec.ranks,
        nodes=spec.nodes,
        hw=hw,
        system=spec.system,
        seed=spec.seed,
    )
    return script.without_unseen_labels(result, spec.script) if spec.script else result


def summarize(spec: TrialSpec, events: Sequence[Event]) -> tuple[Result, Curves]:
    """The trial's result, and its curves for MLflow."""
    if spec.script:
        spec, events = script.as_it_ran(spec, events)
    timeline = Timeline(spec, events)
    result = requested(spec, *status_and_reason(timeline))
    spent = energy.account(timeline)
    result.observed = {**observed_in(timeline), **spent.observed}
    result.compile = result.observed.get("compiled")
    if result.observed.get("jpeg_fallback"):  # the label says what ran
        result.tuning = replace(spec.tuning, jpeg_route="host").label
    metrics = {**metrics_of(timeline, result.observed), **spent.metrics}
    per_s, per_joule = metrics.get("throughput"), metrics.get("samples_per_joule")
    if per_s and per_joule:
        if spec.later_phases:  # for the same mix of phases as the throughput, at the steady power
            per_joule = per_s * per_joule / steady.rate(timeline.steady)
            metrics["samples_per_joule"] = per_joule
        if tokens := metrics.get("tokens_per_s"):
            metrics["joules_per_million_tokens"] = 1e6 * per_s / per_joule / tokens
    result.metrics = {name: value for name, value in metrics.items() if value is not None}
    result.warnings = [*warnings_for(timeline, result), *spent.warnings]
    if spec.script:
        script.take_seen_labels(result)
    return result, curves_of(timeline, spent.power_curve)
