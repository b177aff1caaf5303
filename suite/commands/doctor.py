"""Says whether this machine is ready for a trial, and how to mend what is not."""

from dataclasses import asdict

from suite.commands.arguments import Parser
from suite.config.compose import options
from suite.config.request import add_request_arguments, read_request
from suite.core.errors import Refusal
from suite.report.table import labelled, print_json
from suite.store.location import Location


def main(arguments: list[str]) -> int:
    parser = Parser("doctor", f"{__doc__} The exit status is 1 when it finds a problem.")
    add_request_arguments(parser)
    chosen = parser.read(arguments)
    overrides = chosen.overrides
    if not any(word.startswith("framework=") for word in overrides):
        overrides = [f"framework={','.join(options('framework'))}", *overrides]
    cells = read_request(overrides, multirun=True, config_dir=chosen.config_dir).cells
    if len({cell.spec.framework for cell in cells}) < len(cells):
        raise Refusal("doctor checks one trial. For a sweep, use suite plan.")

    from suite.launch.doctor import examine

    findings = list(examine([cell.spec for cell in cells], chosen.config_dir, Location.resolve()))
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
