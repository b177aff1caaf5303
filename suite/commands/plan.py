"""Lists the cells of a run or a sweep, with estimates of memory, time and rent. It needs no GPU."""

from dataclasses import asdict

from suite.commands.arguments import Parser
from suite.config.request import add_request_arguments, read_request
from suite.report.table import print_json


def main(arguments: list[str]) -> int:
    parser = Parser("plan", __doc__)
    add_request_arguments(parser)
    parser.add_argument(
        "--prices", metavar="FILE", action="append", help="your quotes, as YAML or CSV"
    )
    parser.add_argument("--spot", action="store_true", help="use spot prices where there are any")
    options = parser.read(arguments)
    request = read_request(options.overrides, multirun=True, config_dir=options.config_dir)

    from suite.launch.plan import plan
    from suite.pricing import load_prices
    from suite.report.plan_text import plan_text

    planned = plan(request, load_prices(options.prices, spot=options.spot))
    if options.json:
        print_json({"basis": "estimate", **asdict(planned)})
    else:
        print(plan_text(planned))
    return 0
