"""The text at the top of a trial's page in MLflow: what was measured, in plain words."""

from collections.abc import Iterator

from suite.core.markdown import escaped
from suite.core.metrics import DEVICE, FIGURES, METRICS
from suite.core.quality import Metric
from suite.core.result import Result
from suite.core.units import duration, energy, number
from suite.core.warnings import Effect, warning_kind

_Line = tuple[str, str]  # a heading and its sentences
_OUTCOMES = {
    "unsupported": "It could not run on this machine.",
    "out_of_memory": "It ran out of memory.",
    "diverged": "The training diverged.",
    "failed": "It failed.",
    "killed": "It was stopped before its end.",
}
_PARTS = {"gpu": "the device", "cpu": "the processor", "ram": "the memory", "wall": "the machine"}
_MOST_CHARS_A_LINE = 700  # so that a long cause leaves room for the warnings


def description_of(result: Result) -> str:
    """Markdown, in which every label and message stays text."""
    lines = [
        f"- **{heading}:** {escaped(text[:_MOST_CHARS_A_LINE])}"
        for part in (_outcome, _speed, _quality, _energy, _warnings, _origin)
        for heading, text in part(result)
    ]
    return "\n".join([escaped(_setting(result)), "", *lines])


def throughput_unit(result: Result) -> str:
    """Samples per second, unless a publisher counted something else."""
    return str(result.observed.get("throughput_unit") or "samples/s")


def _setting(result: Result) -> str:
    device = result.observed.get("device_name") or result.hw
    parts = {
        "on {}": "synthetic data" if result.dataset == "synthetic" else result.dataset,
        "with {}": result.framework,
        "in {}": result.precision,
        "at a batch of {}": result.batch_size,
    }
    words = " ".join(form.format(value) for form, value in parts.items() if value)
    opening = "A published result for" if result.source == "published" else "A trial that trains"
    count = f"{result.devices} x" if result.devices else "an unstated number of"
    return " ".join(
        [
            f"{opening} {result.model} {words}".strip() + ".",
            *([f"Device: {count} {device}."] if device else []),
            *([f"Machine: {result.system}."] if result.system else []),
        ]
    )


def _outcome(result: Result) -> Iterator[_Line]:
    if outcome := _OUTCOMES.get(result.status):
        yield "No result", f"{outcome} {result.reason or ''}".strip()
    elif (void := result.void) and not result.has_warning(void.code):
        yield "Not ranked", f"{void.message[0].upper()}{void.message[1:]}."


def _speed(result: Result) -> Iterator[_Line]:
    metrics = result.metrics if result.completed else {}
    if "throughput" in metrics:
        rates = f"{number(metrics['throughput'])} {throughput_unit(result)}"
        if "tokens_per_s" in metrics:
            rates += f", or {number(metrics['tokens_per_s'])} tokens/s"
        how = ", in steady training, without warm-up and evaluation"
        yield "Speed", f"{rates}{how if result.source == 'measured' else ''}."
    if "time_to_train_s" in metrics:
        yield "Time to train", f"{duration(metrics['time_to_train_s'])}."
    if used := [
        f"{kind.label} {kind.text(metrics[name])}"
        for name, kind in FIGURES.items()
        if kind.topic == DEVICE and name in metrics
    ]:
        yield DEVICE, f"{', '.join(used)}."


def _quality(result: Result) -> Iterator[_Line]:
    metrics, metric = result.metrics if result.completed else {}, Metric.of(result.observed)
    goal = "its target" if result.target is None else f"the target of {metric.text(result.target)}"
    if "time_to_accuracy_s" in metrics:
        yield "Time to accuracy", f"It reached {goal} in {duration(metrics['time_to_accuracy_s'])}."
    elif result.status == "target_missed":
        limit = " within its time limit" if result.has_warning("time_capped") else ""
        yield "Time to accuracy", f"It did not reach {goal}{limit}."
    if "quality" in metrics:
        yield "Quality", f"{metric.text(metrics['quality'], 2)}."


def _energy(result: Result) -> Iterator[_Line]:
    metrics, observed = result.metrics, result.observed
    if not result.completed:
        return
    if (kwh := metrics.get("energy_kwh", metrics.get("energy_to_accuracy_kwh"))) is None:
        yield "Energy", "It is unknown."
        return
    sentences = [f"{energy(kwh)}, {result.energy_label}."]
    if scope := observed.get("energy_scope"):
        sentences.append(f"It covers {scope}.")
    details = observed.get("energy_detail") or {}
    for part, method in observed.get("energy_method", {}).items():
        detail = f" ({details[part]})" if part in details else ""
        sentences.append(f"For {_PARTS.get(part, part)} it is {method}{detail}.")
    yield "Energy", " ".join(sentences)
    if "co2_kg" in metrics:
        grams = METRICS["co2_kg"].text(metrics["co2_kg"])
        yield "CO2", f"{grams}, from that {result.energy_label} energy."
    if applied := observed.get("energy_settings"):
        yield "Energy settings", f"{'; '.join(map(str, applied))}."


def _warnings(result: Result) -> Iterator[_Line]:
    for warning in result.warnings:
        kind = warning_kind(warning.code)
        effect = "" if kind.effect in (Effect.NOTED, Effect.NAMED) else " It is not ranked."
        yield "Warning", f"{kind.sentence}{effect} {warning.message} ({warning.code})"


def _origin(result: Result) -> Iterator[_Line]:
    if result.origin:
        yield "Published by", f"{result.origin}. It was imported, and not measured here."
    if result.command:
        yield "To run it again", result.command
