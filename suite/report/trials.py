"""Trials in the terminal: one in a short summary, or many in a table."""

from collections.abc import Callable, Sequence

from suite.analysis.axes import grouped, text_of
from suite.analysis.cells import stated_unit
from suite.analysis.statistics import Estimate
from suite.core.metrics import ENERGY, METRICS, SPEED
from suite.core.paths import WEIGHTS_FOLDER
from suite.core.quality import Metric
from suite.core.result import Result
from suite.core.text import printable
from suite.core.units import duration, energy, mass, number
from suite.core.warnings import warning_kind
from suite.report.document import Quantity, Row, Table, remarks_of
from suite.report.render.terminal import terminal_text
from suite.report.table import labelled, wrapped

_WHERE_THEY_DIFFER = (
    *("system", "nodes", "threads", "isa", "strategy", "compile", "layout", "accumulate"),
    *("kernels", "tuning", "feed", "target", "variables", "sequence_length", "lora_rank"),
    "activation_checkpointing",
)


def summary(result: Result) -> str:
    """What one trial measured, and how."""
    metrics, observed = result.metrics, result.observed
    lines = [("Cause", result.reason)] if result.reason else []
    if result.algorithm:
        lines.append(("Algorithm", result.algorithm))
    if "throughput" in metrics:
        unranked = f" ({result.void.code}: never ranked)" if result.void else ""
        phases = observed.get("phases", [])
        mix = ", over the recipe's mix of phases" if phases else ""
        lines.append(("Throughput", f"{_rate(result)}{mix}{unranked}"))
        for place, phase in enumerate(phases, start=1):
            if f"phase{place}_throughput" in metrics:
                settings = ", ".join(f"{key} {value}" for key, value in phase.items())
                lines.append((f"Phase {place}", f"{_rate(result, f'phase{place}_')}; {settings}"))
    if "command_s" in metrics:
        lines.append(("Command", f"{duration(metrics['command_s'])} from its start to its end"))
    if metrics.keys() & {"throughput", "energy_kwh", "command_s"}:
        lines += _quality_lines(result)
        lines += _energy_lines(result)
        lines += [
            (kind.label[0].upper() + kind.label[1:], kind.text(metrics[name]))
            for name, kind in METRICS.items()
            if name in metrics and kind.topic not in (None, SPEED, ENERGY)  # those are above
        ]
        facts = (
            f"{observed['device_name']}, {observed['threads']} thread(s)",
            "compute_dtype" in observed and f"computing in {observed['compute_dtype']}",
            result.compile is not None and ("compiled" if result.compile else "not compiled"),
            result.activation_checkpointing and "with activation checkpointing",
            result.dataset == "own" and result.batch_size and f"at a batch of {result.batch_size}",
        )
        lines.append(("Ran on", ", ".join(fact for fact in facts if fact)))
    if weights_bytes := observed.get("weights_bytes"):
        size = f"{number(weights_bytes / 2**20)} MB"
        lines.append(("Weights", f"{size} in the run's artifact {WEIGHTS_FOLDER}/, off the clock"))
    if "checkpoint_s" in metrics:
        lines.append(("Checkpoints", f"{duration(metrics['checkpoint_s'])}, off the clock"))
    lines += [("Warning", f"{warning.code}: {warning.message}") for warning in result.warnings]
    lines.append(("Run", result.run_id))
    return f"{printable(result.name)}: {result.status}\n{labelled(lines)}"


def _rate(result: Result, prefix: str = "") -> str:
    tokens = result.metrics.get(f"{prefix}tokens_per_s")
    samples = f"{number(result.metrics[f'{prefix}throughput'])} samples/s"
    return f"{number(tokens)} tokens/s, {samples}" if tokens else samples


def _quality_lines(result: Result) -> list[tuple[str, str]]:
    metrics, metric = result.metrics, Metric.of(result.observed)
    if "quality" not in metrics:
        causes = {"synthetic": "synthetic data has no quality", None: "no quality was reported"}
        why = causes.get(result.feed, "there was no evaluation")
        return [("Time-to-accuracy", f"not measured: {why}")]
    text = metric.text(metrics["quality"], 2)
    if count := metrics.get("eval_samples"):
        text += f" on {count:,.0f} evaluation samples"
    if (before := metrics.get("untrained_quality")) is not None:
        text += f", from {metric.value_text(before)} before training"
    others = (name for name in result.observed.get("other_qualities", []) if name in metrics)
    text += "".join(f"; {name} {number(metrics[name], 4)}" for name in others)
    return [("Time-to-accuracy", _time_to_accuracy(result, metric)), ("Quality", text)]


def _time_to_accuracy(result: Result, metric: Metric) -> str:
    if result.target is None:
        return "not measured: no target is set; add one with target="
    goal = f"{metric.value_text(result.target)} ({result.target_kind} target)"
    if "time_to_accuracy_s" not in result.metrics:
        return f"did not reach {goal}"
    text = f"{duration(result.metrics['time_to_accuracy_s'])} to {goal}"
    if training_s := result.metrics.get("train_time_to_accuracy_s"):
        text += f"; {duration(training_s)} without evaluation"
    return text


def _energy_lines(result: Result) -> list[tuple[str, str]]:
    metrics, observed = result.metrics, result.observed
    if "energy_kwh" not in metrics:
        return [("Energy", "unknown")]
    idle = f", {number(metrics['idle_power_w'])} W idle" if "idle_power_w" in metrics else ""
    amount = (
        f"{energy(metrics['energy_kwh'])}, {result.energy_label} ({number(metrics['avg_power_w'])} W "
        f"on average{idle}); covers {observed['energy_scope']}"
    )
    parts = (
        f"{name} {method}: {observed['energy_detail'][name]}"
        for name, method in observed["energy_method"].items()
    )
    lines = [("Energy", amount), ("", "; ".join(parts))]
    if per_million := metrics.get("joules_per_million_tokens"):
        lines.append(("", f"{number(per_million)} J for a million tokens"))
    if "co2_kg" in metrics:
        lines.append(("CO2", f"{mass(metrics['co2_kg'])}, from that {result.energy_label} energy"))
    if applied := observed.get("energy_settings"):
        lines.append(("Applied", "; ".join(applied)))
    return lines


def best_point(
    metric: str, tried: Sequence[tuple[Sequence[str], float | None]], results: Sequence[Result]
) -> str:
    """The outcome of a search, whose points are lists of overrides."""
    kind, known = METRICS[metric], [(value, point) for point, value in tried if value is not None]
    if not known:
        return (
            f"The search has no best point, since no trial that counts has a figure for {metric}."
        )
    value, point = (max if kind.better == "higher" else min)(known)
    labels = sorted({result.energy_label for result in results} - {"unknown"})
    how = f", {' or '.join(labels)}" * (kind.topic == ENERGY)
    return wrapped(
        f"The best of {len(tried)} points by {kind.label} is {' '.join(point)} "
        f"({kind.text(value)}{how}). A search favours lucky runs, so confirm it with repeats=5."
    )


def trial_table(results: Sequence[Result]) -> str:
    """One row a trial. What all share stands above it, and causes and warnings below."""
    extras = _extra_labels(results)
    methods = {result.energy_label for result in results if "energy_kwh" in result.metrics}
    one_method = methods.pop() if len(methods) == 1 else None
    return terminal_text([Table("", [_row(result, extras, one_method) for result in results])])


def _extra_labels(results: Sequence[Result]) -> list[str]:
    """The algorithm and the method wherever there is one, and what else tells like runs apart."""
    extras = [name for name in ("method", "algorithm") if any(getattr(r, name) for r in results)]
    measured = [result for result in results if result.source == "measured" and result.completed]
    kin = grouped(measured, lambda result: (result.model, result.dataset, result.hw, result.method))
    return extras + [
        name
        for name in _WHERE_THEY_DIFFER
        if any(len({getattr(result, name) for result in same}) > 1 for same in kin)
    ]


def _row(result: Result, extras: Sequence[str], one_method: str | None) -> Row:
    metrics = result.metrics if result.completed else {}
    is_published = result.source == "published"

    def figure(name: str, write: Callable[[float], str], remark: str = "") -> Quantity | None:
        return Quantity(Estimate(metrics[name]), write, remark=remark) if name in metrics else None

    return {
        "run": result.run_id[:8],
        "model": result.model,
        "dataset": result.dataset,
        "framework": result.framework,
        "hw": result.hw if result.devices in (1, None) else f"{result.devices} x {result.hw}",
        "precision": result.precision,
        "protocol": result.protocol,
        "batch": result.batch_size,
        **{n: None if (value := getattr(result, n)) is None else text_of(value) for n in extras},
        "seed": result.seed,
        "status": "published" if is_published and result.status == "ok" else result.status,
        "tokens/s": figure("tokens_per_s", number),
        "samples/s": figure("throughput", number, _other_unit(result)),
        "time to target": figure("time_to_accuracy_s", duration),
        "command's time": figure("command_s", duration),
        "quality": figure("quality", Metric.of(result.observed).short_text),
        f"energy ({one_method})" if one_method else "energy": figure(
            "energy_kwh", energy, "" if one_method else result.energy_label
        ),
        "CO2": figure("co2_kg", mass),
        "notes": remarks_of(
            result.reason,
            is_published and result.origin,
            *(f"{warning_kind(w.code).sentence} ({w.code})" for w in result.warnings),
        ),
    }


def _other_unit(result: Result) -> str:
    unit = stated_unit(result)
    return "" if unit.lower().startswith(("sample", "image")) else unit
