"""Lists the cells of a run or a sweep, with estimates of memory, time and rent. It needs no GPU."""

import json
import sys
from dataclasses import asdict

from suite.commands.arguments import Parser
from suite.commands.decision import add_prices
from suite.config.request import add_request_arguments, read_request
from suite.cost.pricing import load_prices


def main(arguments: list[str]) -> int:
    parser = Parser("plan", __doc__)
    add_request_arguments(parser)
    add_prices(parser)
    options = parser.read(arguments)
    request = read_request(options.overrides, multirun=True, config_dir=options.config_dir)

    from suite.preflight.plan import plan
    from suite.report.plan_text import plan_text

    planned = plan(request, load_prices(options.prices, spot=options.spot))
    if options.json:
        # Written cell by cell, so that a large sweep's text is never in memory.
        whole = {"basis": "estimate", **vars(planned)}
        json.dump(whole, sys.stdout, indent=1, allow_nan=False, default=asdict)
        print()
    else:
        print(plan_text(planned))
    return 0
