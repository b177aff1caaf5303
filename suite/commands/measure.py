"""Measures your own training script, unchanged: suite measure [key=value ...] -- COMMAND

model= names it. samples_per_step=, tokens_per_step= and precision= state what cannot be seen.
protocol=throughput stops it once its rate has settled. docs/your-script.md has the other keys.
"""

import os

from suite.commands.arguments import Parser
from suite.commands.train import run_request
from suite.config.request import add_request_arguments
from suite.config.script import read_script_request
from suite.core.errors import Refusal
from suite.core.privacy import users_environment


def main(arguments: list[str]) -> int:
    """Runs the command after `--` as a trial, prints the result, and returns the exit status."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    ours, theirs = arguments[:split], arguments[split + 1 :]
    parser = Parser("measure", __doc__)
    add_request_arguments(parser)
    is_asking = {"-h", "--help"} & set(ours) or "_ARGCOMPLETE" in os.environ
    if not (is_asking or any(theirs[:1])):
        raise Refusal(
            "Give the command after --, as in: suite measure model=ours -- python train.py"
        )
    options = parser.read(ours)
    request = read_script_request(
        options.overrides,
        theirs,
        users_environment(),
        multirun=options.multirun,
        config_dir=options.config_dir,
    )
    script = request.trials[0].spec.script
    assert script
    return run_request(request, ["measure", *ours, "--", *script.command], as_json=options.json)
