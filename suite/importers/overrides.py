"""The facts that a file lacks, given as key=value, and the totals that depend on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from suite.core.errors import Refusal, suggestion
from suite.core.result import Caveat, Result
from suite.importers.published import PublishedResult

_COUNTS = ("devices", "nodes", "batch_size")
LABELS = ("model", "dataset", "recipe", "framework", "precision", "hw", "system", *_COUNTS)
KEYS = (*LABELS, "publisher", "throughput", "experiment")
_MAX_CHARS = 200
_SCALING_TOLERANCE = 0.05

Overrides = dict[str, Any]


def parse_overrides(words: Sequence[str]) -> Overrides:
    """The key=value words of `suite import`, checked. Counts become integers."""
    overrides: Overrides = {}
    for word in words:
        key, _, value = word.partition("=")
        if key not in KEYS:
            raise Refusal(
                f"There is no file '{word}', and no override '{key}'. {suggestion(key, KEYS)}"
            )
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        if not value.strip() or len(value) > _MAX_CHARS or not value.isprintable():
            raise Refusal(f"{key}= needs a value of 1 to {_MAX_CHARS} printable characters.")
        if key in _COUNTS and not (value.isdecimal() and 0 < int(value) < 10**9):
            raise Refusal(f"{key} must be a whole number above 0, not '{value}'.")
        if key == "throughput" and value not in ("total", "per_device"):
            raise Refusal(f"throughput must be total or per_device, not '{value}'.")
        if key in ("hw", "precision", "framework"):
            value = value.lower()
        parsed = int(value) if key in _COUNTS else value
        if overrides.setdefault(key, parsed) != parsed:
            raise Refusal(f"{key} is given twice. Import each file with its own command.")
    return overrides


def complete(
    findings: list[PublishedResult], overrides: Overrides, stored: Callable[[], Iterable[Result]]
) -> list[str]:
    """Fills in the overrides, makes per-device figures totals, and gives remarks for the user.

    `stored` gives the published results that were imported before.
    """
    overruled: Counter[str] = Counter()
    for finding in findings:
        overruled.update(_fill(finding, overrides))
        _total(finding, overrides.get("throughput"))
    notes = [
        f"{key}={overrides[key]} was not applied to {count} results whose file gives another {key}."
        for key, count in overruled.items()
    ]
    unsettled = [f for f in findings if "throughput" not in overrides and _may_be_per_device(f)]
    known = [*(finding.result for finding in findings), *stored()] if unsettled else []
    singles: dict[tuple[str, str | None], list[Result]] = defaultdict(list)
    for result in known:
        if result.devices == 1 and result.metrics.get("throughput"):
            singles[result.model, result.hw].append(result)
    for finding in unsettled:
        _settle_scope(finding, singles[finding.result.model, finding.result.hw])
    for key, example in (("hw", "hw=a100"), ("devices", "devices=8")):
        lacking = [finding.result for finding in findings if getattr(finding.result, key) is None]
        if origins := list(dict.fromkeys(str(result.origin) for result in lacking)):
            files = "; ".join(origins[:3]) + ("; ..." if origins[3:] else "")
            notes.append(
                f"{key} is unknown for {len(lacking)} of the results ({files}). Import such a file "
                f"again with its value, as in {example}."
            )
    return [note for finding in findings for note in finding.notes] + notes


def _fill(finding: PublishedResult, overrides: Overrides) -> list[str]:
    """Applies the overrides. Returns the keys for which the file states another value, which stays."""
    result, overruled = finding.result, []
    for key in (key for key in LABELS if key in overrides):
        if not getattr(result, key) or key in finding.guessed:
            setattr(result, key, overrides[key])
        elif getattr(result, key) != overrides[key]:
            overruled.append(key)
    if not result.model:
        raise Refusal(f"{result.origin} has no column of models. Add one, or give model=NAME.")
    result.experiment = overrides.get("experiment", result.experiment)
    if publisher := overrides.get("publisher", "").replace(":", " "):
        result.origin = f"{publisher}:{(result.origin or '').partition(':')[2]}"
        result.observed["publisher"] = publisher
    result.name = f"{result.name.strip() or result.model} (published)"
    return overruled


def _total(finding: PublishedResult, scope: str | None) -> None:
    result = finding.result
    if "batch_size" in finding.per_device and result.batch_size:
        result.batch_size = result.batch_size * result.devices if result.devices else None
    is_per_device = "throughput" in finding.per_device or scope == "per_device"
    if is_per_device and "throughput" in result.metrics:
        if not result.devices:
            raise Refusal(f"{result.origin} gives throughput per device. Add devices=COUNT.")
        result.observed["published_throughput_per_device"] = result.metrics["throughput"]
        result.metrics["throughput"] *= result.devices


def _may_be_per_device(finding: PublishedResult) -> bool:
    """Tables that state a scaling percentage often give one card's share, without saying so."""
    result = finding.result
    has_figures = "published_scaling_percent" in result.observed and "throughput" in result.metrics
    return has_figures and (result.devices or 1) > 1 and "throughput" not in finding.per_device


def _settle_scope(finding: PublishedResult, on_one_device: list[Result]) -> None:
    """Tells a total from one device's share, by the stated scaling and a one-device result."""
    result = finding.result
    stated, percent = result.metrics["throughput"], result.observed["published_scaling_percent"]
    singles = [
        other.metrics["throughput"]
        for other in on_one_device
        if other.precision in (result.precision, None)
    ]

    def gives(share: float) -> bool:
        return any(math.isclose(stated / s, share, rel_tol=_SCALING_TOLERANCE) for s in singles)

    # The column may hold a percentage, a share or a speed-up.
    shares = (percent / 100, percent, percent / (result.devices or 1))
    if any(gives(share * (result.devices or 1)) for share in shares if share < 1.5):
        return
    if any(gives(share) for share in shares if share < 1.5):
        _total(PublishedResult(result, None, per_device={"throughput"}), None)
        message = (
            f"The table's {stated:g} is one device's share, as its scaling of {percent:g}% shows. "
            f"It was multiplied by {result.devices}."
        )
        result.warnings.append(Caveat("throughput_per_device", message))
    else:
        result.observed["published_throughput"] = result.metrics.pop("throughput")
        message = (
            f"The table does not say whether {stated:g} is for one device or for all "
            f"{result.devices}, so the throughput is left unknown. Import it again along with the "
            "one-device table, or with throughput=per_device or throughput=total."
        )
        result.warnings.append(Caveat("throughput_scope_unknown", message))
    finding.notes.append(f"{result.origin}: {message}")
