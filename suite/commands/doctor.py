"""Says whether this machine is ready for a trial, and how to mend what is not."""

from dataclasses import asdict
from pathlib import Path

from suite.commands.arguments import Parser
from suite.config.files import options
from suite.config.request import add_request_arguments, read_request
from suite.core.errors import Refusal
from suite.core.spec import TrialSpec
from suite.report.table import labelled, print_json
from suite.store.location import Location


def main(arguments: list[str]) -> int:
    """Runs `suite doctor`, and gives its exit status."""
    parser = Parser("doctor", f"{__doc__} The exit status is 1 when it finds a problem.")
    add_request_arguments(parser)
    chosen = parser.read(arguments)
    specs = _on_each_framework(chosen.overrides, chosen.config_dir)
    if len({spec.framework for spec in specs}) < len(specs):
        raise Refusal("doctor checks one trial. For a sweep, use suite plan.")

    from suite.preflight.doctor import examine

    findings = list(examine(specs, chosen.config_dir, Location.resolve()))
    problems = sum(finding.state == "problem" for finding in findings)
    if chosen.json:
        print_json({"ready": not problems, "findings": [asdict(finding) for finding in findings]})
    else:
        lines = []
        for finding in findings:
            lines.append((f"{finding.state:8}{finding.topic}", finding.detail))
            lines += [("", f"Fix: {finding.fix}")] if finding.fix else []
        print(labelled(lines))
        print(f"\nNot ready: {problems} problem(s)." if problems else "\nReady.")
    return 1 if problems else 0


def _on_each_framework(overrides: list[str], config_dir: Path | None) -> list[TrialSpec]:
    """The trial on each framework that is named, or else on each that can run it."""
    is_named = any(word.startswith("framework=") for word in overrides)
    choices = [[]] if is_named else [[f"framework={name}"] for name in options("framework")]
    specs: list[TrialSpec] = []
    refusals = []
    for choice in choices:
        try:
            request = read_request([*choice, *overrides], multirun=True, config_dir=config_dir)
            specs += [cell.spec for cell in request.cells]
        except Refusal as refusal:
            refusals.append(refusal)
    if not specs:
        raise refusals[0]
    return specs
