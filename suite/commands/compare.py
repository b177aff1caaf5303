"""Sets results side by side along one axis, with ratios against a baseline and 95% intervals."""

from suite.analysis.compare import VIEWS, compare
from suite.analysis.crossing import duels, machine_axis
from suite.analysis.score import scoreboard
from suite.commands.arguments import Parser
from suite.commands.decision import add_axis, add_prices, no_runs, note_unused_quotes, read_axis
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.cost.pricing import load_prices
from suite.outbox.reading import stored_results
from suite.report.comparison_text import comparison_text
from suite.report.crossing_text import break_even_text
from suite.report.records import (
    break_even_records,
    comparison_records,
    excluded_records,
    score_records,
)
from suite.report.table import print_json
from suite.store.filters import parse_filters
from suite.store.location import Location

_MOST_UNRELATED = 100


def _parser() -> Parser:
    parser = Parser("compare", __doc__)
    parser.add_filters()
    add_axis(parser)
    add = parser.add_argument
    add("--view", choices=VIEWS, help="only equal settings, or only each machine's best")
    add("--break-even", action="store_true", help="where one machine stops beating another")
    add_prices(parser)
    return parser


def _unrelated(results: list[Result]) -> list[Result]:
    """Published results of other models, when there are enough to bury the user's own."""
    own = {result.model for result in results if result.source == "measured"}
    others = [result for result in results if result.model not in own]
    return others if own and len(others) > _MOST_UNRELATED else []


def main(arguments: list[str]) -> int:
    options = _parser().read(arguments)
    by, mix = read_axis(options)
    if options.break_even:
        if options.view or options.mix:
            raise Refusal(
                "--break-even takes equal settings, model by model. Drop --view and --mix."
            )
        by = machine_axis(by)
    filters, location = parse_filters(options.filters), Location.resolve(options.store)
    prices = load_prices(options.prices, spot=options.spot)
    results = stored_results(filters, location)
    if not results and not options.json:
        print(no_runs(filters, location))
        return 0
    note_unused_quotes(prices, results)

    aside = [] if filters or options.json or options.baseline or mix else _unrelated(results)
    if aside:
        models = {result.model for result in aside}
        results = [result for result in results if result.model not in models]

    comparison = compare(results, by, options.baseline, prices)
    heading = {"by": comparison.by, "baseline": comparison.baseline or None}
    if options.break_even:
        found = duels(comparison)
        if options.json:
            print_json({**heading, "break_even": break_even_records(found)})
        else:
            print(break_even_text(comparison, found))
        return 0

    views = [options.view] if options.view else VIEWS
    boards = {view: scoreboard(comparison, view, mix) for view in views}
    if not options.json:
        print(comparison_text(comparison, boards))
        if aside:
            print(
                f"\nNot shown: {len(aside):,} published results of models that you have not run. "
                "See them with source=published, or model=NAME."
            )
        return 0
    print_json(
        {
            **heading,
            **{view: comparison_records(comparison, view) for view in views},
            "scores": {view: score_records(boards[view], comparison.by) for view in views},
            "excluded": excluded_records(comparison),
        }
    )
    return 0
