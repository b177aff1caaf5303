"""The main job: train, measure and store one trial or a sweep."""

import shlex
import sys
from contextlib import nullcontext, redirect_stdout
from typing import TYPE_CHECKING

from suite.commands.arguments import Parser
from suite.config.hydra_job import without_secret
from suite.config.request import Request, add_request_arguments, read_request
from suite.core.errors import Refusal
from suite.core.text import doing, note
from suite.report.table import print_json

if TYPE_CHECKING:
    from suite.launch.sweep import Sweep

# With one of these Hydra prints something and runs nothing.
_HYDRA_FLAGS = {"--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc"}


def main(arguments: list[str]) -> int:
    """Runs the trials that `arguments` ask for, prints them, and returns the exit status."""
    if _HYDRA_FLAGS & {argument.partition("=")[0] for argument in arguments}:
        from suite.config.inspect import run_hydra_flag

        return run_hydra_flag(arguments)
    parser = Parser("", __doc__)
    add_request_arguments(parser)
    options = parser.read(arguments)
    request = read_request(
        options.overrides, multirun=options.multirun, config_dir=options.config_dir
    )
    return run_request(request, arguments, as_json=options.json)


def run_request(request: Request, arguments: list[str], *, as_json: bool) -> int:
    """Runs and prints a request. `arguments` are stored as the command of its sweep."""
    from suite.cluster.sweep import ClusterSweep
    from suite.launch.local import LocalSweep
    from suite.outbox.recovery import exit_status

    kind = LocalSweep if request.launcher.name == "local" else ClusterSweep
    sweep = kind(request, shlex.join(["python", "-m", "suite", *map(without_secret, arguments)]))
    with redirect_stdout(sys.stderr) if as_json else nullcontext():  # a script prints too
        sweep.run()
    _attach_report(sweep)
    if as_json:
        print_json([result.to_json() for result in sweep.results])
    elif sweep.results:
        _print_outcome(sweep)
    if sweep.interrupted:
        note(f"suite: stopped after {len(sweep.results)} of {sweep.count} trials")
    return exit_status(sweep.location, otherwise=0 if sweep.status == "ok" else 1)


def _attach_report(sweep: "Sweep") -> None:
    if parent := sweep.stored_parent:
        from suite.report.attach import attach_report

        try:
            with doing("Writing the sweep's report"):
                attach_report(*parent, sweep.results)
        except (Refusal, OSError) as error:
            note(f"The trials are stored, but their report is not attached. {error}")


def _print_outcome(sweep: "Sweep") -> None:
    from suite.preflight.remembered import checks_of
    from suite.report.render.terminal import terminal_text
    from suite.report.trials import best_point, summary, trial_table
    from suite.store.ui import ui_command

    print()
    request = sweep.request
    is_one = not request.is_sweep and len(request.trials) == 1
    print(summary(sweep.results[0]) if is_one else trial_table(sweep.results))
    if request.trials.rounds > 1:
        from suite.report.repeats import repeats_table

        print(f"\n{repeats_table(sweep.results)}")
    if request.search:
        print(f"\n{best_point(request.search.metric, sweep.tried, sweep.results)}")
    if checks := list(checks_of(sweep.results, request.config_dir)):
        from suite.report.tables.plan import check_table

        print(f"\n{terminal_text([check_table(checks)])}")
    if request.launcher.node_rank:
        print("\nNode 0 has stored the results.")
    elif sweep.is_stored:
        print(f"\nOpen the results in MLflow: {ui_command(sweep.location)}")
