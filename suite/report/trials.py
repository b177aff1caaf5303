"""Trials in the terminal: one in a short summary, or many in a table."""

from collections.abc import Sequence

from suite.analysis.axes import grouped, text_of
from suite.core.metrics import ENERGY, METRICS, SPEED
from suite.core.paths import WEIGHTS_FOLDER
from suite.core.quality import Metric
from suite.core.result import Result
from suite.core.text import printable
from suite.core.units import duration, energy, number
from suite.report.table import labelled, table

_WHERE_THEY_DIFFER = (
    *("system", "nodes", "threads", "isa", "strategy", "compile", "layout", "accumulate"),
    *("kernels", "tuning", "feed", "target"),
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
        lines += _quality_lines(result)
        lines += _energy_lines(result)
        lines += [
            (kind.label[0].upper() + kind.label[1:], kind.text(metrics[name]))
            for name, kind in METRICS.items()
            if name in metrics and kind.topic not in (None, SPEED, ENERGY)  # those are above
        ]
        device = (
            f"{observed['device_name']}, {observed['threads']} thread(s), computing in "
            f"{observed['compute_dtype']}, {'compiled' if result.compile else 'not compiled'}"
        )
        lines.append(("Ran on", device))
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
    return f"{samples}, {number(tokens)} tokens/s" if tokens else samples


def _quality_lines(result: Result) -> list[tuple[str, str]]:
    metrics, metric = result.metrics, Metric.of(result.observed)
    if "quality" not in metrics:
        why = (
            "synthetic data has no quality"
            if result.feed == "synthetic"
            else "there was no evaluation"
        )
        return [("Time-to-accuracy", f"not measured: {why}")]
    lines = [
        (
            "Quality",
            f"{metric.text(metrics['quality'], 2)} on {metrics['eval_samples']:,.0f} evaluation samples"
            + "".join(
                f"; {name} {number(metrics[name], 4)}"
                for name in result.observed.get("other_qualities", [])
                if name in metrics
            ),
        )
    ]
    if result.target is None:
        return [
            ("Time-to-accuracy", "not measured: no target is set; add one with target="),
            *lines,
        ]
    goal = f"{metric.value_text(result.target)} ({result.target_kind} target)"
    if "time_to_accuracy_s" not in metrics:
        return [("Time-to-accuracy", f"did not reach {goal}"), *lines]
    times = duration(metrics["time_to_accuracy_s"]), duration(metrics["train_time_to_accuracy_s"])
    return [("Time-to-accuracy", f"{times[0]} to {goal}; {times[1]} without evaluation"), *lines]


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
    if "co2_kg" in metrics:
        lines.append(
            ("CO2", f"{number(metrics['co2_kg'] * 1000)} g, from that {result.energy_label} energy")
        )
    return lines


def trial_table(results: Sequence[Result]) -> str:
    """One row a trial, then the cause of each that is not ok."""
    extras = _extra_labels(results)
    header = (
        *("run", "model", "dataset", "framework", "hw", "precision", "protocol", "batch"),
        *(*extras, "seed"),
        *("status", "samples/s", "time-to-accuracy", "quality", "energy", "warnings"),
    )
    causes = [
        printable(f"{result.run_id[:8]} {result.status}: {result.reason}")
        for result in results
        if result.reason
    ]
    return "\n".join(
        [table(header, [_row(r, extras) for r in results]), *([""] if causes else []), *causes]
    )


def _extra_labels(results: Sequence[Result]) -> list[str]:
    """The algorithm wherever there is one, and what else tells runs of one model apart."""
    extras = ["algorithm"] if any(result.algorithm for result in results) else []
    measured = [result for result in results if result.source == "measured" and result.completed]
    kin = grouped(measured, lambda result: (result.model, result.dataset, result.hw))
    return extras + [
        name
        for name in _WHERE_THEY_DIFFER
        if any(len({getattr(result, name) for result in same}) > 1 for same in kin)
    ]


def _row(result: Result, extras: Sequence[str]) -> list[object]:
    metrics = result.metrics if result.completed else {}
    kwh = metrics.get("energy_kwh")
    return [
        result.run_id[:8],
        result.model,
        result.dataset,
        result.framework,
        result.hw if result.devices in (1, None) else f"{result.devices} x {result.hw}",
        result.precision,
        result.protocol,
        result.batch_size,
        *(None if (value := getattr(result, name)) is None else text_of(value) for name in extras),
        result.seed,
        "published" if result.source == "published" and result.status == "ok" else result.status,
        number(metrics["throughput"]) if "throughput" in metrics else None,
        duration(metrics["time_to_accuracy_s"]) if "time_to_accuracy_s" in metrics else None,
        Metric.of(result.observed).short_text(metrics["quality"]) if "quality" in metrics else None,
        None if kwh is None else f"{energy(kwh)} ({result.energy_label})",
        result.origin
        if result.source == "published"
        else ", ".join(w.code for w in result.warnings),
    ]
