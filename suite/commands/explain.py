"""Says where one run's time went, what held it back, and what to try."""

from dataclasses import asdict

from suite.analysis.explain import Explanation, explain
from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.text import printable
from suite.core.units import UNKNOWN, duration, number, percent
from suite.outbox.reading import stored_results
from suite.report.table import labelled, print_json, table
from suite.store.location import Location


def main(arguments: list[str]) -> int:
    """Runs `suite explain`, and gives its exit status."""
    parser = Parser("explain", __doc__)
    parser.add_argument("run", nargs="?", help="a run's id, or its start (default: the latest run)")
    parser.add_store()
    options = parser.read(arguments)
    result = _find(options.run, Location.resolve(options.store))
    explanation = explain(result)
    if options.json:
        print_json({**result.to_json(), **asdict(explanation)})
    else:
        print(_text(result, explanation))
    return 0


def _find(run: str | None, location: Location) -> Result:
    found = stored_results({"run_id": [run]} if run else {"source": ["measured"]}, location)
    if not found:
        raise Refusal(
            f"There is no run {f'{run} ' if run else ''}in {location}. List them with: suite runs"
        )
    if run and len(found) > 1:
        raise Refusal(f"{len(found)} runs start with {run}. Give more of the id.")
    return found[-1]


def _flops_text(flops: float) -> str:
    return f"{number(flops / 1e9)} GFLOP" if flops >= 1e9 else f"{number(flops / 1e6)} MFLOP"


def _text(result: Result, explanation: Explanation) -> str:
    metrics, observed, total_s = result.metrics, result.observed, sum(explanation.seconds.values())
    rows = [(phase, duration(s), percent(s / total_s)) for phase, s in explanation.seconds.items()]
    peak = f"{number(observed.get('peak_tflops'))} TFLOP/s ({observed.get('peak_source')} peak, {result.precision})"
    flops, gb = metrics.get("flops_per_sample"), metrics.get("peak_memory_gb")
    lines = [
        *([("Cause", result.reason)] if result.reason else []),
        ("Verdict", f"{explanation.verdict}: {explanation.because}"),
        (
            "Throughput",
            f"{number(metrics['throughput'])} samples/s, after {duration(metrics['warmup_s'])} of warm-up",
        ),
        ("Work", f"{_flops_text(flops)} a sample" if flops else "not counted"),
        ("MFU", f"{percent(metrics['mfu'])} of {peak}" if "mfu" in metrics else UNKNOWN),
        ("Device busy", percent(metrics.get("device_utilisation"))),
        ("Peak memory", f"{number(gb)} GB ({observed.get('memory_scope')})" if gb else UNKNOWN),
        *(("Warning", f"{warning.code}: {warning.message}") for warning in result.warnings),
        *(("Try", advice) for advice in explanation.advice),
    ]
    heading = printable(f"{result.name}: {result.status} (run {result.run_id})")
    return "\n\n".join([heading, table(("phase", "time", "share"), rows), labelled(lines)])
